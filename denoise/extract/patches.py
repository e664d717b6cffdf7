"""Image patches as rows."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from denoise.arrays import check_count

from .extractor import Extractor
from .frames import Frames
from .layout import ChannelAxis, ImageLayout

DEFAULT_PATCH_SIZE = 8  # of the textbook method, wherever it is used


@dataclass(eq=False)
class PatchExtractor(Extractor):
    """Cut an image into overlapping patches, one row each, and put rows back.

    Rows come in reading order, and hold height x width x channels values.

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

    size: Any
    _: KW_ONLY
    stride: int = 1
    channel_axis: ChannelAxis = "auto"

    def __post_init__(self) -> None:
        sides = self.size if isinstance(self.size, tuple | list) and len(self.size) == 2 else (self.size, self.size)
        self.size = tuple(check_count(side, "size") for side in sides)
        self.stride = check_count(self.stride, "stride")

    def _frames(self, data: np.ndarray) -> tuple[np.ndarray, list[Frames]]:
        planes = ImageLayout.of(data.shape, self.channel_axis, "data").planes(data)
        height, width = planes.shape[-2:]
        if self.size[0] > height or self.size[1] > width:
            raise ValueError(f"size={self.size} does not fit a {height}x{width} picture. Pass a smaller size.")
        return planes, [Frames(height, self.size[0], self.stride), Frames(width, self.size[1], self.stride)]

    def _order(self, ndim: int) -> tuple[list[int], int]:
        """A row is height x width x channels."""
        return [ndim - 3, ndim - 1, *range(ndim - 4), ndim - 4, ndim - 2], 3
