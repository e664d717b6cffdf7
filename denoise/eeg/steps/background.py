"""Ordinary activity, as a covariance per band. Against it, artifacts stand out and can be lifted off."""

from collections.abc import Sequence
from copy import copy
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from denoise.dsp.bands import Spectrum
from denoise.dsp.courses import around, block_power, plateau, smooth
from denoise.eeg.steps.sensors import TINY, Sensors
from denoise.pca import Basis, NoiseBasis, fit_rows, mix
from denoise.pca.rules import above_noise, excess_gains

DRIFT = 0.25  # Hz. What is slower is drift, which no step touches.
SLOW = (0.7, 8.0)  # Hz: eyes and movement
FAST = (28.0, np.inf)  # Hz: muscle
BRISK = 16.0  # Hz. Above this, the background is measured while the muscles rest; below, while all is still.
_EDGES = (DRIFT, 1.0, 2.0, 4.0, 8.0, BRISK, 32.0, 64.0)
_HIGHEST_EDGE = 0.35  # of the sampling rate
_USUAL = 0.25  # the quantile of a channel's power that counts as usual
_LOUD = 8.0  # times that
_LEAST_QUIET = 0.25  # of the time is taken as quiet in any case
_SLOW_SECONDS, _FAST_SECONDS = 0.5, 0.25  # over which power is averaged
_RIDGE = 0.002
_MARGIN = 1.5  # times the background's power, from which on activity is removed
_TIMBRE = 0.3  # s over which the powers of two bands are compared
_OTHER_TIMBRE = 3.0  # times their usual ratio
_RINGING = 2.0  # cycles for which an event rings in a band,
_RAMPS = (0.1, 2.0)  # within these seconds
_AVERAGING = 0.8  # cycles over which a band's power is averaged,
_AVERAGES = (0.1, 0.8)  # within these seconds


class Activity(NamedTuple):
    bands: list[tuple[float, float]]
    courses: np.ndarray  # (bands, fields, samples)
    leaks: np.ndarray  # (bands, fields, fields): the covariance of the background in those courses


class Background:
    """Covariances of the quiet part of the stretches."""

    def __init__(self, stretches: Sequence[np.ndarray], sensors: Sensors) -> None:
        self.sensors, self.sfreq = sensors, sensors.sfreq
        self.seconds = sum(stretch.shape[1] for stretch in stretches) / self.sfreq
        self.bands = list(pairwise([*(edge for edge in _EDGES if edge < _HIGHEST_EDGE * self.sfreq), np.inf]))
        spectra = [Spectrum(stretch, self.sfreq) for stretch in stretches]
        self.dtype = np.float64 if sensors.is_floating else np.float32  # the shared signal takes up digits
        self.slow, calm = self._trimmed(spectra, SLOW, _SLOW_SECONDS)
        self.fast, relaxed = self._trimmed(spectra, (min(FAST[0], self.sfreq / 4), np.inf), _FAST_SECONDS)
        self.by_band = []
        for low, high in self.bands:
            quiet, wide = (calm, self.slow.covariance) if high <= BRISK else (relaxed, self.fast.covariance)
            covariance, share = _covariance(
                [spectrum.coarse_band(low, high, cycle=3)[0] for spectrum in spectra], quiet, self.dtype
            )
            # A narrow band has few independent samples, so it leans on the wide band around it.
            lean = sensors.rank / (sensors.rank + self._n_rows((low, high), share) / 2)
            level = max(np.median(np.diag(covariance) / np.maximum(np.diag(wide), TINY)), 1e-6)
            self.by_band.append(self.whitener((1 - lean) * covariance + lean * level * wide))

    def whitener(self, covariance: np.ndarray, ridge: float = _RIDGE) -> NoiseBasis:
        """Add `ridge` times each channel's own variance, of which a floating common signal is no part."""
        if not self.sensors.is_floating:
            return NoiseBasis(covariance, ridge)
        own = np.diag(self.sensors.referenced(self.sensors.referenced(covariance).T))
        return NoiseBasis(covariance + np.diag(ridge * own), 1e-7)

    def within(self, low: float, high: float = np.inf) -> NoiseBasis:
        """Return the background of the bands that begin from `low` to `high`, or else of the highest."""
        chosen = [noise for band, noise in zip(self.bands, self.by_band, strict=True) if low <= band[0] < high]
        return self.whitener(np.sum([noise.covariance for noise in chosen or self.by_band[-1:]], axis=0))

    def with_ridge(self, ridge: float) -> "Background":
        """Return a copy whose spatial filters are less sharply tuned."""
        other = copy(self)
        other.slow, *other.by_band = (
            self.whitener(noise.covariance, max(noise.ridge, ridge)) for noise in (self.slow, *self.by_band)
        )
        return other

    def levels(self, noise: NoiseBasis) -> np.ndarray:
        """Return each channel's standard deviation, as a column, for data that `Sensors.referenced` has passed."""
        variances = np.diag(self.sensors.referenced(self.sensors.referenced(noise.covariance).T))
        return np.sqrt(np.maximum(variances, 1e-12 * variances.max() + TINY))[:, None].astype(np.float32)

    def _n_rows(self, band: tuple[float, float], share: float) -> float:
        return max(2 * (min(band[1], self.sfreq / 2) - band[0]) * share * self.seconds, 1)

    def _trimmed(
        self, spectra: list[Spectrum], band: tuple[float, float], seconds: float
    ) -> tuple[NoiseBasis, list[np.ndarray]]:
        """Measure a band where no channel is loud, and say where that is."""
        signals, steps = zip(*(spectrum.coarse_band(*band) for spectrum in spectra), strict=True)
        size = max(1, round(seconds * self.sfreq / steps[0] / 2))
        powers = [smooth(block_power(self.sensors.referenced(signal), size), 3) for signal in signals]
        usual = np.quantile(np.hstack(powers), _USUAL, axis=1, keepdims=True) + TINY
        loudness = [ndimage.maximum_filter1d((power / usual).max(axis=0), 3) for power in powers]
        limit = max(_LOUD, np.quantile(np.hstack(loudness), _LEAST_QUIET))
        quiet = [level <= limit for level in loudness]
        covariance, share = _covariance(signals, quiet, self.dtype)
        # With fewer than four rows a channel, a covariance has false gaps, in which anything new would look enormous.
        lacking = np.clip(len(covariance) / self._n_rows(band, share) - 1 / 4, 0, 1)
        return self.whitener(covariance, _RIDGE + lacking), quiet

    def activity(
        self, data: np.ndarray, maps: np.ndarray, low: float, high: float, others: np.ndarray | None = None
    ) -> Activity:
        """Return the time courses of `maps` in each band from `low` to `high`.

        `others` are the fields of whatever else is going on, which the filters then avoid as they do the background.
        """
        chosen = {band: noise for band, noise in zip(self.bands, self.by_band, strict=True) if low <= band[0] < high}
        filters, leaks = zip(*(noise.unmix(maps, others) for noise in chosen.values()), strict=True)
        spectrum = Spectrum(mix(np.vstack(filters), data).reshape(len(filters), maps.shape[1], -1), self.sfreq)
        courses = spectrum.filtered(np.array([spectrum.gains(*band) for band in chosen])[:, None])
        return Activity(list(chosen), courses, np.array(leaks))

    def power(self, courses: np.ndarray, band: tuple[float, float]) -> np.ndarray:
        """Return the power of a band's time courses, moment by moment."""
        return smooth(courses**2, self.sfreq * min(max(_AVERAGING / band[0], _AVERAGES[0]), _AVERAGES[1]))

    def excess(self, activity: Activity, margin: float, core: slice = slice(None), rise: float = np.inf) -> np.ndarray:
        """Keep of each band what exceeds `margin` times the leak, component by component and moment by moment.

        With `rise`, the source has one spectrum throughout, so a moment of far lower pitch holds something else.
        Nor does a band below BRISK keep more power per hertz than `rise` times what the band above it has.
        """
        bands, courses, leaks = activity
        basis = fit_rows(courses[..., core].mT, noise=NoiseBasis(margin * leaks, ridge=1e-9))
        scores = basis.score(courses.mT).mT
        scores *= excess_gains(np.array([self.power(*each) for each in zip(scores, bands, strict=True)]), 1)
        widths = [max(min(high, self.sensors.lowpass) - low, 1) for low, high in bands]
        for index in reversed(range(len(bands) - 1)) if rise < np.inf else ():
            above = basis.unmixing[index] @ basis.mixing[index + 1] @ scores[index + 1]
            own, higher = (smooth(each**2, _TIMBRE * self.sfreq) + 1 for each in (scores[index], above))
            usual = np.median((own / higher)[:, core], axis=1, keepdims=True)
            scores[index] *= np.minimum(_OTHER_TIMBRE * usual * higher / own, 1)
            if bands[index][0] < BRISK:
                allowed = rise * widths[index] / widths[index + 1] * np.mean(above[:, core] ** 2, axis=1)
                scores[index] *= np.minimum(allowed / (basis.variances[index] + TINY), 1)[:, None]
        return basis.rebuild(scores.mT).mT

    def subtract(
        self,
        data: np.ndarray,
        maps: np.ndarray,
        span: tuple[int, int],
        low: float,
        high: float,
        others: np.ndarray | None = None,
        rise: float = np.inf,
    ) -> tuple[int, int]:
        """Remove the excess activity of `maps` between two samples and two frequencies. Return the samples changed."""
        reach = self._ramp(max(low, DRIFT))
        window = around(*span, reach + reach // 4, data.shape[1])
        core = slice(span[0] - window.start, span[1] - window.start)
        activity = self.activity(data[:, window], maps, low, high, others)
        ramps = [self._ramp(band[0]) for band in activity.bands]
        weights = {ramp: plateau(window.stop - window.start, core.start, core.stop, ramp) for ramp in set(ramps)}
        excess = self.excess(activity, _MARGIN, core, rise)
        data[:, window] -= mix(
            maps, np.einsum("bct,bt->ct", excess, np.array([weights[ramp] for ramp in ramps], data.dtype))
        )
        changed = around(*span, reach, data.shape[1])
        return changed.start, changed.stop

    def _ramp(self, frequency: float) -> int:
        return max(1, round(self.sfreq * min(max(_RINGING / frequency, _RAMPS[0]), _RAMPS[1])))


def outliers(data: np.ndarray, noise: NoiseBasis, n_rows: float, factor: float) -> Basis:
    """Return the components of (channels, samples) whose variance is `factor` times beyond chance."""
    return fit_rows(data.T, noise=noise, rule=above_noise(max(n_rows, 2), len(data), factor**0.5))


def _covariance(signals: Sequence[np.ndarray], quiet: list[np.ndarray], dtype: type) -> tuple[np.ndarray, float]:
    """Return the covariance of the quiet samples and their share. A mask is stretched to its signal's length."""
    scatter, count, length = 0.0, 0, 0
    for signal, mask in zip(signals, quiet, strict=True):
        kept = np.compress(mask[np.arange(signal.shape[1]) * len(mask) // signal.shape[1]], signal, axis=1)
        kept = kept.astype(dtype, copy=False)
        scatter += (kept @ kept.T).astype(float)
        count, length = count + kept.shape[1], length + signal.shape[1]
    return np.asarray(scatter) / max(count, 1), count / length
