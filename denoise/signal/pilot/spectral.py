"""Estimates in the Fourier basis, to which the PCA of a steady signal's windows tends. Noise has unit variance."""

import numpy as np
from scipy import fft, ndimage

from denoise.dsp.stft import istft, sine_taper, stft
from denoise.extract.frames import Frames
from denoise.pca.rules import threshold_gains
from denoise.signal.blend import Estimate

_OVERLAP = 4
_MOST_TONES = 48
_TONE_ENERGY = 15  # noise passes this in about one block in a hundred
_TONE_PROMINENCE = 8


def thresholded(signal: np.ndarray, length: int, threshold: float = 9) -> Estimate:
    """Keep, in each window, the frequencies that stand out of the noise."""
    n_samples = signal.shape[1]
    length = min(length, 1 << n_samples.bit_length())
    frames, taper = Frames(n_samples, length, length // _OVERLAP, "mirror"), sine_taper(length)
    spectra = stft(signal, frames, taper, level=taper**2)
    energies = (spectra.real**2 + spectra.imag**2) / _echo(frames)[:, None].astype(signal.dtype)
    gains = threshold_gains(energies, threshold)
    freedom = 2 * gains.sum(axis=2) + 1.3  # the level counts a little more than one, being tapered twice
    spectra *= 1 - gains
    return Estimate(signal - istft(spectra, frames, taper), frames.spread(freedom / (length * _OVERLAP)))


def _echo(frames: Frames) -> np.ndarray:
    """Return how far noise can be raised in each window by meeting its own mirror image at an end."""
    centres = frames.starts - frames.margins[0] + frames.length / 2
    shift = np.minimum(2 * np.minimum(abs(centres), abs(centres - frames.n_samples)) / frames.length, 1)
    return 1 + (1 - shift) * np.cos(np.pi * shift) + np.sin(np.pi * shift) / np.pi  # the taper's autocorrelation


def steady_tones(signal: np.ndarray) -> Estimate:
    """Fit the sinusoids that last through the whole signal. Unlike a window, they lose nothing at its ends."""
    n_samples = signal.shape[1]
    taper = sine_taper(n_samples).astype(signal.dtype)
    n_bins = fft.next_fast_len(4 * n_samples, real=True)
    spectra = fft.rfft((signal - (signal @ taper / taper.sum())[:, None]) * taper, n_bins)
    tones, freedom = np.zeros_like(signal), np.zeros_like(signal)
    for channel, spectrum in enumerate(spectra):
        energy = spectrum.real**2 + spectrum.imag**2 + 1e-9
        peaks = _narrow_peaks(energy)
        if peaks.size:
            # A parabola through the peak's logarithm gives the frequency and height between bins.
            left, middle, right = (np.log(energy[peaks + side], dtype=float) for side in (-1, 0, 1))
            shift = 0.5 * (left - right) / np.minimum(left - 2 * middle + right, -1e-9)
            correction = (right - left) * shift / 8 - 1j * np.pi * shift * (n_samples - 1) / n_bins
            amplitudes = 2 * spectrum[peaks] / taper.sum() * np.exp(correction)
            tones[channel] = _sinusoids(amplitudes, 2 * np.pi * (peaks + shift) / n_bins, n_samples)
            freedom[channel] = 3 * peaks.size / n_samples
    return Estimate(tones, freedom)


def _narrow_peaks(energy: np.ndarray) -> np.ndarray:
    """Return the bins of the highest peaks that stand well above the spectrum beside their main lobe."""
    inner = energy[5:-1]
    peaks = 5 + np.flatnonzero((inner > _TONE_ENERGY) & (inner >= energy[4:-2]) & (inner > energy[6:]))
    lobe = np.take(energy, peaks[:, None] + np.arange(-8, 9), mode="clip")
    around = 129 * ndimage.uniform_filter1d(energy, 129, output=float)[peaks] - lobe[:, 2:-2].sum(axis=1)
    peaks = peaks[(energy[peaks] >= lobe.max(axis=1)) & (energy[peaks] > _TONE_PROMINENCE * around / 116)]
    return peaks[np.argsort(energy[peaks])[-_MOST_TONES:]]


def _sinusoids(amplitudes: np.ndarray, frequencies: np.ndarray, n_samples: int) -> np.ndarray:
    """Sum complex amplitudes turning at radians per sample; splitting time in two makes it one matrix product."""
    step = int(n_samples**0.5) + 1
    coarse = amplitudes * np.exp(1j * np.outer(np.arange(0, n_samples, step), frequencies))
    return (coarse @ np.exp(1j * np.outer(frequencies, np.arange(step)))).real.ravel()[:n_samples]
