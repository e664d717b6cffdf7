"""Which axes of an array are the picture, its channels and its stack."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from denoise.arrays import check_axis

ChannelAxis = int | Literal["auto"] | None


@dataclass(frozen=True)
class ImageLayout:
    """How to read an array of a given shape as (channels, *stack, height, width)."""

    channel_axis: int | None
    has_alpha: bool = False

    @classmethod
    def of(cls, shape: tuple[int, ...], channel_axis: ChannelAxis, name: str = "image") -> "ImageLayout":
        """Apply the rule for `channel_axis`: "auto" takes a last axis of length 1, 3 or 4 as grey, RGB or RGBA."""
        if len(shape) < 2:
            raise ValueError(f"{name} has shape {shape}. Pass at least (height, width), or use denoise_signal.")
        if channel_axis is None:
            return cls(None)
        if isinstance(channel_axis, str) and channel_axis == "auto":
            return cls(len(shape) - 1, shape[-1] == 4) if len(shape) > 2 and shape[-1] in (1, 3, 4) else cls(None)
        axis = check_axis(channel_axis, len(shape), "channel_axis")
        if len(shape) == 2:
            raise ValueError(f"channel_axis={channel_axis} leaves no picture in shape {shape}. Pass None for grey.")
        return cls(axis)

    def planes(self, image: Any) -> Any:
        """Return a view of shape (channels, *stack, height, width), without alpha."""
        planes = image[None] if self.channel_axis is None else np.moveaxis(image, self.channel_axis, 0)
        return planes[:3] if self.has_alpha else planes

    def per_axis(self, ndim: int, *, channels: Any, stack: Any, picture: tuple[Any, Any]) -> tuple[Any, ...]:
        """Return one value for each axis of the image, by its role."""
        values = [stack] * (ndim - 2 - (self.channel_axis is not None)) + list(picture)
        if self.channel_axis is not None:
            values.insert(self.channel_axis, channels)
        return tuple(values)
