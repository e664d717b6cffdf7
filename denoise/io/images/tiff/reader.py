"""Reading TIFF: a picture for each series and pyramid level, and the tags of every page."""

import logging
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from tifffile import COMPRESSION, PHOTOMETRIC, RESUNIT, TIFF, TiffFile, TiffPage, TiffPageSeries

from denoise.io.images.lazy import MappedArray, as_dask, wants_lazy
from denoise.io.images.picture import PIXEL_LIMIT, Extra, ImageFile, Picture, Refused, check_size
from denoise.io.images.pillow import PALETTE_NOTE
from denoise.io.images.tiff.exif import read_exif
from denoise.io.images.tiff.layout import PHOTOMETRICS, Layout, Run, page_axis

# A large TIFF is read block by block, so it may pass the pixel limit if it is large enough to hold its pixels.
PIXELS_PER_BYTE = 100
_COLOURS = {photometric: colour for colour, photometric in PHOTOMETRICS.items()}
_LOSSLESS = {COMPRESSION[name] for name in ("NONE", "LZW", "ADOBE_DEFLATE", "DEFLATE", "PACKBITS", "ZSTD", "LZMA")}
_XMP, _NO_DATA = 700, 42113
# Resolution, colour map, and what describes the old encoding or the old values or points into the old file.
_REWRITTEN = {282, 283, 296, 320, 280, 281, 288, 289, 292, 293, 340, 341, 347, *range(512, 522), 530, 532, 50674}
_PRIVATE = {270: "the description", 320: "the colour map", 33723: "IPTC", 34735: "the georeferencing"}
_ALONE: dict[str, Any] = {"is_ome": False, "is_mmstack": False, "is_ndtiff": False, "is_imagej": False}
_DAMAGE = re.compile("invalid page offset|corrupted|missing|failed to read|circular", re.IGNORECASE)


def read(path: Path, lazy: bool | None) -> ImageFile:
    with _damage_raises(), TiffFile(path) as tiff:
        if not any(series.is_multifile for series in tiff.series):
            return _read(tiff, path.absolute(), lazy, whole=True)
    # One file of a set: take its own pages only. Its metadata names the others, so it stays as it is.
    with _damage_raises(), TiffFile(path, **_ALONE) as tiff:
        return _read(tiff, path.absolute(), lazy, whole=False)


@contextmanager
def _damage_raises() -> Iterator[None]:
    """tifffile only logs that a file is cut short, and goes on with fewer planes or with zeros."""
    messages, thread = [], threading.get_ident()

    def collect(record: logging.LogRecord) -> bool:
        if record.thread == thread:
            messages.append(record.getMessage())
        return record.thread != thread

    logger = logging.getLogger("tifffile")
    logger.addFilter(collect)
    try:
        yield
    finally:
        logger.removeFilter(collect)
    for message in filter(_DAMAGE.search, messages):
        raise ValueError(re.sub("<.*?> ", "", message))


def _read(tiff: TiffFile, path: Path, lazy: bool | None, whole: bool) -> ImageFile:
    levels = {
        (number, depth): level for number, series in enumerate(tiff.series) for depth, level in enumerate(series.levels)
    }
    if not levels:
        raise ValueError("it has no pages")
    n_pixels = sum(level.size // level.keyframe.samplesperpixel for level in levels.values())
    check_size(n_pixels, limit=max(PIXEL_LIMIT, PIXELS_PER_BYTE * tiff.filehandle.size))
    lazy = wants_lazy(lazy, sum(level.nbytes for level in levels.values()))
    pictures, notes = [], []
    for (number, depth), level in levels.items():
        pixels = _open_lazily(level, path, number, depth, whole) if lazy else level.asarray()
        pictures.append(replace(_picture(level, pixels), reduced=depth > 0 or level.keyframe.is_reduced))
        notes += [PALETTE_NOTE] * _has_palette(level)
    private = [name for code, name in _PRIVATE.items() if code in tiff.pages.first.tags]
    if tiff.series[0].kind != "generic" and tiff.pages.first.description:
        private[0] = f"the {tiff.series[0].kind.replace('imagej', 'ImageJ').replace('ome', 'OME')} metadata"
        private = private[tiff.is_shaped :]
    if tiff.is_lsm or tiff.is_stk or tiff.is_ndpi:
        notes.append("Not kept: the microscope's own metadata, which points into the old file.")
        return ImageFile("TIFF", pictures, notes=notes)
    runs = list(_runs(tiff, list(levels.values()), notes))
    truncated = tiff.series[0].is_truncated and len(runs) == 1
    layout = Layout(runs, tiff.byteorder, tiff.is_bigtiff, whole and tiff.is_ome, truncated)
    return ImageFile("TIFF", pictures, private, list(dict.fromkeys(notes)), layout)


def _has_palette(series: TiffPageSeries) -> bool:
    """Whether the values are mere indices. Microscopes attach a colour map to true intensities, for display."""
    page = series.keyframe
    if page.photometric != PHOTOMETRIC.PALETTE or page.colormap is None or series.kind in ("imagej", "ome"):
        return False
    steps = np.diff(page.colormap.astype(int))
    is_ramp = ((steps >= 0).all(axis=1) | (steps <= 0).all(axis=1)).all() and abs(steps).max() < 2**13
    return not is_ramp or page.bitspersample not in (8, 16)


def _picture(series: TiffPageSeries, pixels: Any) -> Picture:
    page, axes = series.keyframe, series.axes
    if page.photometric not in (*_COLOURS, PHOTOMETRIC.PALETTE):
        raise Refused("holds raw sensor data or an unusual colour space. Export it as grey or RGB first.")
    if "X" not in axes or "Y" not in axes:
        axes = ("YXS" if page.axes.endswith("S") else "YX").rjust(len(axes), "Q")
    picture = Picture.from_array(pixels, axes)
    colour, white = _COLOURS.get(page.photometric, "grey"), None  # type: ignore[call-overload]
    if (
        pixels.dtype.kind == "u"
        and isinstance(page.bitspersample, int)
        and page.bitspersample < 8 * pixels.dtype.itemsize
    ):
        white = 2**page.bitspersample - 1
    if _has_palette(series):
        table = _palette(page)
        pixels, axes, colour, white = (
            np.stack([_look_up(row, pixels) for row in table], axis=-1),
            axes + "S",
            "RGB",
            None,
        )
    elif page.colormap is not None and page.colormap[:, 0].sum() > page.colormap[:, -1].sum() and not page.is_imagej:
        colour = "inverted grey"
    elif colour == "YCbCr" and page.compression not in _LOSSLESS:  # The JPEG decoder gives RGB.
        colour = "RGB"
    n_extras = max(picture.length("S") - {"grey": 1, "inverted grey": 1, "CMYK": 4}.get(colour, 3), 0)
    inches = {RESUNIT.INCH: 1, RESUNIT.CENTIMETER: 2.54}.get(RESUNIT(page.resolutionunit), 0) * (282 in page.tags)
    xmp = page.tags.valueof(_XMP)
    return Picture(
        pixels,
        axes,
        colour,
        extras=tuple(map(Extra, (*page.extrasamples, *[Extra.DATA] * n_extras)))[:n_extras],
        white=white,
        missing=float(page.tags.valueof(_NO_DATA)) if _NO_DATA in page.tags else None,
        icc=page.iccprofile,
        exif=read_exif(page),
        xmp=xmp.encode() if isinstance(xmp, str) else xmp,
        dpi=(page.resolution[0] * inches, page.resolution[1] * inches) if inches and all(page.resolution) else None,
    )


def _palette(page: TiffPage) -> np.ndarray:
    """The colour map at 8 bits. It should have 16, but some writers store 0 to 255."""
    table = np.asarray(page.colormap)
    return (table >> 8 if table.max() > 255 else table).astype(np.uint8)


def _look_up(table: np.ndarray, indices: Any) -> Any:
    return table.take(indices) if isinstance(indices, np.ndarray) else indices.map_blocks(table.take, dtype=table.dtype)


def _runs(tiff: TiffFile, levels: list[TiffPageSeries], notes: list[str]) -> Iterator[Run]:
    """Follow the pages in the file's order, each with the reduced copies that hang from it."""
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
    tags = [tag for tag in page.tags if tag.code not in TIFF.TAG_FILTERED | _REWRITTEN and tag.dtype not in (13, 18)]
    options: dict[str, Any] = {
        "extratags": [(tag.code, tag.dtype, tag.count, _stored_bytes(tag), True) for tag in tags],
        "resolution": (page.tags[282].value, page.tags[283].value) if _has_resolution(page) else None,
        "resolutionunit": page.resolutionunit if _has_resolution(page) else None,
        "compression": page.compression if page.compression in _LOSSLESS else COMPRESSION.ADOBE_DEFLATE,
        "predictor": page.predictor != 1 and page.compression != COMPRESSION.NONE,
        "tile": (page.tilelength, page.tilewidth) if page.is_tiled else None,
    }
    if not _has_palette(series) and page.photometric != PHOTOMETRIC.YCBCR:
        options |= {"photometric": page.photometric, "extrasamples": page.extrasamples or None}
    if page.colormap is not None and not _has_palette(series):
        options["colormap"] = page.colormap
    has_samples = page.samplesperpixel > 1 or _has_palette(series)
    options["planarconfig"] = (page.planarconfig if page.samplesperpixel > 1 else "contig") if has_samples else None
    exif = read_exif(page) if 34665 in page.tags or 34853 in page.tags else None
    return Run(number, index, page.size * (3 if _has_palette(series) else 1), options, exif)


def _has_resolution(page: TiffPage) -> bool:
    return all(
        isinstance(value := page.tags.valueof(code), tuple) and len(value) == 2 and all(value) for code in (282, 283)
    )


def _stored_bytes(tag: Any) -> bytes:
    """A tag's value as the file has it: tifffile's parsed value does not always turn back into that."""
    file = tag.parent.filehandle
    file.seek(tag.valueoffset)
    return file.read(tag.valuebytecount)


def _open_lazily(series: TiffPageSeries, path: Path, number: int, depth: int, whole: bool) -> Any:
    if series.dataoffset is not None:
        if series.dataoffset + series.nbytes > path.stat().st_size:
            raise ValueError("the file ends early")
        stored = series.dtype.newbyteorder(series.keyframe.parent.byteorder)
        return as_dask(MappedArray(path, series.dataoffset, series.shape, stored)).astype(series.dtype)
    check_size(*series.keyframe.chunks)
    last = series.pages[-1]
    if last is None or max(np.add(last.dataoffsets, last.databytecounts)) > path.stat().st_size:
        raise ValueError("the file ends early")
    address = (path, path.stat().st_mtime_ns, number, depth, whole)
    return as_dask(_Compressed(address, series.shape, series.dtype, _open_store(*address).chunks))


@dataclass(frozen=True)
class _Compressed:
    """A series that decodes only the strips or tiles asked for. Unlike an open file, it can be sent to a worker."""

    address: tuple
    shape: tuple[int, ...]
    dtype: np.dtype
    chunks: tuple[int, ...]

    def __getitem__(self, region: Any) -> np.ndarray:
        return _open_store(*self.address)[region]


@lru_cache(maxsize=4)
def _open_store(path: Path, _modified: int, number: int, depth: int, whole: bool) -> Any:
    import zarr

    with TiffFile(path, **({} if whole else _ALONE)) as tiff:
        return zarr.open_array(tiff.series[number].aszarr(level=depth), mode="r")
