"""Glances to the side: steps, in both directions, with opposite signs at the two temples."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy import signal

from denoise.dsp.bands import Spectrum
from denoise.dsp.courses import around, plateau, robust_scale, smooth
from denoise.eeg.steps.background import Background
from denoise.eeg.steps.eyes.pulses import TAIL, tails, without_baseline
from denoise.eeg.steps.head import is_sideways, temple_contrast
from denoise.eeg.steps.sensors import Mark, Sensors
from denoise.pca import mix
from denoise.pca.rules import excess_gains

_STEP = 5.0  # standard deviations
_GLANCE = 2.5  # s within which a step back ends a glance
_SIDE, _GAP = 0.08, 0.03  # s: a step is the change between means over _SIDE that lie _GAP before and after it


class Saccades:
    """Needs electrode positions or standard names, and at least three glances each way."""

    def __init__(self, stretches: Sequence[np.ndarray], sensors: Sensors, background: Background) -> None:
        self.sensors, self.background, self.count = sensors, background, 0
        contrast = temple_contrast(sensors)
        if contrast is None:
            return
        self._aim(contrast, stretches)
        found = [(self._fields(x, time), sign) for x in stretches for time, sign in self._steps(x)]
        signs = np.array([sign for _, sign in found])
        if min(np.sum(signs > 0), np.sum(signs < 0)) < 3:
            return
        signed = np.array([sign * fields for fields, sign in found])
        field, later = np.median(signed, axis=0)
        holds = 0.4 < (later @ contrast) / (field @ contrast) < 1.3  # a wave would have swung back, or gone on rising
        if holds and is_sideways(field, sensors):
            # Far from the eyes, the measured field is mostly brain activity that has not averaged out.
            doubt = 9 * signed[:, 0].var(axis=0) / len(found)
            field *= excess_gains(field**2, doubt)
            if np.count_nonzero(field) > 1:
                self.count, self.maps = len(found), sensors.confine(field[:, None])
                self._aim(background.slow.unmix(self.maps)[0][0], stretches)

    def _aim(self, weights: np.ndarray, stretches: Sequence[np.ndarray]) -> None:
        self.weights = weights
        self.usual = robust_scale(np.hstack([self._changes(stretch) for stretch in stretches])) + 1e-30

    def _changes(self, data: np.ndarray) -> np.ndarray:
        lag = self.sensors.samples(_GAP + _SIDE / 2)
        level = np.pad(smooth(mix(self.weights, data), self.sensors.samples(_SIDE)), lag, mode="edge")
        return level[2 * lag :] - level[: -2 * lag]

    def _steps(self, data: np.ndarray) -> list[tuple[int, float]]:
        changes, room = self._changes(data), self.sensors.samples(_GAP + 2 * _SIDE)
        times = signal.find_peaks(np.abs(changes), height=_STEP * self.usual, distance=room)[0]
        return [(time, np.sign(changes[time])) for time in times if room < time < len(changes) - room]

    def _fields(self, data: np.ndarray, time: int) -> np.ndarray:
        """Return the change across a step, measured next to it and a little farther out."""
        edges = [self.sensors.samples(_GAP + index * _SIDE) for index in range(3)]
        return np.array(
            [
                data[:, time + near : time + far].mean(axis=1) - data[:, time - far : time - near].mean(axis=1)
                for near, far in pairwise(edges)
            ]
        )

    def remove(self, data: np.ndarray) -> list[Mark]:
        if not self.count:
            return []
        steps = [
            (time, sign)
            for time, sign in self._steps(data)
            if np.corrcoef(self.maps[:, 0], self._fields(data, time)[0])[0, 1] ** 2 > 0.5
        ]
        sfreq, length, edge = self.sensors.sfreq, data.shape[1], self.sensors.samples(_SIDE)
        gaze = Spectrum(mix(self.weights[None], data), sfreq).band(0, 16)
        glances, spans, single = np.zeros(length), [], []
        while steps:
            time, sign = steps.pop(0)
            if not (steps and steps[0][1] != sign and steps[0][0] - time < _GLANCE * sfreq):
                single.append(around(time, time, self.sensors.samples(0.3), length))
                continue
            # The whole time spent looking away goes, measured from the level before and after.
            span = around(time, steps.pop(0)[0], self.sensors.samples(_GAP) + edge, length)
            size = span.stop - span.start
            glances[span] = without_baseline(gaze[:, span], edge)[0] * plateau(size, edge, size - edge, edge)
            reach = around(span.start, span.stop, self.sensors.samples(TAIL), length)
            spans.append((reach.start, reach.stop))
        if spans:
            data -= mix(self.maps, (glances + tails(glances, gaze[0], sfreq)).astype(data.dtype)[None])
        # The eyes are never still, so the background along this field is mostly eye movement: hence a low margin.
        spans += [
            self.background.subtract(data, self.maps, near.start, near.stop, 0, 16, margin=0.4) for near in single
        ]
        return [Mark("eye movement", *span) for span in spans]
