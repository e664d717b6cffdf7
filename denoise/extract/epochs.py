"""Stretches of a signal that follow given onsets, as rows."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from denoise.arrays import as_real, check_axis, check_count, working_dtype
from denoise.extract import sliding


class EpochExtractor:
    """Cut one epoch from a signal at each onset, one row each, and put rows back.

    Parameters
    ----------
    onsets : array of int
        Each epoch's first sample. Epochs may overlap and come in any order.
    length : int
        An epoch's length in samples.
    axis : int
        The time axis. All other axes are channels, whose epochs stand side by side in a row.

    Examples
    --------
    >>> EpochExtractor([1, 5], 2).extract(np.arange(8.0))
    array([[1., 2.],
           [5., 6.]])
    """

    def __init__(self, onsets: ArrayLike, length: int, *, axis: int = -1) -> None:
        starts = np.asarray(as_real(onsets, "onsets"))
        if starts.ndim != 1 or not np.all((starts >= 0) & (starts == np.rint(starts))):
            raise ValueError(f"onsets={starts} is not valid. Pass a flat list of whole sample numbers from 0 up.")
        self.onsets = starts.astype(np.intp)
        self.length = check_count(length, "length")
        self.axis = axis

    def extract(self, data: Any) -> np.ndarray:
        """Return float rows of channels x length values."""
        signal = self._time_last(np.asarray(as_real(data, "data")))
        epochs = [signal[..., onset : onset + self.length] for onset in self.onsets]
        return np.array(epochs, dtype=working_dtype(signal.dtype)).reshape(len(epochs), -1)

    def merge(self, rows: Any, *, like: Any) -> Any:
        """Return `like` with its epochs replaced by `rows`, averaged where they overlap."""
        merged = sliding.float_copy(like)
        signal = self._time_last(merged)
        shape = (len(self.onsets), *signal.shape[:-1], self.length)
        epochs = sliding.checked_rows(rows, sliding.row_shape(shape, 1)[::-1]).reshape(shape)
        total, count = np.zeros(signal.shape), np.zeros(signal.shape[-1])
        for onset, epoch in zip(self.onsets, epochs, strict=True):
            total[..., onset : onset + self.length] += epoch
            count[onset : onset + self.length] += 1
        np.divide(total, count, out=signal, where=count > 0)
        return sliding.finished(merged, like)

    def _time_last(self, data: np.ndarray) -> np.ndarray:
        signal = np.moveaxis(data, check_axis(self.axis, data.ndim, "axis"), -1)
        if (last := self.onsets.max()) + self.length > signal.shape[-1]:
            raise ValueError(
                f"The epoch of length={self.length} at onset {last} runs past the signal's {signal.shape[-1]} samples. "
                "Drop that onset, or lower length."
            )
        return signal
