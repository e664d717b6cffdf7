"""Electrode pops: one channel jumps at once, stays displaced, and no other channel follows."""

from collections.abc import Sequence

import numpy as np

from denoise.dsp.bands import Spectrum
from denoise.dsp.courses import around, robust_scale, runs
from denoise.eeg.steps.background import Background, outliers
from denoise.eeg.steps.sensors import Mark, Sensors

_JUMP = 6.0  # standard deviations of a channel's change over one lag


class Pops:
    def __init__(self, stretches: Sequence[np.ndarray], sensors: Sensors, background: Background) -> None:
        self.sensors, self.background = sensors, background
        self.lag = sensors.samples(0.008)
        changes = np.hstack([np.diff(stretch[:, :: self.lag])[:, ::3] for stretch in stretches])
        self.usual = robust_scale(changes) + 1e-30

    def remove(self, data: np.ndarray) -> list[Mark]:
        if self.sensors.rank < 3:  # too few neighbours to show that there is no field
            return []
        jumps = np.abs(data[:, self.lag :] - data[:, : -self.lag])
        jumps /= self.usual[:, None]
        largest, marks = jumps.max(axis=0), []
        for start, stop in runs(largest > _JUMP):
            time = start + int(np.argmax(largest[start:stop]))
            channel = int(np.argmax(jumps[:, time]))
            if not self._is_step(data[channel], time):
                continue
            field = self.sensors.confine(np.eye(len(data))[:, [channel]])
            if self._is_alone(data, field[:, 0], channel, time):
                end = min(time + self.sensors.samples(0.6), data.shape[1])
                others = self._other_events(data, time)
                others -= field * others[channel] / field[channel]  # the pop itself is among them
                marks.append(Mark("pop", *self.background.subtract(data, field, time, end, 0, np.inf, others)))
        return marks

    def _is_step(self, course: np.ndarray, time: int) -> bool:
        """A spike, however sharp, is over within 60 ms, and a wave takes longer than one lag to rise."""
        hold = self.sensors.samples(0.06)
        if not hold <= time < len(course) - hold - self.lag:
            return False
        size = course[time + self.lag] - course[time]
        # Most jumps are muscle, and this cheap test spares them the others.
        if (course[time + self.lag : time + hold].mean() - course[time - hold : time].mean()) / size < 0.3:
            return False
        level = np.median(course[time - hold // 2 : time + 1])
        before = (course[time - hold : time + 1] - level) / size
        after = (course[time + self.lag : time + self.lag + hold] - level) / size
        return bool(
            np.quantile(np.abs(before), 0.75) < 0.3 and np.quantile(after, 0.2) > 0.4 and np.median(after) < 1.8
        )

    def _is_alone(self, data: np.ndarray, field: np.ndarray, channel: int, time: int) -> bool:
        near = data[:, around(time, time + self.lag, self.sensors.samples(0.15), data.shape[1])]
        usual = np.maximum(self.usual, robust_scale(near[:, self.lag :] - near[:, : -self.lag]))
        jump = data[:, time + self.lag] - data[:, time]
        others = np.delete(np.abs(jump - field * jump[channel] / field[channel]) - 3.5 * usual, channel)
        least = max(4 * usual[channel], 4 * self.background.slow.deviations[channel])
        return bool(others.max() < 0.1 * abs(jump[channel]) and abs(jump[channel]) > least)

    def _other_events(self, data: np.ndarray, time: int) -> np.ndarray:
        """Return the fields of what else is large around a pop, which must not be taken for part of it."""
        near = data[:, around(time, time, self.sensors.samples(2), data.shape[1])]
        slow = Spectrum(near, self.sensors.sfreq).coarse_band(0.5, 16)[0]
        basis = outliers(slow, self.background.slow, 8 * near.shape[1] / self.sensors.sfreq, 1)
        return basis.mixing * np.sqrt(basis.variances)
