"""Choosing among estimates, moment by moment, by how well and how cheaply each explains the samples."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d

from denoise.signal.frames import Estimate

_CELL = 8  # samples that share one set of weights
_SPANS = (4, 32, 256)  # cells over which costs are pooled


class Candidate(NamedTuple):
    """An estimate, the cost of each degree of freedom that it spends, and a fixed handicap.

    Stein's unbiased risk prices a degree of freedom at 2. An estimate that picked its terms by looking at the noise
    has to pay more.
    """

    estimate: Estimate
    price: float
    handicap: float


def blend(signal: np.ndarray, candidates: Sequence[Candidate], sharpness: Sequence[float]) -> Estimate:
    """Average the candidates with weights that fall exponentially with cost; `sharpness` has a rate for each span."""
    n_samples = signal.shape[1]
    costs = np.array([_cell_sums((fit.values - signal) ** 2 + price * fit.freedom) for fit, price, _ in candidates])
    costs -= costs.min(axis=0)
    scores = np.zeros(costs.shape) + np.array([candidate.handicap for candidate in candidates])[:, None, None]
    # A running mean never forgets the rounding of a huge cost, and past this cap the choice is long made.
    costs = np.minimum(costs, 1e6, dtype=float)
    for span, rate in zip(_SPANS, sharpness, strict=True):
        scores += rate * span * uniform_filter1d(uniform_filter1d(costs, span + 1), span + 1)
    weights = np.exp(scores.min(axis=0) - scores)
    weights = uniform_filter1d(weights / weights.sum(axis=0), 3).astype(signal.dtype)

    values, freedom = np.zeros_like(signal), np.zeros_like(signal)
    for (fit, _, _), cell_weights in zip(candidates, weights, strict=True):
        weight = np.repeat(cell_weights, _CELL, axis=1)[:, :n_samples]
        values += weight * fit.values
        freedom += weight * fit.freedom
    return Estimate(values, freedom)


def _cell_sums(values: np.ndarray) -> np.ndarray:
    return np.add.reduceat(values, np.arange(0, values.shape[1], _CELL), axis=1)
