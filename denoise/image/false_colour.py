"""One measurement shown through a colour scale. Its noise runs along that scale, unlike any camera's."""

from typing import NamedTuple

import numpy as np

_FEWEST, _MOST = 8, 768  # colours: a scale has 256, and a caption or scale bar adds some
_GLANCE = 4096  # pixels, among which a photo already has too many colours
_ON_SCALE = 0.8  # of the pixels that differ from their neighbour
_NEAR, _APART = 3.0, 30.0  # usual steps: a colour of the scale, and an end that is a bar or a border
_FINGERPRINT = np.array([1, np.pi**5, np.pi**10])  # weights that give each colour a number of its own


class FalseColour(NamedTuple):
    colours: np.ndarray  # (steps, 3), from the darker end
    places: np.ndarray  # how far along the scale each is
    values: np.ndarray  # each pixel's place, as one channel; NaN for a colour that is not on the scale

    @property
    def is_tint(self) -> bool:
        """Whether the scale is a straight line, as for one channel of a microscope, and no chart's colour map."""
        line = self.colours[0] + np.outer(self.places / self.places[-1], self.colours[-1] - self.colours[0])
        return bool(np.linalg.norm(self.colours - line, axis=1).max() <= _NEAR * np.median(np.diff(self.places)))

    def change(self, removed: np.ndarray) -> np.ndarray:
        """Return what each of the three channels loses when `removed` is taken from the values."""
        after, before = np.nan_to_num(self.values - removed)[0], np.nan_to_num(self.values)[0]
        return np.array([np.interp(before, self.places, c) - np.interp(after, self.places, c) for c in self.colours.T])


def find_false_colour(planes: np.ndarray) -> FalseColour | None:
    """Return the scale if the colours of (channels, planes, height, width) lie on one open curve."""
    pixels = planes.reshape(len(planes), -1)
    if len(planes) != 3 or len(np.unique(_FINGERPRINT @ pixels[:, :: pixels.shape[1] // _GLANCE + 1])) > _MOST:
        return None
    prints = np.sum(_FINGERPRINT[:, None] * pixels, axis=0)  # BLAS may round equal colours differently
    if not _FEWEST <= len(known := np.unique(prints)) <= _MOST:
        return None
    labels, colours = np.searchsorted(known, prints), np.empty((len(known), 3))
    colours[labels] = pixels.T
    colours = colours[np.isfinite(known)]
    uses = np.bincount(labels[1:], np.diff(labels) != 0)[: len(colours)]
    distances = np.linalg.norm(colours[:, None] - colours, axis=2)
    path = _busiest_path(distances, uses)
    path = path[:: 1 if colours[path[0]].sum() <= colours[path[-1]].sum() else -1]
    steps = distances[path[:-1], path[1:]]
    path = path[int(steps[0] > _APART * np.median(steps)) : len(path) - int(steps[-1] > _APART * np.median(steps))]
    steps = distances[path[:-1], path[1:]]
    on_scale = distances[:, path].min(axis=1) <= _NEAR * np.median(steps)
    # On a closed scale, such as one of angles, the mean of two like colours from either end would be the opposite one.
    is_closed = distances[path[0], path[-1]] <= _NEAR * np.median(steps)
    if len(path) < _FEWEST or is_closed or uses[path].sum() < _ON_SCALE * uses.sum():
        return None
    places, by_label = np.r_[0, np.cumsum(steps)], np.full(len(known), np.nan, planes.dtype)
    by_label[: len(colours)] = np.where(on_scale, places[distances[:, path].argmin(axis=1)], np.nan)
    return FalseColour(colours[path], places, by_label[labels].reshape(1, *planes.shape[1:]))


def _busiest_path(distances: np.ndarray, uses: np.ndarray) -> np.ndarray:
    """Join the colours by the shortest tree, and return the path through it whose colours are used most."""
    from scipy.sparse import csgraph

    # A dense matrix would lose its tiny entries, which SciPy takes for missing edges.
    tree = csgraph.minimum_spanning_tree(distances / distances[distances > 0].min()).tocoo()
    tree.data = uses[tree.row] + uses[tree.col] + 1
    first = csgraph.dijkstra(tree, directed=False, indices=0).argmax()
    lengths, before = csgraph.dijkstra(tree, directed=False, indices=first, return_predecessors=True)
    path = [lengths.argmax()]
    while path[-1] != first:
        path.append(before[path[-1]])
    return np.array(path)
