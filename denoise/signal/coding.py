"""How an instrument wrote a channel down: a mark for missing data, angles that wrap, or counts."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from denoise.dsp.counts import restore, stabilise

_FAR = 3.0  # times the range of all other values
_TURNS = ((0, 360), (-180, 360), (0, 2 * np.pi), (-np.pi, 2 * np.pi))  # lowest angle, and a whole turn
_ROUNDED = 1e-3  # of a turn, by which a written angle may lie outside it
_WRAP, _TURNING = 0.75, 0.25  # of a turn: a step that wraps, and the most that an angle really turns in one
_SPAN = 31  # samples, over which counts are averaged to compare them with their variance
_POISSON = (0.75, 1.3)  # variance over mean


@dataclass(frozen=True)
class Coding:
    mark: float | None = None
    turn: tuple[float, float] | None = None
    is_counted: bool = False

    @classmethod
    def of(cls, sample: np.ndarray, *, may_count: bool = True) -> "Coding":
        """Recognise the coding of one channel of floats, in which NaN marks a gap."""
        known = sample[~np.isnan(sample)]
        coding = cls(_mark(known)) if len(known) > 2 else cls()
        if len(known := known[known != coding.mark]) < 3:
            return coding
        turn = _turn(known)
        return replace(coding, turn=turn, is_counted=may_count and not turn and _is_counted(known))

    def plain(self, values: np.ndarray) -> np.ndarray:
        """Return the channel without jumps that were never measured, and with noise of one level."""
        values = values if self.mark is None else np.where(values == self.mark, np.nan, values)
        if self.turn:
            values, known = values.copy(), ~np.isnan(values)
            values[known] = np.unwrap(values[known], period=self.turn[1])
        return stabilise(values, 1, 0) if self.is_counted else values

    def written(self, plain: np.ndarray, original: np.ndarray) -> np.ndarray:
        """Undo `plain` for denoised values."""
        if self.is_counted:
            plain = np.maximum(restore(plain, 1, 0), 0)
        if self.turn:
            plain = (plain - self.turn[0]) % self.turn[1] + self.turn[0]
        return plain if self.mark is None else np.where(original == self.mark, original, plain)


def _mark(values: np.ndarray) -> float | None:
    """Return the lowest or highest value if it recurs exactly, far from all the others."""
    for end in (values.min(), values.max()):
        rest = values[values != end]
        is_far = len(rest) and 0 < _FAR * np.ptp(rest) < np.abs(rest - end).min()
        if is_far and len(rest) < len(values) - 1:
            return float(end)
    return None


def _turn(values: np.ndarray) -> tuple[float, float] | None:
    lowest, highest = values.min(), values.max()
    for start, turn in _TURNS:
        if (
            start - _ROUNDED * turn <= lowest
            and _WRAP * turn < highest - lowest
            and highest <= start + turn * (1 + _ROUNDED)
        ):
            steps = np.abs(np.diff(values)) / turn
            if (steps > _WRAP).any() and np.count_nonzero(np.abs(steps - 0.5) < _TURNING) < (steps > _WRAP).sum():
                return start, turn
    return None


def _is_counted(values: np.ndarray) -> bool:
    """Say whether whole numbers vary as much as they are large, both where they are low and where they are high."""
    if values.min() < 0 or values.max() < 2 or len(values) < 2 * _SPAN or np.any(values % 1):
        return False
    means = ndimage.uniform_filter1d(values, _SPAN)[1:-1]
    order = np.argsort(means)[np.count_nonzero(means < 1e-9) :]
    ratios = (np.diff(values, 2) ** 2 / 6)[order] / means[order]
    return all(_POISSON[0] < half.mean() < _POISSON[1] for half in np.array_split(ratios, 2))
