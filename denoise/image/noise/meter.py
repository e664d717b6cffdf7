"""Mapping a picture's noise with the trained meter."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np

from denoise.dsp.gaps import fill_gaps
from denoise.image.pyramid import neighbourhood

from .cells import CELL, N_OCTAVES, cells_of, probes
from .network import TRAITS, read_noise

_FEWEST_PIXELS, _SHORTEST_SIDE = 400, 8
_MOST_CLASSES = 32
_DOUBT = (0.2, 0.5)  # the probability of noise over which a cell's level rises from nothing to its full value


@dataclass(frozen=True)
class NoiseMap:
    """What the meter reads in planes of one grey or one colour picture. Levels are in the picture's units."""

    planes: np.ndarray
    levels: np.ndarray  # (1 or 3 opponent channels, planes, rows, columns, octaves); 0 where there is no noise
    typical: np.ndarray  # (planes, rows, columns): the cells with noise, without those on the edge of a clean part
    brightness: np.ndarray
    odds: np.ndarray  # (planes, rows, columns, traits)

    def has(self, trait: str) -> bool:
        """Say whether the cells with noise show one of the `TRAITS`, on the whole."""
        return bool(np.sum(np.tanh(self.odds[..., TRAITS.index(trait)] / 2), where=self.typical) > 0)


@cache
def _weights() -> dict[str, np.ndarray]:
    with (files(__package__) / "meter.npz").open("rb") as file, np.load(file) as stored:
        return {name: values.astype(np.float32) for name, values in stored.items()}


def read_meter(planes: np.ndarray) -> NoiseMap:
    """Map floats of shape (1 or 3 channels, planes, height, width)."""
    n_channels, _, height, width = planes.shape
    pictures = _filled(planes).swapaxes(0, 1)
    if height % CELL or width % CELL:
        pictures = np.pad(pictures, [(0, 0), (0, 0), (0, -height % CELL), (0, -width % CELL)], "symmetric")
    cells = cells_of(pictures)
    logs, odds = read_noise(_weights(), cells)
    present = 0.5 + np.tanh(odds[..., 0] / 2) / 2
    present *= height * width >= _FEWEST_PIXELS and min(height, width) >= _SHORTEST_SIDE
    present[_are_labels(pictures)] = 0
    levels = np.maximum(np.exp(logs[..., : n_channels * N_OCTAVES]) - cells.floor, cells.floor / 20) * cells.unit
    levels, around = np.moveaxis(levels, -1, 0), neighbourhood(present)
    # A cell on the edge of a caption or a blown highlight reads low, though its other part has all its noise.
    inside = around.min(axis=0) >= _DOUBT[0]
    levels = np.where(inside, levels, neighbourhood(levels).max(axis=0))
    levels *= np.interp(around.mean(axis=0), _DOUBT, (0, 1))
    levels = np.moveaxis(levels.reshape(n_channels, N_OCTAVES, *present.shape), 1, -1)
    noisy = levels[0, ..., 0] > 0
    return NoiseMap(planes, levels, inside if 4 * inside.sum() > noisy.sum() else noisy, cells.brightness, odds)


def _filled(planes: np.ndarray) -> np.ndarray:
    """Bridge thin gaps, and leave wide ones blank: filled from their edges, they would look like clean streaks."""
    filled = fill_gaps(planes, (2, 3))
    if filled is not planes:
        np.copyto(
            filled, np.median(filled, axis=(2, 3), keepdims=True), where=neighbourhood(np.isnan(planes)).all(axis=0)
        )
    return filled


def _are_labels(pictures: np.ndarray) -> np.ndarray:
    """Say which pictures hold class labels. Photon counts take few values too, but their highest is rare and alone."""
    labels = np.count_nonzero(np.diff(probes(pictures)[0]), axis=1) < _MOST_CLASSES
    for index in np.flatnonzero(labels):
        top = pictures[index] == pictures[index].max()
        few = len(np.unique(pictures[index])) <= _MOST_CLASSES
        labels[index] = few and (top.mean() > 0.02 or 4 * np.sum(top[..., 1:] & top[..., :-1]) > top.sum() + 8)
    return labels
