"""How many components carry signal, and how much of each to keep.

Every rule takes variances (covariance eigenvalues) in descending order along the last axis; other axes are a batch.
`n_rows` counts independent rows, less one if the mean was removed.
"""

import numpy as np
from numpy.typing import ArrayLike

# The Tracy-Widom law's 99.9th percentile: pure noise passes for a component once in a thousand fits.
_NOISE_QUANTILE = 3.27


def noise_edge(n_rows: ArrayLike, n_features: ArrayLike) -> np.ndarray:
    """Return the largest sum of squared scores that unit white noise reaches in a matrix of this size."""
    rows, features = np.sqrt(np.subtract(n_rows, 0.5)), np.sqrt(np.subtract(n_features, 0.5))
    spread = (rows + features) * np.cbrt(1 / rows + 1 / features)
    return (rows + features) ** 2 + _NOISE_QUANTILE * spread


def rank_above_noise(variances: np.ndarray, n_rows: int, n_features: int, sigma: ArrayLike) -> np.ndarray:
    """Count the components that noise of level `sigma` cannot explain."""
    floor = np.square(sigma) * noise_edge(n_rows, n_features) / n_rows
    return np.count_nonzero(variances > np.expand_dims(floor, -1), axis=-1)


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


def _ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """Divide, giving 0 where there is nothing to keep."""
    return part / np.where(whole > 0, whole, 1)
