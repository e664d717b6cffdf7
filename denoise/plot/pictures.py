"""Denoised pictures side by side, on one crop and one scale."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from typing import Any

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from denoise.plot import style
from denoise.subjects.kinds import ImageSubject, Subject
from denoise.subjects.values import difference, middle, rms

Window = tuple[slice, slice]

_CROP = 128
_MOST_COLUMNS = 7
_BLOCK = 8  # pixels; averaging over this many leaves the edges and little of the noise


@dataclass(frozen=True)
class Shown:
    """One version of the data, with the words to put beside it."""

    label: str
    data: Any
    caption: str = ""


def busiest_window(plane: np.ndarray, side: int, *, calmest: bool = False) -> Window:
    """Return the square with the most edges in it or, with `calmest`, the fewest at a middling brightness."""
    from scipy.ndimage import gaussian_filter, uniform_filter

    rows, columns = (length // _BLOCK for length in plane.shape[:2])
    centre = [length // 2 for length in plane.shape[:2]]
    if min(rows, columns) > 1:
        blocks = plane[: rows * _BLOCK, : columns * _BLOCK, plane.shape[2] // 2].reshape(rows, _BLOCK, columns, _BLOCK)
        coarse = np.nan_to_num(blocks.mean(axis=(1, 3), dtype=float))
        edges = np.hypot(*np.gradient(coarse))
        if calmest:  # clipped shadows and highlights are flat, but hold no noise to look at
            merit = -uniform_filter(edges + 0.02 * np.abs(coarse - np.median(coarse)), max(side // _BLOCK, 1))
        else:
            merit = gaussian_filter(np.sqrt(edges), side / _BLOCK / 3, mode="constant")
        centre = [int(index) * _BLOCK + _BLOCK // 2 for index in np.unravel_index(merit.argmax(), merit.shape)]
    top, left = (max(min(at - side // 2, size - side), 0) for at, size in zip(centre, plane.shape, strict=False))
    return slice(top, min(top + side, plane.shape[0])), slice(left, min(left + side, plane.shape[1]))


def checked_crop(subject: Subject, crop: Sequence[int] | None) -> Window | None:
    """Turn (left, top, width, height) into slices, if it lies inside the picture."""
    if crop is None:
        return None
    if not isinstance(subject, ImageSubject):
        raise ValueError(f"crop={crop!r} applies only to images. Leave it out.")
    shape = subject.values(subject.data).shape[1:]
    if len(crop) == 4:
        left, top, width, height = map(int, crop)
        if 0 <= left < left + width <= shape[1] and 0 <= top < top + height <= shape[0]:
            return slice(top, top + height), slice(left, left + width)
    raise ValueError(f"crop={crop!r} is not inside the {shape[1]}x{shape[0]} picture. Pass (left, top, width, height).")


def difference_limit(differences: Sequence[np.ndarray]) -> float:
    """Return one limit for all methods, which a single wild result does not stretch."""
    levels = [level for level in map(rms, differences) if level]
    return float(f"{3 * np.median(levels):.2g}") if levels else 1.0


def side_by_side(
    figure: Figure, subject: ImageSubject, noisy: Shown, results: list[Shown], reference: Shown | None, crop: Any = None
) -> Figure:
    """Draw one crop of each version and, beneath it, what that version lacks of the input."""
    panels = [noisy, *([reference] if reference else []), *results]
    planes = [middle(subject.values(panel.data)) for panel in panels]
    guide = planes[1 if len(planes) > 1 else 0]
    window = checked_crop(subject, crop) or busiest_window(guide, _CROP)
    limits = style.brightness_limits(planes[1 if reference else 0])
    removed = [difference(planes[0][window], plane[window]) for plane in planes]
    limit = difference_limit(removed[1:])

    bands = ceil(len(panels) / _MOST_COLUMNS)
    columns = ceil(len(panels) / bands)
    height, width = removed[0].shape[:2]
    side = 1.75 if columns > 3 else 2.6
    figure.set_size_inches(side * columns + 1.2, bands * (2 * side * np.clip(height / width, 0.3, 2) + 0.6))
    grids = [part.subplots(2, columns, squeeze=False) for part in figure.subfigures(bands, squeeze=False).flat]
    scale = ScalarMappable(Normalize(-limit, limit), "gray")
    for grid in grids:
        for ax in grid.flat:
            ax.set(xticks=[], yticks=[], frame_on=False)
        grid[1, 0].figure.colorbar(scale, ax=grid[1], aspect=14, shrink=0.9, pad=0.01, label="Input minus result")
    for index, panel in enumerate(panels):
        band, column = divmod(index, columns)
        upper, lower = grids[band][:, column]
        style.show_plane(upper, planes[index][window], limits)
        upper.set_title(f"{style.shortened(panel.label, 22)}\n{panel.caption}", fontsize=9.5, **style.LITERAL)
        if index:
            style.show_plane(lower, removed[index], (-limit, limit))
        else:
            _locate(lower, planes[0], window, limits)
        name = "Where the crop lies" if not index else "True noise" if panel is reference else "Removed"
        lower.set_xlabel(name, fontsize=8.5, color=style.SOFT, labelpad=2)
    return figure


def _locate(ax: Any, plane: np.ndarray, window: Window, limits: tuple[float, float]) -> None:
    stride = ceil(max(plane.shape[:2]) / 800)
    style.show_plane(ax, plane[::stride, ::stride], limits, "antialiased")
    (top, bottom), (left, right) = ((part.start / stride, part.stop / stride) for part in window)
    ax.add_patch(Rectangle((left - 0.5, top - 0.5), right - left, bottom - top, fill=False, color="#ffd23f", lw=1.5))
