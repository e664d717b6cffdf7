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
            *self._unusual(data),
        ]

    def _unusual(self, data: np.ndarray) -> list[Mark]:
        """Mark what is still large in some band, now that the recognised bursts are gone."""
        spectrum, marks = Spectrum(data, self.sensors.sfreq), []
        for (low, high), metric in zip(self.background.bands, self.background.metrics, strict=True):
            if low >= 2 and high <= 16:
                band, step = spectrum.coarse_band(low, high)
                loudness = smooth((band / metric.levels[:, None]) ** 2, 0.25 * self.sensors.sfreq / step).max(axis=0)
                marks += [
                    Mark(UNUSUAL, int(start * step), int(stop * step)) for start, stop in runs(loudness > _UNUSUAL)
                ]
        return marks
