"""Shot noise, whose variance is gain * (value - dark): turning it white and back.

`dark` is the value at which the variance would vanish, so it also stands for any offset and read noise.
"""

from dataclasses import replace

import numpy as np

from denoise.dsp.counts import stabilise
from denoise.image.noise.model import N_KNOTS, NoiseModel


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


def keep_light(estimate: np.ndarray, noisy: np.ndarray, dark: float) -> None:
    """Scale each of (planes, height, width) to the light that was counted, which `restore` misses at few photons."""
    light = estimate - dark
    counted, kept = (each.sum(axis=(1, 2), keepdims=True, dtype=float) for each in (noisy - dark, light))
    estimate += light * (np.divide(counted, kept, out=np.ones_like(kept), where=kept > 0).clip(0.5, 2) - 1)
