"""Choosing among estimates, moment by moment, by how well and how cheaply each explains the samples."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d

_CELL = 8  # samples that share one set of weights
_SPANS = (4, 32, 256)  # cells over which costs are pooled


class Estimate(NamedTuple):
    """A cleaned signal of (channels, time), and the degrees of freedom that it spends on each sample."""

    values: np.ndarray
    freedom: np.ndarray


def blend(
    signal: np.ndarray, estimates: dict[str, Estimate], terms: dict[str, Sequence[float]], rates: Sequence[float]
) -> Estimate:
    """Average the estimates with weights that fall exponentially with cost, at one of the `rates` for each span.

    `terms` gives each estimate's price for a degree of freedom, and a fixed handicap. Stein's unbiased risk sets that
    price at 2; an estimate that picked its terms by looking at the noise has to pay more.
    """
    fits, (prices, handicaps) = [estimates[name] for name in terms], zip(*terms.values(), strict=True)
    priced = zip(fits, prices, strict=True)
    costs = np.array([_cell_sums((fit.values - signal) ** 2 + price * fit.freedom) for fit, price in priced])
    costs -= costs.min(axis=0)
    scores = np.zeros(costs.shape) + np.array(handicaps)[:, None, None]
    # A running mean never forgets the rounding of a huge cost, and past this cap the choice is long made.
    costs = np.minimum(costs, 1e6, dtype=float)
    for span, rate in zip(_SPANS, rates, strict=True):
        scores += rate * span * uniform_filter1d(uniform_filter1d(costs, span + 1), span + 1)
    weights = np.exp(scores.min(axis=0) - scores)
    weights = uniform_filter1d(weights / weights.sum(axis=0), 3).astype(signal.dtype)

    values, freedom = np.zeros_like(signal), np.zeros_like(signal)
    for fit, cell_weights in zip(fits, weights, strict=True):
        weight = np.repeat(cell_weights, _CELL, axis=1)[:, : signal.shape[1]]
        values += weight * fit.values
        freedom += weight * fit.freedom
    return Estimate(values, freedom)


def _cell_sums(values: np.ndarray) -> np.ndarray:
    return np.add.reduceat(values, np.arange(0, values.shape[1], _CELL), axis=1)
