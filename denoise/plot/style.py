"""What all figures share: colours, tidy axes, and text that is never read as mathematics."""

from collections.abc import Sequence
from typing import Any, TypedDict

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from denoise.subjects.values import squeezed

INK, SOFT, FAINT, ACCENT, REMOVED, SPAN = "#1c2330", "#5b6575", "#aab2bf", "#0b62c4", "#c2410c", "#fff3cf"
PALETTE = (ACCENT, "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6a3d9a", "#8c564b")
PANEL = (5.6, 3.9)  # inches


class _Literal(TypedDict):
    parse_math: bool
    usetex: bool


LITERAL: _Literal = {"parse_math": False, "usetex": False}  # for any text that holds a user's words


def new_figure() -> Figure:
    """Return a figure that `pyplot.show` and notebooks know about."""
    from matplotlib import pyplot

    return pyplot.figure(figsize=PANEL, layout="constrained")


def unlisted_figure() -> Figure:
    """Return a figure for saving only, which needs no display and leaves pyplot's state alone."""
    return Figure(figsize=PANEL, layout="constrained")


def axes(ax: Axes | None) -> Axes:
    """Return `ax`, or the axes of a new figure, without the top and right lines."""
    ax = new_figure().add_subplot() if ax is None else ax
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def figure_of(ax: Axes) -> Figure:
    """Return the whole figure, also for axes in a subfigure."""
    return ax.figure.figure


def legend(ax: Axes, handles: Sequence[Any], labels: Sequence[str], **options: Any) -> None:
    """Add a legend whose labels stay as they were typed."""
    made = ax.legend(handles, ["-"] * len(handles), **{"frameon": False, "fontsize": 9} | options)
    for text, label in zip(made.get_texts(), labels, strict=True):
        text.set(text=label, **LITERAL)


def with_unit(label: str, unit: str) -> str:
    return f"{label} ({unit})" if unit else label


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"


def brightness_limits(plane: np.ndarray) -> tuple[float, float]:
    """Return the values to draw as black and white. Deep pictures seldom fill their range, so they are stretched."""
    if plane.dtype == np.uint8:
        return 0.0, 255.0
    sample = plane[:: 1 + plane.shape[0] // 1000, :: 1 + plane.shape[1] // 1000].astype(float)
    low, high = np.nan_to_num(np.nanpercentile(sample, [0.1, 99.99])).tolist()  # sparse spots are few pixels
    return low, high if high > low else low + (abs(low) or 1)


def show_plane(ax: Axes, plane: np.ndarray, limits: tuple[float, float], interpolation: str = "nearest") -> AxesImage:
    """Draw (height, width, channels) values between shared limits, with no ticks or frame."""
    low, high = limits
    ax.set(xticks=[], yticks=[], frame_on=False)
    levels = np.nan_to_num(np.clip((squeezed(plane).astype(float) - low) / (high - low), 0, 1))
    return ax.imshow(levels, cmap="gray", vmin=0, vmax=1, interpolation=interpolation)
