"""PCA of many small groups of similar rows at once, by short cuts that need no eigendecomposition."""

import numpy as np

_GROUP_SIZE = 32
_DIRECTION_SAMPLE = 256


def similar_groups(rows: np.ndarray, n_channels: int) -> np.ndarray:
    """Halve each channel's rows along their first principal component, again and again; return (groups, members).

    A few rows appear twice, so that all groups have one size.
    """
    n_rows = len(rows) // n_channels
    halvings = max(0, round(np.log2(n_rows / _GROUP_SIZE)))
    members = np.arange(-(-n_rows >> halvings) << halvings) % n_rows
    groups = members + n_rows * np.arange(n_channels)[:, None]
    for _ in range(halvings):
        grouped_rows = rows.take(groups, axis=0)
        direction = _first_component(grouped_rows[:, :: max(1, groups.shape[1] // _DIRECTION_SAMPLE)])
        order = np.argpartition((grouped_rows @ direction)[..., 0], groups.shape[1] // 2, axis=1)
        groups = np.take_along_axis(groups, order, axis=1).reshape(2 * len(groups), -1)
    return groups


def _first_component(rows: np.ndarray) -> np.ndarray:
    """Two power iterations from the farthest row: near enough for a split, at a fraction of the cost of eigh."""
    centred = _centred(rows)
    farthest = np.einsum("grf,grf->gr", centred, centred).argmax(axis=1)
    direction = centred[np.arange(len(rows)), farthest, :, None]
    for _ in range(2):
        direction = centred.mT @ (centred @ direction)
        direction /= np.abs(direction).max(axis=1, keepdims=True) + 1e-30
    return direction


def shrink_groups(pilots: np.ndarray, residuals: np.ndarray, noise: float) -> tuple[np.ndarray, np.ndarray]:
    """Wiener-filter rows `pilots + residuals` in the PCA basis of each group's pilots.

    Return the change to the pilots, and each group's sum of gains. A component of variance v keeps the share
    v / (v + noise), so one inverse of the rows' Gram matrix stands in for the eigendecomposition.
    """
    n_rows = pilots.shape[1]
    centred = _centred(pilots)
    gram = centred @ centred.mT
    # Rounding in a very large Gram matrix must not outweigh the ridge.
    ridge = n_rows * noise + np.finfo(pilots.dtype).eps * np.trace(gram, axis1=1, axis2=2)
    inverse = np.linalg.inv(gram + ridge[:, None, None] * np.eye(n_rows, dtype=pilots.dtype))
    deviations = _centred(residuals)
    mixing = deviations @ centred.mT - ridge[:, None, None] * np.eye(n_rows, dtype=pilots.dtype)
    changes = residuals - deviations + mixing @ inverse @ centred
    return changes, np.maximum(n_rows - ridge * np.trace(inverse, axis1=1, axis2=2), 0)


def _centred(rows: np.ndarray) -> np.ndarray:
    return rows - np.full((1, rows.shape[1]), 1 / rows.shape[1], rows.dtype) @ rows
