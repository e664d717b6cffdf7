"""Shot noise, whose variance is gain * (value - dark): fitting that line, and turning the noise white and back.

`dark` is the value at which the variance would vanish, so it also stands for any offset and read noise.
"""

from dataclasses import replace

import numpy as np

from denoise.image.noise.model import NoiseModel
from denoise.pca import regress

_LEAST_ROOT = 2 * np.sqrt(3 / 8)  # of no photons


def fit_line(brightness: np.ndarray, levels: np.ndarray, errors: np.ndarray) -> tuple[float, float]:
    """Return the slope and intercept of the variance. Texture only ever adds, so high outliers count least."""
    fitted = variances = levels**2
    weights = 1 / errors
    for _ in range(6):
        slope, intercept = regress(variances, np.vander(brightness, 2).T, noise=(fitted / weights) ** 2)[0]
        fitted = np.maximum(slope * brightness + intercept, variances / 10)
        misfit = np.log(variances / fitted) / (2 * errors)
        weights = 1 / errors / np.hypot(1, misfit / np.where(misfit > 0, 1.5, 4))
    return float(slope), float(intercept)


def stabilise(values: np.ndarray, gain: float, dark: float) -> np.ndarray:
    """Apply the Anscombe transform, after which the noise is 1 at every brightness."""
    return 2 * np.sqrt(np.maximum((values - dark) / gain + 3 / 8, 0))


def stabilised(noise: NoiseModel) -> NoiseModel:
    """Return the noise that is left once the channels with shot noise are stabilised."""
    spectrum, brightness, curves = noise.spectrum.copy(), noise.brightness.copy(), noise.curves.copy()
    for channel in np.flatnonzero(~np.isnan(noise.shot[:, 0])):
        gain, dark = noise.shot[channel]
        spectrum[channel] = curves[channel] = 1
        darkest, typical = (np.quantile(brightness[channel], [0, 0.5]) - dark) / gain
        if darkest < 1 and typical < 2:  # with so few photons, the transform leaves less noise than 1
            counts = np.geomspace(0.05, 8, curves.shape[1])
            brightness[channel], curves[channel] = stabilise(counts, 1, 0), np.sqrt(counts / (counts + 3 / 8))
    return replace(noise, spectrum=spectrum, brightness=brightness, curves=curves)


def restore(roots: np.ndarray, gain: float, dark: float) -> np.ndarray:
    """Invert `stabilise` for denoised values without bias (Makitalo and Foi's closed form)."""
    inverse = 1 / np.maximum(roots, float(_LEAST_ROOT))
    bias = inverse * (1.5**0.5 / 4 + inverse * (-11 / 8 + inverse * 5 / 8 * 1.5**0.5)) - 1 / 8
    return (0.25 / inverse**2 + bias) * gain + dark
