"""How the pictures of a TIFF file lie on its pages: recorded on reading, followed on writing."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL.ExifTags import IFD
from tifffile import COMPRESSION, DATATYPE, PHOTOMETRIC, TIFF, TiffFile, TiffPage, TiffPageSeries, TiffTag

from denoise.io.images.codecs.tiff.exif import read_exif
from denoise.io.images.codecs.tiff.photometric import LOSSLESS, has_palette, resolution_of

# Resolution, colour map, and what describes the old encoding or the old values or points into the old file.
_REWRITTEN = {282, 283, 296, 320, 280, 281, 288, 289, 292, 293, 340, 341, 347, *range(512, 522), 530, 50674}
_STALE = {37724: "Photoshop's layers", 52545: "the content credentials"}  # They hold or vouch for the old pixels.
_REFERENCE_RANGE = 532
_NOT_COPIED = _REWRITTEN | set(_STALE) | set(TIFF.TAG_FILTERED)


@dataclass(frozen=True)
class Run:
    """Pages that are written in one go: those of `pictures[picture].pixels[index]`, each of `page_size` samples."""

    picture: int
    index: tuple[int, ...]
    page_size: int
    options: dict[str, Any]  # Arguments of `TiffWriter.write`.
    exif: bytes | None


@dataclass(frozen=True)
class TiffLayout:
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


def runs_of(tiff: TiffFile, levels: list[TiffPageSeries], notes: list[str]) -> Iterator[Run]:
    """Follow the pages in the file's order, each with the reduced copies that hang from it."""
    if stale := [name for code, name in _STALE.items() if code in tiff.pages.first.tags]:
        notes.append(f"Not kept, since they belong to the old pixels: {' and '.join(stale)}.")
    if all(level.kind in ("imagej", "shaped") for level in levels) or any(level.is_truncated for level in levels):
        # These have the tags of a series on its first page, and ImageJ expects its planes end to end.
        for number, level in enumerate(levels):
            yield _run(level.keyframe, level, number, ())
        return
    places = {}
    for number, level in enumerate(levels):
        stack = level.shape[: page_axis(level.shape, level.keyframe.size)]
        for page, index in zip(level.pages, np.ndindex(stack), strict=True):
            if page is None:
                raise ValueError("planes are missing")
            places[page.offset] = number, index
    tiff.pages.useframes = False
    for listed in tiff.pages:
        page = listed.aspage()
        if page.offset not in places:
            notes.append("Not kept: pages that belong to no series.")
            continue
        family = [page, *(child.aspage() for child in page.pages or () if child.offset in places)]
        for member in family:
            number, index = places[member.offset]
            run = _run(member, levels[number], number, index)
            run.options["subifds"] = len(family) - 1 if member is page else 0
            yield run


def _run(page: TiffPage, series: TiffPageSeries, number: int, index: tuple[int, ...]) -> Run:
    tags = [tag for tag in page.tags if tag.code not in _NOT_COPIED and tag.dtype not in (DATATYPE.IFD, DATATYPE.IFD8)]
    is_recoded = page.photometric == PHOTOMETRIC.YCBCR and page.compression not in LOSSLESS
    tags = [tag for tag in tags if not (is_recoded and tag.code == _REFERENCE_RANGE)]
    options: dict[str, Any] = {
        "extratags": [(tag.code, tag.dtype, tag.count, _stored_bytes(tag), True) for tag in tags],
        "resolution": resolution_of(page),
        "resolutionunit": page.resolutionunit if resolution_of(page) else None,
        "compression": page.compression if page.compression in LOSSLESS else COMPRESSION.ADOBE_DEFLATE,
        "predictor": page.predictor != 1 and page.compression != COMPRESSION.NONE,
        "tile": (page.tilelength, page.tilewidth) if page.is_tiled else None,
    }
    if not has_palette(series) and page.photometric != PHOTOMETRIC.YCBCR:
        options |= {"photometric": page.photometric, "extrasamples": page.extrasamples or None}
    if page.colormap is not None and not has_palette(series):
        options["colormap"] = page.colormap
    has_samples = page.samplesperpixel > 1 or has_palette(series)
    options["planarconfig"] = (page.planarconfig if page.samplesperpixel > 1 else "contig") if has_samples else None
    exif = read_exif(page) if IFD.Exif in page.tags or IFD.GPSInfo in page.tags else None
    return Run(number, index, page.size * (3 if has_palette(series) else 1), options, exif)


def _stored_bytes(tag: TiffTag) -> Any:
    """A tag's value as the file has it: tifffile's parsed value does not always turn back into that."""
    if tag.dtype in (DATATYPE.RATIONAL, DATATYPE.SRATIONAL):  # given their bytes, tifffile counts each twice
        return tag.value
    file = tag.parent.filehandle
    file.seek(tag.valueoffset)
    return file.read(tag.valuebytecount)
