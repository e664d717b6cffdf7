"""Where a field may come from, judged by where the sensors are."""

from functools import cache

import numpy as np

from .sensors import Sensors


def distances_to_eyes(sensors: Sensors) -> np.ndarray:
    """Return each sensor's distance to the nearer eye, in radii of the sensors' own shell."""
    directions = sensors.positions / np.linalg.norm(sensors.positions, axis=1, keepdims=True)
    eyes = np.array([[-0.3, 0.94, -0.16], [0.3, 0.94, -0.16]])
    return np.linalg.norm(directions[:, None] - eyes, axis=2).min(axis=1)


def is_near_eyes(field: np.ndarray, sensors: Sensors) -> bool | None:
    """Say whether a field peaks at the eyes and falls steeply behind them; None if too few positions are known."""
    distance = distances_to_eyes(sensors)
    known = np.isfinite(distance)
    if known.sum() < max(1, sensors.count / 2):
        return None
    field, distance = field[known], distance[known]
    near, far = distance < max(0.62, min(distance.min() + 0.15, 0.95)), distance > 1.15
    if not near.any():
        return False
    if sensors.is_meg:
        return bool(np.sum(field[distance < 0.95] ** 2) > 0.6 * np.sum(field**2))
    # Measured from the back of the head, the field is the same under any reference.
    height = field - (np.median(field[far]) if far.any() else 0)
    peak = height[near][np.argmax(np.abs(height[near]))]
    behind = np.abs(height[distance > max(0.8, distance.min() + 0.25)])
    # The cornea is positive, so a blink is too. Frontal spikes and K-complexes are negative.
    return bool(peak > 0 and behind.max(initial=0) < 0.6 * peak)


def dipole_misfit(fields: np.ndarray, sensors: Sensors) -> float | None:
    """Return how badly the best dipole fits any mix of the two leading fields (MUSIC); None without EEG positions."""
    known = np.isfinite(sensors.positions[:, 0])
    if sensors.is_meg or known.sum() < max(12, sensors.count / 2):
        return None
    directions = sensors.positions[known] / np.linalg.norm(sensors.positions[known], axis=1, keepdims=True)
    offsets = directions - _source_grid()[:, None]
    dipoles = offsets / np.linalg.norm(offsets, axis=2, keepdims=True) ** 3
    # Removing the mean makes the fit independent of the reference.
    dipoles = np.linalg.qr(dipoles - dipoles.mean(axis=1, keepdims=True))[0]
    leading = np.linalg.svd(fields[known] - fields[known].mean(axis=0), full_matrices=False)[0][:, :2]
    overlap = leading.T @ dipoles
    return float(np.sqrt(max(0, 1 - np.linalg.eigvalsh(overlap @ overlap.swapaxes(1, 2)).max())))


@cache
def _source_grid() -> np.ndarray:
    """Return points on shells inside the unit sphere. The skull blurs a source, which makes it look deeper."""
    turns = np.arange(200) + 0.5
    height, angle = 1 - 1.5 * turns / len(turns), np.pi * (3 - np.sqrt(5)) * turns
    shell = np.column_stack([np.sqrt(1 - height**2) * np.cos(angle), np.sqrt(1 - height**2) * np.sin(angle), height])
    return np.vstack([radius * shell for radius in (0.25, 0.45, 0.6, 0.72)])
