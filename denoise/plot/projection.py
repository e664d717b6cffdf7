"""How much each component holds, and where the rows land."""

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from denoise.plot.style import ACCENT, FAINT, INK, PALETTE, REMOVED, axes, figure_of, legend, shortened

if TYPE_CHECKING:
    from denoise.pca.projector import PCAProjector

_MOST_POINTS = 5000
_MOST_GROUPS = 2 * len(PALETTE)


def scree(projector: "PCAProjector", *, ax: Axes | None = None) -> Figure:
    """Plot each component's variance and the cumulative share, with the noise floor and the number kept.

    Parameters
    ----------
    projector : PCAProjector
        A fitted projector.
    ax : Axes, optional

    Examples
    --------
    >>> from denoise import PCAProjector
    >>> figure = scree(PCAProjector(2).fit(np.random.default_rng(0).normal(size=(50, 6))))
    >>> figure.axes[0].get_xlabel()
    'Component'
    """
    check_fitted(projector)
    ax = axes(ax)
    variances, kept = projector.spectrum_, projector.n_components_
    numbers, share = np.arange(1, len(variances) + 1), np.cumsum(variances) / (variances.sum() or 1)
    # Directions that the data does not span hold only rounding error, which would stretch the axis by decades.
    visible = np.where(variances > 1e-12 * variances[0], variances, np.nan)
    size = 6 if len(variances) <= 40 else 3.5
    lines = ax.plot(numbers[:kept], visible[:kept], "o", color=ACCENT, markersize=size)
    labels = [f"Kept: k = {kept}, {share[kept - 1]:.1%} of the variance"]
    if kept < len(variances):
        lines += ax.plot(numbers[kept:], visible[kept:], "o", color=FAINT, markersize=size)
        labels.append("Dropped")
        ax.axvline(kept + 0.5, color=ACCENT, linewidth=0.8, linestyle=":")
    if projector.noise_floor_ > 0:
        lines.append(ax.axhline(projector.noise_floor_, color=REMOVED, linewidth=1.2, linestyle="--"))
        labels.append(f"Noise floor (sigma {projector.sigma_:.3g})")
    ax.set(xlabel="Component", ylabel="Variance", yscale="log" if variances[0] > 0 else "linear")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))

    cumulative = ax.twinx()
    lines += cumulative.plot(numbers, share, color=INK, linewidth=1.2)
    cumulative.set(ylabel="Cumulative share of variance", ylim=(0, 1.03))
    cumulative.yaxis.set_major_formatter(PercentFormatter(1))
    cumulative.spines["top"].set_visible(False)
    legend(ax, lines, [*labels, "Cumulative share"], loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
    return figure_of(ax)


def scores(projector: "PCAProjector", rows: Any, *, labels: Any = None, ax: Axes | None = None) -> Figure:
    """Plot rows by their scores on the first two components.

    Parameters
    ----------
    projector : PCAProjector
        A fitted projector that keeps two components or more.
    rows : (n_rows, n_features) array or DataFrame
        Of more than 5,000, that many are drawn, evenly spaced.
    labels : sequence, optional
        The group of each row, shown by colour; up to 16 groups.
    ax : Axes, optional

    Examples
    --------
    >>> from denoise import PCAProjector
    >>> rows = np.random.default_rng(0).normal(size=(50, 6))
    >>> figure = scores(PCAProjector(2).fit(rows), rows, labels=["a", "b"] * 25)
    """
    check_fitted(projector)
    if projector.n_components_ < 2:
        raise ValueError("projector keeps 1 component, and the plot needs 2. Fit one with n_components=2.")
    points = np.asarray(projector.transform(rows))
    groups = np.zeros(len(points), int) if labels is None else np.asarray(labels).astype(str)
    if groups.shape != (len(points),):
        raise ValueError(f"labels has shape {groups.shape}. Pass one label for each of the {len(points)} rows.")
    names = list(dict.fromkeys(groups.tolist()))
    if len(names) > _MOST_GROUPS:
        raise ValueError(f"labels holds {len(names)} groups. Pass {_MOST_GROUPS} or fewer.")
    ax = axes(ax)
    drawn = np.linspace(0, len(points) - 1, min(len(points), _MOST_POINTS)).astype(int)
    look: dict[str, Any] = {"s": 20, "alpha": 0.8} if len(drawn) < 1000 else {"s": 6, "alpha": 0.35}
    dots = []
    for index, name in enumerate(names):
        x, y = points[drawn[groups[drawn] == name], :2].T
        shape, colour = divmod(index, len(PALETTE))
        dots.append(ax.scatter(x, y, color=PALETTE[colour], marker="o^"[shape], linewidths=0, **look))
    first, second = projector.explained_variance_ratio_[:2]
    ax.set(xlabel=f"Component 1 ({first:.1%} of the variance)", ylabel=f"Component 2 ({second:.1%})")
    if labels is not None:
        legend(ax, dots, [shortened(name, 24) for name in names], loc="upper left", bbox_to_anchor=(1, 1))
    return figure_of(ax)


def check_fitted(projector: Any) -> None:
    """Refuse anything but a fitted projector."""
    if not hasattr(projector, "spectrum_"):
        raise ValueError(f"projector is a {type(projector).__name__} with no fit. Pass PCAProjector().fit(rows).")
