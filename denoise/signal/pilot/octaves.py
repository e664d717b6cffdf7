"""An estimate from bands that narrow towards low frequencies, for sweeps and decays. Noise has unit variance."""

import numpy as np
from scipy import fft

from denoise.extract.frames import mirrored
from denoise.pca.rules import threshold_gains
from denoise.signal.blend import Estimate

_BANDS_PER_OCTAVE = 4
_N_BANDS = 31
_MARGIN = 1024
_COARSE = 8  # the freedom is tallied at every so many samples


def octave_bands(signal: np.ndarray) -> Estimate:
    """Threshold the envelope in overlapping bands of equal relative width, each sampled only as finely as it needs."""
    n_samples = signal.shape[1]
    margin = min(n_samples, _MARGIN)
    size = fft.next_fast_len(n_samples + 2 * margin, real=True)
    spectrum = fft.rfft(mirrored(signal, margin, size - n_samples - margin))
    # Each frequency's place among the bands, counted down from the highest.
    places = -_BANDS_PER_OCTAVE * np.log2(np.maximum(np.arange(spectrum.shape[1]) * 2 / size, 1e-9))
    times = (margin + np.arange(0, n_samples, _COARSE)) / size
    removed, freedom = np.zeros_like(spectrum), np.zeros((len(signal), len(times)), signal.dtype)
    slowest = 1.0  # the share of the spectrum that lies below every band, and is kept
    for band in range(-1, _N_BANDS):
        bins = slice(*np.searchsorted(-places, [-band - 2, -band + 2]))
        response = (np.cos((places[bins] - band) * np.pi / 4) / np.sqrt(2)).astype(signal.dtype)  # squares sum to 1
        share = float(response @ response) / size
        if share < 1e-9:
            continue
        envelope = fft.ifft(spectrum[:, bins] * response, fft.next_fast_len(5 * len(response) // 4), norm="forward")
        gains = threshold_gains(envelope.real**2 + envelope.imag**2, (10 - band / 8) * share * size**2)
        removed[:, bins] += fft.fft(envelope * (1 - gains), norm="forward")[:, : len(response)] * response
        freedom += 2 * share * gains[:, (times * gains.shape[1]).astype(int)]
        slowest -= 2 * share
    values = signal - fft.irfft(removed, size)[:, margin : margin + n_samples]
    return Estimate(values, np.repeat(freedom + max(slowest, 0), _COARSE, axis=1)[:, :n_samples])
