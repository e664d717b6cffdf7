"""The activity of the eyes' fields, lifted off whatever else is going on."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage, signal

from denoise.dsp.bands import Spectrum
from denoise.dsp.courses import robust_scale, runs, smooth
from denoise.eeg.steps.background import BRISK, DRIFT, SLOW, Background
from denoise.eeg.steps.eyes.overlap import HALF_WAVE, BlinkShape, main_axis
from denoise.eeg.steps.eyes.sources import WAVES, Candidate, epochs_at
from denoise.eeg.steps.judging import Features, course_features, judge, log
from denoise.eeg.steps.sensors import FEWEST_FOR_A_FIELD, TINY, Mark, Stretch
from denoise.extract import Frames
from denoise.pca import mix, regress
from denoise.pca.rules import excess_gains, threshold_gains

_TOP = 32.0  # Hz
_HOP = 0.25  # s between the moments that are judged
_HOPS_NEAR, _HOPS_AROUND, _HOPS_BUSY = 3, 9, 21  # that make a moment, its context, and the time that shows its duty
_HOPS_POOLED, _EMPTY = 5, 1e-9
_ACTIVE = 6.0  # times the power that the background leaks into a field's time course
_FAINT = 0.2  # of a typical peak: anything less is no event, however quiet the background
_PLAIN = 0.55  # of a typical peak: anything more needs only half that power
_FOOT_DEVIATIONS, _FOOT = 2.5, (0.2, 0.45)  # above which a blink's top begins, within these shares of a typical peak
_LAGS = np.array([-1.6, -1.1, -0.7, -0.42, -0.24, -0.12, -0.05, 0, 0.05, 0.12, 0.24, 0.42, 0.7, 1.1, 1.6])  # s
_LONGEST_LAG = 2.0
_KERNEL_RIDGE = 1e-4
_HOPS_REACH = 4  # on either side of an event, over which a high-pass filter spreads it
_BASELINE, _BASELINE_RATE = 4.0, 10.0  # s and Hz of the running median from which the eyes' activity is measured
_SLOWEST = 0.08  # Hz
_MARGIN = 2.0  # times the background's power in a band, from which on activity is removed
_MARGIN_OF_GLANCES = 0.7  # The eyes are never still, so the background along their field is mostly glances too.
_LASTING, _RHYTHMIC = 0.9, 0.55  # the duty and autocorrelation of a rhythm that outlasts most flutter of the lids
_DOUBT = 4.0  # log odds that such a rhythm needs on top
_FASTER = 3.0  # times a typical peak's share of fast activity is still the eyes'. More is a spike on top.
_MISMATCH, _LEAST_MISMATCH = 4.0, 0.08  # times the typical peak's mismatch, and the least, that betray another source
_CHANCE = 2.0  # times the mismatch that the background brings about
_MOST_LEAK = 3.0  # how much larger another source can be along the eyes' field than beside it
_BLINK, _BLINK_APART = 0.35, 0.15  # of a typical peak, and seconds apart: counted as a blink


class _View(NamedTuple):
    """A stretch at a lower rate, where the background is white, split into the eyes' time courses and the rest."""

    frames: Frames
    step: float
    waves: np.ndarray  # (fields, samples), in typical peaks
    slow: np.ndarray
    rest: np.ndarray  # (channels, samples)
    whole_rest: np.ndarray  # with the slowest waves too


class EyeActivity:
    def __init__(self, sources: Sequence[Candidate], stretches: Sequence[Stretch], background: Background) -> None:
        self.background, self.sensors = background, background.sensors
        self.one_sided, self.blinking = [each.one_sided for each in sources], [each.is_blinking for each in sources]
        self.maps = np.column_stack([source.field for source in sources])
        self.filters, leak = background.slow.unmix(self.maps)
        self.leak = leak.diagonal()
        self.slowest_leak = np.vecdot(self.filters @ background.within(DRIFT, SLOW[1]).covariance, self.filters)
        self.foot = np.clip(_FOOT_DEVIATIONS * np.sqrt(self.leak), *_FOOT)
        self.mismatch, self.fast = np.zeros(len(sources)), np.zeros((len(sources), len(background.bands)))
        self._measure_peaks(sources, stretches)
        self.shapes = [self._shape(*each, stretches) for each in zip(sources, self.filters, strict=True)]
        self.kernels = self._fit_kernels(stretches)

    def _shape(self, source: Candidate, weights: np.ndarray, stretches: Sequence[Stretch]) -> BlinkShape:
        bands = (Spectrum(mix(weights, each.data), self.sensors.sfreq).band(SLOW[0], BRISK) for each in stretches)
        return BlinkShape(epochs_at(np.hstack(list(bands)), source.peaks, self.sensors.samples(HALF_WAVE)))

    def _fit_kernels(self, stretches: Sequence[Stretch]) -> np.ndarray:
        """Learn the whole wave that goes with the top of a blink: its foot, and the lobes that a filter has added.

        Those are as slow and as small as the background, and only their link to the top tells them from it.
        """
        kernels, sfreq = np.zeros((len(self.blinking), len(_LAGS))), self.sensors.sfreq
        for index in np.flatnonzero(self.blinking):
            rows = []
            for stretch in stretches:
                spectrum = Spectrum(mix(self.filters[index], stretch.data), sfreq)
                top, step = spectrum.coarse_band(SLOW[0], BRISK)
                echoes = signal.fftconvolve(np.maximum(top - self.foot[index], 0)[None], _hats(sfreq / step), axes=1)
                echoes = echoes[:, (echoes.shape[1] - len(top)) // 2 :][:, : len(top)]
                whole = spectrum.coarse_band(0, BRISK)[0]
                rows.append(Spectrum(np.vstack([echoes, whole]), sfreq / step).band(2 * _SLOWEST))
            every, weights = np.hstack(rows), 1.0
            for _ in range(2):  # the second time, other large events weigh less
                design = every[:-1] * weights
                kernels[index] = regress(
                    every[-1] * weights, design, ridge=_KERNEL_RIDGE * np.sum(design**2) / len(design) + TINY
                )[0]
                misses = np.abs(every[-1] - kernels[index] @ every[:-1])
                weights = 1 / np.maximum(misses / (2 * robust_scale(misses) + TINY), 1)
        return kernels

    def _measure_peaks(self, sources: Sequence[Candidate], stretches: Sequence[Stretch]) -> None:
        """Learn how far a typical peak departs from its field, and how its power is spread over the bands."""
        half, ends = self.sensors.samples(_HOP * _HOPS_NEAR / 2), np.cumsum([s.data.shape[1] for s in stretches])
        for index, source in enumerate(sources):
            epochs = []
            for peak in source.peaks[:: 1 + len(source.peaks) // 24]:
                which = int(np.searchsorted(ends, peak, side="right"))
                data = stretches[which].data
                at = peak - ends[which] + data.shape[1]
                epochs.append(data[:, np.clip(np.arange(at - half, at + half + 1), 0, data.shape[1] - 1)])
            cut = signal.detrend(np.array(epochs, float), type="constant")
            spectrum = Spectrum(self.filters[index] @ cut, self.sensors.sfreq)
            gains = np.array([spectrum.gains(*band) for band in self.background.bands])
            powers = spectrum.coefficients**2 @ gains.T**2
            self.fast[index] = np.median(powers / (powers.sum(axis=1, keepdims=True) + TINY), axis=0)
            course = spectrum.band(0, SLOW[1])
            fields = np.einsum("ect,et->ec", cut, course) / (np.sum(course**2, axis=1, keepdims=True) + TINY)
            strays = self.background.slow.score(fields - fields @ self.filters.T @ self.maps.T)
            self.mismatch[index] = np.median(np.sum(strays**2, axis=1)) * self.leak[index]

    def view(self, data: np.ndarray) -> _View:
        spectrum = Spectrum(data, self.sensors.sfreq)
        band, step = spectrum.coarse_band(SLOW[0], BRISK, cycle=3 * WAVES[1] / BRISK)
        whole = spectrum.coarse_band(_SLOWEST, BRISK, cycle=3 * WAVES[1] / BRISK)[0]
        spectrum.coefficients = mix(self.filters, spectrum.coefficients)
        waves = spectrum.coarse_band(*WAVES, cycle=3)[0]
        unmixing = self.background.slow.unmixing
        rests = (mix(unmixing - unmixing @ self.maps @ self.filters, each) for each in (band, whole))
        hop = max(1, round(_HOP * self.sensors.sfreq / step))
        return _View(
            Frames(band.shape[1], _HOPS_NEAR * hop, hop, "mirror"), step, waves, mix(self.filters, band), *rests
        )

    def moments(self, view: _View, index: int) -> tuple[np.ndarray, Features, np.ndarray]:
        """Return the frames in which a field is active, their features, and what other sources leak into its course."""
        frames, rate = view.frames, self.sensors.sfreq / view.step
        taper = np.hanning(frames.length + 2)[1:-1].astype(np.float32)
        taper /= taper.sum()
        slow = frames.cut(view.slow[index])
        power, height = slow**2 @ taper, np.abs(slow).max(axis=1)
        is_active = (power > self.leak[index] * np.where(height > _PLAIN, _ACTIVE / 2, _ACTIVE)) & (height > _FAINT)
        rolling = frames.cut(view.waves[index]) ** 2 @ taper
        if self.sensors.rank >= FEWEST_FOR_A_FIELD:  # the slowest waves have no shape to go by
            is_active |= rolling > max(_ACTIVE * self.slowest_leak[index], _PLAIN**2 / 2)
        active = np.flatnonzero(is_active)
        leaked = np.zeros(slow.shape, np.float32)
        if not len(active):
            return active, {}, frames.merge(leaked, taper)

        # Another source shows in the other channels too, and what follows it there is no part of the eyes' activity.
        slow, power, rest = slow[active], power[active] + TINY, frames.cut(view.rest)[:, active].swapaxes(0, 1)
        stray = (rest @ (slow * taper)[..., None])[..., 0] / power[:, None]
        strayed = np.sum(stray**2, axis=1) + TINY
        axis = main_axis(rest, stray, taper)
        other = (axis @ rest)[:, 0]
        overlap = self.shapes[index].overlap(slow, other, taper, rate)
        chance = _CHANCE * self.sensors.rank / (SLOW[1] * _HOP * _HOPS_NEAR) / power
        # Where no blink can be fitted, the eyes themselves may have strayed from their field, so it takes more.
        usual = np.maximum(_MISMATCH * self.mismatch[index], _LEAST_MISMATCH * ~overlap.on_blink) / self.leak[index]
        beside = np.where(overlap.on_blink, other**2 @ taper / power, strayed)
        most = _MOST_LEAK * np.sqrt(self.leak[index])
        weights = (np.clip(overlap.weights, -most, most) * threshold_gains(beside / (usual + chance), 1))[:, None]
        leaked[active] = weights * (axis @ frames.cut(view.whole_rest)[:, active].swapaxes(0, 1))[:, 0]

        extra = (_HOPS_AROUND - _HOPS_NEAR) // 2
        wide = Frames(frames.n_samples, _HOPS_AROUND * frames.hop, frames.hop, "mirror")
        context = wide.cut(view.waves[index])[active + extra]
        context = context - np.median(context, axis=1, keepdims=True)
        near = context[:, extra * frames.hop :][:, : frames.length]
        spread = np.sqrt(near**2 @ taper) + TINY
        slopes = np.diff(near, prepend=near[:, :1]) * rate / spread[:, None]
        features = course_features(context, rate) | {
            "channels": np.log(self.sensors.rank),
            "one-sided": self.one_sided[index],
            "typical peak": -log(self.leak[index]),
            "typical mismatch": log(self.mismatch[index] + 1e-3),
            "mismatch": log(strayed * self.leak[index] + 1e-3),
            "mismatch by chance": log(chance * self.leak[index]),
            "elsewhere": log(np.sum(rest**2, axis=1) @ taper * self.leak[index] / power + 1e-3),
            "left": log((slow - weights * other) ** 2 @ taper / power + 1e-3),
            "unlike the other source": log(overlap.misfits[0] / power + 1e-3),
            "unlike it and a blink": log(overlap.misfits[1] / power + 1e-3),
            "size": log(power),
            "size with the slowest waves": log(rolling[active]),
            "lean": near**3 @ taper / spread**3,
            "highest": np.arcsinh(4 * near.max(axis=1)),
            "lowest": np.arcsinh(4 * near.min(axis=1)),
            "highest around": np.arcsinh(4 * context.max(axis=1)),
            "lowest around": np.arcsinh(4 * context.min(axis=1)),
            "speed": log(slopes**2 @ taper),
            "sharpness": log(np.diff(slopes, prepend=0) ** 2 @ taper / (slopes**2 @ taper + TINY) * rate**2),
            "duty": smooth(is_active.astype(float), _HOPS_BUSY)[active],
            "rate": np.log(rate),
        }
        return active, features, frames.merge(leaked, taper)

    def remove(self, data: np.ndarray) -> list[Mark]:
        view, length = self.view(data), data.shape[1]
        gates, leaks = zip(*(self._gate(view, index, length) for index in range(len(self.blinking))), strict=True)
        if not np.any(gates):
            return []
        courses = self._courses(data, np.array(leaks), np.array(gates, np.float32))
        data -= mix(self.maps, courses)
        return [mark for each in zip(self.blinking, courses, gates, strict=True) for mark in self._marks(*each)]

    def _gate(self, view: _View, index: int, length: int) -> tuple[np.ndarray, np.ndarray]:
        """Return, at the full rate, how much of a field's activity to remove, and what other sources leak into it."""
        active, features, leaked = self.moments(view, index)
        odds = np.full(len(view.frames.starts), np.nan)
        if len(active):
            is_rhythm = (np.asarray(features["duty"]) > _LASTING) & (np.asarray(features["rhythm"]) > _RHYTHMIC)
            odds[active] = judge("eye_moments").odds(features) - _DOUBT * is_rhythm
        # A moment is weighed with those around it, and next to a sure one less evidence is enough.
        pooled = smooth(np.nan_to_num(odds), _HOPS_POOLED) / (smooth(np.isfinite(odds) * 1.0, _HOPS_POOLED) + _EMPTY)
        eyes = np.minimum(odds, pooled) > judge("eye_moments").limit
        eyes |= ndimage.maximum_filter1d(eyes, 2 * _HOPS_NEAR + 1) & (odds > judge("eye_moments").lesser_limit)
        brain = ~(np.isnan(odds) | eyes)
        is_open = ndimage.maximum_filter1d(eyes, 2 * _HOPS_REACH + 1) & ~brain
        centres = (view.frames.starts - view.frames.margins[0] + view.frames.length / 2) * view.step
        samples = np.arange(length) + 0.5
        gate = np.interp(samples, centres, is_open)
        return gate, np.interp(samples, (np.arange(len(leaked)) + 0.5) * view.step, leaked)

    def _courses(self, data: np.ndarray, leaked: np.ndarray, gates: np.ndarray) -> np.ndarray:
        """Return each field's activity as far as it exceeds the background, band by band and moment by moment."""
        background, sfreq = self.background, self.sensors.sfreq
        bands, courses, leaks = background.activity(data, self.maps, 0, _TOP)
        tops = Spectrum(mix(self.filters, data) - leaked, sfreq).band(SLOW[0], BRISK)
        tops = np.maximum(tops - self.foot[:, None], 0) * gates
        expected = signal.fftconvolve(tops, self.kernels @ _hats(sfreq), "same", axes=1)
        known = Spectrum((leaked + expected).astype(np.float32), sfreq)
        courses -= known.filtered(np.array([known.gains(*band) for band in bands])[:, None])
        # Eye activity is often one-sided, so part of it lies among the drift. A running median passes under it.
        slowest = Spectrum(mix(background.by_band[0].unmix(self.maps)[0], data), sfreq).band(_SLOWEST, DRIFT)
        slowest -= known.band(_SLOWEST, DRIFT)
        every = self.sensors.samples(1 / _BASELINE_RATE)
        whole = smooth(slowest + np.sum(courses, axis=0), every)[:, ::every]
        for row, values in zip(slowest, whole, strict=True):
            # With a window far longer than the data, SciPy's result differs from run to run.
            baseline = ndimage.median_filter(values, min(round(_BASELINE * _BASELINE_RATE), len(values) - 1) | 1)
            row -= np.interp(np.arange(len(row)), every * np.arange(len(values)), smooth(baseline, _BASELINE_RATE))
        courses[0] += slowest

        margins = np.where(self.blinking, _MARGIN, _MARGIN_OF_GLANCES)
        total, slow_power = expected.astype(np.float32), None
        for number, (band, course, leak) in enumerate(zip(bands, courses, leaks, strict=True)):
            power = background.power(course, band)
            gains = excess_gains(power / (margins * leak.diagonal())[:, None], 1)
            if band[0] >= SLOW[1]:
                if slow_power is None:
                    slow_power = smooth(total**2, self.sensors.samples(_HOP * _HOPS_NEAR)) * _HOPS_NEAR
                gains = np.minimum(gains, _FASTER * self.fast[:, [number]] * slow_power / (power + TINY))
            total += gains * course
        return total * gates

    def _marks(self, is_blinking: bool, course: np.ndarray, gate: np.ndarray) -> list[Mark]:
        peaks = np.zeros(0, int)
        if is_blinking:
            apart, window = self.sensors.samples(_BLINK_APART), self.sensors.samples(1) + 2
            peaks = signal.find_peaks(course, height=_BLINK, prominence=_BLINK, distance=apart, wlen=window)[0]
        marks = [Mark("blink", peak, peak + 1) for peak in peaks.tolist()]
        for start, stop in runs(gate > 0):
            has_blink = bool(np.any((peaks >= start) & (peaks < stop)))
            marks.append(Mark("blink" if has_blink else "eye movement", start, stop, counts=not has_blink))
        return marks


def _hats(rate: float) -> np.ndarray:
    """Return a triangle around each of _LAGS, as (lags, samples). Each has the same area at any rate."""
    reach = round(_LONGEST_LAG * rate)
    knots = np.r_[-_LONGEST_LAG, _LAGS, _LONGEST_LAG]
    hats = np.array([np.interp(np.arange(-reach, reach + 1) / rate, knots, row) for row in np.eye(len(knots))[1:-1]])
    return hats / hats.sum(axis=1, keepdims=True)
