"""Bursts: electrode pops, muscle and movement. Each is recognised by its own signs, never by size alone."""

from collections.abc import Sequence

import numpy as np

from .background import Background
from .bands import Spectrum, runs, smooth
from .movement import remove_movement
from .muscle import remove_muscle
from .pops import Pops
from .sensors import UNUSUAL, Mark, Sensors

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
    for (low, high), metric in zip(background.bands, background.metrics, strict=True):
        if low >= 2 and high <= 16:
            band, step = spectrum.coarse_band(low, high)
            loudness = smooth((band / metric.levels[:, None]) ** 2, 0.25 * background.sfreq / step).max(axis=0)
            loud = smooth((loudness > _UNUSUAL) * 1.0, 0.5 * background.sfreq / step) > 1e-6
            marks += [
                Mark(UNUSUAL, int(start * step), min(int(stop * step), data.shape[1])) for start, stop in runs(loud)
            ]
    return marks
