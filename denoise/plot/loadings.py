"""The components themselves, drawn as the data is: patches, waveforms, scalp maps or a table."""

from math import ceil, isqrt, sqrt
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from denoise.arrays import check_count
from denoise.plot.projection import check_fitted
from denoise.plot.scalp import Scalp
from denoise.plot.style import ACCENT, FAINT, INK, LITERAL, axes, figure_of, shortened, show_plane

if TYPE_CHECKING:
    from denoise.pca.projector import PCAProjector

_MOST = {"patches": 24, "waveforms": 8, "scalp": 8, "table": 8}
_MOST_TABLE_ROWS = 20
_FEWEST_SAMPLES = 9  # fewer unnamed features read better as a table


def components(
    projector: "PCAProjector",
    *,
    kind: Literal["auto", "patches", "waveforms", "scalp", "table"] = "auto",
    shape: tuple[int, ...] | None = None,
    info: Any = None,
    feature_names: Any = None,
    count: int | None = None,
    ax: Axes | None = None,
) -> Figure:
    """Draw the leading components, each with its share of the variance.

    Parameters
    ----------
    projector : PCAProjector
        A fitted projector.
    kind : {"auto", "patches", "waveforms", "scalp", "table"}
        "auto" gives scalp maps with `info`; a table for named or few features; patches if `shape` is given or the
        components look like square ones; and otherwise waveforms.
    shape : tuple, optional
        One row's shape: (height, width) or (height, width, 3) for patches, and (channels, length) for waveforms.
    info : mne.Info, optional
        The channels, one for each feature, with a montage or standard names.
    feature_names : sequence of str, optional
        For the table. The default is the columns of the DataFrame that was fitted.
    count : int, optional
        How many components to draw at most: by default 24 patches, or 8 of any other kind.
    ax : Axes, optional

    Examples
    --------
    >>> from denoise import PCAProjector
    >>> projector = PCAProjector(2).fit(np.random.default_rng(0).normal(size=(50, 3)))
    >>> figure = components(projector, feature_names=["height", "weight", "age"])
    >>> [label.get_text() for label in figure.axes[0].get_yticklabels()]
    ['height', 'weight', 'age']
    """
    check_fitted(projector)
    n_features = projector.n_features_in_
    if kind != "auto" and kind not in _MOST:
        raise ValueError(f"kind={kind!r} is not known. Pass one of {list(_MOST)}, or leave it out.")
    sizes = {"shape": shape and np.prod(shape), "info": info and info["nchan"]}
    for name, size in (sizes | {"feature_names": None if feature_names is None else len(feature_names)}).items():
        if size is not None and size != n_features:
            raise ValueError(f"{name} describes {size} features, and the projector has {n_features}. They must agree.")
    names = getattr(projector, "feature_names_in_", None) if feature_names is None else feature_names
    scalp = None if info is None else Scalp.of(info)
    if kind == "auto":
        if info is not None:
            kind = "scalp" if scalp else "table"
        elif shape is None and (names is not None or n_features < _FEWEST_SAMPLES):
            kind = "table"
        else:
            kind = "patches" if shape or _looks_like_patches(projector) else "waveforms"
    if kind == "scalp" and not scalp:
        raise ValueError('kind="scalp" needs info with the positions of the channels. Call set_montage first.')
    if kind == "patches" and not (shape := shape or _square_shape(n_features)):
        raise ValueError(f"{n_features} features make no square patch. Pass shape=(height, width).")

    vectors = projector.components_[: _MOST[kind] if count is None else check_count(count, "count")]
    shares = [f"{share:.1%}" if share >= 0.001 else "<0.1%" for share in projector.explained_variance_ratio_]
    titles = [f"{number}: {share}" for number, share in enumerate(shares[: len(vectors)], 1)]
    ax = axes(ax)
    if kind == "table":
        _table(ax, vectors, titles, info["ch_names"] if names is None and info else names)
    elif kind == "waveforms":
        _waveforms(ax, vectors.reshape(len(vectors), *(shape or (1, -1))), titles)
    else:
        for cell, vector in zip(_cells(ax, titles), vectors, strict=True):
            peak = np.abs(vector).max()
            if kind == "scalp" and scalp:
                scalp.draw(cell, vector, cmap="RdBu_r", vlim=(-peak, peak))
            else:
                show_plane(cell, np.atleast_3d(vector.reshape(shape)), (-1.3 * peak, 1.3 * peak))  # never paper white
    return figure_of(ax)


def _square_shape(n_features: int) -> tuple[int, int, int] | None:
    for channels in (1, 3):
        side = isqrt(n_features // channels)
        if side * side * channels == n_features:
            return side, side, channels
    return None


def _looks_like_patches(projector: "PCAProjector") -> bool:
    """Tell 8x8 patches from windows of 64: in a patch, the step from one row's end to the next's start is a jump."""
    if not (shape := _square_shape(projector.n_features_in_)) or shape[0] < 3:
        return False
    side, _, channels = shape
    patterns = projector.components_ * np.sqrt(projector.explained_variance_)[:, None]
    steps = np.square(np.diff(patterns.reshape(len(patterns), -1, channels), axis=1)).sum(axis=(0, 2))
    return bool(np.median(steps[side - 1 :: side]) > 1.3 * np.median(steps))


def _cells(ax: Axes, titles: list[str]) -> list[Axes]:
    """Divide `ax` into a grid with one titled cell for each component."""
    ax.set_axis_off()
    columns = min(ceil(sqrt(1.5 * len(titles))), len(titles))
    rows = ceil(len(titles) / columns)
    cells = []
    for index, title in enumerate(titles):
        row, column = divmod(index, columns)
        cell = ax.inset_axes(((column + 0.05) / columns, 1 - (row + 0.98) / rows, 0.9 / columns, 0.76 / rows))
        cell.set_title(title, fontsize=9, pad=3)
        cells.append(cell)
    return cells


def _waveforms(ax: Axes, vectors: np.ndarray, titles: list[str]) -> None:
    """Stack (components, channels, length) on one scale, with the channels side by side."""
    _, channels, length = vectors.shape
    pitch, gap = 2.2 * np.abs(vectors).max(), 1.1 * length
    for row, vector in enumerate(vectors):
        ax.axhline(-row * pitch, color=FAINT, linewidth=0.5)
        ax.plot((np.arange(length) + gap * np.arange(channels)[:, None]).T, vector.T - row * pitch, color=ACCENT)
    ax.set_yticks(-pitch * np.arange(len(vectors)), titles)
    ax.set(xlabel="Sample in the window", ylabel="Component: share of variance")
    if channels > 1:
        ax.set_xticks(gap * np.arange(channels) + length / 2, map(str, range(channels)))
        ax.set_xlabel(f"Channel, each with a window of {length} samples")
    ax.spines["left"].set_visible(False)


def _table(ax: Axes, vectors: np.ndarray, titles: list[str], names: Any) -> None:
    names = [f"Feature {index}" for index in range(vectors.shape[1])] if names is None else list(map(str, names))
    shown = np.sort(np.argsort(-np.abs(vectors).max(axis=0))[:_MOST_TABLE_ROWS])
    loadings = vectors.T[shown]
    ax.imshow(loadings, cmap="RdBu_r", vmin=-1, vmax=1, aspect="auto")
    size = 9 if len(shown) <= 12 else 7.5
    for (row, column), value in np.ndenumerate(loadings):
        text = f"{round(value, 2) + 0:.2f}".replace("-", "\N{MINUS SIGN}")
        ax.text(column, row, text, ha="center", va="center", fontsize=size, color="white" if abs(value) > 0.6 else INK)
    ax.set_xticks(range(len(titles)), [title.replace(": ", "\n") for title in titles], fontsize=9)
    ax.set_yticks(range(len(shown)), [shortened(names[index], 28) for index in shown], fontsize=size, **LITERAL)
    ax.set_xlabel("Component, and its share of the variance")
    if len(shown) < len(names):
        ax.set_ylabel(f"The {len(shown)} of {len(names)} features that load most")
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
