"""The adaptive method for (channels, time) in units of the noise: a pilot from fixed bases, then group PCA.

The prices, handicaps and rates were fitted to 19 kinds of signal at 5 and 15 dB; benchmarks/signal_quality.py also
scores kinds that took no part.
"""

import numpy as np

from .blend import Candidate, blend
from .frames import Estimate
from .groups import grouped
from .piecewise import polynomials, steps
from .spectral import stationary, steady_tones, thresholded

_FLOAT32_PEAK = 100  # above this many noise levels, float32 covariances are too coarse


def remove_unit_noise(signal: np.ndarray) -> np.ndarray:
    """Return `signal`, which is centred and has no gaps, without its white noise of variance 1."""
    signal = signal.astype(np.float32 if np.abs(signal).max() < _FLOAT32_PEAK else np.float64)
    pilot = _pilot(signal)
    repeats = grouped(signal, pilot.values, length=128, hop=4, n_features=32)
    repeats = grouped(signal, repeats.values, length=256, hop=4, n_features=48)
    candidates = [
        Candidate(pilot, 6.6, 0.3),
        Candidate(repeats, 6.6, 1.3),
        Candidate(polynomials(signal, pilot.values), 7.8, -1.3),
    ]
    return blend(signal, candidates, (0.12, 0.12, 0.025)).values


def _pilot(signal: np.ndarray) -> Estimate:
    tones = steady_tones(signal)
    rest = signal - tones.values

    def with_tones(fit: Estimate) -> Estimate:
        return Estimate(fit.values + tones.values, fit.freedom + tones.freedom)

    candidates = [
        Candidate(thresholded(signal, 32), 3.0, 2.0),
        Candidate(thresholded(signal, 128), 3.5, 1.1),
        Candidate(thresholded(signal, 512), 3.4, 2.0),
        Candidate(with_tones(thresholded(rest, 1024, threshold=11)), 4.3, -1.0),
        Candidate(with_tones(thresholded(rest, 4096, threshold=13)), 7.5, -3.5),
        Candidate(with_tones(steps(rest)), 4.4, 2.0),
        Candidate(stationary(signal, 128), 2.2, 0.4),
        Candidate(polynomials(signal), 4.9, -3.2),
    ]
    return blend(signal, candidates, (0.25, 0.14, 0.022))
