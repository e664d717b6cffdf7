"""Shot noise, whose variance is gain * (value - dark): turning it white and back.

`dark` is the value at which the variance would vanish, so it also stands for any offset and read noise.
"""

from dataclasses import replace

import numpy as np

from denoise.image.noise.model import N_KNOTS, NoiseModel

_LEAST_ROOT = 2 * np.sqrt(3 / 8)  # of no photons


def stabilise(values: np.ndarray, gain: float, dark: float) -> np.ndarray:
    """Apply the Anscombe transform, after which the noise is 1 at every brightness."""
    return 2 * np.sqrt(np.maximum((values - dark) / gain + 3 / 8, 0))


def stabilised(noise: NoiseModel) -> NoiseModel:
    """Return the noise that is left once the channels with shot noise are stabilised."""
    spectrum, brightness, curves = noise.spectrum.copy(), noise.brightness.copy(), noise.curves.copy()
    for channel in noise.counted:
        spectrum[channel] = curves[channel] = 1
        # At a sigma of under one photon, the transform leaves less noise than 1.
        if noise.spectrum[channel, 0] < noise.shot[channel, 0]:
            counts = np.geomspace(0.05, 8, N_KNOTS)
            brightness[channel], curves[channel] = stabilise(counts, 1, 0), np.sqrt(counts / (counts + 3 / 8))
    return replace(noise, spectrum=spectrum, brightness=brightness, curves=curves)


def restore(roots: np.ndarray, gain: float, dark: float) -> np.ndarray:
    """Invert `stabilise` for denoised values without bias (Makitalo and Foi's closed form)."""
    inverse = 1 / np.maximum(roots, float(_LEAST_ROOT))
    bias = inverse * (1.5**0.5 / 4 + inverse * (-11 / 8 + inverse * 5 / 8 * 1.5**0.5)) - 1 / 8
    return (0.25 / inverse**2 + bias) * gain + dark


def keep_light(estimate: np.ndarray, noisy: np.ndarray, dark: float) -> None:
    """Scale each of (planes, height, width) to the light that was counted, which `restore` misses at few photons."""
    light = estimate - dark
    counted, kept = (each.sum(axis=(1, 2), keepdims=True, dtype=float) for each in (noisy - dark, light))
    estimate += light * (np.divide(counted, kept, out=np.ones_like(kept), where=kept > 0).clip(0.5, 2) - 1)
