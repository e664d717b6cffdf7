"""Noise that was cut off at black or white shifts the mean inwards."""

from statistics import NormalDist

import numpy as np

# For unit noise around a true value `_DISTANCE` inside the limit: the share that is clipped, and what is left.
_DISTANCE = np.linspace(-3, 4, 71)
_SHARE = np.array([NormalDist().cdf(-distance) for distance in _DISTANCE])
_DENSITY = np.exp(-(_DISTANCE**2) / 2) / np.sqrt(2 * np.pi)
_MEAN = _DISTANCE * (1 - _SHARE) + _DENSITY


def remove_clipping_bias(estimate: np.ndarray, noisy: np.ndarray, sigma: float) -> None:
    """Move shadows and highlights of one channel's estimate back out, if `noisy` shows that it was clipped."""
    for limit, inwards in ((noisy.min(), 1), (noisy.max(), -1)):
        at_limit = noisy == limit
        if np.count_nonzero(at_limit) < 50:
            continue
        distance = (estimate - limit) * (inwards / sigma)
        near = distance < _MEAN[-1]
        distance, offsets = distance[near], np.abs(noisy[near] - limit)
        # Clipping puts a third of these samples on the limit. A solid black or white area puts none there.
        probes = offsets[(distance > 0.4) & (distance < 1)]
        # Photon counts also pile up at zero, without any bias, and give themselves away by their coarse steps.
        if len(probes) and np.mean(probes == 0) > 0.15 and np.any((probes > 0) & (probes < sigma / 4)):
            estimate[near] = limit + inwards * sigma * np.maximum(np.interp(distance, _MEAN, _DISTANCE), 0)
