"""Sliding windows of a signal as rows."""

from dataclasses import KW_ONLY, dataclass

import numpy as np

from denoise.arrays import check_axis, check_count

from .extractor import Extractor
from .frames import Frames


@dataclass(eq=False)
class WindowExtractor(Extractor):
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

    length: int
    _: KW_ONLY
    stride: int = 1
    axis: int = -1

    def __post_init__(self) -> None:
        self.length, self.stride = check_count(self.length, "length"), check_count(self.stride, "stride")

    def _frames(self, data: np.ndarray) -> tuple[np.ndarray, list[Frames]]:
        signal = np.moveaxis(data, check_axis(self.axis, data.ndim, "axis"), -1)
        if self.length > signal.shape[-1]:
            raise ValueError(f"length={self.length} exceeds the signal's {signal.shape[-1]} samples. Lower it.")
        return signal, [Frames(signal.shape[-1], self.length, self.stride)]
