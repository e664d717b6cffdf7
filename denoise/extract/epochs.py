"""Stretches of a signal that follow given onsets, as rows."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from denoise.arrays import as_real, check_axis, check_count

from .extractor import Extractor
from .frames import Frames


@dataclass(eq=False)
class EpochExtractor(Extractor):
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

    onsets: Any
    length: int
    _: KW_ONLY
    axis: int = -1

    def __post_init__(self) -> None:
        starts = np.asarray(as_real(self.onsets, "onsets"))
        if starts.ndim != 1 or not np.all((starts >= 0) & (starts == np.rint(starts))):
            raise ValueError(f"onsets={starts} is not valid. Pass a flat list of whole sample numbers from 0 up.")
        self.onsets, self.length = starts.astype(np.intp), check_count(self.length, "length")

    def _frames(self, data: np.ndarray) -> tuple[np.ndarray, list[Frames]]:
        signal = np.moveaxis(data, check_axis(self.axis, data.ndim, "axis"), -1)
        if (last := self.onsets.max()) + self.length > signal.shape[-1]:
            raise ValueError(
                f"The epoch of length={self.length} at onset {last} runs past the signal's {signal.shape[-1]} samples. "
                "Drop that onset, or lower length."
            )
        return signal, [Frames(signal.shape[-1], self.length, onsets=self.onsets)]
