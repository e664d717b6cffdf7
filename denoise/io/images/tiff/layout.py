"""How the pictures of a TIFF file lie on its pages: recorded on reading, followed on writing."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from tifffile import PHOTOMETRIC

from denoise.io.images.picture import Colour

PHOTOMETRICS: dict[Colour, PHOTOMETRIC] = {
    "grey": PHOTOMETRIC.MINISBLACK,
    "inverted grey": PHOTOMETRIC.MINISWHITE,
    "RGB": PHOTOMETRIC.RGB,
    "CMYK": PHOTOMETRIC.SEPARATED,
    "Lab": PHOTOMETRIC.CIELAB,
    "YCbCr": PHOTOMETRIC.YCBCR,
}


@dataclass(frozen=True)
class Run:
    """Pages that are written in one go: those of `pictures[picture].pixels[index]`, each of `page_size` samples."""

    picture: int
    index: tuple[int, ...]
    page_size: int
    options: dict[str, Any]  # Arguments of `TiffWriter.write`.
    exif: bytes | None


@dataclass(frozen=True)
class Layout:
    """A whole file.

    `ome` says that it is the only file that its OME metadata names. `truncated` says that only its first plane has a
    page, which is how ImageJ stores more than 4 GB.
    """

    runs: list[Run]
    byteorder: Any = "<"
    bigtiff: bool = False
    ome: bool = False
    truncated: bool = False


def page_axis(shape: tuple[int, ...], page_size: int) -> int:
    """The first axis of `shape` that lies within a page."""
    return max(axis for axis in range(len(shape) - 1) if np.prod(shape[axis:]) == page_size)
