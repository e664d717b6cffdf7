"""EXIF in TIFF, where some fields are tags of the page and the rest are in directories that tifffile cannot write."""

import os
import struct
import warnings
from pathlib import Path

from PIL import Image
from PIL.ExifTags import IFD, Base
from PIL.TiffImagePlugin import ImageFileDirectory_v2
from tifffile import TiffFile, TiffPage

from denoise.io.images.pillow import parse_exif

_TEXTS = (Base.ImageDescription, Base.Make, Base.Model, Base.Software, Base.DateTime, Base.Artist, Base.Copyright)
_DIRECTORIES: dict[int, str] = {IFD.Exif: "ExifTag", IFD.GPSInfo: "GPSTag"}


def read_exif(page: TiffPage) -> bytes | None:
    """Gather the EXIF of a page in the form that other formats store."""
    exif = Image.Exif()
    for code in (Base.Orientation, *_TEXTS[1:]):
        if isinstance(value := page.tags.valueof(code), str | int):
            exif[code] = value if isinstance(value, str) else int(value)
    if any(code in page.tags for code in _DIRECTORIES):
        stored = Image.Exif()
        stored.endian, stored.bigtiff = page.parent.byteorder, page.parent.is_bigtiff
        with Path(page.parent.filehandle.path).open("rb") as file, warnings.catch_warnings(action="ignore"):
            stored.load_from_fp(file, page.offset)
            exif.update(_directories(stored))
    return exif.tobytes() if exif else None


def page_tags(exif: bytes | None) -> list[tuple]:
    """The fields that are tags of the page, as tifffile's `extratags`."""
    parsed = parse_exif(exif)
    tags: list[tuple] = [(int(code), "s", 0, str(parsed[code]).encode(), True) for code in _TEXTS if code in parsed]
    if parsed.get(Base.Orientation) in range(1, 9):
        tags.append((int(Base.Orientation), "H", 1, parsed[Base.Orientation], True))
    return tags


def pointer_tags(exif: bytes | None) -> list[tuple]:
    """Tags for `append_directories` to fill in. tifffile takes them by name only; 8 is a harmless offset."""
    return [(_DIRECTORIES[code], "I", 1, 8, True) for code in _directories(parse_exif(exif))]


def append_directories(path: Path, exif_by_page: dict[int, bytes | None]) -> None:
    """Add the directories to the end of a finished file, and point to them."""
    with TiffFile(path) as tiff, path.open("r+b") as file:
        header = file.read(16 if tiff.is_bigtiff else 8)
        for number, exif in exif_by_page.items():
            for code, fields in _directories(parse_exif(exif)).items():
                directory = ImageFileDirectory_v2(header, group=code)
                directory.update(fields)
                place = file.seek(0, os.SEEK_END)
                place = file.seek(place + place % 2)
                file.write(directory.tobytes(place))
                kind = 16 if tiff.is_bigtiff else 4  # An offset of 8 bytes or of 4.
                file.seek(tiff.pages[number].aspage().tags[int(code)].offset + 2)
                file.write(struct.pack(tiff.byteorder + ("HQQ" if tiff.is_bigtiff else "HII"), kind, 1, place))


def _directories(exif: Image.Exif) -> dict[int, dict]:
    found: dict[int, dict] = {code: dict(exif.get_ifd(code)) for code in _DIRECTORIES if code in exif}
    if IFD.Interop in found.get(IFD.Exif, {}):
        found[IFD.Exif][IFD.Interop] = exif.get_ifd(IFD.Interop)
    return {code: fields for code, fields in found.items() if fields}
