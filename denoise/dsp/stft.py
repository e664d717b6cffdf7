"""The short-time Fourier transform. SciPy's `ShortTimeFFT` loops over the frames in Python, at many times the cost."""

import numpy as np
from scipy import fft

from denoise.extract import Frames


def sine_taper(length: int) -> np.ndarray:
    """Return a taper of unit energy whose overlapping squares sum to a constant."""
    return np.sin(np.pi * (np.arange(length) + 0.5) / length) * np.sqrt(2 / length)


def stft(
    data: np.ndarray, frames: Frames, taper: np.ndarray, *, size: int | None = None, level: np.ndarray | None = None
) -> np.ndarray:
    """Return (..., frames, frequencies), from `size` points. With `level`, frames first lose that weighted mean."""
    windows, taper = frames.cut(data), taper.astype(data.dtype)
    if level is None:
        return fft.rfft(windows * taper, size)
    windows = windows.copy()
    windows -= windows @ (level / level.sum()).astype(data.dtype)[:, None]
    windows *= taper
    return fft.rfft(windows, size)


def istft(spectra: np.ndarray, frames: Frames, taper: np.ndarray) -> np.ndarray:
    """Undo `stft`, for padded frames that are a whole number of hops long."""
    windows, parts = fft.irfft(spectra, frames.length), taper.reshape(-1, frames.hop)
    windows *= (parts / np.sum(parts**2, axis=0)).ravel().astype(windows.dtype)
    return frames.add(windows)
