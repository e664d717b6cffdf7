"""Arrays as compact text inside a page. `unpack` in templates/common.js is the inverse."""

import base64
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np

_MOST_LEVELS = 1 << 27  # differences along two axes, with their sign, still fit 32 bits


def pack(values: np.ndarray, step: Any, axes: Sequence[int]) -> dict[str, Any]:
    """Round each row of `values` to multiples of its `step`, and compress the differences along `axes`.

    Equal values in two arrays stay equal, so the page can subtract them. NaN is kept.
    """
    rows = values.reshape(len(values), -1).astype(float)
    low, high = (np.nan_to_num(bound.reduce(rows, axis=1)) for bound in (np.fmin, np.fmax))
    finest = np.maximum((high - low) / _MOST_LEVELS, 1e-15 * np.maximum(np.abs(low), np.abs(high)))
    step = np.fmax(step, finest)
    step[step == 0] = 1
    base = np.rint(low / step) - 1  # leaves the code 0 for NaN
    codes = np.nan_to_num(np.rint(rows / step[:, None]) - base[:, None]).astype(np.int32).reshape(values.shape)
    for axis in axes:
        codes = np.diff(codes, axis=axis, prepend=np.int32(0))
    # Small numbers of either sign become small positive ones, whose high bytes, stored together, are all zero.
    folded = ((codes << 1) ^ (codes >> 31)).astype("<u4", order="C")
    planes = folded.view(np.uint8).reshape(-1, 4).T[: max((int(folded.max()).bit_length() + 7) // 8, 1)]
    squeezer = zlib.compressobj(strategy=zlib.Z_RLE)  # noise has no repeats worth searching for
    text = base64.b64encode(squeezer.compress(planes.tobytes()) + squeezer.flush()).decode()
    return {"shape": values.shape, "axes": list(axes), "base": base.tolist(), "step": step.tolist(), "bytes": text}
