"""What an image file holds, whatever its format."""

from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Any, Literal

import numpy as np

from denoise.arrays import check_axis

Colour = Literal["grey", "inverted grey", "RGB", "CMYK", "Lab", "YCbCr"]
PIXEL_LIMIT = 1_000_000_000


class Extra(IntEnum):
    """What a sample after the colours is, numbered as in TIFF."""

    DATA = 0
    PREMULTIPLIED_ALPHA = 1
    ALPHA = 2


class Refused(ValueError):
    """A sound file that is not read, for the reason given."""


def check_size(*lengths: int, limit: int = PIXEL_LIMIT) -> None:
    """Refuse a file by the size that its header declares, before any pixel is decoded."""
    count = np.prod(lengths, dtype=float)
    if count > limit:
        raise Refused(f"declares {count:,.0f} pixels, and the limit is {limit:,}. Split it, or store it as Zarr.")


def unusual_cicp(primaries: int, transfer: int) -> tuple[int, int] | None:
    """Return the H.273 codes unless they mean sRGB (1 and 13) or unspecified (2)."""
    return None if primaries in (1, 2) and transfer in (2, 13) else (primaries, transfer)


def flip_lab_signs(samples_last: Any) -> Any:
    """Between a* and b* as TIFF stores them, which wrap around at grey, and values centred on half the range."""
    if samples_last.dtype.kind != "u":
        return samples_last
    signs = np.zeros(samples_last.shape[-1], samples_last.dtype)
    signs[1:3] = 1 << (8 * signs.itemsize - 1)
    return samples_last ^ signs


@dataclass(frozen=True)
class Picture:
    """One picture, animation or stack, as stored: never turned, and never rescaled.

    Attributes
    ----------
    pixels : array
        NumPy, or Dask when the file is read block by block.
    axes : str
        A letter an axis, as in tifffile: Y rows, X columns, S the samples of a pixel, C channels, Z depth, T time,
        I pages of a document or planes of a stack, Q unnamed.
    colour, extras
        What the first samples mean, and what each further one is.
    white : int, optional
        The largest value that the file can store, where that is less than the dtype's.
    missing : float, optional
        The value that marks pixels without data.
    cicp : (int, int), optional
        Colour primaries and transfer curve (ITU-T H.273), where they are not sRGB's.
    durations, loop
        Milliseconds a frame, and the number of plays (0 is endless).
    reduced : bool
        Whether this is a smaller copy of another picture, and so has other noise.
    native
        Whatever else the writer of the same format needs.
    """

    pixels: Any
    axes: str
    colour: Colour = "grey"
    extras: tuple[Extra, ...] = ()
    white: int | None = None
    missing: float | None = None
    icc: bytes | None = None
    cicp: tuple[int, int] | None = None
    exif: bytes | None = None
    xmp: bytes | None = None
    dpi: tuple[float, float] | None = None
    durations: tuple[int, ...] = ()
    loop: int = 0
    reduced: bool = False
    native: Any = None

    @classmethod
    def from_frames(cls, frames: np.ndarray, **properties: Any) -> "Picture":
        """Wrap (frames, rows, columns, samples) of grey or RGB, each with or without alpha."""
        count, *_, samples = frames.shape
        usual: dict[str, Any] = {
            "colour": "RGB" if samples > 2 else "grey",
            "extras": () if samples % 2 else (Extra.ALPHA,),
        }
        pixels = frames[slice(None) if count > 1 else 0, ..., slice(None) if samples > 1 else 0]
        return cls(pixels, "T" * (count > 1) + "YX" + "S" * (samples > 1), **(usual | properties))

    @classmethod
    def from_array(cls, pixels: Any, axes: str | None = None, **properties: Any) -> "Picture":
        """Wrap a bare array. Without `axes`, a last axis of 1, 3 or 4 holds grey, RGB, or RGB and alpha."""
        if pixels.ndim < 2 or not pixels.size or pixels.dtype.kind not in "biuf":
            raise Refused(f"holds {pixels.dtype} of shape {pixels.shape}. An image has real numbers on 2 or more axes.")
        if axes or pixels.ndim == 2 or pixels.shape[-1] not in (1, 3, 4):
            return cls(pixels, axes or "YX".rjust(pixels.ndim, "Q"), **properties)
        colour: Colour = "grey" if pixels.shape[-1] == 1 else "RGB"
        return cls(
            pixels, "YXS".rjust(pixels.ndim, "Q"), colour, (Extra.ALPHA,) * (pixels.shape[-1] == 4), **properties
        )

    def length(self, axis: str) -> int:
        """The length of the axis with that letter, or 1 if there is none."""
        return self.pixels.shape[self.axes.index(axis)] if axis in self.axes else 1

    @property
    def n_frames(self) -> int:
        """How many planes there are over all axes but Y, X and S."""
        return self.pixels.size // (self.length("Y") * self.length("X") * self.length("S"))

    @property
    def top(self) -> int:
        """The value of white, for whole numbers."""
        return self.white or (1 if self.pixels.dtype == bool else int(np.iinfo(self.pixels.dtype).max))

    def frames(self) -> Any:
        """The pixels as (frames, rows, columns, samples)."""
        last = [self.axes.index(axis) for axis in "YXS" if axis in self.axes]
        return np.moveaxis(self.pixels, last, range(-len(last), 0)).reshape(-1, *map(self.length, "YXS"))


@dataclass(frozen=True)
class ImageFile:
    """The pictures of one file.

    Attributes
    ----------
    format : str
        The name of the format that it was read from.
    private : list of str
        What the file holds that only a file of the same format keeps.
    notes : list of str
        What reading it changed or left behind.
    """

    format: str
    pictures: list[Picture]
    private: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    native: Any = None

    def with_channel_axis(self, channel_axis: int | None) -> "ImageFile":
        """Name the axes of an array as the user says, in place of what its file or its shape suggests."""
        picture, *others = self.pictures
        ndim = picture.pixels.ndim
        if others or self.format not in ("NPY", "Zarr", "TIFF") or ndim < 3:
            raise ValueError(f"`channel_axis` does not apply: the file says that its axes are {picture.axes}.")
        axes = list("YX".rjust(ndim - (channel_axis is not None), "Q"))
        if channel_axis is not None:
            axes.insert(check_axis(channel_axis, ndim, "`channel_axis`"), "C")
        return replace(self, pictures=[replace(picture, axes="".join(axes), colour="grey", extras=())])

    def with_floats(self, dtype: str) -> "ImageFile":
        """Return the same values as floats, so that fractions can be stored."""
        if unfit := {picture.colour for picture in self.pictures} - {"grey", "RGB"}:
            raise ValueError(f"`dtype` does not apply: floats are stored as grey or RGB, and this is {min(unfit)}.")
        pictures = [replace(picture, pixels=picture.pixels.astype(dtype), white=None) for picture in self.pictures]
        return replace(self, pictures=pictures)
