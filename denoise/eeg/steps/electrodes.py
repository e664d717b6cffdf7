"""The step called "channels": flat, railed, noisy and loose electrodes, for a whole recording or a stretch of it."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy import fft, ndimage

from denoise.dsp.bands import Spectrum
from denoise.dsp.courses import around, plateau, runs, smooth
from denoise.dsp.stft import stft
from denoise.eeg.steps.head import Head
from denoise.eeg.steps.judging import Features, judge, log
from denoise.eeg.steps.sensors import BAD, TINY, Mark, Sensors, Stretch
from denoise.extract import Frames
from denoise.pca import NoiseBasis, mix
from denoise.pca.rules import excess_gains

MOSTLY = 0.8  # of the time: a channel that fails for longer is bad as a whole
FEWEST = 9  # good channels that it takes to rebuild another
FEWEST_COMPARED = 3
_LOWEST_RATE = 40  # Hz
_MOST_LOST = 0.5  # bad channels for each good one
_WINDOW, _SHORTEST = 1.0, 0.6  # s
_EDGES = (1, 4, 16, 43)  # Hz. Mains hum lies above, and is the line step's.
_BANDS = ("slow", "middle", "fast")
_WINDOWS_AROUND = 5
_LEAST_WINDOWS = 3  # Anything briefer is a burst.
_SCANT = 12.0  # log odds, divided by the number of windows, that a short recording needs on top
_SPARSE = 30.0  # the same, divided by the square of the number of channels
_USUAL = 0.2  # the quantile of a channel's power that counts as its usual
_RIDGE = 0.02
_SHARP_RIDGE = 0.002
_ALIKE = 0.05  # of a channel's power. That even less is its own, as when gel bridges two electrodes, says no more.
_RESTLESS = 3.5  # times the usual power
_FAINT = 0.1  # of the other channels' power
_RAMP = 0.25  # s
_REFERENCE = 0.4  # of the other channels' level. Where they fall off to less, a flat channel is their reference.


class ChannelSurvey:
    """Describes each channel second by second, beside the others and beside its own better times."""

    def __init__(self, spectra: np.ndarray, sensors: Sensors) -> None:
        self.sensors = sensors
        self.usual = np.quantile(_levels(spectra), _USUAL, axis=1, keepdims=True)
        self.predictor = _predictor(spectra, np.ones(len(spectra), bool), _RIDGE)

    def fault(self, channel: int) -> str:
        """Say in a word what is wrong with a channel."""
        slow, _, fast = (self.usual - np.median(self.usual, axis=2, keepdims=True))[:, 0, channel]
        return "flat" if max(slow, fast) < np.log(_FAINT) else "noisy" if fast > slow else "loose"

    def features(self, spectra: np.ndarray) -> Features:
        """Describe each (window, channel)."""
        head, count = self.sensors.head, self.sensors.count
        levels, moment = _levels(spectra), {}
        ranked = np.sort(levels, axis=2)
        middle = ranked[..., (count - 1) // 2, None]
        loudest_other = np.where(levels == ranked[..., -1:], ranked[..., -2:-1], ranked[..., -1:])
        for index, band in enumerate(_BANDS):
            moment[f"{band} over the others"] = levels[index] - middle[index]
            moment[f"{band} over the loudest"] = levels[index] - loudest_other[index]
            moment[f"{band} over its usual"] = levels[index] - self.usual[index]
        split = min(2 * (_EDGES[2] - _EDGES[0]), spectra.shape[2] // 2)
        for name, part in (("slow", spectra[..., :split]), ("fast", spectra[..., split:])):
            unit = part / np.sqrt(np.sum(part**2, axis=2, keepdims=True) + TINY)
            likeness = (unit @ unit.mT) ** 2 * (1 - np.eye(count, dtype=np.float32))
            moment[f"{name} unlike any other"] = log(np.maximum(1 - likeness.max(axis=2), _ALIKE))
            moment[f"{name} like the others"] = likeness.mean(axis=2)
        precision = self.predictor.precision
        own, power = mix(precision / precision.diagonal()[:, None], spectra) ** 2, spectra**2
        moment["unpredicted"] = log(np.maximum(own.sum(axis=2) / (power.sum(axis=2) + TINY), _ALIKE))
        around_it = dict(zip(moment, smooth(np.stack(list(moment.values())).mT, _WINDOWS_AROUND).mT, strict=True))

        power = power[..., ::2] + power[..., 1::2]
        shares = power / (power.sum(axis=2, keepdims=True) + TINY)
        lasting = ndimage.uniform_filter1d(shares, _WINDOWS_AROUND, axis=0)
        waves = fft.irfft(spectra.view(np.complex64), 2 * _EDGES[-1]) ** 2
        kurtosis = np.mean(waves**2, axis=2, dtype=float) / (np.mean(waves, axis=2, dtype=float) ** 2 + TINY)
        relative = self.usual - np.median(self.usual, axis=2, keepdims=True)
        typical = ("slow unlike any other", "fast unlike any other", "unpredicted", "slow over its usual")
        return {
            **around_it,
            **{f"{name}, now": moment[name] for name in moment if "over" in name or name == "unpredicted"},
            **{f"others: {name}": np.median(around_it[name], axis=1, keepdims=True) for name in typical},
            **{f"usual {band}": relative[index] for index, band in enumerate(_BANDS)},
            "tilt": around_it["fast over its usual"] + self.usual[2] - around_it["slow over its usual"] - self.usual[0],
            "rhythm": smooth(log(np.sum(shares**2, axis=2)).T, _WINDOWS_AROUND).T,
            "lasting rhythm": log(np.sum(lasting**2, axis=2)),
            "main frequency": log(lasting.argmax(axis=2) + 1.0),
            "kurtosis": smooth(log(kurtosis + 1).T, _WINDOWS_AROUND).T,
            "channels": np.log(self.sensors.rank),
            "meg": float(head.is_meg),
            "placed": head.placed.astype(float),
            "to eyes": np.nan_to_num(head.to_eyes),
            "to neighbour": np.where(head.placed, head.to_neighbour, 0),
            "elevation": np.nan_to_num(head.directions[:, 2]),
            "highest frequency": np.log(min(self.sensors.lowpass, _EDGES[-1])),
        }


class Electrodes:
    def __init__(self, stretches: Sequence[np.ndarray], sensors: Sensors) -> None:
        self.sensors, self.found = sensors, "no bad channels"
        self.failing = np.zeros(sensors.count)  # the share of the time
        spectra = [window_spectra(data, sensors) for data in stretches if data.shape[1] >= sensors.samples(_SHORTEST)]
        self.active = (
            sensors.count >= FEWEST_COMPARED
            and sensors.sfreq >= _LOWEST_RATE
            and sum(map(len, spectra)) >= _LEAST_WINDOWS
        )
        if not self.active:
            self.found = (
                f"no flat channels; other faults need {FEWEST_COMPARED} channels and {_LEAST_WINDOWS} s to show"
            )
            return
        every = np.concatenate(spectra)
        self.survey = ChannelSurvey(every, sensors)
        self.caution = _SCANT / len(every) + _SPARSE / sensors.count**2
        failing = judge("channels").odds(self.survey.features(every)) > judge("channels").limit + self.caution
        self.failing = failing.mean(axis=0)
        troubles = failing[:, self.failing < MOSTLY].sum(axis=1)
        self.working = _predictor(every, troubles <= np.quantile(troubles, _USUAL), _SHARP_RIDGE)

    def remove(self, stretch: Stretch) -> list[Mark]:
        """Rebuild the spans in which a channel fails. Where too few others work, take off its hiss and mark them."""
        data = stretch.data
        if data.shape[1] < self.sensors.samples(_SHORTEST):
            return []
        features = self.survey.features(window_spectra(data, self.sensors))
        if not (failing := self._failing(features)).any():
            return []
        mendable = can_rebuild(failing.sum(axis=0), self.sensors.rank)
        hiss = np.asarray(features["fast over its usual, now"]).T
        return self._rebuild(data, failing & mendable) + self._quieten(data, failing & ~mendable, hiss)

    def _failing(self, features: Features) -> np.ndarray:
        """Say in which windows each channel fails, apart from the channels that always do."""
        odds = judge("channels").odds(features).T - self.caution
        # While most channels are loud, the cause is muscle or a seizure, and they would rebuild nothing better.
        loudness = np.maximum(features["middle over its usual"], features["fast over its usual"])
        odds[:, np.quantile(loudness, 1 / 2, axis=1, method="lower") > np.log(_RESTLESS)] = -np.inf
        # Among named electrodes, one without a place may record something else, which the others cannot predict.
        odds[self.sensors.head.is_placed & ~self.sensors.head.placed] = -np.inf
        failing = (odds > judge("channels").limit) & (self.failing < MOSTLY)[:, None]
        if not failing.any():
            return failing
        failing = ndimage.minimum_filter1d(failing, min(_LEAST_WINDOWS, failing.shape[1]) | 1)
        # A sure failure goes on for as long as it is likely, and a window beyond.
        failing = ndimage.binary_propagation(failing, np.ones((1, 3), bool), odds > judge("channels").lesser_limit)
        return ndimage.maximum_filter1d(failing, 3)

    def _quieten(self, data: np.ndarray, failing: np.ndarray, hiss: np.ndarray) -> list[Mark]:
        """Turn the fast band down to its usual level. `hiss` is the logarithm of its power over that level."""
        marks, size = [], self.sensors.samples(_WINDOW)
        for channel in np.flatnonzero(failing.any(axis=1)).tolist():
            shares = excess_gains(np.exp(hiss[channel]), 1) * failing[channel]
            fast = Spectrum(self.sensors.referenced(data)[channel], self.sensors.sfreq).band(_EDGES[2])
            fast *= np.interp(np.arange(len(fast)), (np.arange(len(shares)) + 0.5) * size, shares)
            for first, last in runs(failing[channel]):
                span = first * size, min(last * size, data.shape[1])
                fast[slice(*span)] *= plateau(span[1] - span[0], size // 4, span[1] - span[0] - size // 4, size // 4)
                data[:, slice(*span)] -= mix(self.sensors.alone(channel), fast[None, slice(*span)])
                marks += [Mark("bad channel", *span, channel), Mark(BAD, *span, channel)]
        return marks

    def _rebuild(self, data: np.ndarray, failing: np.ndarray) -> list[Mark]:
        size = self.sensors.samples(_WINDOW)
        marks, ramp, original = [], self.sensors.samples(_RAMP), data.copy()
        for channel in np.flatnonzero(failing.any(axis=1)).tolist():
            for first, last in runs(failing[channel]):
                start, stop = first * size, min(last * size, data.shape[1])
                near = around(start, stop, ramp, data.shape[1])
                together = np.flatnonzero(failing[:, first:last].any(axis=1))
                filters = self.working.unmix(self.sensors.alone(together))[0]
                own = mix(filters[np.searchsorted(together, channel)], original[:, near])
                # The channel's own slow level is joined from the good times on either side.
                ends = [part.mean() for part in (own[: start - near.start], own[stop - near.start :]) if len(part)]
                own -= np.linspace(ends[0], ends[-1], len(own)) if ends else 0
                own *= plateau(len(own), start - near.start, stop - near.start, ramp)
                data[:, near] -= mix(self.sensors.alone(channel), own[None])
                marks.append(Mark("bad channel", near.start, near.stop, channel))
        return marks


def window_spectra(data: np.ndarray, sensors: Sensors) -> np.ndarray:
    """Return (windows, channels, coefficients), real and imaginary parts side by side, flattened for 1/f."""
    size = sensors.samples(_WINDOW)
    length = min(size, data.shape[1])
    frames = Frames(data.shape[1], length, length)
    spectra = stft(sensors.referenced(data), frames, np.hanning(length), size=size, level=np.ones(length))
    frequencies = fft.rfftfreq(size, 1 / sensors.sfreq)[_EDGES[0] : _EDGES[-1]].astype(np.float32)
    flattened = spectra[..., _EDGES[0] : _EDGES[-1]] * np.sqrt(frequencies)
    return np.ascontiguousarray(flattened.swapaxes(0, 1)).view(np.float32)


def _levels(spectra: np.ndarray) -> np.ndarray:
    """Return the logarithm of the power, as (bands, windows, channels)."""
    power = spectra**2
    edges = np.minimum(2 * (np.array(_EDGES) - _EDGES[0]), power.shape[2])
    return log(np.array([power[..., low:high].mean(axis=2) for low, high in pairwise(edges)]))


def _predictor(spectra: np.ndarray, chosen: np.ndarray, ridge: float) -> NoiseBasis:
    """Learn how the channels go together in the chosen windows, none of which may outweigh the others."""
    power = np.mean(spectra[chosen] ** 2, axis=(1, 2), keepdims=True)
    rows = (spectra[chosen] / np.sqrt(power + TINY)).swapaxes(0, 1).reshape(spectra.shape[1], -1)
    return NoiseBasis((rows @ rows.T).astype(float) / rows.shape[1], ridge)


def can_rebuild(bad: np.ndarray | int, count: int) -> np.ndarray:
    return np.asarray((count - bad >= FEWEST) & (bad <= _MOST_LOST * (count - bad)))


def interpolation(head: Head, unknown: np.ndarray) -> np.ndarray:
    """Return the matrix that rebuilds each placed, unknown channel from the components of a brain's fields."""
    alone = np.eye(head.placed.sum())[:, unknown[head.placed]]
    weights = np.zeros((len(unknown), len(unknown)))
    weights[np.ix_(unknown & head.placed, head.placed)] = alone.T - head.brain.unmix(alone)[0]
    return weights[:, ~unknown]


def is_reference(head: Head, unknown: np.ndarray, changes: np.ndarray) -> np.ndarray:
    """Say which unknown channels lie where all activity vanishes. `changes` holds the others' without drift."""
    levels = np.median(np.abs(interpolation(head, unknown) @ changes), axis=1)
    return unknown & head.placed & (levels < _REFERENCE * np.median(np.abs(changes)))
