"""Image patches as rows."""

from typing import Any

import numpy as np

from denoise.arrays import as_real, check_count, working_dtype
from denoise.extract import sliding
from denoise.extract.layout import ChannelAxis, ImageLayout


class PatchExtractor:
    """Cut an image into overlapping patches, one row each, and put rows back.

    Parameters
    ----------
    size : int or (int, int)
        A patch's height and width in pixels.
    stride : int
        The step between patches. The last row and column of the image always get a patch.
    channel_axis : int, "auto" or None
        "auto" reads a last axis of length 1, 3 or 4 as grey, RGB, or RGB plus an alpha that stays out of the rows.
        Axes before the picture's two are a stack, whose planes all add rows.

    Examples
    --------
    >>> image = np.arange(30.0).reshape(5, 6)
    >>> patches = PatchExtractor(3, stride=2)
    >>> patches.extract(image).shape
    (6, 9)
    >>> np.array_equal(patches.merge(patches.extract(image), like=image), image)
    True
    """

    def __init__(self, size: int | tuple[int, int], *, stride: int = 1, channel_axis: ChannelAxis = "auto") -> None:
        sides = size if isinstance(size, tuple | list) and len(size) == 2 else (size, size)
        self.size = (check_count(sides[0], "size"), check_count(sides[1], "size"))
        self.stride = check_count(stride, "stride")
        self.channel_axis = channel_axis

    def extract(self, data: Any) -> np.ndarray:
        """Return float rows of height x width x channels values, in reading order."""
        planes = self._planes(np.asarray(as_real(data, "data")))
        cells = np.empty(sliding.cell_shape(planes.shape, self.size, self.stride), working_dtype(planes.dtype))
        sliding.gather(planes, self.size, self.stride, cells)
        return cells.reshape(sliding.row_shape(cells.shape, 3)[::-1]).T

    def merge(self, rows: Any, *, like: Any) -> Any:
        """Average overlapping rows into an image shaped and typed as `like`, which also fills what no patch covers."""
        merged = sliding.float_copy(like)
        planes = self._planes(merged)
        shape = sliding.cell_shape(planes.shape, self.size, self.stride)
        cells = sliding.checked_rows(rows, sliding.row_shape(shape, 3)).T.reshape(shape)
        sliding.average(cells, self.size, self.stride, planes)
        return sliding.finished(merged, like)

    def _planes(self, image: np.ndarray) -> np.ndarray:
        planes = ImageLayout.of(image.shape, self.channel_axis, "data").planes(image)
        height, width = planes.shape[-2:]
        if self.size[0] > height or self.size[1] > width:
            raise ValueError(f"size={self.size} does not fit a {height}x{width} picture. Pass a smaller size.")
        return planes
