"""Filtering the planes of a stack, or the channels of a multichannel picture, with what they share.

Planes have shape (planes, 1 or 3 colour channels, height, width), and noise of 1 times `level`.
"""

from collections.abc import Callable

import numpy as np

from denoise.extract import Frames
from denoise.image.colour import mix_channels
from denoise.image.pyramid import halve
from denoise.pca import Basis, fit_rows
from denoise.progress import Report, share_of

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
    basis = _detail_basis(planes[:, 0]) if n_planes > 1 else None
    if basis is None:
        return _averaged(planes, level, _runs(n_planes, 1, 1), True, run, report)
    axes, signal = basis.unmixing.astype(np.float32), np.maximum(basis.variances - 1, 0)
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


def _runs(n_planes: int, depth: int, stride: int) -> Frames:
    return Frames(n_planes, min(depth, n_planes), stride)


def _averaged(
    planes: np.ndarray, level: np.ndarray | None, parts: Frames, ranked: bool, run: ChannelFilter, report: Report
) -> np.ndarray:
    """Filter each part as one picture, and average where parts overlap. `ranked` planes come strongest first."""
    if len(planes) == 1:
        return run(planes[0], None if level is None else level[0], True, report)[None]
    estimates, shape = np.empty((len(parts.starts), parts.length, *planes.shape[1:]), planes.dtype), planes.shape[2:]
    for index, start in enumerate(parts.starts):
        part = slice(start, start + parts.length)
        levels = None if level is None else level[part].reshape(-1, *shape)
        led = planes.shape[1] == 3 or (ranked and index == 0)
        estimate = run(planes[part].reshape(-1, *shape), levels, led, share_of(report, index, len(estimates)))
        estimates[index] = estimate.reshape(estimates.shape[1:])
    return np.moveaxis(parts.add(np.moveaxis(estimates, (0, 1), (-2, -1))) / parts.coverage(), -1, 0)


def _detail_basis(planes: np.ndarray) -> Basis | None:
    """Return the principal components of the planes' detail in units of its noise, or None for unrelated planes."""
    small = halve(planes)
    basis = fit_rows(np.diff(small, axis=axis).reshape(len(planes), -1).T * np.float32(2**0.5) for axis in (1, 2))
    if basis.variances[-1] < 0.1:  # repeated frames share their noise too, and it would pass for detail
        return None
    shared = (basis.mixing * (basis.variances - 1)) @ basis.mixing.T
    # Mixing unrelated pictures makes each harder to filter, so they must clearly share their detail. Each plane has
    # the same say in that, however little noise it has.
    sizes = np.sqrt(np.maximum(np.diag(shared), 0) + 0.1)
    likeness = (shared / np.outer(sizes, sizes)) ** 2
    return None if basis.variances[0] > 1.1 and np.trace(likeness) > 0.7 * likeness.sum() else basis
