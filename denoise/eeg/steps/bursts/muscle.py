"""Muscle: activity that lasts, comes from just under the electrodes, and is spread over the high frequencies."""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from denoise.dsp.bands import Spectrum
from denoise.dsp.courses import block_power, runs, smooth
from denoise.eeg.steps.background import BRISK, FAST, Background
from denoise.eeg.steps.bursts.events import Event, Lens, events
from denoise.eeg.steps.judging import judge
from denoise.eeg.steps.sensors import WHILE_CLEANING, Mark, Stretch

_LOWEST_TOP = 36.0  # Hz that the data must reach
_TOP = 80.0  # Hz, up to which muscle fills the spectrum
_LOWEST = 8.0  # Hz. What muscle there is below this stays, with the brain activity that outweighs it.
_RISE = 2.0  # how far muscle's power per hertz may rise from one octave to the next lower
_BLOCK = 0.04  # s
_STRONG, _RAISED = 10.0, 3.5  # times a channel's usual power: worth judging, and part of the same burst
_LASTING = 5  # blocks: longer than any spike
_CONTEXT = 0.15  # s


class Muscle:
    """Fitting learns only what is ordinary; bursts are looked for in the data that is cleaned."""

    def __init__(self, background: Background) -> None:
        self.background, self.sensors = background, background.sensors
        self.active = self.sensors.lowpass >= _LOWEST_TOP and self.sensors.sfreq / 2 > _LOWEST_TOP
        self.found = WHILE_CLEANING if self.active else f"not checked: needs {_LOWEST_TOP:.0f} Hz"
        rows_a_second = min(self.sensors.lowpass, _TOP) - BRISK
        self.lens = Lens((BRISK, np.inf), background.within(BRISK), rows_a_second, _LOWEST / 2, _CONTEXT)

    def events(self, data: np.ndarray) -> Iterator[Event]:
        size = self.sensors.samples(_BLOCK)
        if data.shape[1] < _LASTING * size:
            return
        fast = self.sensors.referenced(Spectrum(data, self.sensors.sfreq).band(*FAST))
        power = block_power(fast, size) / self.background.levels(self.background.fast) ** 2
        level = smooth(power, 3).max(axis=0)
        lasting = ndimage.minimum_filter1d(power.max(axis=0), _LASTING) > _RAISED
        for first, last in runs(level > _RAISED):
            if (lasting[first:last] & (level[first:last] > _STRONG)).any():
                yield from events(data, (first * size, last * size), self.lens, self.background)

    def remove(self, stretch: Stretch) -> list[Mark]:
        marks = []
        for event in self.events(stretch.data):
            if (chosen := judge("muscle").chosen(event.features)).any():
                fields, others = event.split(chosen)
                changed = self.background.subtract(stretch.data, fields, event.span, _LOWEST, np.inf, others, _RISE)
                marks.append(Mark("muscle", *changed))
        return marks
