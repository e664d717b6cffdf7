"""Small tools for time courses: levels, trends, runs and ramps."""

import numpy as np

from denoise.pca import regress


def robust_scale(values: np.ndarray, axis: int | None = -1) -> np.ndarray:
    """Return the standard deviation of centred values, from their median size, which outliers hardly move."""
    return 1.48 * np.median(np.abs(values), axis=axis)


def trend(data: np.ndarray, degree: int) -> np.ndarray:
    """Return the polynomial that fits each row best."""
    terms = np.polynomial.legendre.legvander(np.linspace(-1, 1, data.shape[-1]), degree).T
    return (regress(data, terms)[0] @ terms).astype(data.dtype, copy=False)


def smooth(values: np.ndarray, width: float) -> np.ndarray:
    """Return the moving mean over about `width` samples of the last axis."""
    from scipy import ndimage  # a fifth of a second, which pictures need not pay

    return ndimage.uniform_filter1d(values, int(width) | 1)


def block_power(data: np.ndarray, size: int) -> np.ndarray:
    """Return each row's mean square in blocks of `size` samples, leaving out an incomplete last block."""
    size = min(size, data.shape[1])
    blocks = data[:, : data.shape[1] // size * size].reshape(len(data), -1, size)
    return np.einsum("cbs,cbs->cb", blocks, blocks) / size


def runs(mask: np.ndarray) -> list[tuple[int, int]]:
    """Return the start and stop of each run of True."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def plateau(length: int, start: int, stop: int, ramp: float) -> np.ndarray:
    """Return weights that are 1 from `start` to `stop` and fall smoothly to exactly 0 within `ramp` samples of them."""
    weights, reach = np.zeros(length), int(np.ceil(max(ramp, 1))) - 1
    weights[max(start, 0) : max(stop, 0)] = 1
    steps = np.arange(1, reach + 1)
    falling = 0.5 + 0.5 * np.cos(np.pi * steps / max(ramp, 1))
    for places in (start - steps, stop - 1 + steps):
        inside = (places >= 0) & (places < length)
        weights[places[inside]] = falling[inside]
    return weights


def around(start: int, stop: int, margin: int, length: int) -> slice:
    return slice(max(start - margin, 0), min(stop + margin, length))
