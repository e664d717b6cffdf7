"""Samples that hold no measurement: NaN, or a channel stuck at one value."""

import numpy as np


def stuck_samples(data: np.ndarray, shortest: int) -> np.ndarray:
    """Mark the runs of one value, in (channels, time), that are at least `shortest` samples long."""
    stuck = np.zeros(data.shape, bool)
    # Any such run covers two neighbours on this grid, so most channels need no closer look.
    grid = data[:, :: shortest // 2]
    for channel in np.flatnonzero((grid[:, 1:] == grid[:, :-1]).any(axis=1)):
        lengths = np.diff(np.flatnonzero(np.diff(data[channel], prepend=np.nan, append=np.nan)))
        stuck[channel] = np.repeat(lengths >= shortest, lengths)
    return stuck


def fill_gaps(
    values: np.ndarray, axes: tuple[int, ...] = (-1,), *, missing: np.ndarray | None = None, linear: bool = False
) -> np.ndarray:
    """Replace each NaN, or each sample marked `missing`, from along `axes`, or by 0 where nothing is known there.

    It takes the nearest sample or, with `linear` along one axis, a straight line. Data without gaps is not copied.
    """
    missing = np.isnan(values) if missing is None else missing
    if not missing.any():
        return values
    from scipy.ndimage import distance_transform_edt

    filled, last = values.copy(), range(-len(axes), 0)
    parts, holes = np.moveaxis(filled, axes, last), np.moveaxis(missing, axes, last)
    for index in map(tuple, np.argwhere(holes.any(axis=tuple(last)))):
        part, gaps = parts[index], holes[index]
        if gaps.all():
            part[...] = 0
        elif linear:
            part[gaps] = np.interp(np.flatnonzero(gaps), np.flatnonzero(~gaps), part[~gaps])
        else:
            part[...] = part[tuple(distance_transform_edt(gaps, return_distances=False, return_indices=True))]
    return filled
