"""The textbook method for signals (singular spectrum analysis): one basis for all windows of all channels."""

from functools import partial
from typing import Any

import numpy as np

from denoise.arrays import check_count, fill_missing
from denoise.blocks import Progress, map_blocks, regions, single_threaded_blas
from denoise.extract import WindowExtractor
from denoise.pca.moments import Moments
from denoise.pca.projector import PCAProjector, check_components
from denoise.textbook import TopK

_DEFAULT_WINDOW = 64
_QUICK_FEATURES = 1024  # a covariance of this size is decomposed in a fraction of a second
_MOST_POSITIONS = 4096
_ROW_VALUES = 1 << 20


def top_k(
    signal: Any, n_components: int | float | str, window: int | None, *, workers: int | None, progress: Progress
) -> Any:
    """Rebuild (channels, time) from the top components of its sliding windows."""
    n_channels, n_samples = signal.shape
    if window is None:
        window = max(1, min(_DEFAULT_WINDOW, n_samples // 2, _QUICK_FEATURES // n_channels))
    if check_count(window, "window") > n_samples:
        raise ValueError(f"window={window} exceeds the signal's {n_samples} samples. Lower it, or check axis.")
    windows, n_positions = WindowExtractor(window), n_samples - window + 1
    if n_channels * window > max(n_positions, _QUICK_FEATURES) and n_positions <= _MOST_POSITIONS:
        return _top_k_of_few_rows(signal, n_components, windows, workers=workers, progress=progress)
    return TopK(windows, span=(None, window)).denoise(signal, n_components, workers=workers, progress=progress)


def _top_k_of_few_rows(
    signal: Any, n_components: int | float | str, windows: WindowExtractor, *, workers: int | None, progress: Progress
) -> Any:
    """Reach the same result through the rows' Gram matrix, a few channels at a time, for many short series."""
    n_positions = signal.shape[1] - windows.length + 1
    check_components(n_components, n_positions, f"the signal's {n_positions} windows")
    block = (max(1, _ROW_VALUES // (n_positions * windows.length)), None)
    gram = np.zeros((n_positions, n_positions))
    with single_threaded_blas:
        for region in regions(signal.shape, block):
            rows = windows.extract(fill_missing(np.asarray(signal[region], float), (1,)))
            rows -= rows.mean(axis=0)
            gram += rows @ rows.T
        moments = Moments(len(signal) * windows.length, np.zeros(n_positions), gram)
        project = partial(_project_columns, windows, PCAProjector(n_components).fit_moments(moments))
    return map_blocks(project, signal, block=block, margin=(0, 0), workers=workers, progress=progress)


def _project_columns(windows: WindowExtractor, projector: PCAProjector, block: np.ndarray) -> np.ndarray:
    rows = windows.extract(fill_missing(block.astype(float), (1,)))
    mean = rows.mean(axis=0)
    rebuilt = windows.merge(mean + projector.reconstruct((rows - mean).T).T, like=block)
    np.copyto(rebuilt, block, where=np.isnan(block))
    return rebuilt
