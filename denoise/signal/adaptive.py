"""The adaptive method for (channels, time) in units of the noise: a pilot from fixed bases, then group PCA.

The prices, handicaps and rates were fitted to 19 kinds of signal at 5 and 15 dB; benchmarks/signal_quality.py also
scores kinds that took no part.
"""

import numpy as np

from denoise.signal.blend import Candidate, blend
from denoise.signal.frames import Estimate
from denoise.signal.groups import grouped
from denoise.signal.pilot.octaves import octave_bands
from denoise.signal.pilot.piecewise import polynomials, steps, trend
from denoise.signal.pilot.spectral import stationary, steady_tones, thresholded

_FLOAT32_PEAK = 3000  # above this many noise levels, float32 covariances are too coarse


def remove_unit_noise(signal: np.ndarray) -> np.ndarray:
    """Return `signal`, which is centred and has no gaps, without its white noise of variance 1."""
    signal = signal.astype(np.float32 if np.abs(signal).max() < _FLOAT32_PEAK else np.float64)
    pilot = _pilot(signal)
    candidates = [
        Candidate(pilot, 7.6, -0.5),
        Candidate(grouped(signal, pilot.values), 6.5, 1.9),
        Candidate(polynomials(signal, pilot.values), 8.6, -1.6),
    ]
    return blend(signal, candidates, (0.08, 0.11, 0.012)).values


def _pilot(signal: np.ndarray) -> Estimate:
    # A steep trend would leak into every frequency, and a steady tone into every step.
    drift = trend(signal)
    level = signal - drift
    tones = steady_tones(level)
    toneless = level - tones.values

    def with_drift(fit: Estimate) -> Estimate:
        return Estimate(fit.values + drift, fit.freedom)

    def with_tones(fit: Estimate) -> Estimate:
        return Estimate(fit.values + tones.values, fit.freedom + tones.freedom)

    candidates = [
        Candidate(with_drift(thresholded(level, 32, threshold=11)), 2.4, 1.2),
        Candidate(with_drift(thresholded(level, 512)), 2.6, 1.9),
        Candidate(with_drift(with_tones(thresholded(toneless, 1024, threshold=11))), 2.8, 0.0),
        Candidate(with_drift(with_tones(thresholded(toneless, 4096, threshold=13))), 5.8, -4.2),
        Candidate(with_tones(steps(signal - tones.values)), 3.5, 2.4),
        Candidate(with_drift(stationary(level, 128)), 2.0, 0.6),
        Candidate(polynomials(signal), 4.1, -3.4),
        Candidate(with_drift(octave_bands(level)), 2.8, 0.6),
    ]
    return blend(signal, candidates, (0.32, 0.05, 0.035))
