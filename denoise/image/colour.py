"""The colour axes in which photos are filtered and their noise is measured."""

import numpy as np

# Brightness, red against blue, green against magenta. Orthonormal, so white noise keeps its level.
OPPONENT = (np.array([[1, 1, 1], [1, 0, -1], [1, -2, 1]]) / np.sqrt([[3], [2], [6]])).astype(np.float32)


def mix_channels(matrix: np.ndarray, planes: np.ndarray) -> np.ndarray:
    """Apply `matrix` along the first axis."""
    return (matrix @ planes.reshape(len(planes), -1)).reshape(len(matrix), *planes.shape[1:])


def is_grey(planes: np.ndarray) -> bool:
    """Say whether several channels, along the first axis, are copies of one."""
    corner = planes.reshape(len(planes), -1)[:, :64]  # spares nearly all colour pictures the full comparison
    return len(planes) > 1 and all(
        np.array_equal(part[0], other, equal_nan=True) for part in (corner, planes) for other in part[1:]
    )
