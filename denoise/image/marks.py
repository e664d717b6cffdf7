"""Values that mark missing data, padding or a mask. They lie far from all others, and must come back unchanged."""

import numpy as np

from .noise.cells import probes

_GAP = 8  # usual steps between neighbouring pixels
_ABSURD = 1e4  # times the range of all other values


def set_marks_aside(values: np.ndarray) -> np.ndarray | None:
    """Return where (channels, planes, height, width) hold a mark, if anywhere.

    In `values`, marks are moved close enough to the rest for float32 to resolve the noise beside them.
    """
    marks = None
    for index, (channel, step) in enumerate(zip(values, probes(np.nan_to_num(values))[1], strict=True)):
        lowest, highest = (float(end.reduce(channel, axis=None)) for end in (np.fmin, np.fmax))
        rest = channel[(channel > lowest) & (channel < highest)]
        if not rest.size:
            continue
        low, high = float(rest.min()), float(rest.max())
        for end, gap in ((lowest, low - lowest), (highest, highest - high)):
            if gap <= _GAP * min(step, high - low) or low == high:
                continue
            marked = channel == end
            # Single pixels at the top of the scale are hot, and not marks.
            if (
                end == lowest
                or gap > _ABSURD * (high - low)
                or np.any(marked[..., 2:] & marked[..., 1:-1] & marked[..., :-2])
            ):
                marks = np.zeros(values.shape, bool) if marks is None else marks
                marks[index] |= marked
                channel[marked] = np.clip(end, 2 * low - high, 2 * high - low)
    return marks
