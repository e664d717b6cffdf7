"""Noise that was cut off at black or white: it looks weaker than it is, and it shifts the mean inwards."""

from statistics import NormalDist

import numpy as np

# For unit noise around a true value `_DISTANCE` inside the limit: the share that is clipped, and what is left.
_DISTANCE = np.linspace(-3, 4, 71)
_SHARE = np.array([NormalDist().cdf(-distance) for distance in _DISTANCE])
_DENSITY = np.exp(-(_DISTANCE**2) / 2) / np.sqrt(2 * np.pi)
_MEAN = _DISTANCE * (1 - _SHARE) + _DENSITY
_VARIANCE = _DISTANCE * _MEAN + (1 - _SHARE) - _MEAN**2


def clipped_samples(planes: np.ndarray) -> np.ndarray:
    """Mark the clipped samples of a picture that runs from 0 to 1. A count of no photons is not one."""
    black = planes == 0
    beside = planes[..., 1:][black[..., :-1]]
    beside = beside[beside > 0]
    counted = len(beside) and np.median(beside) < 4.5 * beside.min()
    return planes == 1 if counted else black | (planes == 1)


def surviving_variance(clipped_share: np.ndarray) -> np.ndarray:
    """Return the share of the noise's variance that is left. Noise alone clips about half the samples at most."""
    return np.interp(np.minimum(clipped_share, 0.55), _SHARE[::-1], _VARIANCE[::-1])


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
