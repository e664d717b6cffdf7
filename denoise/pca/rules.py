"""How many components carry signal, and how much of each to keep.

Every rule takes variances (covariance eigenvalues) in descending order along the last axis; other axes are a batch.
`n_rows` counts independent rows, less one if the mean was removed.
"""

from collections.abc import Callable
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

# Gives a gain for each component that is kept; the components past the last gain are dropped.
Rule = Callable[[np.ndarray], np.ndarray]
# The Tracy-Widom law's 99.9th percentile: pure noise passes for a component once in a thousand fits.
_NOISE_QUANTILE = 3.27


def noise_edge(n_rows: ArrayLike, n_features: ArrayLike) -> np.ndarray:
    """Return the largest sum of squared scores that unit white noise reaches in a matrix of this size."""
    rows, features = np.sqrt(np.subtract(n_rows, 0.5)), np.sqrt(np.subtract(n_features, 0.5))
    spread = (rows + features) * np.cbrt(1 / rows + 1 / features)
    return (rows + features) ** 2 + _NOISE_QUANTILE * spread


def rank_and_noise(variances: np.ndarray, n_rows: int, n_features: int) -> tuple[np.ndarray, np.ndarray]:
    """Find the rank and the noise level together.

    The rank is the first k for which component k + 1 is no larger than noise would make it, taking the noise
    level from all components past k. MP-PCA compares the tail with the width of the Marchenko-Pastur law; the
    finite-size edge used here also holds for a handful of features.
    """
    sums = variances[..., : min(n_rows, n_features)] * n_rows
    kept = np.arange(sums.shape[-1])
    noise = np.cumsum(sums[..., ::-1], axis=-1)[..., ::-1] / ((n_rows - kept) * (n_features - kept))
    rank = np.argmax(sums <= noise * noise_edge(n_rows - kept, n_features - kept), axis=-1)
    return rank, np.sqrt(np.take_along_axis(noise, np.expand_dims(rank, -1), axis=-1)[..., 0])


def rank_and_noise_in_span(variances: np.ndarray, n_rows: int, n_features: int) -> tuple[int, float]:
    """Estimate within the space that the data spans: constant or dependent features would hide the noise floor."""
    spanned = int(np.count_nonzero(variances > 1e-13 * variances[0]))
    full = min(n_rows, n_features)
    if spanned < full:
        if 2 * spanned <= full or full - spanned > 2 + full // 8:  # more than a few: low-rank data without noise
            return spanned, 0.0
        n_rows, n_features = (n_rows, spanned) if n_features <= n_rows else (spanned, n_features)
        variances = variances * full / spanned if n_rows == spanned else variances
    rank, sigma = rank_and_noise(variances, n_rows, n_features)
    # One component alone cannot show that it is noise when others are exactly zero, or when there are no others.
    if rank == spanned - 1 and (spanned < full or spanned == 1):
        return spanned, 0.0
    return int(rank), float(sigma)


def rank_for_share(variances: np.ndarray, share: float) -> np.ndarray:
    """Count the fewest components that hold more than `share` of the variance."""
    running = np.cumsum(variances, axis=-1)
    return np.minimum(np.count_nonzero(running <= share * running[..., -1:], axis=-1) + 1, variances.shape[-1])


def optimal_gains(variances: np.ndarray, n_rows: float, n_features: int, sigma: ArrayLike) -> np.ndarray:
    """Return the gains with the least squared error for components fitted to noisy rows (Gavish and Donoho, 2017)."""
    noise = np.expand_dims(np.square(sigma), -1)
    root = np.sqrt(n_features / n_rows)
    above = np.maximum(variances - noise * (1 + root) ** 2, 0)
    below = np.maximum(variances - noise * (1 - root) ** 2, 0)
    return _ratio(np.sqrt(above) * np.sqrt(below), variances)


def wiener_gains(signal_variances: np.ndarray, noise_variances: ArrayLike) -> np.ndarray:
    """Return the gains with the least squared error when the signal's own variances are known."""
    return _ratio(signal_variances, signal_variances + np.asarray(noise_variances))


def excess_gains(powers: np.ndarray, noise: float) -> np.ndarray:
    """Return Wiener gains that take whatever exceeds the noise's variance for signal."""
    return wiener_gains(np.maximum(powers - noise, 0), noise)


def threshold_gains(energies: np.ndarray, threshold: float) -> np.ndarray:
    """Return gains that rise steeply but smoothly from 0 to 1, through 1/2 where a squared score equals `threshold`."""
    odds = np.minimum(energies * (1 / threshold), 1e4)  # the cap keeps float32 finite
    odds *= odds
    odds *= odds
    return np.divide(odds, odds + 1, out=odds)


def above_noise(n_rows: float, n_features: int, sigma: float = 1.0) -> Rule:
    """Return the rule that keeps, whole, the components that noise of level `sigma` cannot explain."""
    floor = sigma**2 * noise_edge(n_rows, n_features) / n_rows
    return lambda variances: np.ones(np.count_nonzero(variances > floor))


def textbook(
    n_components: Any, n_rows: int, n_features: int, shrinkage: str = "auto", sigma: float | None = None
) -> Rule:
    """Return the rule that `PCAProjector` describes."""

    def gains(variances: np.ndarray) -> np.ndarray:
        if sigma is None:
            rank, level = rank_and_noise_in_span(variances, n_rows, n_features)
        else:
            rank, level = len(above_noise(n_rows, n_features, sigma)(variances)), sigma
        if not isinstance(n_components, str):
            rank = int(n_components if isinstance(n_components, Integral) else rank_for_share(variances, n_components))
        kept = variances[: max(rank, 1)]
        if shrinkage == "optimal" or shrinkage == n_components == "auto":
            return optimal_gains(kept, n_rows, n_features, level)
        return wiener_gains(kept, level**2) if shrinkage == "wiener" else np.ones(len(kept))

    return gains


def check_components(n_components: Any, most: int, limit: str) -> None:
    """Refuse anything but "auto", a share, or a count up to `most`; `limit` says in words what sets that bound."""
    if isinstance(n_components, Integral) and not isinstance(n_components, bool) and int(n_components) > 0:
        if int(n_components) > most:
            raise ValueError(f"n_components={n_components} exceeds {limit}. Pass {most} or fewer.")
    elif not (n_components == "auto" or (isinstance(n_components, Real) and 0 < float(n_components) < 1)):
        raise ValueError(
            f'n_components={n_components!r} is not valid. Pass a count from 1 up, a share between 0 and 1, or "auto".'
        )


def _ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """Divide, giving 0 where there is nothing to keep."""
    return part / np.where(whole > 0, whole, 1)
