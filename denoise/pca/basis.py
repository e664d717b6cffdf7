"""Principal axes: the eigendecomposition of a covariance, largest variance first."""

import numpy as np


def principal_axes(covariance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return variances in descending order, and the components as rows. Leading axes are a batch."""
    variances, vectors = np.linalg.eigh(covariance)
    return np.maximum(variances[..., ::-1], 0), np.swapaxes(vectors[..., ::-1], -1, -2)


def fix_signs(components: np.ndarray) -> np.ndarray:
    """Make each component's largest loading positive, so that results do not depend on the LAPACK build."""
    largest = np.take_along_axis(components, np.abs(components).argmax(axis=-1, keepdims=True), axis=-1)
    return np.ascontiguousarray(components * np.where(largest < 0, -1, 1))


def components_from_scores(centred: np.ndarray, unit_scores: np.ndarray) -> np.ndarray:
    """Turn the leading eigenvectors of the rows' Gram matrix into components, for data with few rows."""
    components = unit_scores @ centred
    lengths = np.linalg.norm(components, axis=1, keepdims=True)
    if lengths[-1] > 1e-4 * lengths[0]:
        return components / lengths
    # Components with next to no variance are rounding noise here, and need making orthogonal.
    return np.linalg.qr(components.T)[0].T
