"""Writing TIFF, page by page or tile by tile."""

import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

import numpy as np
from PIL.ExifTags import IFD, Base
from tifffile import PLANARCONFIG, TiffWriter

from denoise.io.images.codecs.tiff import exif
from denoise.io.images.codecs.tiff.layout import Run, TiffLayout, page_axis
from denoise.io.images.codecs.tiff.photometric import PHOTOMETRICS
from denoise.io.images.lazy import PIECE_BYTES
from denoise.io.images.picture import ImageFile, Picture
from denoise.io.images.pillow import parse_exif

_CLASSIC_BYTES = 3_500_000_000  # Leaves room below 4 GiB for tags, and for data that compression makes longer.
_DESCRIPTION, _XMP = 270, 700


def write(image: ImageFile, path: Path) -> list[str]:
    pictures = image.pictures
    ome = not image.native and ".ome." in path.name.lower() and all(set(p.axes) <= set("TZCYXS") for p in pictures)
    layout = image.native or TiffLayout([_new_run(picture, number) for number, picture in enumerate(pictures)])
    bigtiff = layout.bigtiff or sum(picture.pixels.nbytes for picture in pictures) > _CLASSIC_BYTES
    if layout.truncated:
        _write_truncated(pictures[0], layout, path)
        return []
    exif_by_page, n_pages, n_children = {}, 0, 0
    with TiffWriter(path, byteorder=layout.byteorder, bigtiff=bigtiff, ome=ome) as tiff:
        for run in layout.runs:
            picture = pictures[run.picture]
            shape = _stored_shape(picture)[len(run.index) :]
            options = _options(picture, run)
            if layout.ome:
                options["extratags"] = [
                    _described_anew(tag, path.name, picture.pixels.dtype) for tag in options["extratags"]
                ]
            if n_children:
                n_children -= 1
            else:
                if pointers := exif.pointer_tags(run.exif):
                    options["extratags"] += pointers
                    exif_by_page[n_pages] = run.exif
                n_pages += math.prod(shape) // run.page_size
                n_children = options.get("subifds", 0)
            tiff.write(_segments(picture, run, options), shape=shape, dtype=picture.pixels.dtype, **options)
    if exif_by_page:
        exif.append_directories(path, exif_by_page)
    has_notes = any(Base.MakerNote in parse_exif(each).get_ifd(IFD.Exif) for each in exif_by_page.values())
    return ["The maker note is moved, and programs may no longer find its parts."] * has_notes


def _write_truncated(picture: Picture, layout: TiffLayout, path: Path) -> None:
    options = _options(picture, layout.runs[0])
    options["tile"] = None
    planes = _segments(picture, layout.runs[0], options)
    with TiffWriter(path, byteorder=layout.byteorder, bigtiff=layout.bigtiff, ome=False) as tiff:
        tiff.write(next(planes), **options)
    with path.open("ab") as file:
        file.writelines(plane.astype(plane.dtype.newbyteorder(layout.byteorder)).tobytes() for plane in planes)


def _stored_shape(picture: Picture) -> tuple[int, ...]:
    """Without a last axis of one sample, which tifffile would take for the columns."""
    shape = picture.pixels.shape
    return shape[:-1] if shape[-1] == 1 and not picture.axes.endswith("X") else shape


def _new_run(picture: Picture, number: int) -> Run:
    """The pages for a picture that came from another format."""
    tags = exif.page_tags(picture.exif)
    if picture.xmp:
        tags.append((_XMP, "B", len(picture.xmp), picture.xmp, True))
    shape = _stored_shape(picture)
    axes = picture.axes[: len(shape)]
    planar, has_samples = axes.endswith("SYX"), axes.endswith(("SYX", "YXS", "YXC"))
    options = {
        "extratags": tags,
        "iccprofile": picture.icc,
        "resolution": picture.dpi,
        "planarconfig": (PLANARCONFIG.SEPARATE if planar else PLANARCONFIG.CONTIG) if has_samples else None,
        "metadata": None if axes in ("YX", "YXS") else {"axes": axes},
    }
    return Run(number, (), math.prod(shape[-3 if has_samples else -2 :]), options, picture.exif)


def _options(picture: Picture, run: Run) -> dict[str, Any]:
    options: dict[str, Any] = {
        "photometric": PHOTOMETRICS[picture.colour],
        "extrasamples": picture.extras or None,
        "metadata": None,
        "software": False,
    } | run.options
    if picture.white and picture.top.bit_length() < 8 * picture.pixels.dtype.itemsize:
        # tifffile packs samples only without compression.
        options |= {"bitspersample": picture.top.bit_length(), "compression": None, "predictor": None}
    is_imagej = any(tag[0] == _DESCRIPTION and tag[3].startswith(b"ImageJ") for tag in options["extratags"])
    is_staged = not isinstance(picture.pixels, np.ndarray)
    if is_staged and run.page_size * picture.pixels.dtype.itemsize > PIECE_BYTES and not is_imagej:
        options["tile"] = options.get("tile") or (512, 512)
    return options


def _described_anew(tag: tuple, name: str, dtype: np.dtype) -> tuple:
    """OME metadata names the file that holds each plane, and the type of its values."""
    if tag[0] != _DESCRIPTION:
        return tag
    quoted = escape(name, {'"': "&quot;"}).encode(errors="replace")
    text = re.sub(rb'(?<=<UUID FileName=")[^"]*', lambda _: quoted, tag[3])
    if dtype.kind == "f":
        text = re.sub(
            rb'(Pixels\b[^>]*\s(?:Pixel)?Type=")[^"]*', rb"\1double" if dtype.itemsize == 8 else rb"\1float", text
        )
    return (*tag[:3], text, tag[4])


def _segments(picture: Picture, run: Run, options: dict[str, Any]) -> Iterator[np.ndarray]:
    """Yield the pages or the tiles of a run in the order that they are stored, holding one page or row of tiles."""
    pixels, tile = picture.pixels, options.get("tile")
    first = page_axis(pixels.shape, run.page_size)
    if tile and options["planarconfig"] == PLANARCONFIG.SEPARATE:
        first += 1
    for index in np.ndindex(pixels.shape[len(run.index) : first]):
        plane = (*run.index, *index)
        if not tile:
            yield pixels[(*plane, ...)]
            continue
        for top in range(0, pixels.shape[first], tile[0]):
            band = pixels[(*plane, slice(top, top + tile[0]))]
            yield from (band[:, left : left + tile[1]] for left in range(0, band.shape[1], tile[1]))
