"""Rounding an estimate to whole numbers without losing or adding light."""

from typing import Any

import numpy as np

from denoise.arrays import to_dtype
from denoise.dsp.counts import carried

_SIDE = 16
_TOLERATED = 1 / 64  # of the noise that was removed


def round_like(estimate: np.ndarray, noisy: np.ndarray, dtype: Any) -> np.ndarray:
    """Cast to `dtype`. The last two axes are the picture.

    A smooth 0.3 would round to 0 everywhere. In squares where rounding is that one-sided, each pixel's fraction
    is carried on to the next instead. That doubles the rounding error, so the other squares are rounded plainly.
    """
    if np.dtype(dtype).kind not in "iu":
        return to_dtype(estimate, dtype)
    rounded = np.rint(estimate)
    lost, removed = _square_sums(estimate - rounded), _square_sums(np.abs(noisy - estimate))
    one_sided = np.abs(lost) > _TOLERATED * removed
    if one_sided.any():
        chosen = one_sided.repeat(_SIDE, axis=-2).repeat(_SIDE, axis=-1)[..., : noisy.shape[-2], : noisy.shape[-1]]
        rounded[chosen] = carried(estimate[chosen])
    return to_dtype(_known(rounded), dtype)


def _square_sums(values: np.ndarray) -> np.ndarray:
    for axis in (-2, -1):
        values = np.add.reduceat(_known(values), np.arange(0, values.shape[axis], _SIDE), axis=axis)
    return values


def _known(values: np.ndarray) -> np.ndarray:
    values[np.isnan(values)] = 0
    return values
