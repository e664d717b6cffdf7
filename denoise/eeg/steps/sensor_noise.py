"""Each sensor's own white noise: PCA across channels in each frequency band, with optimal shrinkage."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise

import numpy as np
from scipy import fft

from denoise.blocks import regions
from denoise.dsp.bands import mix, smooth, without_drift
from denoise.eeg.steps.sensors import Mark, Sensors
from denoise.pca.basis import principal_axes
from denoise.pca.rules import optimal_gains, wiener_gains

_FLAT = 1.2  # largest ratio of the levels in two bands that counts as white; a 1/f spectrum gives 1.33
_LOWEST_TOP = 44  # Hz. Lower down, the brain's own spectrum can be flat.
_NOTICEABLE = 0.01  # share of the power below 45 Hz
_INDEPENDENT = 1.6  # real samples that one complex coefficient is worth, given the frames' overlap
_BATCH = 160_000  # samples whose frames are in memory together


@dataclass(frozen=True)
class _Band:
    bins: slice
    unmixing: np.ndarray  # to components in which the noise has variance 1
    mixing: np.ndarray
    variances: np.ndarray
    gains: np.ndarray


class SensorNoise:
    """Acts where the part of each channel that the others cannot predict has a flat spectrum."""

    def __init__(self, stretches: Sequence[np.ndarray], sensors: Sensors) -> None:
        self.sensors, self.active = sensors, False
        self.hop = fft.next_fast_len(sensors.samples(0.2), real=True)
        self.taper = np.sin(np.pi * (np.arange(2 * self.hop) + 0.5) / (2 * self.hop)).astype(np.float32)
        spacing = sensors.sfreq / (2 * self.hop)
        n_frames = sum(stretch.shape[1] for stretch in stretches) / self.hop
        top = min(sensors.lowpass, sensors.sfreq / 2)
        lower, middle, upper = (round(share * min(top, 140) / spacing) for share in (0.5, 0.7, 0.9))
        if top < _LOWEST_TOP:
            self.found = f"not checked: needs frequencies up to {_LOWEST_TOP} Hz"
            return
        if (needed := 2 * sensors.rank + 30) > (n_rows := _INDEPENDENT * n_frames * (upper - middle)):
            seconds = needed / (_INDEPENDENT * max(upper - middle, 1)) * self.hop / sensors.sfreq
            self.found = f"not checked: needs {seconds:.1f} s of data"
            return

        ends = np.cumsum([0, *map(self._frame_count, stretches)])
        spectra = np.empty((self.hop + 1, sensors.count, ends[-1]), np.complex64)
        for stretch, (first, last) in zip(stretches, pairwise(ends), strict=True):
            spectra[..., first:last] = self._analyse(stretch)

        def covariance(bins: slice) -> np.ndarray:
            rows = (row.view(np.float32).astype(float) for row in spectra[bins])
            return reduce(np.add, (row @ row.T for row in rows)) / (len(spectra[bins]) * n_frames)

        levels = [
            _noise_levels(covariance(slice(*ends)), n_rows, sensors) for ends in ((lower, middle), (middle, upper))
        ]
        noise = np.minimum(np.mean(levels, axis=0), 1.2 * np.min(levels, axis=0))
        classic = spectra[1 : round(min(45, top) / spacing)]
        share = noise.sum() * len(classic) * n_frames / (np.sum(np.abs(classic) ** 2, dtype=float) + 1e-30)
        slope = np.exp(np.average(np.log(levels[0] / levels[1]), weights=np.sqrt(noise)))
        if not 1 / _FLAT < slope < _FLAT or share < _NOTICEABLE:
            self.found = "no white noise worth removing"
            return

        self.active, self.found = True, f"white noise, {share:.1%} of the power from 1 to {min(45, top):.0f} Hz"
        whiten, colour = _whitener(noise, sensors)
        self.bands, start, end = [], 0, int(top / spacing) + 1
        while start < end:
            # Wider bands where the spectrum changes slowly, or where there are few frames to learn from.
            width = max(1, start // 3, round(4 * sensors.rank / (_INDEPENDENT * n_frames)))
            bins = slice(start, end if start + 1.5 * width > end else start + width)
            variances, axes = principal_axes(whiten @ covariance(bins) @ whiten.T)
            gains = optimal_gains(variances, _INDEPENDENT * n_frames * (bins.stop - start), sensors.rank, 1.0)
            self.bands.append(_Band(bins, axes @ whiten, colour @ axes.T, variances, gains))
            start = bins.stop

    def remove(self, data: np.ndarray) -> list[Mark]:
        spectra = self._analyse(data)
        for band in self.bands:
            scores = mix(band.unmixing, spectra[band.bins].view(np.float32)).view(np.complex64)
            scores *= 1 - _gains(scores, band).astype(np.float32)
            spectra[band.bins] = mix(band.mixing, scores.view(np.float32)).view(np.complex64)
        spectra[self.bands[-1].bins.stop :] = 0
        for rows in _batches(data):
            frames = fft.irfft(spectra[:, rows].transpose(1, 2, 0), 2 * self.hop)
            frames *= self.taper
            noise = (frames[:, 1:, : self.hop] + frames[:, :-1, self.hop :]).reshape(len(frames), -1)
            data[rows] -= noise[:, : data.shape[1]]
        return [Mark("sensor noise", 0, data.shape[1])]

    def _frame_count(self, data: np.ndarray) -> int:
        return math.ceil(data.shape[1] / self.hop) + 1

    def _analyse(self, data: np.ndarray) -> np.ndarray:
        """Return the spectra of half-overlapping frames without drift, as (frequencies, channels, frames)."""
        margins = [(0, 0), (self.hop, self.hop + -data.shape[1] % self.hop)]
        spectra = np.empty((self.hop + 1, len(data), self._frame_count(data)), np.complex64)
        for rows in _batches(data):
            padded = np.pad(without_drift(data[rows], self.sensors.sfreq), margins)
            frames = np.lib.stride_tricks.sliding_window_view(padded, 2 * self.hop, axis=1)[:, :: self.hop]
            spectra[:, rows] = fft.rfft(frames * self.taper).transpose(2, 0, 1)
        return spectra


def _batches(data: np.ndarray) -> list[slice]:
    return [rows for rows, _ in regions(data.shape, (max(1, _BATCH // data.shape[1]), None))]


def _gains(scores: np.ndarray, band: _Band) -> np.ndarray:
    """Raise the fitted gains wherever a frame holds more than noise, so that rare events survive."""
    power = np.mean(scores.real**2 + scores.imag**2, axis=0)
    count = len(scores)
    gains = band.gains[:, None]
    for level, n in ((power, count), (smooth(power, 5), 4 * count)):
        chance = 1 + 3.5 / np.sqrt(n) + 2 / n
        gains = np.maximum(gains, wiener_gains(np.maximum(level - chance, 0), chance))
    # An event with a field of its own is spread thinly over the weak components, and shows only in their sum.
    weak = band.variances < 2
    if weak.any():
        chance = max(1, band.variances[weak].mean()) * (1 + 3 / np.sqrt(count * weak.sum()))
        gains = np.maximum(gains, wiener_gains(np.maximum(power[weak].mean(axis=0) - chance, 0), chance))
    return gains


def _whitener(noise: np.ndarray, sensors: Sensors) -> tuple[np.ndarray, np.ndarray]:
    """Return the matrices to and from coordinates of the data's subspace in which this noise is white."""
    root = np.linalg.cholesky((sensors.subspace.T * noise) @ sensors.subspace)
    return np.linalg.solve(root, sensors.subspace.T), sensors.subspace @ root


def _noise_levels(covariance: np.ndarray, n_rows: float, sensors: Sensors) -> np.ndarray:
    """Estimate each channel's own variance by factor analysis, starting from what the others cannot predict."""
    least = 1e-10 * np.diag(covariance).max() + 1e-30
    reduced = sensors.subspace.T @ covariance @ sensors.subspace + least * np.eye(sensors.rank)
    precision = np.sum(sensors.subspace @ np.linalg.inv(reduced) * sensors.subspace, axis=1)
    noise = np.maximum(np.minimum(1 / (precision + 1e-30) / (1 - sensors.rank / n_rows), np.diag(covariance)), least)
    edge = (1 + np.sqrt(sensors.rank / n_rows)) ** 2
    for _ in range(4):
        whiten = _whitener(noise, sensors)[0]
        variances, axes = principal_axes(whiten @ covariance @ whiten.T)
        shared = min(np.count_nonzero(variances > edge), sensors.rank // 2)
        weights = (axes[shared:] @ whiten) ** 2
        noise = np.maximum(noise * (variances[shared:] @ weights) / (weights.sum(axis=0) + 1e-30), least)
    return noise
