"""Where a field may come from, judged by where the sensors are."""

from functools import lru_cache

import numpy as np

from denoise.eeg.steps.sensors import Sensors

_EYES = np.array([[-0.3, 0.94, -0.16], [0.3, 0.94, -0.16]])  # on the unit sphere
# Distances from the nearer eye, in head radii. Fp1 is at 0.1, F7 and F3 at 0.6, Fz at 0.85 and Cz at 1.5.
_NEAR, _BEHIND, _FAR = 0.62, 0.8, 1.15


def _layout(sensors: Sensors) -> tuple[np.ndarray, np.ndarray]:
    """Return each sensor's direction from the centre of the head, and its distance to the nearer eye; or NaN."""
    directions = sensors.positions / np.linalg.norm(sensors.positions, axis=1, keepdims=True)
    return directions, np.linalg.norm(directions[:, None] - _EYES, axis=2).min(axis=1)


def _from_the_back(field: np.ndarray, distance: np.ndarray) -> np.ndarray:
    """Measured from the back of the head, a field is the same under any reference."""
    return field - (np.median(field[distance > _FAR]) if (distance > _FAR).any() else 0)


def is_near_eyes(field: np.ndarray, sensors: Sensors) -> bool | None:
    """Say whether a field peaks at the eyes and falls steeply behind them; None if too few positions are known."""
    distance = _layout(sensors)[1]
    if np.isfinite(distance).mean() < 0.5:
        return None
    if sensors.is_meg:
        return bool(
            np.sum(field[distance < _FAR] ** 2) > 0.6 * np.sum(field**2) and distance[np.abs(field).argmax()] < 0.95
        )
    height, nearest = np.abs(_from_the_back(field, distance)), np.nanmin(distance)
    peak = height[distance < min(nearest + 0.3, _BEHIND)].max(initial=0)
    behind = height[distance > max(_BEHIND, nearest + 0.25)].max(initial=0)
    return bool(behind < 0.6 * peak and height[np.isfinite(distance)].max() < 1.15 * peak)


def balance_of_eyes(field: np.ndarray, sensors: Sensors) -> float | None:
    """Return the field at the weaker eye as a share of that at the other; None without EEG electrodes at both."""
    directions, distance = _layout(sensors)
    sides = [(distance < _NEAR) & (side * directions[:, 0] > 0.1) for side in (-1, 1)]
    if (
        sensors.is_meg
        or not all(side.any() for side in sides)
        or np.ptp([distance[side].min() for side in sides]) > 0.1
    ):
        return None
    weaker, stronger = sorted(np.abs(_from_the_back(field, distance))[side].max() for side in sides)
    return float(weaker / (stronger + 1e-30))


def temple_contrast(sensors: Sensors) -> np.ndarray | None:
    """Return weights for right temple minus left temple; None if there are no EEG electrodes there."""
    directions, distance = _layout(sensors)
    left, right = ((distance < 0.9) & (side * directions[:, 0] > 0.55) & (directions[:, 2] < 0.3) for side in (-1, 1))
    return right / right.sum() - left / left.sum() if left.any() and right.any() and not sensors.is_meg else None


def is_sideways(field: np.ndarray, sensors: Sensors) -> bool:
    """Say whether a field has its two poles on either side of the eyes, and is weak at the back."""
    directions, distance = _layout(sensors)
    height = np.where(np.isfinite(distance), _from_the_back(field, distance), 0)
    left, right = np.argmin(height), np.argmax(height)
    smaller, larger = sorted((-height[left], height[right]))
    return bool(
        directions[left, 0] < 0 < directions[right, 0]
        and max(distance[left], distance[right]) < 0.9
        and smaller > 0.4 * larger
        and np.abs(height[distance > 1.4]).max(initial=0) < 0.5 * larger
    )


def best_dipole(fields: np.ndarray, sensors: Sensors, most: int) -> tuple[float, np.ndarray] | None:
    """Find the mix of the `most` leading fields that one dipole fits best (MUSIC).

    Returns the relative misfit and the mix's weights, of length 1; or None without EEG positions.
    """
    known = np.isfinite(sensors.positions[:, 0])
    if sensors.is_meg or known.sum() < max(12, sensors.count / 2):
        return None
    dipoles = _dipole_fields(_layout(sensors)[0][known].tobytes())
    left, sizes, right = np.linalg.svd(fields[known] - fields[known].mean(axis=0), full_matrices=False)
    overlap = left[:, :most].T @ dipoles
    fits, mixes = np.linalg.eigh(overlap @ overlap.swapaxes(1, 2))
    best = np.argmax(fits[:, -1])
    weights = mixes[best, :, -1] / (sizes[:most] + 1e-9 * sizes[0]) @ right[:most]
    return float(np.sqrt(max(0, 1 - fits[best, -1]))), weights / np.linalg.norm(weights)


@lru_cache(maxsize=4)
def _dipole_fields(directions: bytes) -> np.ndarray:
    """Return an orthonormal basis of the fields of each source position, as (sources, sensors, 3)."""
    offsets = np.frombuffer(directions).reshape(-1, 3) - _source_grid()[:, None]
    fields = offsets / np.linalg.norm(offsets, axis=2, keepdims=True) ** 3
    # Removing the mean makes a fit independent of the reference.
    return np.linalg.qr(fields - fields.mean(axis=1, keepdims=True))[0]


def _source_grid() -> np.ndarray:
    """Return points on shells inside the unit sphere. The skull blurs a source, which makes it look deeper."""
    turns = np.arange(200) + 0.5
    height, angle = 1 - 1.5 * turns / len(turns), np.pi * (3 - np.sqrt(5)) * turns
    shell = np.column_stack([np.sqrt(1 - height**2) * np.cos(angle), np.sqrt(1 - height**2) * np.sin(angle), height])
    return np.vstack([radius * shell for radius in (0.25, 0.45, 0.6, 0.72)])


def sphere_centre(points: np.ndarray) -> np.ndarray:
    return np.linalg.lstsq(np.column_stack([2 * points, np.ones(len(points))]), np.sum(points**2, axis=1))[0][:3]
