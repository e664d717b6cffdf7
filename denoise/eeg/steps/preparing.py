"""From the samples as they are stored to what the steps work on: one unit, and no holes, pulses, offsets or trends."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy import signal

from denoise.dsp.courses import runs, trend
from denoise.dsp.gaps import fill_gaps, stuck_samples
from denoise.eeg.channels import Group, per_type
from denoise.eeg.steps.glitches import Pulse, set_aside
from denoise.eeg.steps.sensors import TINY, Sensors
from denoise.pca import NoiseBasis, fit, orthonormal

SHORTEST = 0.25  # s. A shorter stretch is passed through.
_FEWEST_SAMPLES = 8
_STUCK = 0.2  # s
_SHARED_GAP = 0.8  # of the channels
_OFF_SCALE = 8.0  # times the usual level of its type
_LAG = 0.02  # s
_RIDGE = 0.002
_SECONDS_A_DEGREE, _HIGHEST_DEGREE = 4, 7  # of the trend
_FLOATING = 9.0  # times the variance of the rest, in the signal that all channels share
_WIDE_ENOUGH = 44.0  # Hz. A stated low-pass filter this high switches no step off.
_CLIFF = 20.0  # the fall in power over a third of an octave that only a filter brings about
_ROUNDING = 1e-9  # the variance, as a share of a channel's, that single precision leaves in an empty dimension
_COARSE_ROUNDING, _DROP = 1e-3, 300  # the same for 16 bits, if it lies this far under the dimension before


@dataclass
class Bridged:
    """An unbroken part of a stretch, with its holes and pulses bridged by lines."""

    span: slice
    values: np.ndarray
    holes: np.ndarray
    pulses: list[tuple[Pulse, np.ndarray]] = field(default_factory=list)


def missing_samples(data: np.ndarray, sfreq: float) -> np.ndarray:
    return np.isnan(data) | stuck_samples(data, max(round(_STUCK * sfreq), _FEWEST_SAMPLES))


def bridged_parts(data: np.ndarray, missing: np.ndarray, sfreq: float) -> list[Bridged]:
    """Return the parts between the gaps that nearly all channels share. They may be views of `data`, and change it."""
    parts = []
    for start, stop in runs(np.count_nonzero(missing, axis=0) < _SHARED_GAP * len(missing)):
        if stop - start >= max(round(SHORTEST * sfreq), _FEWEST_SAMPLES):
            values = fill_gaps(data[:, start:stop], missing=missing[:, start:stop], linear=True)
            parts.append(Bridged(slice(start, stop), values, missing[:, start:stop], set_aside(values, sfreq)))
    return parts


class Preparation:
    """The unit of each channel, and what the steps need to know of the sensors."""

    def __init__(self, parts: Sequence[Bridged], group: Group) -> None:
        self.sfreq = group.sfreq
        changes = usual_changes(parts, self.sfreq)
        shared = changes.mean(axis=0)
        self.is_averaged = len(changes) > 2 and bool(np.std(shared) ** 2 < _COARSE_ROUNDING**2 * np.var(changes))
        levels = np.maximum(np.median(np.abs(changes), axis=1), np.abs(changes).mean(axis=1) / 5)
        # One unit for each sensor type keeps the fields' shapes, but a wild channel gets its own.
        self.scales = np.maximum(per_type(levels, group.types, np.median), levels / _OFF_SCALE)[:, None]
        changes /= self.scales
        sizes = np.sqrt(np.vecdot(changes.T, changes.T))
        changes /= np.maximum(sizes / (_OFF_SCALE * np.quantile(sizes, 3 / 4) + TINY), 1)  # or one jolt is all there is
        covariance = changes @ changes.T / changes.shape[1]
        self.precision = NoiseBasis(covariance, ridge=_RIDGE).precision
        # Hum at exactly 50 Hz leaves no trace in changes over 20 ms, and yet it spans dimensions of the data.
        steps = np.diff(parts[0].values[:, : round(self.sfreq)]) / self.scales
        whole = np.count_nonzero(parts[0].holes[:, : round(self.sfreq)], axis=0) == 0
        steps = steps[:, whole[1:] & whole[:-1]]
        usual = NoiseBasis(covariance + steps @ steps.T / max(steps.shape[1], 1), ridge=_RIDGE)
        lowpass = group.lowpass if group.lowpass >= _WIDE_ENOUGH else _bandwidth(parts, group)
        is_floating = group.label == "EEG" and _is_floating(parts, self.sfreq)
        self.sensors = Sensors(self.sfreq, lowpass, group.head, _subspace(usual), is_floating)

    def prepared(self, part: Bridged) -> np.ndarray:
        """Fill the part's holes with what the other channels predict, and return a scaled single-precision copy."""
        work = part.values / self.scales
        for channel in np.flatnonzero(part.holes.any(axis=1)):
            own = self.precision[channel] @ work / self.precision[channel, channel]
            work[channel] += fill_gaps(own, missing=part.holes[channel], linear=True) - own
            np.copyto(part.values[channel], work[channel] * self.scales[channel], where=part.holes[channel])
        # A polynomial takes out steep drift right up to the ends, where filters ring. In a few seconds, though, even
        # a slope may be part of a blink.
        work -= trend(work, min(int(work.shape[1] / self.sfreq / _SECONDS_A_DEGREE), _HIGHEST_DEGREE))
        return work.astype(np.float32)


def usual_changes(parts: Sequence[Bridged], sfreq: float) -> np.ndarray:
    """Return changes over 20 ms, which are free of drift, at times when all channels work if there are enough."""
    lag, count = max(1, round(_LAG * sfreq)), len(parts[0].values)
    stride = lag if sum(part.values.shape[1] for part in parts) > 20 * lag * count else 1
    changes, complete = [], []
    for part in parts:
        broken = np.asarray(part.holes.any(axis=0))
        changes.append(part.values[:, lag::stride] - part.values[:, :-lag:stride])
        complete.append(~(broken[lag::stride] | broken[:-lag:stride]))
    every, keep = np.hstack(changes), np.hstack(complete)
    return every[:, keep] if keep.sum() > 4 * count else every


def _is_floating(parts: Sequence[Bridged], sfreq: float) -> bool:
    size = max(1, round(sfreq / 10))  # means over 0.1 s hold no hum, which says nothing of the reference
    means = (np.add.reduceat(part.values, np.arange(0, part.values.shape[1], size), axis=1)[:, :-1] for part in parts)
    changes = np.hstack([np.diff(values) for values in means])
    if len(changes) < 4 or changes.shape[1] < 4:
        return False
    shared = changes.mean(axis=0)
    return bool(np.median(shared**2) > _FLOATING * np.median(np.median((changes - shared) ** 2, axis=1)))


def _bandwidth(parts: Sequence[Bridged], group: Group) -> float:
    """Measure how far the data reaches. A file states one low-pass filter, which may be that of a slow channel."""
    values = max((part.values for part in parts), key=np.size)[:, : round(30 * group.sfreq)]
    frequencies, power = signal.welch(values, group.sfreq, nperseg=min(round(group.sfreq), values.shape[1]))
    level = np.median(power / (power.sum(axis=1, keepdims=True) + TINY), axis=0)
    beyond = np.array([np.median(level[index:][: index // 2 + 1]) for index in range(len(level))])
    later = np.interp(frequencies * 2 ** (1 / 3), frequencies, beyond)
    falls = (frequencies >= group.lowpass - 1) & (beyond > _CLIFF * later)
    return float(max(frequencies[falls.argmax()], group.lowpass)) if falls.any() else group.sfreq / 2


def _subspace(usual: NoiseBasis) -> np.ndarray:
    """Return orthonormal columns that span the data, allowing for the rounding of single-precision and 16-bit files."""
    basis = fit(usual.covariance, noise=np.diag(usual.deviations**2))
    variances, order = basis.variances, np.arange(len(basis.variances))
    cliff = (order >= len(order) / 2) & (variances < _COARSE_ROUNDING) & (_DROP * variances < np.roll(variances, 1))
    rank = max(1, np.count_nonzero(~np.logical_or.accumulate(cliff | (variances < _ROUNDING))))
    return np.eye(rank) if rank == len(order) else orthonormal(basis.mixing[:, :rank])
