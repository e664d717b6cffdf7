"""What is still large after cleaning: an artifact to mark as bad, or brain activity to list as unusual."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import ndimage, special

from denoise.dsp.bands import Spectrum
from denoise.dsp.courses import runs, smooth
from denoise.eeg.steps.background import DRIFT, Background
from denoise.eeg.steps.bursts.events import Event, Lens, events
from denoise.eeg.steps.judging import judge, log
from denoise.eeg.steps.sensors import BAD, TINY, UNUSUAL, Mark, Stretch

_BAND = (0.8, 32.0)  # Hz, as EEG is mostly read and analysed
_BLOCK, _BLOCKS = 0.125, 8  # a range is taken over eight blocks of these seconds
_LARGE = 4.5  # times the usual range
_NOTABLE = 3.0  # times the usual range: listed if it is not marked
_LOUD_CHANNEL = 0.5  # of a channel's own usual range counts as usual, if that is more than the other channels'
_BRIDGED = 5  # blocks. Large spans that lie closer are one event.
_PARTS, _SUREST = 5, 10.0  # that are judged together, and the log odds beyond which none counts for more
_CONTEXT = 1.0  # s
_ROWS_A_SECOND = 10.0


class Leftovers:
    def __init__(self, stretches: Sequence[Stretch], background: Background, trusted: np.ndarray) -> None:
        """Only the `trusted` channels count: epoching ignores the others anyway."""
        self.background, self.sensors, self.trusted = background, background.sensors, trusted
        ranges = np.hstack([self._ranges(stretch.data)[0] for stretch in stretches])[:, :: _BLOCKS // 2]
        own = np.quantile(ranges, 1 / 4, axis=1, keepdims=True)
        self.usual = np.maximum(np.median(ranges[trusted] if trusted.any() else ranges), _LOUD_CHANNEL * own) + TINY
        self.lens = Lens(_BAND, background.within(1, _BAND[1]), _ROWS_A_SECOND, 2 * DRIFT, _CONTEXT)

    def _ranges(self, data: np.ndarray) -> tuple[np.ndarray, int]:
        """Return each channel's range in the second around each block, and the samples in a block."""
        size = self.sensors.samples(_BLOCK)
        band, step = Spectrum(data, self.sensors.sfreq).coarse_band(*_BAND)
        band = self.sensors.referenced(band)
        starts = np.minimum(np.arange(0, data.shape[1], size) / step, band.shape[1] - 1).astype(int)
        highest = ndimage.maximum_filter1d(np.maximum.reduceat(band, starts, axis=1), _BLOCKS)
        return highest - ndimage.minimum_filter1d(np.minimum.reduceat(band, starts, axis=1), _BLOCKS), size

    def large(self, data: np.ndarray) -> Iterator[list[tuple[Mark, Event | None]]]:
        """Give the parts of each large span as unusual, with the event to judge if it is large enough to be marked."""
        ranges, size = self._ranges(data)
        ranges *= self.trusted[:, None] / self.usual

        def mark(start: int, stop: int) -> Mark:
            peaks = ranges[:, start // size : -(-stop // size)].max(axis=1)
            return Mark(UNUSUAL, start, min(stop, data.shape[1]), int(peaks.argmax()), float(peaks.max()))

        level = ranges.max(axis=0)
        large = ndimage.minimum_filter1d(ndimage.maximum_filter1d(level > _LARGE, _BRIDGED), _BRIDGED - 2)
        for first, last in runs(level > _NOTABLE):
            if not large[first:last].any():
                yield [(mark(first * size, last * size), None)]
        for first, last in runs(large):
            found = list(events(data, (first * size, min(last * size, data.shape[1])), self.lens, self.background))
            for event in found:
                event.features["range"] = log(mark(*event.span).size or 0)
            # What holds no event recurs so often that it is part of the background.
            yield [(mark(*event.span), event) for event in found] or [(mark(first * size, last * size), None)]

    def marks(self, data: np.ndarray) -> list[Mark]:
        marks = []
        for parts in self.large(data):
            odds = np.array([_odds(mark, event) if event else -_SUREST for mark, event in parts])
            # One odd part neither breaks up a seizure nor escapes a long artifact.
            is_bad = smooth(odds, _PARTS) > judge("leftovers").limit
            marks += [mark._replace(label=BAD) if bad else mark for (mark, _), bad in zip(parts, is_bad, strict=True)]
        return marks


def _odds(mark: Mark, event: Event) -> float:
    """Each component has a say in proportion to its power in the channel that is largest."""
    chances = special.expit(judge("leftovers").odds(event.features).clip(-_SUREST, _SUREST))
    return float(special.logit(np.average(chances, weights=event.fields[mark.channel] ** 2 + TINY)))
