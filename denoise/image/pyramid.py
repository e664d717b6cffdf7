"""Moving pictures between scales. The last two axes are the picture."""

import numpy as np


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
