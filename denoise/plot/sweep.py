"""The figure of the textbook reconstruction as the number of components grows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from denoise.arrays import check_count
from denoise.metrics import psnr
from denoise.plot import style
from denoise.plot.pictures import busiest_window
from denoise.subjects.kinds import ImageSubject, Kind, subject_of
from denoise.subjects.sweep import Sweep
from denoise.subjects.values import middle, peak_of

_STRIP = 5


def rank_sweep(
    noisy: Any,
    reference: Any = None,
    *,
    ranks: Sequence[int] | None = None,
    patch_size: int | None = None,
    window: int | None = None,
    kind: Kind = "auto",
    ax: Axes | None = None,
) -> Figure:
    """Show the textbook reconstruction as k grows: too few components blur, and too many bring the noise back.

    The curve is the PSNR or, with no reference, the amount removed. Data of more than 512x512 pixels, or half a
    million samples, is cut to that much from its middle.

    Parameters
    ----------
    noisy : image, signal or MNE object
    reference : like `noisy`, optional
    ranks : sequence of int, optional
        The values of k. By default about a dozen, from 1 to all.
    patch_size, window : int, optional
        A row's size: by default 8 pixels square; 64 samples; or, for three channels or more, one sample of each.
    kind : {"auto", "image", "signal"}
        As for `compare`.
    ax : Axes, optional
        Draw only the curve, there. A new figure also shows the reconstructions.

    Examples
    --------
    >>> clean = np.sin(np.arange(1000) / 9)
    >>> noisy = clean + np.random.default_rng(0).normal(scale=0.3, size=1000)
    >>> curve = rank_sweep(noisy, clean, ranks=[1, 2, 8, 32]).axes[0].lines[0]
    >>> int(curve.get_xdata()[curve.get_ydata().argmax()])
    2
    """
    sweep = Sweep(subject_of(noisy, kind), reference, patch_size=patch_size, window=window)
    if ranks is not None:
        sweep.ranks = sorted({check_count(rank, "ranks") for rank in ranks})
        if not sweep.ranks or sweep.ranks[-1] > sweep.projector.n_features_in_:
            raise ValueError(f"ranks={ranks!r} is not valid. Pass counts from 1 to {sweep.projector.n_features_in_}.")
    if ax is not None:
        return draw_curve(sweep, ax)
    figure = style.new_figure()
    figure.set_size_inches(10, 5.6)
    shown = [sweep.ranks[round(at)] for at in np.linspace(0, len(sweep.ranks) - 1, min(_STRIP, len(sweep.ranks)))]
    grid = figure.add_gridspec(2, len(shown), height_ratios=(2, 3))
    draw_curve(sweep, figure.add_subplot(grid[1, :]))
    _draw_strip(sweep, {rank: figure.add_subplot(grid[0, column]) for column, rank in enumerate(shown)})
    return figure


def draw_curve(sweep: Sweep, ax: Axes) -> Figure:
    """Draw the score of each rank."""
    ax = style.axes(ax)
    scores = np.array([sweep.score(rank) for rank in sweep.ranks])
    lines = ax.plot(sweep.ranks, scores, "o-", color=style.ACCENT, markersize=4)
    chosen = sweep.projector.n_components_
    marks = {f"Chosen: k = {chosen}": ax.axvline(chosen, color=style.ACCENT, linewidth=0.8, linestyle=":")}
    if sweep.truth is None:
        level, name, label = sweep.projector.sigma_, "Noise sigma", style.with_unit("Removed, RMS", sweep.subject.unit)
    else:
        level, name, label = psnr(sweep.truth, sweep.noisy, data_range=peak_of(sweep.truth)), "Noisy input", "PSNR (dB)"
        best = int(scores.argmax())
        marks[f"Best: k = {sweep.ranks[best]}, {scores[best]:.1f} dB"] = lines[0]
    if 0 < abs(level) < np.inf:
        marks[name] = ax.axhline(level, color=style.REMOVED, linewidth=1.2, linestyle="--")
    ax.set(xscale="log", xlabel="Components kept, k", ylabel=label)
    ticks = [rank for rank in (1, 2, 5, 10, 20, 50, 100, 200, 500, 1000) if rank <= sweep.ranks[-1]]
    ax.set_xticks(ticks, map(str, ticks))
    ax.xaxis.set_minor_locator(NullLocator())
    style.legend(ax, list(marks.values()), list(marks), loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3)
    return style.figure_of(ax)


def _draw_strip(sweep: Sweep, cells: dict[int, Axes]) -> None:
    for rank, ax in cells.items():
        ax.set_title(f"k = {rank}\n{sweep.caption(rank)}", fontsize=10)
        if isinstance(sweep.subject, ImageSubject):
            plane = middle(sweep.noisy if sweep.truth is None else sweep.truth)
            style.show_plane(ax, middle(sweep.output(rank))[busiest_window(plane, 128)], style.brightness_limits(plane))
        else:
            ax.plot(sweep.noisy[0, :400], color=style.FAINT, linewidth=0.6)
            ax.set_ylim(ax.get_ylim())
            ax.plot(sweep.output(rank)[0, :400], color=style.ACCENT, linewidth=1)
            ax.set_axis_off()
