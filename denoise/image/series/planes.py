"""Filtering the planes of a stack, or the channels of a multichannel picture, with what they share.

Planes have shape (planes, 1 or 3 colour channels, height, width), and noise of 1 times `level`.
"""

from collections.abc import Callable

import numpy as np

from denoise.blocks import share_of
from denoise.extract.sliding import window_starts
from denoise.image.colour import mix_channels
from denoise.image.pyramid import halve
from denoise.pca.basis import principal_axes

Report = Callable[[float], None]
# Takes up to three channels, their noise levels, and whether the first shows the structure of all.
ChannelFilter = Callable[[np.ndarray, np.ndarray | None, bool, Report], np.ndarray]


def filter_planes(
    planes: np.ndarray, level: np.ndarray | None, run: ChannelFilter, report: Report, *, blend: bool
) -> np.ndarray:
    """Return the estimate of the planes.

    What all planes share is best found by PCA across all of them: the picture gathers in the first components
    while the noise stays spread out. What changes from plane to plane is best followed among neighbours.
    Without `blend`, only the way that counts more is run.
    """
    n_planes, is_colour = len(planes), planes.shape[1] == 3
    sharing = _shared_axes(planes[:, 0]) if n_planes > 1 else None
    if sharing is None:
        return _averaged(planes, level, _runs(n_planes, 1, 1), True, run, report)
    axes, signal = sharing
    if n_planes <= 3 and not is_colour:  # one filter sees them all; mixing them first would blur their noise levels
        weight = float(level is None)
    else:
        weight = float(np.interp((signal[0] + 0.1) / (signal.sum() + 0.1), [0.4, 0.85], [0, 1]))
    weight = weight if blend else round(weight)
    n_ways, estimate = 1 + (0 < weight < 1), np.zeros_like(planes)
    if weight > 0:
        estimate += _by_components(planes, level, axes, signal, run, share_of(report, 0, n_ways)) * np.float32(weight)
    if weight < 1:
        parts = _runs(n_planes, 1, 1) if is_colour else _runs(n_planes, 3, 2)
        neighbours = _averaged(planes, level, parts, False, run, share_of(report, n_ways - 1, n_ways))
        estimate += neighbours * np.float32(1 - weight)
    return estimate


def _by_components(
    planes: np.ndarray,
    level: np.ndarray | None,
    axes: np.ndarray,
    signal: np.ndarray,
    run: ChannelFilter,
    report: Report,
) -> np.ndarray:
    """Filter the strong components, and what they leave plane by plane.

    An event in a single frame would be spread thin over the weak components, and lost with their noise.
    """
    depth, rank = 1 if planes.shape[1] == 3 else 3, max(int(np.count_nonzero(signal > 0.3)), 1)
    strong = axes[:rank] if 3 * rank <= len(axes) and len(axes) > depth else axes
    components = mix_channels(strong, planes)
    levels = None if level is None else np.sqrt(mix_channels(strong**2, level**2))
    n_stages = 1 + (len(strong) < len(axes))
    filtered = _averaged(components, levels, _runs(len(strong), depth, depth), True, run, share_of(report, 0, n_stages))
    estimate = mix_channels(strong.T, filtered)
    if n_stages == 2:
        noise = np.sqrt(np.maximum(1 - np.sum(strong**2, axis=0), 0.01))[:, None, None, None]
        rest = (planes - mix_channels(strong.T, components)) / noise
        estimate += _averaged(rest, level, _runs(len(axes), depth, depth), False, run, share_of(report, 1, 2)) * noise
    return estimate


def _runs(n_planes: int, depth: int, stride: int) -> list[slice]:
    depth = min(depth, n_planes)
    return [slice(start, start + depth) for start in window_starts(n_planes, depth, stride)]


def _averaged(
    planes: np.ndarray, level: np.ndarray | None, parts: list[slice], ranked: bool, run: ChannelFilter, report: Report
) -> np.ndarray:
    """Filter each part as one picture, and average where parts overlap. `ranked` planes come strongest first."""
    if len(planes) == 1:
        return run(planes[0], None if level is None else level[0], True, report)[None]
    total, counts, shape = np.zeros_like(planes), np.zeros((len(planes), 1, 1, 1), np.float32), (-1, *planes.shape[2:])
    for index, part in enumerate(parts):
        levels = None if level is None else level[part].reshape(shape)
        led = planes.shape[1] == 3 or (ranked and index == 0)
        estimate = run(planes[part].reshape(shape), levels, led, share_of(report, index, len(parts)))
        total[part] += estimate.reshape(total[part].shape)
        counts[part] += 1
    return total / counts


def _shared_axes(planes: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """Return the principal axes of the planes' detail and its variance along each, or None for unrelated planes."""
    small = halve(planes)
    detail = np.hstack([np.diff(small, axis=axis).reshape(len(planes), -1) for axis in (1, 2)])
    covariance = 2 * (detail @ detail.T).astype(float) / max(detail.shape[1], 1)  # noise alone gives the identity
    variances, axes = principal_axes(covariance)
    if variances[-1] < 0.1:  # repeated frames share their noise too, and it would pass for detail
        return None
    signal, own = np.maximum(variances - 1, 0), np.maximum(np.diag(covariance) - 1, 0)
    # Mixing unrelated pictures makes each harder to filter, so the components must be clearly fewer than the planes.
    if signal[0] > 0.1 and np.sum(own**2) > 0.7 * np.sum(signal**2):
        return None
    return axes.astype(np.float32), signal
