"""Zero-phase frequency bands that sum to the signal."""

from functools import lru_cache
from typing import Any

import numpy as np
from scipy import fft

from denoise.extract.frames import mirrored


@lru_cache(maxsize=64)
def _slope(spacing: float, size: int, edge: float) -> tuple[slice, np.ndarray]:
    """Return the coefficients of the octave around `edge`, and the low-pass gains that fall from 1 to 0 over them."""
    start, stop = (int(min(np.ceil(edge * ratio / spacing), size)) for ratio in (0.5**0.5, 2**0.5))
    return slice(start, stop), 0.5 - 0.5 * np.sin(np.pi * np.log2(np.arange(start, stop) * spacing / edge))


class Spectrum:
    """The cosine transform of each row, from which any band can be had. It mirrors the ends, so nothing wraps round."""

    def __init__(self, data: np.ndarray, sfreq: float = 1.0, multiple: int = 1) -> None:
        """The data is extended to a length that is quick to transform, and a `multiple` of this."""
        self.sfreq, self.length = sfreq, data.shape[-1]
        self.size = multiple * fft.next_fast_len(-(-self.length // multiple), real=True)
        self.coefficients = fft.dct(mirrored(data, 0, self.size - self.length), norm="ortho", overwrite_x=True)

    def gains(self, low: float, high: float) -> np.ndarray:
        (rising, stopped), (falling, passed) = (_slope(self.sfreq / 2 / self.size, self.size, f) for f in (low, high))
        gains = np.zeros(self.size, self.coefficients.dtype)
        gains[rising.start : falling.start] = 1
        gains[falling] = passed
        gains[rising] -= stopped
        return gains

    def filtered(self, gains: np.ndarray) -> np.ndarray:
        return fft.idct(self.coefficients * gains, norm="ortho", overwrite_x=True)[..., : self.length]

    def band(self, low: float, high: float = np.inf) -> np.ndarray:
        return self.filtered(self.gains(low, high))

    def coarse_band(self, low: float, high: float, cycle: float = 4) -> tuple[np.ndarray, float]:
        """Return the band at about `cycle` samples a cycle of `high`, and the full-rate samples in each."""
        kept = min(self.size, fft.next_fast_len(int(self.size * min(1, cycle * high / self.sfreq)) + 1, real=True))
        band = self.decimated(kept, gains=self.gains(low, high)[:kept] * (kept / self.size) ** 0.5)
        return band[..., : max(1, round(self.length * kept / self.size))], self.size / kept

    def decimated(self, size: int, rows: Any = ..., gains: Any = 1) -> np.ndarray:
        """Return the lowest frequencies as `size` samples, in which white noise keeps its variance."""
        return fft.idct(self.coefficients[..., :size][rows] * gains, norm="ortho", overwrite_x=True)

    def interpolated(self, decimated: np.ndarray) -> np.ndarray:
        """Undo `decimated`."""
        return fft.idct(fft.dct(decimated, norm="ortho"), n=self.size, norm="ortho")[..., : self.length]


def without_drift(data: np.ndarray, sfreq: float, edge: float) -> np.ndarray:
    """High-pass at an `edge` so low that ten means a second describe what lies below it."""
    size = max(1, round(sfreq / 10))
    padded = mirrored(data, 0, -data.shape[1] % size)
    blocks = padded.reshape(len(data), -1, size)
    drift = Spectrum(blocks @ np.full(size, 1 / size, data.dtype), sfreq / size).band(0, edge)
    slope = np.gradient(np.pad(drift, [(0, 0), (1, 1)], mode="edge"), axis=1)[:, 1:-1]
    line = np.array([np.ones(size), (np.arange(size) + 0.5) / size - 0.5], data.dtype)
    blocks -= np.stack([drift, slope], axis=2) @ line
    return padded[:, : data.shape[1]]
