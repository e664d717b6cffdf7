"""Filtering the planes of a stack, or the channels of a multichannel picture, with what they share."""

from collections.abc import Callable

import numpy as np

from ..blocks import cuts
from ..pca.basis import principal_axes
from .colour import mix_channels
from .pyramid import halve

# Takes up to three planes, their noise levels, whether the first shows the structure of all, and the call's number
# among how many; returns the estimate.
PlaneFilter = Callable[[np.ndarray, np.ndarray | None, bool, tuple[int, int]], np.ndarray]


def filter_planes(planes: np.ndarray, level: np.ndarray | None, colour: bool, run: PlaneFilter) -> np.ndarray:
    """Return the estimate of (planes, 1 or 3 colour channels, height, width), whose noise is 1 times `level`.

    Related planes are turned into their principal components first: the picture gathers in the first few, while
    the noise stays spread over all of them.
    """
    if len(planes) == 1:
        return run(planes[0], None if level is None else level[0], True, (0, 1))[None]
    axes = _shared_axes(planes[:, 0])
    edges = cuts(len(planes), 1 if colour or axes is None else 3)
    if len(edges) == 2 and level is not None:  # one filter sees all planes, and mixing would blur their levels
        axes = None
    if axes is not None:
        planes = mix_channels(axes, planes)
        level = None if level is None else np.sqrt(mix_channels(axes**2, level**2))
    estimate = np.empty_like(planes)
    for index in range(len(edges) - 1):
        part, shape = slice(*edges[index : index + 2]), (-1, *planes.shape[2:])
        levels = None if level is None else level[part].reshape(shape)
        led = colour or (axes is not None and index == 0)
        filtered = run(planes[part].reshape(shape), levels, led, (index, len(edges) - 1))
        estimate[part] = filtered.reshape(estimate[part].shape)
    return estimate if axes is None else mix_channels(axes.T, estimate)


def _shared_axes(planes: np.ndarray) -> np.ndarray | None:
    """Return the principal axes of the planes' detail, or None if each plane is better filtered alone."""
    small = halve(planes)
    detail = np.hstack([np.diff(small, axis=axis).reshape(len(planes), -1) for axis in (1, 2)]) * np.float32(np.sqrt(2))
    covariance = (detail @ detail.T).astype(float) / max(detail.shape[1], 1)  # 1 on the diagonal for noise alone
    variances, axes = principal_axes(covariance)
    if variances[-1] < 0.1:  # repeated frames share their noise too, and it would pass for detail
        return None
    signal = np.maximum(variances - 1, 0)
    own = np.maximum(np.diag(covariance) - 1, 0)
    # Mixing unrelated pictures makes each harder to filter, so the components must be clearly fewer than the planes.
    return axes.astype(np.float32) if np.sum(own**2) <= 0.6 * np.sum(signal**2) or signal[0] < 0.05 else None
