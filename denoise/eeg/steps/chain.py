"""The steps in order, for one group of channels, on plain arrays."""

from collections.abc import Iterator, Sequence

import numpy as np

from denoise.dsp.courses import runs, trend
from denoise.dsp.gaps import fill_gaps, stuck_samples
from denoise.eeg.channels import Group, per_type
from denoise.eeg.steps.background import Background
from denoise.eeg.steps.bursts import Bursts, find_unusual
from denoise.eeg.steps.eyes import Eyes
from denoise.eeg.steps.line import Line
from denoise.eeg.steps.sensor_noise import SensorNoise
from denoise.eeg.steps.sensors import CleaningLog, Mark, Sensors, Step
from denoise.pca import NoiseBasis, fit, orthonormal

SHORTEST = 0.25  # s. A shorter stretch is passed through.
_STUCK = 0.2  # s
_OFF_SCALE = 8.0  # times the usual level of its type


class Chain:
    """Fits each step on what the steps before it leave. It empties `sample`, to free the memory early."""

    def __init__(self, sample: list[np.ndarray], eog: Sequence[np.ndarray], group: Group, steps: Sequence[str]) -> None:
        self.sfreq = group.sfreq
        self.shortest = max(round(SHORTEST * self.sfreq), 8)
        self.steps: dict[str, Step] = {}
        self.background: Background | None = None
        masks = [self._missing(stretch) for stretch in sample]
        parts = [(index, part) for index, mask in enumerate(masks) for part in self._live_parts(mask)]
        self.seconds = sum(part.stop - part.start for _, part in parts) / self.sfreq
        if not parts:
            return
        live = np.hstack([masks[index][:, part] for index, part in parts]).mean(axis=1) < 0.8
        if not live.any():
            return
        self.rows = slice(None) if live.all() else live  # a slice saves a copy
        stretches = [sample[index][self.rows, part] for index, part in parts]
        masks = [masks[index][self.rows, part] for index, part in parts]

        changes = _changes(stretches, masks, self.sfreq)
        self.scales = _scales(changes, np.array(group.types)[live])
        changes /= self.scales
        usual = NoiseBasis(changes @ changes.T / changes.shape[1], ridge=0.002)
        self.precision = usual.precision
        self.sensors = Sensors(self.sfreq, group.lowpass, group.positions[live], _subspace(usual), group.is_meg)
        sample.clear()
        for index, mask in enumerate(masks):  # one at a time, so that each frees its double-precision source
            stretches[index] = self._prepared(stretches[index], mask)
        del masks, changes
        self._fit_steps(steps, stretches, [eog[index][:, part] for index, part in parts])

    def _fit_steps(self, names: Sequence[str], stretches: list[np.ndarray], eog: list[np.ndarray]) -> None:
        for name in names:
            step: Step
            if name == "line":
                step = Line(stretches, self.sensors)
            elif name == "sensor":
                step = SensorNoise(stretches, self.sensors)
            else:
                background = self.background = self.background or Background(stretches, self.sensors)
                if name == "blinks":
                    step = Eyes(stretches, eog, self.sensors, background)
                else:
                    step = Bursts(stretches, self.sensors, background)
            self.steps[name] = step
            if step.active and name != names[-1]:
                for stretch in stretches:
                    step.remove(stretch)

    def _missing(self, data: np.ndarray) -> np.ndarray:
        return np.isnan(data) | stuck_samples(data, max(round(_STUCK * self.sfreq), 8))

    def _live_parts(self, missing: np.ndarray) -> list[slice]:
        """Return the stretches between the gaps that nearly all channels share."""
        live = runs(np.count_nonzero(missing, axis=0) < 0.8 * len(missing))
        return [slice(start, stop) for start, stop in live if stop - start >= self.shortest]

    def _prepared(self, data: np.ndarray, missing: np.ndarray) -> np.ndarray:
        """Return a scaled single-precision copy without holes, offsets or trends."""
        work = fill_gaps(data / self.scales, missing=missing, linear=True)
        for channel in np.flatnonzero(missing.any(axis=1)):  # add what the other channels predict
            own = self.precision[channel] @ work / self.precision[channel, channel]
            work[channel] += fill_gaps(own, missing=missing[channel], linear=True) - own
        # A polynomial takes out steep drift right up to the ends, where filters ring. In a few seconds, though, even
        # a slope may be part of a blink.
        work -= trend(work, min(int(work.shape[1] / self.sfreq / 4), 7))
        return work.astype(np.float32)

    def clean(self, data: np.ndarray, ignored: np.ndarray, core: slice, names: Sequence[str]) -> CleaningLog:
        """Clean one stretch in place. Rows marked `ignored` are neither used nor changed; only `core` is logged."""
        log = CleaningLog()
        steps = {name: step for name, step in self.steps.items() if step.active and name in names}
        if not steps:
            return log
        rows = self.rows
        missing = self._missing(data[rows]) | ignored[rows, None]
        for part in self._live_parts(missing):
            inner = slice(max(core.start - part.start, 0), max(core.stop - part.start, 0))
            holes = missing[:, part]
            work = self._prepared(data[rows, part], holes)
            log.energy += _energy_without_drift(work[:, inner], self.sensors.samples(4))
            original = work.copy()
            before = original  # until a step has changed something
            for name, step in _in_order(steps, log):
                marks = step.remove(work)
                log.marks += [(name, Mark(label, part.start + a, part.start + b)) for label, a, b in marks]
                if marks:
                    energy = _energy(before[:, inner] - work[:, inner])
                    log.removed[name] = log.removed.get(name, 0) + energy
                    before = work.copy()
            if self.background and "bursts" in steps:
                unusual = find_unusual(work, self.background)
                log.marks += [("bursts", Mark(label, part.start + a, part.start + b)) for label, a, b in unusual]
            original -= work
            del work, before
            artifact = self.sensors.confine(original) * self.scales
            if holes.any():
                artifact[holes] = 0
            data[rows, part] -= artifact
        return log


def _in_order(steps: dict[str, Step], log: CleaningLog) -> Iterator[tuple[str, Step]]:
    for name, step in steps.items():
        yield name, step
        # A jump in huge hum splashes over the spectrum, and hum is only cut down to the floor around it. Once the
        # splash has gone as a burst, there is more to cut.
        line = steps.get("line")
        if (
            name == "bursts"
            and isinstance(line, Line)
            and line.is_huge
            and any(m.label == "muscle" for _, m in log.marks)
        ):
            yield "line", line


def _changes(stretches: list[np.ndarray], masks: list[np.ndarray], sfreq: float) -> np.ndarray:
    """Return changes over 20 ms, which are free of drift, at times when all channels work if there are enough."""
    lag = max(1, round(0.02 * sfreq))
    changes, complete = [], []
    for stretch, missing in zip(stretches, masks, strict=True):
        stretch = fill_gaps(stretch, missing=missing, linear=True)
        stride = lag if sum(x.shape[1] for x in stretches) > 20 * lag * len(stretch) else 1
        broken = np.count_nonzero(missing, axis=0) > 0
        changes.append(stretch[:, lag::stride] - stretch[:, :-lag:stride])
        complete.append(~(broken[lag::stride] | broken[:-lag:stride]))
    every, keep = np.hstack(changes), np.hstack(complete)
    return every[:, keep] if keep.sum() > 4 * len(every) else every


def _scales(changes: np.ndarray, types: np.ndarray) -> np.ndarray:
    """Return one unit per sensor type, so that fields keep their shape, but a unit of its own for a wild channel."""
    levels = np.maximum(np.median(np.abs(changes), axis=1), 0.2 * np.abs(changes).mean(axis=1))
    return np.maximum(per_type(levels, types, np.median), levels / _OFF_SCALE)[:, None]


def _subspace(usual: NoiseBasis) -> np.ndarray:
    """Return orthonormal columns that span the data, allowing for the rounding of single-precision and 16-bit files."""
    basis = fit(usual.covariance, noise=np.diag(usual.deviations**2))
    variances, order = basis.variances, np.arange(len(basis.variances))
    cliff = (order >= len(order) / 2) & (variances < 1e-3) & (300 * variances < np.roll(variances, 1))
    rank = max(1, np.count_nonzero(~np.logical_or.accumulate(cliff | (variances < 1e-9))))
    return np.eye(rank) if rank == len(order) else orthonormal(basis.mixing[:, :rank])


def _energy(data: np.ndarray) -> float:
    return float(np.vecdot(data, data).sum())


def _energy_without_drift(data: np.ndarray, block: int) -> float:
    parts = (data[:, start : start + block] for start in range(0, data.shape[1], block))
    return float(sum(_energy(x) - np.sum(x.sum(axis=1) ** 2) / x.shape[1] for x in parts))
