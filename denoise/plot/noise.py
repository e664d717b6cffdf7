"""The noise that was measured in a picture."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .style import ACCENT, PALETTE, axes, figure_of, legend

_RGB = {"Red": "#d1352b", "Green": "#009e73", "Blue": ACCENT}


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
    return _levels(*_model(noise).by_brightness(), "Brightness (pixel value)", ax)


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
    return _levels(*_model(noise).by_frequency(), "Frequency (cycles per pixel)", ax)


def _model(noise: Any) -> Any:
    from ..image import NoiseModel, estimate_noise

    return noise if isinstance(noise, NoiseModel) else estimate_noise(noise)


def _levels(x: np.ndarray, sigmas: np.ndarray, label: str, ax: Axes | None) -> Figure:
    ax = axes(ax)
    numbered = {f"Channel {index}": PALETTE[index % len(PALETTE)] for index in range(len(sigmas))}
    colours = _RGB if len(sigmas) == 3 else numbered
    lines = [ax.plot(x, levels, color=colour)[0] for levels, colour in zip(sigmas, colours.values(), strict=True)]
    ax.set(xlabel=label, ylabel="Noise sigma (pixel value)", ylim=(0, 1.3 * np.nanmax(sigmas) or 1))
    if 1 < len(lines) <= len(PALETTE):
        legend(ax, lines, list(colours), loc="upper right", ncols=min(len(lines), 4))
    return figure_of(ax)
