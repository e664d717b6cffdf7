"""The noise that was measured in a picture."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from denoise.plot.style import PALETTE, axes, figure_of, legend
from denoise.subjects.kinds import noise_model_of


def noise_by_brightness(noise: Any, *, ax: Axes | None = None) -> Figure:
    """Plot the noise level against brightness. Shot noise rises with it, and clipping pulls the ends down.

    Parameters
    ----------
    noise : NoiseModel or image
        The result of `estimate_noise`, or a picture to measure.
    ax : Axes, optional

    Examples
    --------
    >>> figure = noise_by_brightness(np.random.default_rng(0).normal(size=(64, 64)))
    >>> figure.axes[0].get_xlabel()
    'Brightness (pixel value)'
    """
    model = noise_model_of(noise)
    return _levels(model.by_brightness(), model.channel_names, "Brightness (pixel value)", ax)


def noise_by_frequency(noise: Any, *, ax: Axes | None = None) -> Figure:
    """Plot the noise level against spatial frequency. White noise is flat; demosaicing and JPEG make it fall.

    Parameters
    ----------
    noise : NoiseModel or image
        The result of `estimate_noise`, or a picture to measure.
    ax : Axes, optional

    Examples
    --------
    >>> figure = noise_by_frequency(np.random.default_rng(0).normal(size=(64, 64)))
    >>> figure.axes[0].get_xlabel()
    'Frequency (cycles per pixel)'
    """
    model = noise_model_of(noise)
    return _levels(model.by_frequency(), model.channel_names, "Frequency (cycles per pixel)", ax)


def _levels(curves: tuple[np.ndarray, np.ndarray], names: list[str], label: str, ax: Axes | None) -> Figure:
    ax, (x, sigmas) = axes(ax), curves
    ax.set_prop_cycle(color=PALETTE)
    lines = ax.plot(x, sigmas.T, marker="o" if len(x) < 10 or not np.ptp(x) else None, markersize=4)
    ax.set(xlabel=label, ylabel="Noise sigma (pixel value)", ylim=(0, 1.3 * np.nanmax(sigmas) or 1))
    if 1 < len(lines) <= len(PALETTE):
        legend(ax, lines, names, loc="upper right", ncols=min(len(lines), 4))
    return figure_of(ax)
