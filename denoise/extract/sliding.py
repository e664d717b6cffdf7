"""A window sliding over the last axes of an array: the one traversal behind patches and windows.

Cells have shape (*window, *leading axes, *positions), so that each step copies or adds long runs of memory.
"""

from functools import reduce
from math import prod
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from denoise.arrays import as_real, rewrap, to_dtype, working_dtype


def window_starts(length: int, size: int, stride: int) -> np.ndarray:
    """Return every `stride`-th start, and one more at the end if the last samples would be left out."""
    return np.minimum(np.arange(0, length - size + stride, stride), length - size)


def cell_shape(shape: tuple[int, ...], window: tuple[int, ...], stride: int) -> tuple[int, ...]:
    """Return the shape of the cells of an array."""
    lengths = shape[-len(window) :]
    positions = (len(window_starts(length, size, stride)) for length, size in zip(lengths, window, strict=True))
    return (*window, *shape[: -len(window)], *positions)


def gather(data: np.ndarray, window: tuple[int, ...], stride: int, cells: np.ndarray) -> None:
    """Copy every window of `data` into `cells`."""
    axes = range(data.ndim - len(window), data.ndim)
    views = sliding_window_view(np.ascontiguousarray(data, dtype=cells.dtype), window, axis=tuple(axes))
    if stride > 1:
        starts = (window_starts(data.shape[axis], size, stride) for axis, size in zip(axes, window, strict=True))
        views = views[(slice(None),) * axes[0] + np.ix_(*starts)]
    cells[...] = np.moveaxis(views, range(-len(window), 0), range(len(window)))


def average(cells: np.ndarray, window: tuple[int, ...], stride: int, data: np.ndarray) -> None:
    """Set each sample of `data` to the mean of the cells that cover it. Uncovered samples stay as they are."""
    total, covers = cells, []
    for axis, size in enumerate(window, -len(window)):  # fold one axis of the window at a time
        starts = window_starts(data.shape[axis], size, stride)
        shape = list(total.shape[1:])
        shape[axis] = data.shape[axis]
        # Long sums in float32 would lose the digits under a large offset.
        folded = np.zeros(shape, np.result_type(total, data) if size <= 16 else float)
        for offset in range(size):
            samples = slice(offset, offset + len(starts)) if stride == 1 else starts + offset
            folded[(..., samples) + (slice(None),) * (-1 - axis)] += total[offset]
        total = folded
        covers.append(np.convolve(np.bincount(starts), np.ones(size)).astype(total.dtype))
    count = reduce(np.multiply.outer, covers)
    np.divide(total, count, out=data, where=count > 0)


def checked_rows(rows: Any, shape: tuple[int, int]) -> np.ndarray:
    """Return `rows` as an array, if it has the shape that extracting gave."""
    rows = np.asarray(rows)
    if rows.shape != shape or rows.dtype.kind not in "biuf":
        raise ValueError(f"rows has shape {rows.shape} and dtype {rows.dtype}. Pass real numbers of shape {shape}.")
    return rows


def row_shape(shape: tuple[int, ...], n_feature_axes: int) -> tuple[int, int]:
    """Return (rows, features) for cells whose first axes are the features."""
    return prod(shape[n_feature_axes:]), prod(shape[:n_feature_axes])


def float_copy(like: Any) -> np.ndarray:
    """Return a copy of `like` to merge into."""
    data = np.asarray(as_real(like, "like"))
    return data.astype(working_dtype(data.dtype))


def finished(merged: np.ndarray, like: Any) -> Any:
    """Return merged floats in the dtype and container of `like`."""
    return rewrap(merged if np.ma.isMaskedArray(like) else to_dtype(merged, np.asarray(like).dtype), like)
