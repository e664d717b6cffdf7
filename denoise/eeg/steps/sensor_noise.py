"""Each sensor's own white noise: PCA across channels in each frequency band, with optimal shrinkage."""

from collections.abc import Sequence
from functools import partial, reduce
from itertools import pairwise

import numpy as np
from scipy import fft

from denoise.blocks import regions
from denoise.dsp.bands import without_drift
from denoise.dsp.courses import smooth
from denoise.dsp.stft import istft, sine_taper, stft
from denoise.eeg.steps.background import DRIFT
from denoise.eeg.steps.sensors import Mark, Sensors, Stretch
from denoise.extract import Frames
from denoise.pca import Basis, NoiseBasis, fit, mix
from denoise.pca.rules import excess_gains, optimal_gains

_FLAT = 1.2  # largest ratio of the levels in two bands that counts as white; a 1/f spectrum gives 1.33
_LOWEST_TOP = 44  # Hz. Lower down, the brain's own spectrum can be flat.
_NOTICEABLE = 0.01  # share of the power below 45 Hz
_INDEPENDENT = 1.6  # real samples that one complex coefficient is worth, given the frames' overlap
_BATCH = 160_000  # samples whose frames are in memory together


class SensorNoise:
    """Acts where the part of each channel that the others cannot predict has a flat spectrum."""

    def __init__(self, stretches: Sequence[np.ndarray], sensors: Sensors, remember: bool = False) -> None:
        """With `remember`, the stretches' spectra are kept until those very arrays are cleaned."""
        self.analysed: dict[int, np.ndarray] = {}
        self.sensors, self.active = sensors, False
        self.hop = fft.next_fast_len(sensors.samples(0.2), real=True)
        self.taper = sine_taper(2 * self.hop)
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

        ends = np.cumsum([0, *(len(self._frames(stretch).starts) for stretch in stretches)])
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
        if remember:
            self.analysed = {
                id(each): spectra[..., slice(*at)] for each, at in zip(stretches, pairwise(ends), strict=True)
            }
        white = NoiseBasis(np.diag(noise), span=sensors.subspace)
        self.bands, start, end = [], 0, int(top / spacing) + 1
        while start < end:
            # Wider bands where the spectrum changes slowly, or where there are few frames to learn from.
            width = max(1, start // 3, round(4 * sensors.rank / (_INDEPENDENT * n_frames)))
            bins = slice(start, end if start + 1.5 * width > end else start + width)
            n_rows = _INDEPENDENT * n_frames * (bins.stop - start)
            rule = partial(optimal_gains, n_rows=n_rows, n_features=sensors.rank, sigma=1.0)
            self.bands.append((bins, fit(covariance(bins), noise=white, rule=rule)))
            start = bins.stop

    def remove(self, stretch: Stretch) -> list[Mark]:
        data = stretch.data
        spectra = self.analysed.pop(id(data)) if id(data) in self.analysed else self._analyse(data)
        for bins, basis in self.bands:
            # The basis is real, so real and imaginary parts pass through it as samples of their own.
            scores = mix(basis.unmixing, spectra[bins].view(np.float32)).view(np.complex64)
            scores *= 1 - _gains(scores, basis).astype(np.float32)
            spectra[bins] = mix(basis.mixing, scores.view(np.float32)).view(np.complex64)
        spectra[bins.stop :] = 0
        for rows in _batches(data):
            data[rows] -= istft(spectra[:, rows].transpose(1, 2, 0), self._frames(data), self.taper)
        return [Mark("sensor noise", 0, data.shape[1])]

    def _frames(self, data: np.ndarray) -> Frames:
        return Frames(data.shape[1], 2 * self.hop, self.hop, "zeros")

    def _analyse(self, data: np.ndarray) -> np.ndarray:
        """Return the spectra of half-overlapping frames without drift, as (frequencies, channels, frames)."""
        frames = self._frames(data)
        spectra = np.empty((self.hop + 1, len(data), len(frames.starts)), np.complex64)
        for rows in _batches(data):
            steady = without_drift(data[rows], self.sensors.sfreq, DRIFT)
            spectra[:, rows] = stft(steady, frames, self.taper).transpose(2, 0, 1)
        return spectra


def _batches(data: np.ndarray) -> list[slice]:
    return [rows for rows, _ in regions(data.shape, (max(1, _BATCH // data.shape[1]), None))]


def _gains(scores: np.ndarray, basis: Basis) -> np.ndarray:
    """Raise the fitted gains wherever a frame holds more than noise, so that rare events survive."""
    power = np.mean(scores.real**2 + scores.imag**2, axis=0)
    count = len(scores)
    gains = basis.gains[:, None]
    for level, n in ((power, count), (smooth(power, 5), 4 * count)):
        chance = 1 + 3.5 / np.sqrt(n) + 2 / n
        gains = np.maximum(gains, excess_gains(level, chance))
    # An event with a field of its own is spread thinly over the weak components, and shows only in their sum.
    weak = basis.variances < 2
    if weak.any():
        chance = max(1, basis.variances[weak].mean()) * (1 + 3 / np.sqrt(count * weak.sum()))
        gains = np.maximum(gains, excess_gains(power[weak].mean(axis=0), chance))
    return gains


def _noise_levels(covariance: np.ndarray, n_rows: float, sensors: Sensors) -> np.ndarray:
    """Estimate each channel's own variance by factor analysis, starting from what the others cannot predict."""
    least = 1e-10 * np.diag(covariance).max() + 1e-30
    precision = np.diag(NoiseBasis(covariance + least * np.eye(sensors.count), span=sensors.subspace).precision)
    noise = np.maximum(np.minimum(1 / (precision + 1e-30) / (1 - sensors.rank / n_rows), np.diag(covariance)), least)
    edge = (1 + np.sqrt(sensors.rank / n_rows)) ** 2
    for _ in range(4):
        basis = fit(covariance, noise=NoiseBasis(np.diag(noise), span=sensors.subspace))
        shared = min(np.count_nonzero(basis.variances > edge), sensors.rank // 2)
        weights = basis.unmixing[shared:] ** 2
        noise = np.maximum(noise * (basis.variances[shared:] @ weights) / (weights.sum(axis=0) + 1e-30), least)
    return noise
