"""The colour axes in which photos are filtered and their noise is measured."""

import numpy as np

# Brightness, red against blue, green against magenta. Orthonormal, so white noise keeps its level.
OPPONENT = (np.array([[1, 1, 1], [1, 0, -1], [1, -2, 1]]) / np.sqrt([[3], [2], [6]])).astype(np.float32)


def mix_channels(matrix: np.ndarray, planes: np.ndarray) -> np.ndarray:
    """Apply `matrix` along the first axis."""
    return (matrix @ planes.reshape(len(planes), -1)).reshape(len(matrix), *planes.shape[1:])
