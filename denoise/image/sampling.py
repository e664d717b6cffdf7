"""A bounded, evenly spread sample of a picture, from which its noise and contrast are measured."""

from math import prod
from typing import Any

import numpy as np

_MOST_PIXELS = 1 << 20
_MOST_VALUES = 1 << 22
_TILE = 128


def sample_tiles(planes: Any) -> Any:
    """Return tiles of (channels, *stack, height, width) as (channels, tiles, height, width). Dask stays lazy."""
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
