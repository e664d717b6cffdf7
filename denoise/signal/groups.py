"""Grouping similar windows, and rebuilding each group from its own principal components. Noise has unit variance."""

from functools import cache

import numpy as np

from .frames import Estimate, Frames

_GROUP_SIZE = 32
_NOISE = 1.5  # above 1, because the pilot's variances include some of the same noise
_DIRECTION_SAMPLE = 256


def grouped(signal: np.ndarray, pilot: np.ndarray, length: int, hop: int, n_features: int) -> Estimate:
    """Refine `pilot` where the signal repeats itself.

    A window is described by its `n_features` slowest cosines; its level and faster parts stay as the pilot has them.
    """
    frames = Frames(signal.shape[1], length, hop)
    basis = _cosines(length, n_features).astype(signal.dtype)
    pilot = pilot.astype(signal.dtype)
    shapes, residuals = ((frames.of(part) @ basis.T).reshape(-1, n_features) for part in (pilot, signal - pilot))
    groups = similar_groups(shapes, len(signal))

    changes, freedom = np.empty_like(shapes), np.empty(len(shapes), signal.dtype)
    changes[groups], kept = filter_groups(shapes[groups], residuals[groups], _NOISE)
    freedom[groups] = kept[:, None] + 1 + n_features / groups.shape[1]  # components, level and group mean
    freedom = freedom.reshape(len(signal), -1)

    weights = freedom**-3
    change = frames.rebuild(basis, changes.reshape(len(signal), -1, n_features).mT * weights[:, None])
    weight = frames.spread(weights)
    return Estimate(pilot + change / weight, frames.spread(weights * freedom / length) / weight)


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


def filter_groups(pilots: np.ndarray, residuals: np.ndarray, noise: float) -> tuple[np.ndarray, np.ndarray]:
    """Wiener-filter rows `pilots + residuals` in the PCA basis of each group's pilots.

    Return the change to the pilots, and each group's sum of gains. A component of variance v loses the share
    noise / (v + noise), so one inverse stands in for the eigendecomposition.
    """
    n_rows, n_features = pilots.shape[1:]
    centred = _centred(pilots)
    covariance = centred.mT @ centred / n_rows
    # Rounding in a very large covariance must not outweigh the ridge.
    ridge = (noise + np.finfo(pilots.dtype).eps * np.trace(covariance, axis1=1, axis2=2))[:, None, None]
    removal = ridge * np.linalg.inv(covariance + ridge * np.eye(n_features, dtype=pilots.dtype))
    changes = residuals - (centred + _centred(residuals)) @ removal
    return changes, np.maximum(n_features - np.trace(removal, axis1=1, axis2=2), 0)


def _centred(rows: np.ndarray) -> np.ndarray:
    return rows - np.full((1, rows.shape[1]), 1 / rows.shape[1], rows.dtype) @ rows


@cache
def _cosines(length: int, count: int) -> np.ndarray:
    """Return the slowest DCT vectors after the constant one, as rows."""
    return np.cos(np.pi * np.outer(np.arange(1, count + 1), np.arange(length) + 0.5) / length) * np.sqrt(2 / length)
