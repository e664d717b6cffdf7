"""Choosing each rival's strength by one rule, on one excerpt."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np

from ..plot.subjects import Recording, Subject, difference, loaded_copy, rms
from .methods import Method

_PIXELS, _TILES = 192 * 192, 3
_SAMPLES = 1 << 15
_SECONDS = 60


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


def excerpt_of(subject: Subject, data: Any) -> Any:
    """Return the part of `data` on which methods are tuned and warmed up."""
    if isinstance(subject, Recording):
        return subject.excerpt(data, round(_SECONDS * subject.sfreq))
    return subject.excerpt(data, _PIXELS if subject.kind == "image" else _SAMPLES, _TILES)


class Tuner:
    """Finds the setting with the least squared error: measured if `guide` is the truth, and otherwise estimated.

    The estimate is Efron's covariance penalty (JASA, 2004): the power removed, plus twice the power
    of the noise that a method lets through. The latter is measured by adding known noise to `guide`, which is then a
    denoised copy. That noise is what was removed from the copy, moved to another place. So it has the real noise's
    level, colour and spectrum; methods that hide single samples instead take correlated noise for signal.
    """

    def __init__(self, subject: Subject, guide: Any, *, is_truth: bool) -> None:
        self.subject = subject.like(excerpt_of(subject, subject.data))
        self.noisy = self.subject.values(self.subject.data)
        self.guide = self.subject.values(excerpt_of(subject, guide))
        noise = difference(self.noisy, self.guide)
        self.sigma = rms(noise)
        self.probe = None
        if not is_truth:
            shifts = [round(0.382 * noise.shape[axis]) for axis in self.subject.axes]
            self.probe = self.subject.rebuild(self.guide + np.nan_to_num(np.roll(noise, shifts, self.subject.axes)))

    def tune(self, method: Method, settings: Sequence[float]) -> float:
        """Return the best of `settings` for `method`."""
        on_input = self._runner(method, self.subject.data)
        if self.probe is None:
            return best_setting(settings, lambda setting: rms(difference(on_input(setting), self.guide)))
        on_probe, added = self._runner(method, self.probe), difference(self.subject.values(self.probe), self.guide)

        def estimated_error(setting: float) -> float:
            let_through = np.nanmean(np.multiply(added, difference(on_probe(setting), self.guide), dtype=float))
            return rms(difference(self.noisy, on_input(setting))) ** 2 + 2 * float(let_through)

        return best_setting(settings, estimated_error)

    def _runner(self, method: Method, data: Any) -> Callable[[float], np.ndarray]:
        prepared = method.prepare(loaded_copy(data))

        def run(setting: float) -> np.ndarray:
            # A method may write to its input.
            own = loaded_copy(prepared) if type(prepared) is type(data) else prepared
            return self.subject.values(method.run(own, setting), "the result")

        return run
