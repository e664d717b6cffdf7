"""Estimates for signals that are smooth between jumps and corners. Noise has unit variance."""

from functools import lru_cache

import numpy as np

from denoise.extract.frames import Frames, mirrored
from denoise.pca import orthonormal
from denoise.pca.rules import threshold_gains, wiener_gains
from denoise.signal.blend import Estimate

_LENGTHS = (4, 8, 16, 32, 64, 128, 256, 512, 1024)
_OVERLAP = 16
_HAAR_LEVELS = 8
_FLOAT32_PEAK = 100  # a misfit is a small difference between large energies, which float32 loses above this


def steps(signal: np.ndarray) -> Estimate:
    """Threshold the differences between neighbouring means at every scale and shift (undecimated Haar)."""
    levels = min(_HAAR_LEVELS, signal.shape[1].bit_length() - 1)
    means = mirrored(signal, (1 << levels) - 1, (1 << levels) - 1)
    differences = []
    for level in range(levels):
        late, early = means[:, 1 << level :], means[:, : -(1 << level)]
        differences.append((late - early) * 0.5)
        means = (late + early) * 0.5
    freedom = np.full_like(means, 0.5**levels)
    for level in reversed(range(levels)):
        gap, difference = 1 << level, differences.pop()
        spare = (difference.shape[1] - means.shape[1]) // 2
        difference = difference[:, spare : spare + means.shape[1]]
        # Fine scales hold more scores, so noise reaches higher there.
        gains = threshold_gains(difference * difference, (13.8 - 0.6 * level) / (2 * gap))
        difference = difference * gains
        freedom += gains / (2 * gap)
        means = ((means + difference)[:, :-gap] + (means - difference)[:, gap:]) * 0.5
        freedom = (freedom[:, :-gap] + freedom[:, gap:]) * 0.5
    return Estimate(means, freedom)


def polynomials(signal: np.ndarray, pilot: np.ndarray | None = None) -> Estimate:
    """Fit polynomials in windows of every length, and favour the long windows that fit with few terms.

    A window that spans a jump fits badly and drops out, so each side is estimated from its own samples. With a
    `pilot`, an earlier estimate, the terms and the misfit are judged on that.
    """
    if np.abs(signal).max() > _FLOAT32_PEAK:
        signal, pilot = signal.astype(float), None if pilot is None else pilot.astype(float)
    n_samples = signal.shape[1]
    total, weight, freedom = np.zeros((3, *signal.shape), signal.dtype)
    for length in (length for length in _LENGTHS if length <= n_samples):
        frames = Frames(n_samples, length, max(1, length // _OVERLAP), "mirror")
        basis = _legendre(length, min(6 if pilot is None else 4, length // 2)).astype(signal.dtype)
        scores = basis @ frames.cut(signal).copy().mT
        if pilot is None:
            gains, weights = _judge_alone(scores, frames.energy(signal), length)
        else:
            gains, weights = _judge_by_pilot(basis @ frames.cut(pilot).copy().mT, frames.energy(pilot), length)
        weights *= frames.hop / length
        scores *= gains
        scores *= weights[:, None]
        total += frames.add((basis.T @ scores).mT)
        weight += frames.spread(weights)
        freedom += frames.spread(weights * gains.sum(axis=1) / length)
    return Estimate(total / weight, freedom / weight)


def _judge_alone(scores: np.ndarray, energy: np.ndarray, length: int) -> tuple[np.ndarray, np.ndarray]:
    """Keep the terms up to the highest that stands out; distrust a window that leaves more than noise behind."""
    energies = scores * scores
    gains = threshold_gains(energies, 9)
    gains[:, 0] = 1
    for term in range(gains.shape[1] - 2, 0, -1):
        np.maximum(gains[:, term], gains[:, term + 1], out=gains[:, term])
    left = energy - np.einsum("ctw,ctw->cw", energies, gains)
    excess = np.clip((left - length) / (2 * length) ** 0.5 - 1, 0, 10)  # in standard deviations of chi-squared
    return gains, np.square(length / gains.sum(axis=1)) * np.exp(-4 * excess)


def _judge_by_pilot(scores: np.ndarray, energy: np.ndarray, length: int) -> tuple[np.ndarray, np.ndarray]:
    """Weigh each window by its expected error: the noise that it lets through, plus its misfit to the pilot."""
    energies = scores * scores
    # The pilot holds some of the same noise, so its scores are discounted.
    gains = wiener_gains(energies, np.float32(4))
    gains[:, 0] = 1
    error = gains.sum(axis=1) + 2 * np.maximum(energy - energies.sum(axis=1), 0)
    return gains, np.square(np.square(length / error))


@lru_cache(maxsize=32)
def _legendre(length: int, n_terms: int) -> np.ndarray:
    """Return orthonormal polynomials of rising degree as rows."""
    return orthonormal(np.polynomial.legendre.legvander(np.linspace(-1, 1, length), n_terms - 1)).T.copy()
