"""The heartbeat. Beats come from an ECG channel or from the data, and the components of their epochs are subtracted."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import fft, ndimage, signal

from denoise.dsp.bands import Spectrum
from denoise.dsp.courses import plateau, robust_scale, smooth
from denoise.dsp.gaps import fill_gaps
from denoise.eeg.steps.background import DRIFT, Background, outliers
from denoise.eeg.steps.judging import Features, course_features, field_features, judge, log
from denoise.eeg.steps.sensors import TINY, Mark, Stretch
from denoise.pca import fit_rows, mix
from denoise.pca.rules import excess_gains

_QRS = (8.0, 32.0)  # Hz
_WAVES = (2.0, 8.0)  # Hz: P and T
_HALF_QRS = 0.06  # s
_PERIODS = (0.33, 1.6)  # s: 38 to 180 beats a minute
_SHORTEST = 3.0  # s of a stretch that is searched
_SEARCHED = 30.0  # s
_LEVELLED = 1.5  # s over which loud moments are turned down
_STARTS, _ROUNDS, _TRIED = 8, 5, 2  # directions from which the search starts, its steps, and the results judged
_SPIKY = (2.0, 6.0)  # standard deviations between which a sample draws the search towards itself
_BLURRED = 0.12  # s, by which one interval may differ from the next
_PERIODIC = 0.2  # the autocorrelation from which a train of peaks is worth judging
_REFRACTORY = 0.55  # periods
_LOWEST, _SIZES = 0.45, (0.6, 1.4)  # of a typical beat: the least that counts as one, and the sizes that are followed
_CLEAR_ECG, _CLEAR = 4.0, 7.5  # standard deviations by which a typical beat must stand out in an ECG, and in the data
_HOPEFUL = 0.7  # of those, at the first try
_R_WAVES = 0.99  # the quantile of an ECG that its R waves reach
_SAME = 0.5  # the correlation from which two starts have found one source
_ON_TIME = 0.2  # of a period
_FEWEST = 6  # beats
_EPOCH, _EPOCH_SECONDS = (0.3, 0.62), (0.28, 0.55)  # periods before and after a beat, and seconds at most
_FADE = 0.04  # s
_LOUD = 3.0  # times the median power: an epoch that holds something else
_MOST_FIELDS = 3  # The heart is far enough away to be one turning dipole.
_RIDGE = 0.02
_MARGIN = 1.5  # times the power that has not averaged out
_NOTICEABLE = 0.7  # standard deviations that the beat must reach on some channel
_SHAPE = (-0.2, -0.12, -0.07, -0.045, -0.03, -0.015, 0.015, 0.03, 0.045, 0.07, 0.1, 0.14, 0.2, 0.28)  # s from a beat


class BeatFinder(NamedTuple):
    """A filter in space and time that is matched to the beat."""

    filters: np.ndarray  # (components, channels)
    shapes: np.ndarray  # (components, samples at the coarse rate); a typical beat scores 1
    period: float  # s
    clarity: float  # a typical beat's score, in standard deviations

    def scores(self, band: np.ndarray) -> np.ndarray:
        pairs = zip(mix(self.filters, band), self.shapes, strict=True)
        return np.sum([ndimage.correlate1d(course, shape) for course, shape in pairs], axis=0)

    def beats(self, data: np.ndarray, sfreq: float) -> tuple[np.ndarray, np.ndarray]:
        """Return the beats' times, in fractions of samples, and their scores."""
        courses, step = Spectrum(mix(self.filters, data), sfreq).coarse_band(*_QRS)
        scores = self._replace(filters=np.eye(len(courses))).scores(courses)
        peaks = _peaks(scores, _LOWEST, self.period * sfreq / step)
        before, at, after = scores[peaks - 1], scores[peaks], scores[peaks + 1]
        fractions = (before - after) / (2 * (before - 2 * at + after) - TINY)  # the top of a parabola through them
        return (peaks + fractions + 0.5) * step - 0.5, at


class Train(NamedTuple):
    """Peaks that recur at a heart's rate."""

    finder: BeatFinder
    times: list[np.ndarray]  # for each stretch
    epoch: np.ndarray  # the mean, as (channels, samples)
    n_epochs: int  # in that mean
    features: Features


class Heart:
    def __init__(self, stretches: Sequence[Stretch], background: Background) -> None:
        self.background, self.sensors = background, background.sensors
        self.active, self.found = False, "no clear heartbeat"
        stretches = [each for each in stretches if each.data.shape[1] >= self.sensors.samples(_SHORTEST)]
        if not stretches or self.sensors.sfreq < 4 * _QRS[0]:
            self.found = f"not checked: needs {_SHORTEST:.0f} s without a break, at {4 * _QRS[0]:.0f} Hz or more"
            return
        train = self._from_ecg(stretches)
        self.uses_ecg = train is not None
        train = train or next(
            (each for each in trains(stretches, background) if judge("heart").is_sure(each.features)), None
        )
        if train is not None and self._learn(train, stretches):
            self.active, self.finder = True, train.finder
            source = "the ECG" if self.uses_ecg else "the data"
            self.found = f"heartbeat at {60 / train.finder.period:.0f} a minute, timed from {source}"

    def _from_ecg(self, stretches: Sequence[Stretch]) -> Train | None:
        if not len(stretches[0].ecg):
            return None
        ecg = [_finite(stretch.ecg) for stretch in stretches]
        band, rate = _searched(ecg, self.sensors.sfreq)
        whitener = np.diag(1 / (robust_scale(band) + TINY))
        band = mix(whitener, band)
        lead = np.argmax(np.quantile(np.abs(band), _R_WAVES, axis=1))
        course = band[lead] * np.sign(np.sum(band[lead].astype(float) ** 3))
        finder = _matched(band, whitener, course, _periodicity(_spikiness(course)[None], rate)[1][0], rate, _CLEAR_ECG)
        return finder and _train(finder, ecg, stretches, self.background)

    def _learn(self, train: Train, stretches: Sequence[Stretch]) -> bool:
        """Keep the components of the mean epoch that the background left in it cannot explain."""
        sfreq = self.sensors.sfreq
        self.before, length = _reach(train.finder.period, sfreq)[0], train.epoch.shape[1]
        # Against a background that holds the beats, a filter would cancel what it is meant to pass.
        pairs = zip(stretches, train.times, strict=True)
        rest = [each.data - self._repeated(train.epoch, times, 1, each.data) for each, times in pairs]
        background = Background(rest, self.sensors).with_ridge(_RIDGE)
        sharp = Spectrum(train.epoch, sfreq).band(_QRS[0], 2 * _QRS[1]) * np.sqrt(train.n_epochs)
        half = self.sensors.samples(_HALF_QRS)
        noise = background.within(_QRS[0], 2 * _QRS[1])
        n_rows = 4 * _HALF_QRS * (_QRS[1] - _QRS[0])
        sharp = sharp[:, max(self.before - half, 0) : self.before + half + 1]
        if not len(outliers(sharp, noise, n_rows, 1).gains):
            return False
        maps = fit_rows(sharp.T, noise=noise).mixing[:, : min(_MOST_FIELDS, self.sensors.rank)]
        # The P and T waves point elsewhere, and are too slow to show in that band.
        noise, slow = background.within(*_WAVES), Spectrum(train.epoch, sfreq).band(*_WAVES) * np.sqrt(train.n_epochs)
        rest = slow - maps @ noise.unmix(maps)[0] @ slow
        further = outliers(rest, noise, 2 * _WAVES[1] * length / sfreq, 1).mixing
        self.maps = self.sensors.confine(np.c_[maps, further[:, : min(2, self.sensors.rank - maps.shape[1])]])
        activity = background.activity(train.epoch, self.maps, 0, np.inf)
        self.courses = background.excess(activity, _MARGIN / train.n_epochs).sum(axis=0)
        fade = self.sensors.samples(_FADE)
        self.courses -= np.mean(np.c_[self.courses[:, :fade], self.courses[:, -fade:]], axis=1, keepdims=True)
        self.courses *= plateau(length, fade, length - fade, fade)
        heights = np.abs(self.sensors.referenced(self.maps @ self.courses)) / background.levels(background.within(1))
        return bool(heights.max() > _NOTICEABLE)

    def remove(self, stretch: Stretch) -> list[Mark]:
        data, length = stretch.data, self.courses.shape[1]
        source = _finite(stretch.ecg) if self.uses_ecg else data
        times, scores = self.finder.beats(source, self.sensors.sfreq)
        if not len(times):
            return []
        # Breathing changes the beats' size. So does noise, seemingly.
        doubt = 1 / self.finder.clarity**2
        sizes = 1 + (np.clip(scores, *_SIZES) - 1) * excess_gains(np.var(np.clip(scores, *_SIZES)), doubt)
        data -= mix(self.maps, self._repeated(self.courses, times, sizes, data))
        starts = (np.floor(times).astype(int) - 1 - self.before).tolist()
        return [Mark("heartbeat", max(start, 0), min(start + length + 3, data.shape[1])) for start in starts]

    def _repeated(self, epoch: np.ndarray, times: np.ndarray, sizes: np.ndarray | int, like: np.ndarray) -> np.ndarray:
        """Return the rows of `epoch` at every beat."""
        samples, taps = _taps(times)
        impulses = np.bincount((samples + 1).ravel(), (taps.T * sizes).T.ravel(), like.shape[1] + 4)
        beats = signal.oaconvolve(impulses[None].astype(like.dtype), epoch.astype(like.dtype), axes=1)
        return beats[:, self.before + 1 :][:, : like.shape[1]]


def trains(stretches: Sequence[Stretch], background: Background) -> Iterator[Train]:
    """Search for the directions in which the data has regular sharp peaks, and give the most regular first."""
    data, sensors = [stretch.data for stretch in stretches], background.sensors
    whitener = background.within(*_QRS).unmixing
    band, rate = _searched(data, sensors.sfreq)
    band = mix(whitener, band)
    power = np.mean(band**2, axis=0)
    level = smooth(power, _LEVELLED * rate)
    level = np.maximum(level / np.median(level), 1)
    band /= np.sqrt(level)
    # Any span as long as the longest period holds a beat, so the loudest moment of each may well be one.
    blocks = np.array_split(np.arange(len(power)), _STARTS)
    directions = band[:, [block[np.argmax((power / level)[block[: round(_PERIODS[1] * rate)]])] for block in blocks]].T
    if sensors.head.is_mapped:
        far = (whitener[:, sensors.head.placed] @ sensors.head.slopes.T).T
        directions = np.vstack([directions, far, -far], dtype=np.float32)
    for _ in range(_ROUNDS):
        courses = directions @ band
        courses /= np.sqrt(np.mean(courses**2, axis=1, keepdims=True) + TINY)
        spikes = _spikiness(courses)
        # Taking off half of what Gaussian activity would add speeds the search up, as in FastICA (Hyvärinen, 1999).
        pulls = spikes @ band.T
        chance = np.mean(spikes * courses, axis=1, keepdims=True) * (courses @ band.T)
        directions = pulls - chance / 2 if len(band) > 1 else pulls
    regularity, periods = _periodicity(spikes, rate)
    tried: list[np.ndarray] = []
    for index in np.argsort(-regularity):
        if regularity[index] < _PERIODIC or len(tried) == _TRIED:
            return
        if any(abs(np.mean(courses[index] * other)) > _SAME for other in tried):
            continue
        tried.append(courses[index])
        finder = _matched(band, whitener, courses[index], periods[index], rate, _CLEAR)
        if finder and (train := _train(finder, data, stretches, background)):
            train.features["regularity"] = regularity[index]
            yield train


def _finite(ecg: np.ndarray) -> np.ndarray:
    return fill_gaps(ecg, missing=~np.isfinite(ecg), linear=True)


def _searched(stretches: Sequence[np.ndarray], sfreq: float) -> tuple[np.ndarray, float]:
    """Return the QRS band of stretches from all over the recording, end to end, and its rate."""
    share = min(1, _SEARCHED * sfreq / sum(data.shape[1] for data in stretches))
    parts = (data[:, : max(round(share * data.shape[1]), round(_SHORTEST * sfreq))] for data in stretches)
    bands, steps = zip(*(Spectrum(part, sfreq).coarse_band(*_QRS) for part in parts), strict=True)
    return np.hstack(bands), sfreq / steps[0]


def _spikiness(courses: np.ndarray) -> np.ndarray:
    return np.clip(courses, *_SPIKY) - _SPIKY[0]


def _periodicity(spikes: np.ndarray, rate: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the highest autocorrelation of each row at a heart's period, and that period."""
    every = max(1, int(_BLURRED * rate / 4))
    blurred = smooth(np.add.reduceat(spikes, np.arange(0, spikes.shape[1], every), axis=1), _BLURRED * rate / every)
    blurred = np.sqrt(np.abs(blurred))  # so that a few large peaks do not drown the rest
    size = fft.next_fast_len(blurred.shape[1] + round(_PERIODS[1] * rate / every) + 1, real=True)
    echoes = fft.irfft(np.abs(fft.rfft(blurred - blurred.mean(axis=1, keepdims=True), size)) ** 2, size)
    lags = np.arange(*(round(period * rate / every) for period in _PERIODS))
    echoes = echoes[:, lags] / (echoes[:, :1] + TINY)
    # A multiple of the period echoes nearly as well, and must not win by chance.
    best = np.argmax(echoes / lags**0.5, axis=1)
    return echoes[np.arange(len(echoes)), best], lags[best] * every / rate


def _peaks(scores: np.ndarray, height: float, period: float) -> np.ndarray:
    return signal.find_peaks(scores, height=height, distance=max(1, _REFRACTORY * period))[0]


def _matched(
    band: np.ndarray, whitener: np.ndarray, course: np.ndarray, period: float, rate: float, least: float
) -> BeatFinder | None:
    """Fit a filter to the peaks of `course`, then to those that it finds itself. None if they are not clear."""
    half, scores = max(1, round(_HALF_QRS * rate)), course
    for _ in range(2):
        peaks = _peaks(scores, 0, period * rate)
        peaks = peaks[(peaks >= half) & (peaks < len(scores) - half)]
        peaks = np.sort(peaks[np.argsort(-scores[peaks])[: round(len(scores) / rate / period)]])
        if len(peaks) < _FEWEST:
            return None
        period = float(np.clip(np.median(np.diff(peaks)) / rate, *_PERIODS))
        epoch = np.sort(band[:, peaks[:, None] + np.arange(-half, half + 1)], axis=1)[:, len(peaks) // 2]
        axes = fit_rows(epoch.T.astype(float), rule=lambda variances: np.ones(min(2, len(variances)))).unmixing
        finder = BeatFinder(axes, axes @ epoch, period, 0)
        scores = finder.scores(band)
        typical = np.median(scores[peaks])
        clarity = typical / (robust_scale(scores) + TINY)
        if clarity < _HOPEFUL * least:
            return None
    return BeatFinder(axes @ whitener, finder.shapes / typical, period, clarity) if clarity >= least else None


def _reach(period: float, sfreq: float) -> tuple[int, ...]:
    return tuple(round(min(share * period, most) * sfreq) for share, most in zip(_EPOCH, _EPOCH_SECONDS, strict=True))


def _taps(times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the four samples around each time, and their weights in a cubic interpolation (Catmull-Rom)."""
    whole = np.floor(times).astype(int)
    spline = np.array([[0, 2, 0, 0], [-1, 0, 1, 0], [2, -5, 4, -1], [-1, 3, -3, 1]]) / 2
    return whole[:, None] + np.arange(-1, 3), np.vander(times - whole, 4, increasing=True) @ spline


def _train(
    finder: BeatFinder, sources: Sequence[np.ndarray], stretches: Sequence[Stretch], background: Background
) -> Train | None:
    sensors = background.sensors
    before, after = _reach(finder.period, sensors.sfreq)
    found, epochs = [finder.beats(source, sensors.sfreq) for source in sources], []
    for (times, _), stretch in zip(found, stretches, strict=True):
        steady = Spectrum(stretch.data, sensors.sfreq).band(2 * DRIFT)
        samples, taps = _taps(times[(times > before + 1) & (times < steady.shape[1] - after - 3)])
        cut = steady[:, samples[:, :1] + np.arange(-before, after + 3)]
        epochs.append(sum(taps[:, [tap]].astype(cut.dtype) * cut[..., tap : tap + before + after] for tap in range(4)))
    every = np.concatenate(epochs, axis=1)
    if every.shape[1] < _FEWEST - 2:
        return None
    power = np.mean(every**2, axis=(0, 2))
    calm = power <= _LOUD * np.median(power)
    epoch, count = np.tensordot(every, calm / calm.sum(), (1, 0)), int(calm.sum())

    noise, half = background.within(*_QRS), sensors.samples(_HALF_QRS)
    sharp = Spectrum(epoch, sensors.sfreq).band(*_QRS)[:, max(before - half, 0) : before + half + 1]
    basis = fit_rows(sharp.T, noise=noise)
    course = basis.unmixing[0] @ epoch
    course -= np.median(course)
    peak = max(before - half, 0) + np.abs(course[max(before - half, 0) : before + half + 1]).argmax()
    course /= course[peak] + TINY
    shape = np.interp(peak + np.multiply(_SHAPE, sensors.sfreq), np.arange(len(course)), course)
    intervals = np.concatenate([np.diff(times) for times, _ in found]) / sensors.sfreq / finder.period
    scores = np.concatenate([scores for _, scores in found])
    features = field_features(basis.mixing[:, :1], sensors, noise) | course_features(course[None], sensors.sfreq)
    features |= {
        **{f"at {time} s": np.arcsinh(value) for time, value in zip(_SHAPE, shape, strict=True)},
        "period": np.log(finder.period),
        "clarity": log(finder.clarity),
        "beats": np.log(count),
        "coverage": len(scores) * finder.period * sensors.sfreq / sum(source.shape[1] for source in sources),
        "on time": np.mean(np.abs(log(intervals)) < _ON_TIME),
        "irregularity": log(np.median(np.abs(np.diff(intervals))) + 2e-3),
        "spread of sizes": log(np.std(log(scores)) + 0.01),
        "second field": log(basis.variances[1:2].sum() / basis.variances[0] + 1e-3),
        "height": log(np.abs(sensors.referenced(epoch) / background.levels(background.slow)).max()),
        "highest frequency": np.log(min(sensors.lowpass, 100)),
    }
    return Train(finder, [times for times, _ in found], epoch, count, features)
