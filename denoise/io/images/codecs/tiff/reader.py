"""Reading TIFF, at once or block by block: a picture for each series and pyramid level."""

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
from tifffile import TIFF, TiffFile, TiffPageSeries

from denoise.io.images.codecs.tiff.layout import TiffLayout, runs_of
from denoise.io.images.codecs.tiff.photometric import has_palette, picture_of
from denoise.io.images.lazy import MappedArray, as_dask, wants_lazy
from denoise.io.images.picture import PIXEL_LIMIT, ImageFile, check_size
from denoise.io.images.pillow import PALETTE_NOTE

# A large TIFF is read block by block, so it may pass the pixel limit if it is large enough to hold its pixels.
PIXELS_PER_BYTE = 100
_PRIVATE = {"ColorMap": "the colour map", "IPTCNAA": "IPTC", "GeoKeyDirectoryTag": "the georeferencing"}
_DAMAGE = re.compile("invalid page offset|corrupted|are missing|missing frames|failed to (read|reshape)|circular", re.I)


def read(path: Path, lazy: bool | None) -> ImageFile:
    with _damage_raises() as logged, _open(path) as tiff:
        levels = {
            (number, depth): level
            for number, series in enumerate(tiff.series)
            for depth, level in enumerate(series.levels)
        }
        if not levels:
            raise ValueError("it has no pages")
        n_pixels = sum(level.size // level.keyframe.samplesperpixel for level in levels.values())
        check_size(n_pixels, limit=max(PIXEL_LIMIT, PIXELS_PER_BYTE * tiff.filehandle.size))
        lazy = wants_lazy(lazy, sum(level.nbytes for level in levels.values()))
        pictures = []
        for (number, depth), level in levels.items():
            _check_complete(level, tiff.filehandle.size)
            pixels = _open_lazily(level, path.absolute(), number, depth) if lazy else level.asarray()
            pictures.append(replace(picture_of(level, pixels), reduced=depth > 0 or level.keyframe.is_reduced))
        notes = [PALETTE_NOTE] * any(map(has_palette, levels.values()))
        if tiff.is_lsm or tiff.is_stk or tiff.is_ndpi:
            notes.append("Not kept: the microscope's own metadata, which points into the old file.")
            return ImageFile("TIFF", pictures, notes=notes)
        runs = list(runs_of(tiff, list(levels.values()), notes))
        if damaged := set(re.findall(r"TiffTag (\d+)", " ".join(logged))):
            names = sorted(TIFF.TAGS.get(int(code), code) for code in damaged)
            notes.append(f"Not kept, because the input's copy is damaged or cut short: {', '.join(map(str, names))}.")
        truncated = tiff.series[0].is_truncated and len(runs) == 1
        layout = TiffLayout(runs, tiff.byteorder, tiff.is_bigtiff, tiff.is_ome, truncated)
        return ImageFile("TIFF", pictures, _private(tiff), list(dict.fromkeys(notes)), layout)


def _open(path: Path) -> TiffFile:
    """Open this file alone. One of a set counts as plain pages, since its metadata describes the other files too."""
    alone: dict[str, Any] = {"is_mmstack": False, "is_ndtiff": False}
    with TiffFile(path) as tiff:
        xml = tiff.ome_metadata or ""
    if "BinaryOnly" in xml or len(set(re.findall(r'<UUID FileName="([^"]*)', xml))) > 1:
        alone |= {"is_ome": False, "is_imagej": False}
    return TiffFile(path, **alone)


def _private(tiff: TiffFile) -> list[str]:
    names = [name for tag, name in _PRIVATE.items() if tag in tiff.pages.first.tags]
    names += ["the narrow range of its YCbCr"] * bool(tiff.pages.first.tags.valueof("ReferenceBlackWhite", [0])[0])
    if tiff.is_ome or tiff.is_imagej:
        return [f"the {'OME' if tiff.is_ome else 'ImageJ'} metadata", *names]
    return ["the description"] * bool(tiff.pages.first.description and not tiff.is_shaped) + names


@contextmanager
def _damage_raises() -> Iterator[list[str]]:
    """tifffile only logs that a file is cut short, and goes on with fewer planes or with zeros."""
    messages, thread = list[str](), threading.get_ident()

    def collect(record: logging.LogRecord) -> bool:
        if record.thread == thread:
            messages.append(record.getMessage())
        return record.thread != thread

    logger = logging.getLogger("tifffile")
    logger.addFilter(collect)
    try:
        yield messages
    finally:
        logger.removeFilter(collect)
    for message in filter(_DAMAGE.search, messages):
        raise ValueError(re.sub("<.*?> ", "", message))


def _check_complete(series: TiffPageSeries, file_size: int) -> None:
    """tifffile fills missing tiles with zeros, and a lazy read would meet the gap only halfway through the work."""
    if series.dataoffset is not None:
        end = series.dataoffset + series.nbytes
    else:
        last = series.pages[-1]
        end = file_size + 1 if last is None else max(np.add(last.dataoffsets, last.databytecounts))
    if end > file_size:
        raise ValueError("the file ends early")


def _open_lazily(series: TiffPageSeries, path: Path, number: int, depth: int) -> Any:
    if series.dataoffset is not None:
        stored = series.dtype.newbyteorder(series.keyframe.parent.byteorder)
        return as_dask(MappedArray(path, series.dataoffset, series.shape, stored)).astype(series.dtype)
    check_size(*series.keyframe.chunks)
    address = (path, path.stat().st_mtime_ns, number, depth)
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
def _open_store(path: Path, _modified: int, number: int, depth: int) -> Any:
    import zarr

    class WholeChunks(zarr.storage.WrapperStore):
        """Newer zarr asks for parts of a chunk, and tifffile's store serves only whole ones."""

        async def get(self, key: str, prototype: Any, byte_range: Any = None) -> Any:
            chunk = await super().get(key, prototype)
            return chunk if chunk is None or byte_range is None else chunk[byte_range.start : byte_range.end]

    with _open(path) as tiff:
        return zarr.open_array(WholeChunks(tiff.series[number].aszarr(level=depth)), mode="r")
