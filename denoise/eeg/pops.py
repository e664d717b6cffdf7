"""Electrode pops: one channel jumps at once, stays displaced, and no other channel follows."""

from collections.abc import Sequence

import numpy as np

from .background import Background
from .bands import around, runs
from .sensors import Mark, Sensors

_JUMP = 6.0  # standard deviations of a channel's change over one lag


class Pops:
    def __init__(self, stretches: Sequence[np.ndarray], sensors: Sensors, background: Background) -> None:
        self.sensors, self.background = sensors, background
        self.lag = sensors.samples(0.008)
        changes = np.hstack([np.diff(stretch[:, :: self.lag])[:, ::3] for stretch in stretches])
        self.usual = 1.48 * np.median(np.abs(changes), axis=1) + 1e-30

    def remove(self, data: np.ndarray) -> list[Mark]:
        if self.sensors.rank < 3:  # too few neighbours to show that there is no field
            return []
        jumps = np.abs(data[:, self.lag :] - data[:, : -self.lag])
        jumps /= self.usual[:, None]
        largest, marks = jumps.max(axis=0), []
        for start, stop in runs(largest > _JUMP):
            time = start + int(np.argmax(largest[start:stop]))
            channel = int(np.argmax(jumps[:, time]))
            if self._is_pop(data, channel, time):
                field = self.sensors.confine(np.eye(len(data))[:, [channel]])
                end = min(time + self.sensors.samples(0.6), data.shape[1])
                marks.append(Mark("pop", *self.background.subtract(data, field, time, end, 0, np.inf)))
        return marks

    def _is_pop(self, data: np.ndarray, channel: int, time: int) -> bool:
        hold = self.sensors.samples(0.06)
        near = around(time, time + self.lag, hold, data.shape[1])
        if near.stop - near.start < 2 * hold + self.lag:
            return False
        field = self.sensors.confine(np.eye(len(data))[:, [channel]])
        jump = data[:, time + self.lag] - data[:, time]
        # Background is taken out by what the other channels predict of it.
        course = (self.background.slow.unmixing(field)[0] @ data[:, near])[0]
        size = course[hold + self.lag] - course[hold]
        before, after = course[:hold] - course[hold], course[-hold:] - course[hold]
        if not (np.median(np.abs(before)) < 0.3 * abs(size) and np.quantile(after * size, 0.2) > 0.4 * size**2):
            return False
        if np.median(after * size) > 1.8 * size**2:  # still rising: a wave, not a step
            return False
        others = np.delete(np.abs(jump - field[:, 0] * jump[channel] / field[channel, 0]) - 3.5 * self.usual, channel)
        return bool(
            others.max() < 0.1 * abs(jump[channel]) and abs(size) > 5 * self.background.slow.levels[channel] * 0.6
        )
