"""A window sliding over the last axes of an array: the one traversal behind patches and windows.

Cells have shape (*window, *leading axes, *positions), so that each step copies or adds long runs of memory.
"""

from collections.abc import Iterator
from functools import reduce
from itertools import product
from math import prod
from typing import Any

import numpy as np

from ..arrays import as_real, rewrap, to_dtype, working_dtype


def window_starts(length: int, size: int, stride: int) -> np.ndarray:
    """Return every `stride`-th start, and one more at the end if the last samples would be left out."""
    return np.minimum(np.arange(0, length - size + stride, stride), length - size)


def cell_shape(shape: tuple[int, ...], window: tuple[int, ...], stride: int) -> tuple[int, ...]:
    """Return the shape of the cells of an array."""
    lengths = shape[-len(window) :]
    positions = (len(window_starts(length, size, stride)) for length, size in zip(lengths, window, strict=True))
    return (*window, *shape[: -len(window)], *positions)


def _steps(shape: tuple[int, ...], window: tuple[int, ...], stride: int) -> Iterator[tuple[tuple, tuple]]:
    """Yield (index into the cells, index into the data) for every offset within the window."""
    runs = []
    for length, size in zip(shape[-len(window) :], window, strict=True):
        regular, spare = divmod(length - size + stride, stride)
        runs.append([(slice(regular), 0, regular)] + [(slice(regular, None), length - size, 1)] * bool(spare))
    for run, offset in product(product(*runs), np.ndindex(window)):
        samples = (
            slice(first + shift, first + shift + (count - 1) * stride + 1, stride)
            for (_, first, count), shift in zip(run, offset, strict=True)
        )
        yield (*offset, ..., *(positions for positions, _, _ in run)), (..., *samples)


def gather(data: np.ndarray, window: tuple[int, ...], stride: int, cells: np.ndarray) -> None:
    """Copy every window of `data` into `cells`."""
    data = np.ascontiguousarray(data, dtype=cells.dtype)
    for cell, samples in _steps(data.shape, window, stride):
        cells[cell] = data[samples]


def average(cells: np.ndarray, window: tuple[int, ...], stride: int, data: np.ndarray) -> None:
    """Set each sample of `data` to the mean of the cells that cover it. Uncovered samples stay as they are."""
    total = np.zeros(data.shape, np.promote_types(cells.dtype, data.dtype))
    # Summing differences keeps float32 exact under a large offset.
    anchor = np.nan_to_num(np.ascontiguousarray(data, dtype=total.dtype))
    difference = np.empty(cells.shape[len(window) :], total.dtype)
    for cell, samples in _steps(data.shape, window, stride):
        total[samples] += np.subtract(cells[cell], anchor[samples], out=difference[cell[len(window) :]])
    covers = [
        np.convolve(np.bincount(window_starts(length, size, stride)), np.ones(size, total.dtype))
        for length, size in zip(data.shape[-len(window) :], window, strict=True)
    ]
    count = reduce(np.multiply.outer, covers)
    np.copyto(data, anchor + total / np.maximum(count, 1), where=count > 0)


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
