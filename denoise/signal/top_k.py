"""The textbook method for signals (singular spectrum analysis): one basis for all windows of all channels."""

from functools import partial
from typing import Any

import numpy as np

from denoise.arrays import check_count
from denoise.blas import single_threaded_blas
from denoise.blocks import map_blocks, regions
from denoise.dsp.gaps import fill_gaps
from denoise.extract import WindowExtractor
from denoise.pca import Basis, fit_rows
from denoise.pca.rules import check_components, textbook
from denoise.progress import Progress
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
    """Reach the same result for many short series by taking the features as the rows, a few channels at a time."""
    n_positions = signal.shape[1] - windows.length + 1
    check_components(n_components, n_positions, f"the signal's {n_positions} windows")
    block = (max(1, _ROW_VALUES // (n_positions * windows.length)), None)
    rule = textbook(n_components, len(signal) * windows.length - 1, n_positions)
    with single_threaded_blas():
        basis = fit_rows((_features(windows, signal[part])[0] for part in regions(signal.shape, block)), rule=rule)
    project = partial(_project_features, windows, basis)
    return map_blocks(project, signal, block=block, margin=(0, 0), workers=workers, progress=progress)


def _features(windows: WindowExtractor, block: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return each feature's centred values over the windows, and its mean."""
    features = windows.extract(fill_gaps(np.asarray(block, float))).T
    mean = features.mean(axis=1, keepdims=True)
    return features - mean, mean


def _project_features(windows: WindowExtractor, basis: Basis, block: np.ndarray) -> np.ndarray:
    centred, mean = _features(windows, block)
    return np.where(np.isnan(block), block, windows.merge((mean + basis.shrink(centred)).T, like=block))
