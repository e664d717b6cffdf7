"""Electrode pops: one channel jumps at once, stays displaced, and no other channel follows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from denoise.dsp.bands import Spectrum
from denoise.dsp.courses import around, robust_scale, runs
from denoise.eeg.steps.background import BRISK, DRIFT, SLOW, Background, outliers
from denoise.eeg.steps.judging import Features, field_features, judge, log
from denoise.eeg.steps.sensors import TINY, WHILE_CLEANING, Mark, Stretch
from denoise.pca import mix
from denoise.pca.rules import excess_gains

_FEWEST = 3  # channels that it takes to show that a jump has no field
_LAG = 0.008  # s
_JUMP = 6.0  # standard deviations of a channel's change over one lag: worth judging
_HOLD, _HELD = 0.06, 0.3  # for these seconds, the channel keeps this share of the jump. Muscle does not.
_SHAPE = (-0.2, -0.1, -0.05, -0.025, -0.012, 0.02, 0.035, 0.06, 0.1, 0.15, 0.25)  # s at which the course is read
_NEAR = 0.3  # s on either side, over which the changes around a jump are measured
_LASTS = 0.6  # s
_HILL = 2.0  # times the power of the slowest background
_CONTEXT = 2.0  # s


class Jumps(NamedTuple):
    times: np.ndarray
    channels: np.ndarray
    features: Features


class Pops:
    def __init__(self, stretches: Sequence[Stretch], background: Background) -> None:
        self.background, self.sensors = background, background.sensors
        self.active = self.sensors.rank >= _FEWEST
        self.found = WHILE_CLEANING if self.active else f"not checked: needs {_FEWEST} channels"
        self.lag = self.sensors.samples(_LAG)
        changes = np.hstack([np.diff(stretch.data[:, :: self.lag])[:, ::5] for stretch in stretches])
        self.usual = robust_scale(self.sensors.referenced(changes))[:, None] + TINY

    def jumps(self, data: np.ndarray) -> Jumps | None:
        sensors, lag, hold = self.sensors, self.lag, self.sensors.samples(_HOLD)
        data = sensors.referenced(data)
        changes = data[:, lag:] - data[:, :-lag]
        sizes = np.abs(changes) / self.usual
        largest = sizes.max(axis=0)
        times = np.array([start + largest[start:stop].argmax() for start, stop in runs(largest > _JUMP)], int)
        times = times[(times >= hold) & (times < len(largest) - hold)]
        channels = sizes[:, times].argmax(axis=0)

        def read(values: np.ndarray, offsets: np.ndarray) -> np.ndarray:
            return values[channels[:, None], np.clip(times[:, None] + offsets, 0, values.shape[1] - 1)]

        held = (read(data, lag + np.arange(hold)) - read(data, -np.arange(hold))).mean(axis=1)
        stays = held / changes[channels, times] > _HELD
        times, channels, held = times[stays], channels[stays], held[stays]
        if not len(times):
            return None
        jump, reach = changes[channels, times], sensors.samples(_NEAR)
        shape = (read(data, np.rint(np.multiply(_SHAPE, sensors.sfreq)).astype(int)) - data[channels, times, None]).T
        nearby = np.sort(np.abs(read(changes, np.r_[-reach : -2 * lag, 2 * lag + 1 : reach + 3 * lag])), axis=1).T
        alone = sensors.referenced(sensors.alone(channels))
        others = changes[:, times] - alone * jump / alone[channels, np.arange(len(times))]
        features = field_features(changes[:, times].astype(float), sensors, self.background.slow) | {
            **{f"at {time} s": np.arcsinh(values / jump) for time, values in zip(_SHAPE, shape, strict=True)},
            "held": log(held / jump),
            "jump": log(largest[times]),
            "size": log(np.abs(jump) / self.background.levels(self.background.slow)[channels, 0]),
            "usual change nearby": log(nearby[len(nearby) // 2] / np.abs(jump) + 1e-3),
            "largest change nearby": log(nearby[-1] / np.abs(jump) + 1e-3),
            "jump elsewhere": log(np.abs(others / self.usual).max(axis=0)),
            "lag": np.log(lag / sensors.sfreq),
            "highest frequency": np.log(min(sensors.lowpass, 100)),
        }
        return Jumps(times, channels, features)

    def remove(self, stretch: Stretch) -> list[Mark]:
        data, marks = stretch.data, []
        if (jumps := self.jumps(data)) is None:
            return []
        sure = judge("pops").is_sure(jumps.features)
        for time, channel in zip(jumps.times[sure].tolist(), jumps.channels[sure].tolist(), strict=True):
            field, others = self.sensors.alone(channel), self._other_events(data, time)
            others -= field * others[channel] / field[channel]  # the pop itself is among them
            span = time, min(time + self.sensors.samples(_LASTS), data.shape[1])
            changed = self.background.subtract(data, field, span, 0, np.inf, others)
            self._level(data[:, slice(*changed)], field, others)
            marks.append(Mark("pop", *changed, channel))
        return marks

    def _level(self, data: np.ndarray, field: np.ndarray, others: np.ndarray) -> None:
        """A pop is one-sided, so part of it lies among the drift, and is left as a low hill. Take that off too."""
        filters, leak = self.background.by_band[0].unmix(field, others)
        hill = Spectrum(mix(filters, data), self.sensors.sfreq).band(0, 2 * DRIFT)[0]
        hill -= np.linspace(hill[0], hill[-1], len(hill))
        data -= mix(field, hill[None] * float(excess_gains(np.mean(hill**2), _HILL * leak[0, 0])))

    def _other_events(self, data: np.ndarray, time: int) -> np.ndarray:
        """Return the fields of what else is large around a pop, which must not be taken for part of it."""
        near = data[:, around(time, time, self.sensors.samples(_CONTEXT), data.shape[1])]
        slow = Spectrum(near, self.sensors.sfreq).coarse_band(2 * DRIFT, BRISK)[0]
        basis = outliers(slow, self.background.slow, SLOW[1] * near.shape[1] / self.sensors.sfreq, 1)
        return basis.mixing * np.sqrt(basis.variances)
