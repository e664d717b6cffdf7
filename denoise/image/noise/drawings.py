"""Telling charts, text and pixel art from noisy pictures. Dense ink would otherwise measure as strong noise."""

import numpy as np

from denoise.image.noise.model import CORNER, MIDDLE
from denoise.image.noise.spectra import Squares


def is_drawn(luma: np.ndarray, squares: Squares) -> bool:
    """Say whether tiles of shape (tiles, height, width) are too plainly drawn to be worth measuring."""
    return _has_small_palette(luma) or _is_hard_edges(squares)


def is_ink(luma: np.ndarray, level: float) -> bool:
    """Say whether correlated "noise" of `level`, as a share of the picture's range, is small print or hatching."""
    if level > 0.16:  # noise spreads over six times its level
        return True
    if level < 0.08:
        return False
    values, counts = np.unique(luma, return_counts=True)
    paper = luma == values[counts.argmax()]
    # Noise that is clipped at one value leaves it on lone pixels. Paper shows in runs between the strokes.
    runs = paper[..., :-2] & paper[..., 1:-1]
    ends = np.count_nonzero(paper[..., 1:-1] & ~paper[..., 2:])
    return bool(paper.mean() > 0.15 and np.count_nonzero(runs & ~paper[..., 2:]) > 0.4 * ends)


def _has_small_palette(luma: np.ndarray) -> bool:
    """Noise gives many values, or a few evenly spaced ones when it is photon counts. Pixel art gives neither."""
    values = np.unique(luma.ravel()[:: luma.size // 20_000 + 1])
    if len(values) > 40:
        return False
    steps = np.diff(values)
    steps = steps[steps > 1e-6]  # equal sums of unequal colours differ by rounding
    return len(steps) < 3 or bool(np.median(steps) > 1.1 * steps.min())


def _is_hard_edges(squares: Squares) -> bool:
    """Sparse photon counts also have runs of equal pixels, but unlike edges they are as strong in every band."""
    energy = squares.energy[:, :, 0].sum(axis=0)
    edges = energy[:, squares.tied & energy.any(axis=0)]
    mostly_edges = edges.shape[1] > 2 * np.count_nonzero(~squares.tied)
    return bool(mostly_edges and np.median(edges[MIDDLE] - 2 * edges[CORNER]) > 0)
