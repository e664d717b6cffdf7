"""Measuring a whole picture or stack of shape (channels, *stack, height, width), in memory or on Dask."""

from dataclasses import replace
from math import prod
from typing import Any

import numpy as np

from denoise.arrays import is_lazy
from denoise.blas import single_threaded_blas
from denoise.blocks import cuts, regions, run_tasks

from .adaptive import as_floats
from .mosaic import is_mosaic, split_mosaic
from .noise.cells import CELL
from .noise.estimation import cell_levels, measure_noise
from .noise.model import NoiseModel

_BLOCK_CELLS = 64
_MOST_PIXELS = 1 << 20
_MOST_VALUES = 1 << 22
_TILE = 128


def sample_tiles(planes: Any) -> Any:
    """Return a bounded, evenly spread sample as (channels, tiles, height, width). Dask stays lazy."""
    n_channels, *stack, height, width = planes.shape
    budget = max(min(_MOST_PIXELS, _MOST_VALUES // n_channels), _TILE**2)
    if prod(stack) * height * width <= budget:
        return planes.reshape(n_channels, -1, height, width)
    tall, wide = min(height, _TILE), min(width, _TILE)
    grid = (*stack, height // tall, width // wide)
    count = min(budget // (tall * wide), prod(grid))
    # One tile from each of `count` equal runs, at a place that no regular pattern in the picture follows.
    picks = (np.arange(count) + np.arange(count) * 0.618034 % 1) * (prod(grid) / count)
    tiles = [
        planes[(slice(None), *plane, slice(y * tall, (y + 1) * tall), slice(x * wide, (x + 1) * wide))]
        for *plane, y, x in np.transpose(np.unravel_index(picks.astype(int), grid)).tolist()
    ]
    return np.stack(tiles, axis=1)


def sample_noise(planes: Any) -> NoiseModel:
    """Return the model, without its map, from a bounded sample."""
    values = as_floats(np.asarray(sample_tiles(planes)))[0]
    with single_threaded_blas():
        return measure_noise(split_mosaic(values) if is_mosaic(values) else values)[0]


def with_map(noise: NoiseModel, planes: Any) -> NoiseModel:
    """Add the map, for which every pixel is read: now, or for a Dask array when the map is computed."""
    shape = (*planes.shape[1:-2], *(-(-side // CELL) for side in planes.shape[-2:]))
    block = [*[1] * (len(shape) - 2), _BLOCK_CELLS, _BLOCK_CELLS]
    if is_lazy(planes):
        edges = list(map(cuts, shape, block))
        pixels = [
            np.minimum(CELL * np.array(each), side) for each, side in zip(edges[-2:], planes.shape[-2:], strict=True)
        ]
        own, theirs = ([tuple(np.diff(each).tolist()) for each in axes] for axes in (edges, edges[:-2] + pixels))
        cells = planes.rechunk((-1, *theirs)).map_blocks(
            _map_block, chunks=own, drop_axis=0, meta=np.empty((0,) * len(shape))
        )
    else:
        cells, parts = np.empty(shape), regions(shape, block)
        blocks = [planes[:, *part[:-2], *(slice(CELL * x.start, CELL * x.stop) for x in part[-2:])] for part in parts]
        for part, levels in zip(parts, run_tasks(_map_block, blocks), strict=True):
            cells[part] = levels
    return replace(noise, _cells=cells, _shape=planes.shape[1:])


def _map_block(planes: np.ndarray) -> np.ndarray:
    values, rows, columns = as_floats(planes)[0], *(-(-side // CELL) for side in planes.shape[-2:])
    if is_mosaic(values):
        levels = np.sqrt(np.mean(cell_levels(split_mosaic(values)) ** 2, axis=0)).repeat(2, axis=0).repeat(2, axis=1)
    else:
        levels = cell_levels(values)[0]
    return levels[:rows, :columns].reshape(*planes.shape[1:-2], rows, columns)
