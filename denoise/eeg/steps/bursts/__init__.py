"""Bursts: electrode pops, muscle and movement. Each is recognised by its own signs, never by size alone."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from denoise.dsp.bands import Spectrum
from denoise.dsp.courses import runs, smooth
from denoise.eeg.steps.background import Background
from denoise.eeg.steps.bursts.movement import remove_movement
from denoise.eeg.steps.bursts.muscle import remove_muscle
from denoise.eeg.steps.bursts.pops import Pops
from denoise.eeg.steps.sensors import UNUSUAL, Mark, Sensors

_UNUSUAL = 20.0  # times a channel's usual power in a band


class Bursts:
    """Fitting learns only what is ordinary; bursts are looked for in the data that is cleaned."""

    def __init__(self, stretches: Sequence[np.ndarray], sensors: Sensors, background: Background) -> None:
        self.sensors, self.background = sensors, background
        self.pops = Pops(stretches, sensors, background)
        self.active, self.found = True, "looked for while cleaning"

    def remove(self, data: np.ndarray) -> list[Mark]:
        return [
            *self.pops.remove(data),
            *remove_muscle(data, self.sensors, self.background),
            *remove_movement(data, self.sensors, self.background),
        ]


def find_unusual(data: np.ndarray, background: Background) -> list[Mark]:
    """Mark what is still large between 2 and 16 Hz once the recognised artifacts are gone."""
    spectrum, marks = Spectrum(data, background.sfreq), []
    for edges, levels in background.rhythms.items():
        band, step = spectrum.coarse_band(*edges)
        rate = background.sfreq / step
        loud = smooth((band / levels[:, None]) ** 2, 0.25 * rate).max(axis=0) > _UNUSUAL
        spans = runs(ndimage.maximum_filter1d(loud, int(0.5 * rate) + 1))
        marks += [Mark(UNUSUAL, int(start * step), min(int(stop * step), data.shape[1])) for start, stop in spans]
    return marks
