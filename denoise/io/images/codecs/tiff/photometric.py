"""What the values of a TIFF series mean: colours, alpha, palette, depth, and the tags that other formats share."""

from dataclasses import replace
from typing import Any

import numpy as np
from tifffile import COMPRESSION, PHOTOMETRIC, RESUNIT, TiffPage, TiffPageSeries

from denoise.io.images.codecs.tiff.exif import read_exif
from denoise.io.images.picture import Colour, Extra, Picture, Refused

PHOTOMETRICS: dict[Colour, int] = {
    "grey": PHOTOMETRIC.MINISBLACK,
    "inverted grey": PHOTOMETRIC.MINISWHITE,
    "RGB": PHOTOMETRIC.RGB,
    "CMYK": PHOTOMETRIC.SEPARATED,
    "Lab": PHOTOMETRIC.CIELAB,
    "YCbCr": PHOTOMETRIC.YCBCR,
}
LOSSLESS = {COMPRESSION[name] for name in ("NONE", "LZW", "ADOBE_DEFLATE", "DEFLATE", "PACKBITS", "ZSTD", "LZMA")}
_COLOURS = {photometric: colour for colour, photometric in PHOTOMETRICS.items()}
_COLOURS[PHOTOMETRIC.MASK] = "grey"
_INCHES: dict[int, float] = {RESUNIT.INCH: 1, RESUNIT.CENTIMETER: 2.54}


def picture_of(series: TiffPageSeries, pixels: Any) -> Picture:
    """Describe the pixels of a series, with a palette expanded to RGB."""
    page, axes = series.keyframe, series.axes
    if "X" not in axes or "Y" not in axes:
        axes = ("YXS" if page.axes.endswith("S") else "YX").rjust(len(axes), "Q")
    if has_palette(series):
        return Picture(_look_up(page, pixels), axes + "S", "RGB", **_shared_tags(page))
    picture, colour = Picture.from_array(pixels, axes, **_shared_tags(page)), _colour(page)
    n_extras = max(picture.length("S") - {"grey": 1, "inverted grey": 1, "CMYK": 4}.get(colour, 3), 0)
    packed = pixels.dtype.kind == "u" and page.bitspersample in range(8 * pixels.dtype.itemsize)
    no_data = page.tags.valueof("GDAL_NODATA")
    return replace(
        picture,
        colour=colour,
        extras=tuple(map(Extra, (*page.extrasamples, *[Extra.DATA] * n_extras)))[:n_extras],
        white=2**page.bitspersample - 1 if packed else None,
        missing=float(no_data) if no_data else None,
    )


def has_palette(series: TiffPageSeries) -> bool:
    """Whether the values are mere indices. Microscopes attach a colour map to true intensities, for display."""
    page = series.keyframe
    if page.photometric != PHOTOMETRIC.PALETTE or page.colormap is None or series.kind in ("imagej", "ome"):
        return False
    steps = np.diff(page.colormap.astype(int))
    is_ramp = ((steps >= 0).all(axis=1) | (steps <= 0).all(axis=1)).all() and abs(steps).max() < 2**13
    return not is_ramp or page.bitspersample not in (8, 16)


def resolution_of(page: TiffPage) -> tuple | None:
    """The two stored fractions, if both are there and usable."""
    fractions = tuple(page.tags.valueof(name) for name in ("XResolution", "YResolution"))
    return fractions if all(isinstance(part, tuple) and len(part) == 2 and part[1] for part in fractions) else None


def _colour(page: TiffPage) -> Colour:
    if page.photometric == PHOTOMETRIC.PALETTE:
        if page.colormap is None:
            raise ValueError("its colour map is missing")
        darkens = page.colormap[:, 0].sum() > page.colormap[:, -1].sum()
        return "inverted grey" if darkens else "grey"
    if page.photometric == PHOTOMETRIC.YCBCR and page.compression not in LOSSLESS:  # The JPEG decoder gives RGB.
        return "RGB"
    if page.photometric not in _COLOURS:
        raise Refused("holds raw sensor data or an unusual colour space. Export it as grey or RGB first.")
    return _COLOURS[page.photometric]


def _shared_tags(page: TiffPage) -> dict[str, Any]:
    xmp, inches = page.tags.valueof("XMP"), _INCHES.get(page.resolutionunit)
    return {
        "icc": page.iccprofile,
        "exif": read_exif(page),
        "xmp": xmp.encode() if isinstance(xmp, str) else xmp,
        "dpi": tuple(dots * inches for dots in page.resolution)
        if inches and resolution_of(page) and all(page.resolution)
        else None,
    }


def _look_up(page: TiffPage, indices: Any) -> Any:
    """Expand to 8-bit RGB. A colour map should have 16 bits, but some writers store 0 to 255."""
    table = np.asarray(page.colormap)
    rows = (table >> 8 if table.max() > 255 else table).astype(np.uint8)
    if isinstance(indices, np.ndarray):
        return rows.T.take(indices, axis=0)
    return np.stack([indices.map_blocks(row.take, dtype=np.uint8) for row in rows], axis=-1)
