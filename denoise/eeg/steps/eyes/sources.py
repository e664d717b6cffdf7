"""Fields that recur with large slow peaks, each with the features that say whether it is the eyes'."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import signal

from denoise.dsp.bands import Spectrum
from denoise.dsp.courses import robust_scale
from denoise.eeg.steps.background import DRIFT, SLOW, Background
from denoise.eeg.steps.judging import Features, course_features, field_features, log
from denoise.eeg.steps.sensors import FEWEST_FOR_A_FIELD, TINY, Stretch
from denoise.pca import fit_rows, mix

WAVES = (DRIFT, 24.0)  # Hz, in which time courses are described
_PEAK = 3.5  # standard deviations of some channel: worth a look
_APART = 0.3  # s between peaks
_MOST_PEAKS = 600
_HIGHEST = 12.0  # standard deviations, beyond which a peak weighs no more, so that a few huge ones found no group
_ALIKE = 0.88  # the cosine between the fields of one group
_FEWEST, _MOST_GROUPS, _MOST_EPOCHS = 2, 5, 40
_HALF_EPOCH = 1.0  # s
_MIXED = 0.65  # the likeness of a group's waves to their median, under which it may hold several kinds
_SHAPE = (-0.7, -0.45, -0.3, -0.2, -0.13, -0.08, -0.04, 0.04, 0.08, 0.13, 0.2, 0.3, 0.45, 0.7)  # s from the peak
_FIT = 0.3  # s on either side of a peak, in which its field is measured
_STRAY = 3.0  # times the median distance from the group's field: a peak that coincides with something else
FEW = 6  # peaks, which give a noisy field
_MANY = 12  # peaks. More say only that the recording is long.
_SIMILAR = 0.7  # the cosine, against the background, of a peak that may join a group later
_STEADY, _LONGEST_PERIOD = 0.15, 2.0  # the change from one interval to the next, as a share, and seconds
_RESEMBLES = 0.8  # the plain cosine between two noisy measurements of one field
_SMALLER, _FULL_SIZE = 0.4, 0.55  # of a typical peak
_SEVERAL, _LARGEST = 10, 0.7  # of this many peaks, only the largest of this share describe the group
_BESIDE = (0.6, 2.0)  # s from a peak
_ALONE = 0.15  # of its height, which the surroundings of a lone peak stay under
_CLOSE = 0.7  # s
_ONE_SIDED = 0.75  # of blinks have one sign; glances go both ways


class Candidate(NamedTuple):
    field: np.ndarray  # of a typical peak
    peaks: np.ndarray  # the samples of its peaks, with the stretches end to end
    one_sided: float
    features: Features
    slow: np.ndarray  # what it was found in, as (channels, samples at a lower rate)
    samples: np.ndarray
    background: Background

    def widened(self) -> "Candidate":
        """Measure the field again on the peaks that its own filter finds, if that finds more."""
        if self.background.sensors.rank < FEWEST_FOR_A_FIELD:  # anything large would join
            return self
        rate = len(self.samples) / self.background.seconds
        filters, leak = self.background.slow.unmix(self.field[:, None])
        course = mix(filters[0], self.slow)
        least = max(_PEAK * np.sqrt(leak[0, 0]), _SMALLER)
        peaks = signal.find_peaks(np.abs(course), height=least, distance=max(1, _APART * rate))[0]
        # The filter passes large activity of other fields too, which no judge has seen.
        peaks = peaks[np.abs(self.likeness(self.slow[:, peaks])) > _SIMILAR]
        if len(self.peaks) >= _MANY or not len(self.peaks) < len(peaks) <= self.background.seconds:
            return self
        signs = np.sign(course[peaks])
        field = self.background.sensors.confine(_field(self.slow, peaks, signs, round(_FIT * rate), self.background))
        if self.likeness(field[:, None])[0] < _SIMILAR:
            return self
        return self._replace(field=field, peaks=self.samples[peaks], one_sided=float(np.mean(signs > 0))).widened()

    def likeness(self, fields: np.ndarray) -> np.ndarray:
        """Return the cosine of each column with the field, where the background is white."""
        own, others = (self.background.slow.unmixing @ each for each in (self.field, fields))
        return own @ others / (np.linalg.norm(own) * np.linalg.norm(others, axis=0) + TINY)

    def resembles(self, other: "Candidate") -> bool:
        return bool(
            abs(self.field @ other.field) > _RESEMBLES * np.linalg.norm(self.field) * np.linalg.norm(other.field)
        )

    @property
    def is_periodic(self) -> bool:
        """Whether the peaks come as fast and as regularly as periodic discharges do, and nobody blinks."""
        # Those raise the background so far that few of them count as peaks, so the field's own course is searched.
        rate = len(self.samples) / self.background.seconds
        course = mix(self.background.slow.unmix(self.field[:, None])[0][0], self.slow)
        peaks = signal.find_peaks(course, height=_FULL_SIZE, distance=max(1, _APART * rate))[0]
        intervals = log(np.diff(peaks) / rate)
        if len(peaks) < _MANY:
            return False
        return bool(np.median(np.abs(np.diff(intervals))) < _STEADY and np.median(intervals) < np.log(_LONGEST_PERIOD))

    @property
    def is_blinking(self) -> bool:
        return self.one_sided > _ONE_SIDED


def candidates(stretches: Sequence[Stretch], background: Background) -> Iterator[Candidate]:
    """Give the groups of peaks that share a field, the one with the most energy first."""
    survey = _Survey(stretches, background)
    for peaks, signs in survey.groups():
        yield (whole := survey.candidate(peaks, signs))
        # With few channels, restless stretches share the eyes' field and hide the blinks' shape. The peaks to look at
        # again are not picked by their shape, because some waves of sleep would always pass for blinks.
        if whole.features["alike"] < _MIXED and len(peaks) >= _SEVERAL:
            alone = survey.surroundings(peaks) < _ALONE
            if _FEWEST < alone.sum() < len(peaks) / 2:
                yield survey.candidate(peaks[alone], signs[alone])


class _Survey:
    """The slow waves of a recording, and the height of its highest channel from moment to moment."""

    def __init__(self, stretches: Sequence[Stretch], background: Background) -> None:
        self.background, self.sensors = background, background.sensors
        self.waves, self.slow, self.samples = _coarse([stretch.data for stretch in stretches], self.sensors.sfreq)
        self.rate = len(self.samples) / background.seconds
        self.scaled = self.sensors.referenced(self.slow) / background.levels(background.slow)
        self.height, self.eog = np.abs(self.scaled).max(axis=0), None
        if len(stretches[0].eog):
            eog = _coarse([np.nan_to_num(each.eog, posinf=0, neginf=0) for each in stretches], self.sensors.sfreq)[1]
            self.eog = eog / (robust_scale(eog)[:, None] + TINY)

    def _weights(self, peaks: np.ndarray) -> np.ndarray:
        return np.minimum(self.height[peaks], _HIGHEST) ** 2

    def groups(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Give each group's peaks, the highest first, and their signs."""
        times = signal.find_peaks(self.height, height=_PEAK, distance=max(1, _APART * self.rate))[0]
        times = times[np.argsort(-self.height[times])[:_MOST_PEAKS]]
        for members, signs in _groups(self.scaled[:, times].T, self._weights(times)):
            yield times[members], signs

    def surroundings(self, peaks: np.ndarray) -> np.ndarray:
        """Return the mean height beside each peak, as a share of the peak's."""
        near, far = (round(seconds * self.rate) for seconds in _BESIDE)
        around = epochs_at(self.height, peaks, far)
        return np.hstack([around[:, : far - near], around[:, far + near :]]).mean(axis=1) / self.height[peaks]

    def candidate(self, peaks: np.ndarray, signs: np.ndarray) -> Candidate:
        background, sensors, rate, height = self.background, self.sensors, self.rate, self.height
        one_sided = float(np.average(signs > 0, weights=self._weights(peaks)))
        if one_sided < 0.5:
            signs, one_sided = -signs, 1 - one_sided
        # The largest peaks, spread over their ranks so that a few outliers do not stand for all.
        chosen = np.unique(
            np.linspace(0, (len(peaks) - 1) * (1 if len(peaks) < _SEVERAL else _LARGEST), _MOST_EPOCHS).astype(int)
        )
        field = _field(self.slow, peaks[chosen], signs[chosen], round(_FIT * rate), background)
        filters, leak = background.slow.unmix(field[:, None])
        course = mix(filters[0], self.waves)
        epochs = epochs_at(course, peaks[chosen], round(_HALF_EPOCH * rate)) * signs[chosen, None]
        features = field_features(field[:, None], sensors, background.slow) | _wave_features(epochs, rate)
        intervals = np.diff(np.sort(peaks)) / rate
        referenced = sensors.referenced(field)
        features |= {
            "peaks": np.log(min(len(peaks), _MANY)),
            "peaks a second": np.log(len(peaks) / background.seconds),
            "interval": log(np.median(intervals)),
            "irregularity": np.median(np.abs(np.diff(log(intervals)))) if len(intervals) > 1 else 1.0,
            "close together": float(np.mean(intervals < _CLOSE)),
            "one-sided": one_sided,
            "height": log(np.median(height[peaks[chosen]])),
            "surroundings": log(np.median(self.surroundings(peaks[chosen]))),
            "above background": -log(leak[0, 0]),
            "spread of heights": robust_scale(log(height[peaks] / np.median(height[peaks]))),
            "positive": np.sign(referenced[np.abs(referenced).argmax()]),
            "upright": _upright(field, background),
            "has EOG": float(self.eog is not None),
            "in EOG": 0.0 if self.eog is None else _shown(self.eog[:, peaks] * signs, height[peaks]),
        }
        field = sensors.confine(field)
        return Candidate(field, self.samples[peaks], one_sided, features, self.slow, self.samples, background)


def _coarse(stretches: Sequence[np.ndarray], sfreq: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the WAVES and SLOW bands of the stretches end to end at a lower rate, and each column's sample."""
    waves, slow, samples, first = [], [], [], 0
    for data in stretches:
        spectrum = Spectrum(data, sfreq)
        band, step = spectrum.coarse_band(*WAVES, cycle=3)
        waves.append(band)
        slow.append(spectrum.coarse_band(*SLOW, cycle=3 * WAVES[1] / SLOW[1])[0])
        samples.append(first + np.minimum((np.arange(band.shape[1]) + 0.5) * step, data.shape[1] - 1).astype(int))
        first += data.shape[1]
    return np.hstack(waves), np.hstack(slow), np.hstack(samples)


def _groups(fields: np.ndarray, weights: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Give the members of each group of like rows, and the sign of each."""
    fields = fields / np.linalg.norm(fields, axis=1, keepdims=True)
    alike, free = np.abs(fields @ fields.T) > _ALIKE, np.ones(len(fields), bool)
    for _ in range(_MOST_GROUPS):
        if not free.any():
            return
        members = alike[np.argmax((alike @ (weights * free)) * free)] & free
        centre = fit_rows(fields[members] * np.sqrt(weights[members, None]), rule=lambda _: np.ones(1)).unmixing[0]
        members |= (np.abs(fields @ centre) > _ALIKE) & free
        free &= ~members
        if members.sum() >= _FEWEST:
            yield np.flatnonzero(members), np.sign(fields[members] @ centre)


def epochs_at(values: np.ndarray, peaks: np.ndarray, half: int) -> np.ndarray:
    return values[..., np.clip(peaks[:, None] + np.arange(-half, half + 1), 0, values.shape[-1] - 1)]


def _field(slow: np.ndarray, peaks: np.ndarray, signs: np.ndarray, half: int, background: Background) -> np.ndarray:
    """Return how the channels move with the peaks, leaving out the peaks that coincide with something else."""
    noise, epochs = background.slow, epochs_at(slow, peaks, half).astype(float) * signs[:, None]
    rough = np.median(epochs[..., half], axis=1)
    courses = np.tensordot(noise.unmix(rough[:, None])[0][0], epochs, 1)
    energies = np.sum(courses**2, axis=1) + TINY
    fields = np.einsum("cet,et->ec", epochs, courses) / energies[:, None]
    strays = np.sum(noise.score(fields - np.median(fields, axis=0)) ** 2, axis=1)
    usual = strays <= _STRAY * np.median(strays)
    weights = np.minimum(energies, _STRAY * np.median(energies))
    return np.average(fields[usual], axis=0, weights=weights[usual]) * np.median(courses[:, half])


def _wave_features(epochs: np.ndarray, rate: float) -> Features:
    centre = epochs.shape[1] // 2
    epochs = epochs - np.median(epochs, axis=1, keepdims=True)
    wave = np.median(epochs, axis=0)
    wave /= np.abs(wave).max() + TINY
    shape = np.interp(centre + np.multiply(_SHAPE, rate), np.arange(len(wave)), wave)
    each = course_features(epochs, rate)
    slopes = np.diff(wave, prepend=wave[0]) * rate
    return {
        **dict(zip(each, np.median(list(each.values()), axis=1), strict=True)),
        **{f"at {time} s": value for time, value in zip(_SHAPE, shape, strict=True)},
        "steepest rise": log(slopes.max()),
        "steepest fall": log(-slopes.min()),
        "alike": np.median(epochs @ wave / (np.linalg.norm(epochs, axis=1) * np.linalg.norm(wave) + TINY)),
        "rate": np.log(rate),
    }


def _upright(field: np.ndarray, background: Background) -> float:
    """The cornea is positive, so a blink is too, unless the amplifier inverts. Frontal sharp waves are negative."""
    head = background.sensors.head
    if not head.is_mapped:
        return 0.0
    placed = head.without_reference(field[head.placed, None])[:, 0]
    return float(head.eyes[0] @ placed / (np.linalg.norm(placed) + TINY))


def _shown(eog: np.ndarray, heights: np.ndarray) -> float:
    """Return how clearly the best EOG channel shows the peaks, against how clearly the scalp does."""
    return float(log(np.abs(np.median(eog, axis=1)).max() / np.median(heights) + 0.05))
