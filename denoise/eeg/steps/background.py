"""Ordinary activity, as a covariance per band. Against it, artifacts stand out and can be lifted off."""

from collections.abc import Iterator, Sequence
from copy import copy
from itertools import pairwise

import numpy as np
from scipy import ndimage

from denoise.dsp.bands import DRIFT, Spectrum, around, mix, plateau, smooth
from denoise.eeg.steps.sensors import Sensors
from denoise.pca.basis import principal_axes
from denoise.pca.rules import noise_edge, wiener_gains

SLOW = (0.7, 8.0)  # Hz: eyes and movement
FAST = (28.0, np.inf)  # Hz: muscle
_EDGES = (DRIFT, 1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 64.0)
_LOUD = 7.0  # times a channel's usual power
_RIDGE = 0.002


class Metric:
    """A covariance, as the means to whiten."""

    def __init__(self, covariance: np.ndarray, ridge: float = _RIDGE) -> None:
        self.covariance, self.ridge = covariance, ridge
        power = np.diag(covariance).real
        self.levels = np.sqrt(np.maximum(power, 1e-12 * power.max() + 1e-30))
        variances, axes = principal_axes(covariance / np.outer(self.levels, self.levels))
        spread = np.sqrt(variances + ridge)
        self.whiten = axes.conj() / spread[:, None] / self.levels
        self.colour = self.levels[:, None] * axes.T * spread
        self.precision = self.whiten.conj().T @ self.whiten

    def outliers(self, data: np.ndarray, n_rows: float, factor: float) -> tuple[np.ndarray, np.ndarray]:
        """Return variances and maps (as columns) of the whitened components that are `factor` times beyond chance."""
        white = self.whiten @ data
        variances, axes = principal_axes(white @ white.T / white.shape[1])
        n_rows = max(n_rows, 2)
        count = np.count_nonzero(variances > factor * noise_edge(n_rows, len(white)) / n_rows)
        return variances[:count], self.colour @ axes[:count].T

    def unmixing(self, maps: np.ndarray, others: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Return the filters that pass each map whole with the least background, and that background's covariance."""
        weighted = maps.T @ self.precision
        if others is not None:  # Woodbury's identity adds them to the covariance
            shared = others.T @ self.precision
            weighted = weighted - weighted @ others @ np.linalg.solve(np.eye(len(shared)) + shared @ others, shared)
        gram = weighted @ maps
        filters = np.linalg.solve(gram + np.diag(1e-10 * gram.diagonal() + 1e-100), weighted)
        leak = filters @ self.colour
        return filters, leak @ leak.T

    def accounts_for(self, maps: np.ndarray, field: np.ndarray, share: float) -> bool:
        """Say whether `maps` explain a field. Brain activity leaks through their filters too, but brings its own."""
        part = maps @ self.unmixing(maps)[0] @ field
        whitened = np.sum((self.whiten @ part) ** 2) > share * np.sum((self.whiten @ field) ** 2)
        return bool(whitened and np.sum((field - part) ** 2) < np.sum(part**2) + 4 * np.sum(self.levels**2))


class Background:
    """Covariances of the quiet part of the stretches."""

    def __init__(self, stretches: Sequence[np.ndarray], sensors: Sensors) -> None:
        self.sfreq = sensors.sfreq
        self.seconds = sum(stretch.shape[1] for stretch in stretches) / self.sfreq
        self.bands = list(pairwise([*(edge for edge in _EDGES if edge < 0.35 * self.sfreq), np.inf]))
        spectra = [Spectrum(stretch, self.sfreq) for stretch in stretches]
        self.slow, calm = self._trimmed(spectra, SLOW, 0.5)
        self.fast, relaxed = self._trimmed(spectra, (min(FAST[0], self.sfreq / 4), np.inf), 0.25)
        self.metrics = []
        self.rhythms: dict[tuple[float, float], np.ndarray] = {}  # each channel's usual level in a band
        for low, high in self.bands:
            quiet = calm if high <= 16 else relaxed
            signals = [spectrum.coarse_band(low, high)[0] for spectrum in spectra]
            covariance, share = _covariance(signals, quiet)
            if low >= 2 and high <= 16:
                self.rhythms[low, high] = 1.48 * np.median(np.abs(np.hstack(signals)[:, ::2]), axis=1) + 1e-15
            del signals  # as large as the sample, in the upper bands
            # A narrow band has few independent samples, so it leans on the wide band around it.
            wide = (self.slow if high <= 16 else self.fast).covariance
            n_rows = 2 * (min(high, self.sfreq / 2) - low) * share * self.seconds
            lean = sensors.rank / (sensors.rank + 0.5 * n_rows)
            level = max(np.median(np.diag(covariance) / np.maximum(np.diag(wide), 1e-30)), 1e-6)
            self.metrics.append(Metric((1 - lean) * covariance + lean * level * wide))

    def with_ridge(self, ridge: float) -> "Background":
        """Return a copy whose spatial filters are less sharply tuned."""
        other = copy(self)
        other.slow, *other.metrics = (Metric(m.covariance, max(m.ridge, ridge)) for m in (self.slow, *self.metrics))
        return other

    def _trimmed(
        self, spectra: list[Spectrum], band: tuple[float, float], seconds: float
    ) -> tuple[Metric, list[np.ndarray]]:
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
        return Metric(covariance, _RIDGE + min(max(len(covariance) / n_rows - 0.25, 0), 1)), quiet

    def activity(
        self, data: np.ndarray, maps: np.ndarray, low: float, high: float, others: np.ndarray | None = None
    ) -> Iterator[tuple[tuple[float, float], np.ndarray, np.ndarray]]:
        """Give each band from `low` to `high`, the time courses of `maps` in it, and the background that leaks in.

        `others` are the fields of whatever else is going on, which the filters then avoid as they do the background.
        """
        chosen = {band: metric for band, metric in zip(self.bands, self.metrics, strict=True) if low <= band[0] < high}
        filters, leaks = zip(*(metric.unmixing(maps, others) for metric in chosen.values()), strict=True)
        spectrum = Spectrum(mix(np.vstack(filters), data).reshape(len(filters), maps.shape[1], -1), self.sfreq)
        courses = spectrum.filtered(np.array([spectrum.gains(*band) for band in chosen])[:, None])
        return zip(chosen, courses, leaks, strict=True)

    def excess(
        self, courses: np.ndarray, leak: np.ndarray, band: tuple[float, float], core: slice, margin: float = 1.5
    ) -> np.ndarray:
        """Keep of one band's time courses what exceeds the background, component by component and moment by moment."""
        metric = Metric(leak, ridge=1e-9)
        white = metric.whiten @ courses
        axes = principal_axes(white[:, core] @ white[:, core].T)[1]
        scores = axes @ white
        power = smooth(scores**2, self.sfreq * np.clip(0.8 / band[0], 0.1, 0.8))
        return metric.colour @ axes.T @ (scores * wiener_gains(np.maximum(power - margin, 0), margin))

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


def _covariance(signals: Sequence[np.ndarray], quiet: list[np.ndarray]) -> tuple[np.ndarray, float]:
    """Return the covariance of the quiet samples and their share. A mask is stretched to its signal's length."""
    scatter, count, length = 0.0, 0, 0
    for signal, mask in zip(signals, quiet, strict=True):
        kept = signal[:, mask[np.arange(signal.shape[1]) * len(mask) // signal.shape[1]]]
        scatter += (kept @ kept.T).astype(float)
        count, length = count + kept.shape[1], length + signal.shape[1]
    return np.asarray(scatter) / max(count, 1), count / length
