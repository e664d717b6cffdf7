"""Choosing each rival's strength by one rule, on one excerpt."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np

from denoise.report.rivals.methods import Method
from denoise.subjects.kinds import ImageSubject, RecordingSubject, Subject, TraceSubject, loaded_copy
from denoise.subjects.values import difference, rms

_PIXELS, _TILES, _SEAM = 208 * 208, 4, 5
_SAMPLES = 1 << 15
_SECONDS = 60
_PROBE = 0.3  # of the noise level: enough to outlast rounding to 8 bits, too little to call for another setting


def best_setting(settings: Sequence[float], loss: Callable[[float], float]) -> float:
    """Return the setting with the least loss, trying about five across the range and then closing in on the best.

    Examples
    --------
    >>> best_setting(range(30), lambda setting: abs(setting - 17))
    17
    """
    measure = cache(lambda index: loss(settings[index]))
    step = 1 << max((len(settings) // 4).bit_length() - 1, 0)
    best = min(range(step // 2, len(settings), step), key=measure)
    while step := step // 2:
        best = min((index for index in (best, best - step, best + step) if 0 <= index < len(settings)), key=measure)
    return settings[best]


def excerpt_of(subject: Subject, data: Any, guide: Any = None) -> Any:
    """Return the part of `data` on which methods are warmed up or, given the same `guide` each time, tuned."""
    if isinstance(subject, ImageSubject):
        return subject.excerpt(data, _PIXELS, _TILES)
    size = round(_SECONDS * subject.sfreq) if isinstance(subject, RecordingSubject) else _SAMPLES
    return subject.excerpt(data, size, 0.5 if guide is None else _typical_place(subject, guide, size))


def _typical_place(subject: TraceSubject, guide: Any, size: int) -> float:
    """Find a span as noisy as the whole. One without blinks, say, would tune a rival to leave them all in."""
    noisy, cleaner = subject.reader(subject.data), subject.reader(guide)
    starts = np.linspace(0, max(subject.length - size, 0), min(2 * subject.length // size + 1, 24)).astype(int)
    spans = [(start, min(start + size, subject.length)) for start in starts.tolist()]
    powers = np.array([rms(noisy(*span) - cleaner(*span)) ** 2 for span in spans])
    return float(np.mean(spans[np.abs(powers - powers.mean()).argmin()])) / subject.length


def _away_from_seams(subject: Subject, shape: tuple[int, ...]) -> np.ndarray:
    """Mark the values that count. Tiles meet in false edges, which would favour gentle settings."""
    counted = np.ones(shape, bool)
    if isinstance(subject, ImageSubject):
        for axis in subject.axes:
            if shape[axis] < subject.values(subject.data).shape[axis]:
                for seam in np.arange(1, _TILES) * shape[axis] // _TILES:
                    np.moveaxis(counted, axis, 0)[seam - _SEAM : seam + _SEAM] = False
    return counted


class Tuner:
    """Finds the setting with the least squared error: measured if `guide` is the truth, and otherwise estimated.

    The estimate is Stein's (SURE), by Monte Carlo (Ramani, Blu and Unser, 2008): the power removed, plus twice the
    power of the noise that a method lets through, which is measured by adding a little more. `guide` is then a
    denoised copy, and the added noise is what was removed from it, moved to another place. So it has the real noise's
    colour and spectrum, where methods that hide single samples take correlated noise for signal.
    """

    def __init__(self, subject: Subject, guide: Any, *, is_truth: bool) -> None:
        self.subject = subject.like(excerpt_of(subject, subject.data, guide))
        self.noisy = self.subject.values(self.subject.data)
        self.guide = self.subject.values(excerpt_of(subject, guide, guide))
        self.counted = _away_from_seams(subject, self.noisy.shape)
        noise = difference(self.noisy, self.guide)
        self.sigma = rms(noise)
        self.probe = None
        if not is_truth:
            shifts = [round(0.382 * noise.shape[axis]) for axis in self.subject.axes]
            moved = np.nan_to_num(np.roll(noise, shifts, self.subject.axes))
            self.probe = self.subject.rebuild(self.noisy + _PROBE * moved)

    def tune(self, method: Method, settings: Sequence[float]) -> float:
        """Return the best of `settings` for `method`."""
        on_input = self._runner(method, self.subject.data)
        if self.probe is None:
            return best_setting(settings, lambda setting: rms(self._gap(on_input(setting), self.guide)))
        on_probe, added = self._runner(method, self.probe), self._gap(self.subject.values(self.probe), self.noisy)

        def estimated_error(setting: float) -> float:
            output = on_input(setting)
            response = np.nanmean(np.multiply(added, self._gap(on_probe(setting), output), dtype=float))
            let_through = float(response) / (rms(added) ** 2 or 1)
            return rms(self._gap(self.noisy, output)) ** 2 + 2 * let_through * self.sigma**2

        return best_setting(settings, estimated_error)

    def _gap(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return difference(first, second)[self.counted]

    def _runner(self, method: Method, data: Any) -> Callable[[float], np.ndarray]:
        prepared = method.prepare(loaded_copy(data))

        def run(setting: float) -> np.ndarray:
            # A method may write to its input.
            own = loaded_copy(prepared) if type(prepared) is type(data) else prepared
            return self.subject.values(method.run(own, setting), "the result")

        return run
