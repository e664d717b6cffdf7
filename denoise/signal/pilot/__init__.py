"""First estimates of (channels, time) in fixed bases. Each suits another kind of signal. Noise has unit variance."""

import numpy as np

from denoise.dsp.courses import trend
from denoise.signal.blend import Estimate

from .octaves import octave_bands
from .piecewise import polynomials, steps
from .spectral import steady_tones, thresholded


def first_estimates(signal: np.ndarray) -> dict[str, Estimate]:
    # A steep trend would leak into every frequency, and a steady tone into every step.
    drift = trend(signal, 2)
    level = signal - drift
    tones = steady_tones(level)
    toneless = level - tones.values

    def with_drift(fit: Estimate) -> Estimate:
        return Estimate(fit.values + drift, fit.freedom)

    def with_tones(fit: Estimate) -> Estimate:
        return Estimate(fit.values + tones.values, fit.freedom + tones.freedom)

    return {
        "fourier 32": with_drift(thresholded(level, 32, threshold=11)),
        "fourier 512": with_drift(thresholded(level, 512)),
        "fourier 1024": with_drift(with_tones(thresholded(toneless, 1024, threshold=11))),
        "fourier 4096": with_drift(with_tones(thresholded(toneless, 4096, threshold=13))),
        "steps": with_tones(steps(signal - tones.values)),
        "polynomials": polynomials(signal),
        "octaves": with_drift(octave_bands(level)),
    }
