"""Running a schedule of group passes over one picture whose noise has been scaled to 1."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import pairwise

import numpy as np

from denoise.blocks import run_stages
from denoise.image.filter.kernels import RUN, Filter, Planes, Update, filter_groups, update_rows
from denoise.progress import Progress

_KAISER_BETA = 1.8


@dataclass(frozen=True)
class Pass:
    """One sweep of the group filter, with reference patches `stride` pixels apart."""

    stride: int
    filter: Filter
    update: Update


def run_passes(
    noisy: np.ndarray,
    level: np.ndarray | None,
    passes: Sequence[Pass],
    *,
    n_guides: int,
    workers: int,
    progress: Progress = False,
) -> np.ndarray:
    """Return the estimate of `noisy`, of shape (channels, height, width).

    `level` is each sample's noise level, or None for 1 throughout. Patches are matched on the first `n_guides`
    channels.
    """
    reach = max(step.filter.search + step.filter.size for step in passes)
    height, width = (max(side, reach) for side in noisy.shape[1:])
    original = padded(noisy, height, width)
    levels = original[:0] if level is None else padded(level, height, width)
    estimate, pilot, removed = (np.zeros(original.shape, np.float32) for _ in range(3))
    planes = Planes(original, levels, original.copy(), estimate, pilot, original[:n_guides].copy(), removed)

    # Groups reach into the neighbouring strips but no further, so every other strip can run at once.
    n_strips = height // reach
    strips = list(pairwise(height * index // n_strips for index in range(n_strips + 1)))
    stages: list[list[Callable[[], None] | None]] = []
    for number, step in enumerate(passes):
        window, runs, windows = patch_layout(step.filter.size, original.shape)
        uses = np.zeros(original[0].size, np.uint16)
        # Each pass gets another grid, so that their errors do not line up.
        ys = _grid(height - step.filter.size, step.stride, 2 * number + number // 2)
        xs = _grid(width - step.filter.size, step.stride, 3 * number + number // 3)
        filters = [
            partial(filter_groups, planes, width, ys[(ys >= start) & (ys < stop)], xs, step.filter, runs, windows, uses)
            for start, stop in strips
        ]
        stages += [[task if index % 2 == parity else None for index, task in enumerate(filters)] for parity in (0, 1)]
        stages.append([partial(update_rows, planes, width, *strip, step.update, window, uses) for strip in strips])
    run_stages(stages, workers=workers, progress=progress)
    return estimate[:, : noisy.shape[1], : noisy.shape[2]]


def padded(planes: np.ndarray, height: int, width: int) -> np.ndarray:
    """Mirror a picture smaller than a search window, and leave room for vectors past each row's end."""
    if planes.shape[1:] != (height, width):
        planes = np.pad(planes, ((0, 0), (0, height - planes.shape[1]), (0, width - planes.shape[2])), "symmetric")
    # An odd number of cache lines a row keeps the rows of a patch from evicting each other.
    wider = np.zeros((len(planes), height, -(-width // 32) * 32 + 16), np.float32)
    wider[..., :width] = planes
    return wider


def _grid(last: int, stride: int, offset: int) -> np.ndarray:
    """Return positions `stride` apart that include 0 and `last`."""
    return np.arange(-(-offset % stride), last + stride, stride).clip(0, last)


@lru_cache(maxsize=64)
def patch_layout(size: int, shape: tuple[int, int, int]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the merge window, and each run's offsets and weights: see `filter_groups`."""
    n_channels, height, pitch = shape
    window = np.kaiser(size, _KAISER_BETA).astype(np.float32)
    channel, y, x = np.mgrid[:n_channels, :size, :size:RUN].reshape(3, -1)
    runs = np.column_stack([(channel * height + y) * pitch + x, (channel * size + y) * size + x])
    return window, runs, window[y, None] * np.pad(window, (0, RUN))[x[:, None] + np.arange(RUN)]
