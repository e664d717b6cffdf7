"""Ordinary activity, as a covariance per band. Against it, artifacts stand out and can be lifted off."""

from collections.abc import Iterator, Sequence
from copy import copy
from itertools import pairwise

import numpy as np
from scipy import ndimage

from denoise.dsp.bands import Spectrum
from denoise.dsp.courses import around, plateau, robust_scale, smooth
from denoise.eeg.steps.sensors import Sensors
from denoise.pca import Basis, NoiseBasis, fit_rows, mix
from denoise.pca.rules import above_noise, excess_gains

DRIFT = 0.25  # Hz. What is slower is drift, which no step touches.
SLOW = (0.7, 8.0)  # Hz: eyes and movement
FAST = (28.0, np.inf)  # Hz: muscle
_EDGES = (DRIFT, 1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 64.0)
_LOUD = 7.0  # times a channel's usual power
_RIDGE = 0.002


class Background:
    """Covariances of the quiet part of the stretches."""

    def __init__(self, stretches: Sequence[np.ndarray], sensors: Sensors) -> None:
        self.sfreq = sensors.sfreq
        self.seconds = sum(stretch.shape[1] for stretch in stretches) / self.sfreq
        self.bands = list(pairwise([*(edge for edge in _EDGES if edge < 0.35 * self.sfreq), np.inf]))
        spectra = [Spectrum(stretch, self.sfreq) for stretch in stretches]
        self.slow, calm = self._trimmed(spectra, SLOW, 0.5)
        self.fast, relaxed = self._trimmed(spectra, (min(FAST[0], self.sfreq / 4), np.inf), 0.25)
        self.by_band = []
        self.rhythms: dict[tuple[float, float], np.ndarray] = {}  # each channel's usual level in a band
        for low, high in self.bands:
            quiet = calm if high <= 16 else relaxed
            signals = [spectrum.coarse_band(low, high)[0] for spectrum in spectra]
            covariance, share = _covariance(signals, quiet)
            if low >= 2 and high <= 16:
                self.rhythms[low, high] = robust_scale(np.hstack(signals)[:, ::2]) + 1e-15
            del signals  # as large as the sample, in the upper bands
            # A narrow band has few independent samples, so it leans on the wide band around it.
            wide = (self.slow if high <= 16 else self.fast).covariance
            n_rows = 2 * (min(high, self.sfreq / 2) - low) * share * self.seconds
            lean = sensors.rank / (sensors.rank + 0.5 * n_rows)
            level = max(np.median(np.diag(covariance) / np.maximum(np.diag(wide), 1e-30)), 1e-6)
            self.by_band.append(NoiseBasis((1 - lean) * covariance + lean * level * wide, _RIDGE))

    def with_ridge(self, ridge: float) -> "Background":
        """Return a copy whose spatial filters are less sharply tuned."""
        other = copy(self)
        other.slow, *other.by_band = (NoiseBasis(x.covariance, max(x.ridge, ridge)) for x in (self.slow, *self.by_band))
        return other

    def _trimmed(
        self, spectra: list[Spectrum], band: tuple[float, float], seconds: float
    ) -> tuple[NoiseBasis, list[np.ndarray]]:
        """Measure a band where no channel is loud, and say where that is."""
        signals, steps = zip(*(spectrum.coarse_band(*band) for spectrum in spectra), strict=True)
        widths = [seconds * self.sfreq / step for step in steps]
        powers = [smooth(x**2, w)[:, :: int(w / 4) + 1].copy() for x, w in zip(signals, widths, strict=True)]
        usual = np.quantile(np.hstack(powers), 0.4, axis=1, keepdims=True) + 1e-30
        loudness = [ndimage.maximum_filter1d((power / usual).max(axis=0), 3) for power in powers]
        limit = max(_LOUD, np.quantile(np.hstack(loudness), 0.45))
        quiet = [level <= limit for level in loudness]
        covariance, share = _covariance(signals, quiet)
        n_rows = 2 * (min(band[1], self.sfreq / 2) - band[0]) * share * self.seconds
        # With few rows a covariance has false gaps, in which anything new would look enormous.
        return NoiseBasis(covariance, _RIDGE + min(max(len(covariance) / n_rows - 0.25, 0), 1)), quiet

    def activity(
        self, data: np.ndarray, maps: np.ndarray, low: float, high: float, others: np.ndarray | None = None
    ) -> Iterator[tuple[tuple[float, float], np.ndarray, np.ndarray]]:
        """Give each band from `low` to `high`, the time courses of `maps` in it, and the background that leaks in.

        `others` are the fields of whatever else is going on, which the filters then avoid as they do the background.
        """
        chosen = {band: noise for band, noise in zip(self.bands, self.by_band, strict=True) if low <= band[0] < high}
        filters, leaks = zip(*(noise.unmix(maps, others) for noise in chosen.values()), strict=True)
        spectrum = Spectrum(mix(np.vstack(filters), data).reshape(len(filters), maps.shape[1], -1), self.sfreq)
        courses = spectrum.filtered(np.array([spectrum.gains(*band) for band in chosen])[:, None])
        return zip(chosen, courses, leaks, strict=True)

    def excess(
        self, courses: np.ndarray, leak: np.ndarray, band: tuple[float, float], core: slice, margin: float = 1.5
    ) -> np.ndarray:
        """Keep of one band's time courses what exceeds the background, component by component and moment by moment."""
        basis = fit_rows(courses[:, core].T, noise=NoiseBasis(leak, ridge=1e-9))
        scores = basis.score(courses.T).T
        power = smooth(scores**2, self.sfreq * np.clip(0.8 / band[0], 0.1, 0.8))
        return basis.rebuild((scores * excess_gains(power, margin)).T).T

    def subtract(
        self,
        data: np.ndarray,
        maps: np.ndarray,
        start: int,
        stop: int,
        low: float,
        high: float,
        others: np.ndarray | None = None,
        margin: float = 1.5,
    ) -> tuple[int, int]:
        """Remove the excess activity of `maps` between two samples and two frequencies. Return the samples changed."""
        window = around(start, stop, round(2.5 * self.sfreq), data.shape[1])
        core = slice(start - window.start, stop - window.start)
        length = window.stop - window.start
        total, reach = np.zeros((maps.shape[1], length)), 0
        for band, course, leak in self.activity(data[:, window], maps, low, high, others):
            ramp = round(self.sfreq * min(max(2 / band[0], 0.1), 2))  # an event rings for a cycle or two in each band
            total += self.excess(course, leak, band, core, margin) * plateau(length, core.start, core.stop, ramp)
            reach = max(reach, ramp)
        data[:, window] -= mix(maps, total.astype(data.dtype))
        changed = around(start, stop, reach, data.shape[1])
        return changed.start, changed.stop


def outliers(data: np.ndarray, noise: NoiseBasis, n_rows: float, factor: float) -> Basis:
    """Return the components of (channels, samples) whose variance is `factor` times beyond chance."""
    return fit_rows(data.T, noise=noise, rule=above_noise(max(n_rows, 2), len(data), factor**0.5))


def _covariance(signals: Sequence[np.ndarray], quiet: list[np.ndarray]) -> tuple[np.ndarray, float]:
    """Return the covariance of the quiet samples and their share. A mask is stretched to its signal's length."""
    scatter, count, length = 0.0, 0, 0
    for signal, mask in zip(signals, quiet, strict=True):
        kept = signal[:, mask[np.arange(signal.shape[1]) * len(mask) // signal.shape[1]]]
        scatter += (kept @ kept.T).astype(float)
        count, length = count + kept.shape[1], length + signal.shape[1]
    return np.asarray(scatter) / max(count, 1), count / length
