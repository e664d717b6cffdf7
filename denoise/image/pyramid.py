"""Moving pictures between scales. The last two axes are the picture."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def halve(planes: np.ndarray) -> np.ndarray:
    """Average squares of 2x2 pixels, which keeps white noise white at half its level."""
    height, width = planes.shape[-2:]
    if height % 2 or width % 2:
        planes = np.pad(planes, [(0, 0)] * (planes.ndim - 2) + [(0, height % 2), (0, width % 2)], "edge")
    rows = planes[..., ::2, :] + planes[..., 1::2, :]
    return (rows[..., ::2] + rows[..., 1::2]) * np.float32(0.25)


def enlarge(planes: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Return a smooth picture of twice the size, cut to `shape`. The finest detail of `planes` is left out."""
    padded = np.pad(planes, [(0, 0)] * (planes.ndim - 2) + [(2, 2), (2, 2)], "edge")
    return _doubled(_doubled(padded, -1), -2)[..., : shape[-2], : shape[-1]]


def _doubled(padded: np.ndarray, axis: int) -> np.ndarray:
    """Blur by (1, 3, 1) and interpolate linearly along one axis."""

    def part(array: np.ndarray, *cut: int | None) -> np.ndarray:
        return array[..., slice(*cut)] if axis == -1 else array[..., slice(*cut), :]

    blurred = part(padded, None, -2) + part(padded, 2, None)
    blurred += part(padded, 1, -1) * np.float32(3)
    shape = list(blurred.shape)
    shape[axis] = 2 * (shape[axis] - 2)
    doubled = np.empty(shape, np.float32)
    blurred *= np.float32(0.05)
    nearest = part(blurred, 1, -1) * np.float32(3)
    np.add(nearest, part(blurred, None, -2), out=part(doubled, 0, None, 2))
    np.add(nearest, part(blurred, 2, None), out=part(doubled, 1, None, 2))
    return doubled


def interpolate(cells: np.ndarray, shape: tuple[int, ...], side: float) -> np.ndarray:
    """Return a picture of `shape` that runs linearly between the centres of square cells, `side` pixels wide."""

    def weights(axis: int) -> np.ndarray:
        places = np.clip((np.arange(shape[axis]) + 0.5) / side - 0.5, 0, cells.shape[axis] - 1)
        return np.maximum(1 - np.abs(places[:, None] - np.arange(cells.shape[axis])), 0).astype(cells.dtype)

    return weights(-2) @ cells @ weights(-1).T


def neighbourhood(planes: np.ndarray) -> np.ndarray:
    """Return the 3x3 pixels around each, along a new first axis."""
    padded = np.pad(planes, [(0, 0)] * (planes.ndim - 2) + [(1, 1), (1, 1)], "edge")
    return np.array([padded[..., y : y + planes.shape[-2], x : x + planes.shape[-1]] for y, x in np.ndindex(3, 3)])


def windows_at(plane: np.ndarray, y: np.ndarray, x: np.ndarray, reach: int) -> np.ndarray:
    """Return a row for each place, with the pixels up to `reach` away. The picture is mirrored at its edges."""
    side = 2 * reach + 1
    return sliding_window_view(np.pad(plane, reach, "reflect"), (side, side))[y, x].reshape(len(y), side**2)
