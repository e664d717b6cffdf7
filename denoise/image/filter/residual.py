"""What was removed must look like noise: spots and straight edges that stand out of it beyond chance are put back.

The filter learns from patches that are alike, so it dims what is faint and has no like nearby.
Planes have shape (height, width).
"""

from collections.abc import Callable, Iterable
from functools import cache
from itertools import product

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from denoise.image.pyramid import enlarge, halve, windows_at
from denoise.pca import orthonormal

_REACH, _EDGE_SIDE = 9, 32
_WIDTHS = (0.8, 1.15, 1.6, 2.2, 3.0)
_BLUR = np.outer([1, 3, 1], [1, 3, 1]).ravel() / 25
_WORTH_A_LOOK = 2.4  # standard deviations, at half size
_PEAKS = 0.2  # times z exp(-z^2 / 2) / width^2: the spots a pixel that noise alone gives with a score over z
_FALSE_SHARE = 0.3  # of the spots that are at least as clear: one is put back the less, the nearer it comes to this
_ALONE = 0.1  # of a spot's energy: the most that other detail around it may have
_BEYOND_CHANCE = 5.5  # among the million edges that are tried in a megapixel


def spare_detail(
    removed: np.ndarray, noisy: np.ndarray, levels: np.ndarray, shade: Callable[[np.ndarray], np.ndarray]
) -> None:
    """Take spots and edges out of `removed`. The noise is `levels`, at half size, times `shade` of the brightness."""
    if min(removed.shape) < _EDGE_SIDE:
        return
    small, small_removed = halve(noisy), halve(removed)
    halved_noise = levels * shade(small - small_removed) / 2
    _take_out(removed, _edges(small_removed / halved_noise))
    _take_out(removed, _spots(removed, noisy, _peaks(small, small - small_removed, halved_noise), levels, shade))


def _take_out(removed: np.ndarray, found: Iterable[tuple[int, int, np.ndarray]]) -> None:
    """Project out shapes of (count, side, side) at their top left corners, in turn, so that none counts twice."""
    for top, left, shapes in found:
        part = removed[max(top, 0) : top + shapes.shape[1], max(left, 0) : left + shapes.shape[2]]
        rows = shapes[:, max(-top, 0) :, max(-left, 0) :][:, : len(part), : part.shape[1]].reshape(len(shapes), -1)
        part -= (rows @ part.ravel() @ rows).reshape(part.shape)


def _peaks(small: np.ndarray, estimate: np.ndarray, noise: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the places in the halved picture that stand above or below even surroundings, or that were dimmed."""
    padded = np.pad(small, 1, "edge")
    blurred = padded[:-2] + 3 * padded[1:-1] + padded[2:]
    blurred = (blurred[:, :-2] + 3 * blurred[:, 1:-1] + blurred[:, 2:]) / 25
    coarse = halve(small)
    size = np.abs(blurred - enlarge(enlarge(halve(coarse), coarse.shape), small.shape))
    y, x = np.nonzero(size > _WORTH_A_LOOK * 0.41 * noise)  # the blur leaves 0.41 of white noise
    for step in ((0, 1), (1, 0), (0, -1), (-1, 0), (1, 1), (1, -1), (-1, 1), (-1, -1)):
        highest = size[y, x] >= size[np.clip(y + step[0], 0, len(size) - 1), np.clip(x + step[1], 0, size.shape[1] - 1)]
        y, x = y[highest], x[highest]
    # Most peaks are corners of things. Opposite points around a spot have the same mean, also on a slope.
    around = windows_at(estimate, y, x, 2)
    opposite = (around + around[:, ::-1])[:, [0, 2, 4, 10]] / 2
    dimmed = (
        np.abs(blurred[y, x] - around[:, [6, 7, 8, 11, 12, 13, 16, 17, 18]] @ _BLUR)
        > _WORTH_A_LOOK * 0.41 * noise[y, x]
    )
    worthy = dimmed | (np.ptp(opposite, axis=1) < size[y, x] / 2)
    return y[worthy], x[worthy]


@cache
def _spot_shapes() -> list[np.ndarray]:
    """Return for each width and centre a spot's orthonormal shapes, and its detector, blind to a sloping ground.

    Then come the pixels near each spot, and a basis there of the spot with its ground.
    """
    rows, columns = np.mgrid[-_REACH : _REACH + 1, -_REACH : _REACH + 1].reshape(2, -1)
    tables = []
    for width, down, across in product(_WIDTHS, *[(-0.25, 0.5, 1.25)] * 2):
        y, x = (rows - down) / width, (columns - across) / width
        spot, near = np.exp(-(y**2 + x**2) / 2), np.hypot(y, x) < 3 + 3 / width
        terms = np.array([1 + 0 * x, y, x, spot, spot * (y**2 + x**2), spot * y, spot * x]).T
        shapes, detector = orthonormal(terms[:, 3:]).T, orthonormal(terms)[:, 3]
        tables.append((shapes, detector, near, orthonormal(terms * near[:, None])))
    return [np.array(table, np.float32) for table in zip(*tables, strict=True)]


def _spots(
    removed: np.ndarray,
    noisy: np.ndarray,
    peaks: tuple[np.ndarray, np.ndarray],
    levels: np.ndarray,
    shade: Callable[[np.ndarray], np.ndarray],
) -> Iterable[tuple[int, int, np.ndarray]]:
    shapes, detectors, near, bases = _spot_shapes()
    y, x = 2 * peaks[0], 2 * peaks[1]
    windows, lost = windows_at(noisy, y, x, _REACH), windows_at(removed, y, x, _REACH)
    ground = windows.mean(axis=1)
    windows = (windows - ground[:, None]).astype(np.float32, copy=False)
    responses = windows @ detectors.T
    best = np.abs(responses).argmax(axis=1)
    energy, chosen = np.square(responses[np.arange(len(best)), best]), detectors[best]
    # The variance a third of the way from ground to spot makes the score close to a likelihood ratio.
    level = levels[peaks] * shade(ground + np.einsum("ij,ij,ij->i", windows, chosen, chosen) / 3)
    other_detail = np.empty(len(best))
    for index in np.unique(best):
        kept = (windows[best == index] - lost[best == index]) * near[index]
        other_detail[best == index] = np.square(kept).sum(axis=1) - np.square(kept @ bases[index]).sum(axis=1)
    # Amid other detail, a peak in the picture proves nothing, and only what was removed can testify.
    scores = (
        np.where(other_detail < _ALONE * energy, np.sqrt(energy), np.abs(np.einsum("ij,ij->i", lost, chosen))) / level
    )

    widths = np.repeat(_WIDTHS, len(shapes) // len(_WIDTHS))[best]
    for place, side in zip((y, x), noisy.shape, strict=True):  # at an edge, a window holds mirrored noise twice
        scores /= np.sqrt(1 + np.exp(-((np.maximum(np.minimum(place, side - 2 - place) - 1, 0) / widths) ** 2)))
    by_chance = _PEAKS * noisy.size / widths**2 * np.maximum(scores, 1) * np.exp(-(scores**2) / 2)
    is_bright = responses[np.arange(len(best)), best] > 0
    for kind in map(np.flatnonzero, (is_bright, ~is_bright)):  # stars are no evidence of dark spots
        beliefs = _beliefs(by_chance[kind] / 2)
        for index, belief in zip(kind[beliefs > 0], beliefs[beliefs > 0], strict=True):
            shape = shapes[best[index]].reshape(-1, 2 * _REACH + 1, 2 * _REACH + 1)
            yield y[index] - _REACH, x[index] - _REACH, shape * np.float32(np.sqrt(belief))


def _beliefs(by_chance: np.ndarray) -> np.ndarray:
    """The more spots a picture has, the fainter the ones that can be believed (Benjamini and Hochberg's rule)."""
    order = np.argsort(by_chance)
    false_share = np.minimum.accumulate((by_chance[order] / (np.arange(len(order)) + 0.05))[::-1])[::-1]
    return (1 - false_share / _FALSE_SHARE)[np.argsort(order)]


@cache
def _edge_shapes() -> tuple[np.ndarray, np.ndarray]:
    """Return lines and steps of every direction near the middle of a square, and their detectors at half size."""
    y, x = np.mgrid[:_EDGE_SIDE, :_EDGE_SIDE] - (_EDGE_SIDE - 1) / 2
    angles, offsets = np.linspace(0, np.pi, 20, endpoint=False)[:, None, None, None], np.arange(-8, 9, 2)[:, None, None]
    across = (x * np.cos(angles) + y * np.sin(angles) - offsets) / 1.4
    along = np.exp(-(((y * np.cos(angles) - x * np.sin(angles)) / (0.45 * _EDGE_SIDE)) ** 4))
    shapes = np.array([np.exp(-(across**2) / 2), across * np.exp(-(across**2) / 4)]) * along
    shapes = shapes.reshape(-1, 1, _EDGE_SIDE, _EDGE_SIDE).astype(np.float32)
    detectors = halve(shapes).reshape(len(shapes), -1)
    return shapes / np.linalg.norm(shapes, axis=(2, 3), keepdims=True), detectors.T / np.linalg.norm(detectors, axis=1)


def _edges(whitened: np.ndarray) -> Iterable[tuple[int, int, np.ndarray]]:
    shapes, detectors = _edge_shapes()
    side, hop = _EDGE_SIDE // 2, _EDGE_SIDE // 4
    squares = sliding_window_view(whitened.astype(np.float32, copy=False), (side, side))[::hop, ::hop]
    scores = np.abs(squares.reshape(-1, side**2) @ detectors).reshape(*squares.shape[:2], -1)
    for y, x in np.argwhere(scores.max(axis=2) > _BEYOND_CHANCE):
        yield 2 * hop * y, 2 * hop * x, shapes[scores[y, x].argmax()]
