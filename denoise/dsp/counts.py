"""Counts, whose variance is gain * (value - dark): turning their noise white, and back."""

import numpy as np

_LEAST_ROOT = 2 * np.sqrt(3 / 8)  # of no photons


def stabilise(values: np.ndarray, gain: float, dark: float) -> np.ndarray:
    """Apply the Anscombe transform, after which the noise is 1 at every brightness."""
    return 2 * np.sqrt(np.maximum((values - dark) / gain + 3 / 8, 0))


def restore(roots: np.ndarray, gain: float, dark: float) -> np.ndarray:
    """Invert `stabilise` for denoised values without bias (Makitalo and Foi's closed form)."""
    inverse = 1 / np.maximum(roots, float(_LEAST_ROOT))
    bias = inverse * (1.5**0.5 / 4 + inverse * (-11 / 8 + inverse * 5 / 8 * 1.5**0.5)) - 1 / 8
    return (0.25 / inverse**2 + bias) * gain + dark


def carried(values: np.ndarray) -> np.ndarray:
    """Round a row so that each fraction is carried on to the next value, which keeps local sums. NaN stays."""
    below = np.floor(values)
    return below + np.diff(np.rint(np.nancumsum(values - below, dtype=float)), prepend=0)
