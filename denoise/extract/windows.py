"""Sliding windows of a signal as rows."""

from typing import Any

import numpy as np

from denoise.arrays import as_real, check_axis, check_count, working_dtype
from denoise.extract import sliding


class WindowExtractor:
    """Cut a signal into overlapping windows, one row each, and put rows back.

    Parameters
    ----------
    length : int
        A window's length in samples.
    stride : int
        The step between windows. The last samples always get a window.
    axis : int
        The time axis. All other axes are channels, whose windows stand side by side in a row.

    Examples
    --------
    >>> WindowExtractor(3, stride=2).extract(np.arange(6.0))
    array([[0., 1., 2.],
           [2., 3., 4.],
           [3., 4., 5.]])
    """

    def __init__(self, length: int, *, stride: int = 1, axis: int = -1) -> None:
        self.length = check_count(length, "length")
        self.stride = check_count(stride, "stride")
        self.axis = axis

    def extract(self, data: Any) -> np.ndarray:
        """Return float rows of channels x length values."""
        signal = self._time_last(np.asarray(as_real(data, "data")))
        shape = self._shape(signal)
        cells = np.empty(shape, working_dtype(signal.dtype))
        sliding.gather(signal, (self.length,), self.stride, np.moveaxis(cells, -2, 0))
        return cells.reshape(-1, shape[-1]).T

    def merge(self, rows: Any, *, like: Any) -> Any:
        """Average overlapping rows into a signal shaped and typed as `like`, which also fills what no window covers."""
        merged = sliding.float_copy(like)
        signal = self._time_last(merged)
        shape = self._shape(signal)
        cells = sliding.checked_rows(rows, sliding.row_shape(shape, signal.ndim)).T.reshape(shape)
        sliding.average(np.moveaxis(cells, -2, 0), (self.length,), self.stride, signal)
        return sliding.finished(merged, like)

    def _time_last(self, data: np.ndarray) -> np.ndarray:
        signal = np.moveaxis(data, check_axis(self.axis, data.ndim, "axis"), -1)
        if self.length > signal.shape[-1]:
            raise ValueError(f"length={self.length} exceeds the signal's {signal.shape[-1]} samples. Lower it.")
        return signal

    def _shape(self, signal: np.ndarray) -> tuple[int, ...]:
        return *signal.shape[:-1], self.length, len(sliding.window_starts(signal.shape[-1], self.length, self.stride))
