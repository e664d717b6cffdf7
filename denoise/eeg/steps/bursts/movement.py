"""Movement: brief slow swings whose fields are too ragged to come from inside the skull."""

from collections.abc import Iterator

import numpy as np

from denoise.dsp.bands import Spectrum
from denoise.dsp.courses import runs, smooth
from denoise.eeg.steps.background import BRISK, DRIFT, SLOW, Background
from denoise.eeg.steps.bursts.events import Event, Lens, events
from denoise.eeg.steps.judging import judge
from denoise.eeg.steps.sensors import FEWEST_FOR_A_FIELD, WHILE_CLEANING, Mark, Stretch
from denoise.pca import mix

_SECONDS_A_CHANNEL = 0.25  # of data that it takes to know the ordinary fields
_AVERAGED = 0.3  # s
_NOVEL, _RAISED = 5.0, 2.5  # times the background's power over all components: worth judging, and the same event
_LOUD = 12.0  # times the usual power of some channel
_LONGEST = 6.0  # s. What goes on for longer could be a seizure, whatever it looks like.
_CONTEXT = 1.0  # s


class Movement:
    def __init__(self, background: Background) -> None:
        self.background, self.sensors = background, background.sensors
        rank = self.sensors.rank
        self.active = rank >= FEWEST_FOR_A_FIELD and background.seconds >= _SECONDS_A_CHANNEL * rank
        needs = (
            f"{FEWEST_FOR_A_FIELD} channels"
            if rank < FEWEST_FOR_A_FIELD
            else f"{_SECONDS_A_CHANNEL * rank:.0f} s of data"
        )
        self.found = WHILE_CLEANING if self.active else f"not checked: needs {needs}"
        self.lens = Lens(SLOW, background.slow, SLOW[1], 2 * DRIFT, _CONTEXT)

    def events(self, data: np.ndarray) -> Iterator[Event]:
        noise = self.background.slow
        slow, step = Spectrum(data, self.sensors.sfreq).coarse_band(*SLOW)
        width = self.sensors.samples(_AVERAGED) / step
        novelty = smooth(np.sum(mix(noise.unmixing, slow) ** 2, axis=0), width) / self.sensors.rank
        loudness = smooth((self.sensors.referenced(slow) / self.background.levels(noise)) ** 2, width).max(axis=0)
        for first, last in runs(novelty > _RAISED):
            run = int(first * step), min(int(last * step), data.shape[1])
            is_brief = run[1] - run[0] < self.sensors.samples(_LONGEST)
            if is_brief and novelty[first:last].max() > _NOVEL and loudness[first:last].max() > _LOUD:
                yield from events(data, run, self.lens, self.background)

    def remove(self, stretch: Stretch) -> list[Mark]:
        marks = []
        for event in list(self.events(stretch.data)):
            if (chosen := judge("movement").chosen(event.features)).any():
                fields, others = event.split(chosen)
                marks.append(
                    Mark("movement", *self.background.subtract(stretch.data, fields, event.span, 0, BRISK, others))
                )
        return marks
