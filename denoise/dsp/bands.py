"""Zero-phase frequency bands that sum to the signal, and small tools for time courses."""

import numpy as np
from scipy import fft, ndimage

DRIFT = 0.25  # Hz. What is slower is drift, which no step touches.


def below(frequencies: np.ndarray, edge: float) -> np.ndarray:
    """Return low-pass gains that fall from 1 to 0 over the octave around `edge`."""
    gains = (frequencies < edge).astype(float)
    slope = slice(*np.searchsorted(frequencies, (edge / np.sqrt(2), edge * np.sqrt(2))))
    gains[slope] = 0.5 - 0.5 * np.sin(np.pi * np.log2(frequencies[slope] / edge))
    return gains


def mix(matrix: np.ndarray, data: np.ndarray) -> np.ndarray:
    """Multiply in the data's precision. Long signals are single precision, and converting them would cost the most."""
    return matrix.astype(data.dtype) @ data


class Spectrum:
    """The cosine transform of each row, from which any band can be had. It mirrors the ends, so nothing wraps round."""

    def __init__(self, data: np.ndarray, sfreq: float) -> None:
        self.sfreq, self.length = sfreq, data.shape[-1]
        padding = fft.next_fast_len(self.length, real=True) - self.length
        padded = np.pad(data, [(0, 0)] * (data.ndim - 1) + [(0, padding)], mode="symmetric")
        self.coefficients = fft.dct(padded, norm="forward", overwrite_x=True)
        self.frequencies = np.arange(padded.shape[-1]) * (sfreq / 2 / padded.shape[-1])

    def gains(self, low: float, high: float) -> np.ndarray:
        return (below(self.frequencies, high) - below(self.frequencies, low)).astype(self.coefficients.dtype)

    def filtered(self, gains: np.ndarray) -> np.ndarray:
        return fft.idct(self.coefficients * gains, norm="forward", overwrite_x=True)[..., : self.length]

    def band(self, low: float, high: float = np.inf) -> np.ndarray:
        return self.filtered(self.gains(low, high))

    def coarse_band(self, low: float, high: float) -> tuple[np.ndarray, float]:
        """Return the band at about four samples a cycle of `high`, and how many full-rate samples each stands for."""
        size = len(self.frequencies)
        kept = min(size, fft.next_fast_len(int(size * min(1, 4 * high / self.sfreq)) + 1, real=True))
        band = fft.idct(self.coefficients[..., :kept] * self.gains(low, high)[:kept], norm="forward", overwrite_x=True)
        return band[..., : max(1, round(self.length * kept / size))], size / kept


def without_drift(data: np.ndarray, sfreq: float) -> np.ndarray:
    """High-pass at DRIFT. Drift is so slow that ten means a second describe it."""
    size = max(1, round(sfreq / 10))
    padded = np.pad(data, [(0, 0), (0, -data.shape[1] % size)], mode="symmetric")
    blocks = padded.reshape(len(data), -1, size)
    drift = Spectrum(blocks @ np.full(size, 1 / size, data.dtype), sfreq / size).band(0, DRIFT)
    slope = np.gradient(np.pad(drift, [(0, 0), (1, 1)], mode="edge"), axis=1)[:, 1:-1]
    line = np.array([np.ones(size), (np.arange(size) + 0.5) / size - 0.5], data.dtype)
    blocks -= np.stack([drift, slope], axis=2) @ line
    return padded[:, : data.shape[1]]


def smooth(values: np.ndarray, width: float) -> np.ndarray:
    """Return the moving mean over about `width` samples of the last axis."""
    return ndimage.uniform_filter1d(values, int(width) | 1)


def block_power(data: np.ndarray, size: int) -> np.ndarray:
    """Return each row's mean square in blocks of `size` samples, leaving out an incomplete last block."""
    size = min(size, data.shape[1])
    blocks = data[:, : data.shape[1] // size * size].reshape(len(data), -1, size)
    return np.einsum("cbs,cbs->cb", blocks, blocks) / size


def runs(mask: np.ndarray) -> list[tuple[int, int]]:
    """Return the start and stop of each run of True."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def plateau(length: int, start: int, stop: int, ramp: float) -> np.ndarray:
    """Return weights that are 1 from `start` to `stop` and fall smoothly to exactly 0 within `ramp` samples of them."""
    time = np.arange(length)
    outside = np.maximum(np.maximum(start - time, time - stop + 1), 0) / max(ramp, 1)
    return np.where(outside < 1, 0.5 + 0.5 * np.cos(np.pi * outside), 0)


def around(start: int, stop: int, margin: int, length: int) -> slice:
    return slice(max(start - margin, 0), min(stop + margin, length))
