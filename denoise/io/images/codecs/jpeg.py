"""JPEG and multi-picture JPEG. Only the pixels are encoded again: metadata and what phones append are copied."""

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass, replace
from io import BytesIO
from itertools import pairwise
from pathlib import Path

from PIL import ExifTags, Image
from PIL.JpegImagePlugin import JpegImageFile

from denoise.io.images import pillow
from denoise.io.images.picture import ImageFile, Picture, check_size

_START, _END = b"\xff\xd8", b"\xff\xd9"
_JFIF, _ADOBE, _COMMENT, _SCAN = 0xE0, 0xEE, 0xFE, 0xDA
_BOXES, _PROGRESSIVE = 0xEB, 0xC2
_LOOKAHEAD, _PIXELS_A_BYTE = 16, 512  # every block of 8x8 takes a bit at least
_PRIVATE = {0xED: "IPTC", _COMMENT: "the comment"}
_INDEX = re.compile(rb"\xff\xe2..MPF\0", re.DOTALL)  # Lists the pictures in the file (CIPA DC-007).
_ENTRIES = 0xB002
_NOT_A_PHOTO = re.compile(rb"hdrgm:|HDRGainMap|iso:ts:21496|apdi:")  # Gain maps, depth maps and mattes say so.
_LONGEST_TAG = 65500


@dataclass(frozen=True)
class _JpegSegments:
    segments: list[bytes]
    progressive: bool
    trailer: bytes  # What follows the picture, such as the video of a motion photo.


@dataclass(frozen=True)
class _JpegParts:
    parts: list[bytes | None]  # The pieces of the file in order: bytes to copy, or None for the next picture.
    entries: list[int]  # The piece that each entry of the index points to.


@pillow.own_size_limit()
def read(path: Path) -> ImageFile:
    data = path.read_bytes()
    starts = _starts(data)
    edges = sorted({0, *starts, len(data)})
    pictures, private, parts = [], [], list[bytes | None]()
    for start, stop in pairwise(edges):
        part = data[start:stop]
        if start and any(_NOT_A_PHOTO.search(segment) for _, segment in _segments(part)):
            parts.append(part)
            private.append("the HDR gain map or depth map")
            continue
        parts.append(None)
        pictures.append(_decode(part, keep_index=bool(starts)))
        private += [_PRIVATE[segment[1]] for segment in pictures[-1].native.segments if segment[1] in _PRIVATE]
        private += ["data after the picture"] * bool(pictures[-1].native.trailer.strip(b"\0\xff"))
    width = pictures[0].length("X")
    pictures = [replace(picture, reduced=picture.length("X") < width) for picture in pictures]
    notes = [pillow.CREDENTIALS_NOTE] * any(_is_credential(segment, data) for _, segment in _segments(data))
    return ImageFile("JPEG", pictures, private, notes, _JpegParts(parts, [edges.index(start) for start in starts]))


def write(image: ImageFile, path: Path) -> list[str]:
    if not image.native:
        picture, notes = _shorten_tags(image.pictures[0])
        path.write_bytes(_encode(picture, **pillow.options_for(picture)))
        return notes
    pictures = iter(image.pictures)
    parts = [part or _encode_in_place(next(pictures)) for part in image.native.parts]
    if image.native.entries:
        parts[0] = _update_index(parts, image.native.entries)
    path.write_bytes(b"".join(parts))
    return []


def _segments(data: bytes) -> Iterator[tuple[int, bytes]]:
    """Yield the place and bytes of each segment, up to the header of the first scan."""
    marker, place = re.compile(rb"\xff[\xc0-\xcf\xda-\xfe]"), len(_START)
    while found := marker.search(data, place):
        place = found.end() + int.from_bytes(data[found.end() : found.end() + 2])
        yield found.start(), data[found.start() : place]
        if found[0][1] == _SCAN:
            return


def _index(data: bytes) -> tuple[int, str, bytes]:
    """The place from which the index counts, the layout of an entry, and the entries, if there are any."""
    for place, segment in _segments(data):
        if _INDEX.match(segment):
            entry = "<IIIHH" if segment[8:10] == b"II" else ">IIIHH"
            return place + 8, entry, pillow.parse_exif(segment[8:]).get(_ENTRIES, b"")
    return 0, ">IIIHH", b""


def _starts(data: bytes) -> list[int]:
    """Where each listed picture starts. Editors leave an index behind after dropping its pictures; that gives none."""
    origin, entry, entries = _index(data)
    starts = [offset and origin + offset for _, _, offset, *_ in struct.iter_unpack(entry, entries)]
    return starts if all(data.startswith(_START, start) for start in starts) else []


def _update_index(parts: list[bytes], listed: list[int]) -> bytes:
    origin, entry, old = _index(parts[0])
    new = b""
    for part, (kind, _, _, *links) in zip(listed, struct.iter_unpack(entry, old), strict=True):
        offset = part and sum(map(len, parts[:part])) - origin
        new += struct.pack(entry, kind, _length(parts[part]), offset, *links)
    return parts[0][:origin] + parts[0][origin:].replace(old, new, 1)


def _length(data: bytes) -> int:
    """The length of the picture that `data` starts with."""
    *_, (scan, _) = _segments(data)
    end = data.find(_END, scan)
    return len(data) if end < 0 else end + len(_END)


def _is_credential(segment: bytes, data: bytes) -> bool:
    """C2PA's box may run on over many segments, of which only the first names it."""
    return segment[1] == _BOXES and b"jumdc2pa" in data


def _decode(data: bytes, keep_index: bool) -> Picture:
    # The Adobe segment says how the colours are coded, so it belongs to the encoder.
    segments = [
        segment
        for _, segment in _segments(data)
        if segment[1] >= _JFIF
        and segment[1] != _ADOBE
        and not _is_credential(segment, data)
        and (keep_index or not _INDEX.match(segment))
    ]
    length, is_progressive = _length(data), any(segment[1] == _PROGRESSIVE for _, segment in _segments(data))
    # At the end marker, libjpeg paints whatever is missing grey. Without the marker, it reports it.
    with JpegImageFile(
        BytesIO(data if is_progressive else data[:length].removesuffix(_END) + bytes(_LOOKAHEAD))
    ) as image:
        check_size(*image.size)
        if image.width * image.height > _PIXELS_A_BYTE * length:
            raise ValueError(f"it declares {image.width}x{image.height} pixels, which {length} bytes cannot hold")
        native = _JpegSegments(segments, is_progressive, data[length:])
        if image.info.get("jfif_unit") not in (1, 2) and ExifTags.Base.XResolution not in image.getexif():
            image.info.pop("dpi", None)  # Pillow makes up 72.
        return pillow.decode(image, native=native)


def _encode(picture: Picture, **options: object) -> bytes:
    return pillow.encode(picture, ".jpeg", quality=95, subsampling="4:4:4", **options)


def _encode_in_place(picture: Picture) -> bytes:
    """Encode the pixels between the segments and the trailer that they came with."""
    bare = _encode(picture)
    # Pillow fails on a progressive picture of more than 2 bytes a pixel, which only pure noise reaches.
    if picture.native.progressive and len(bare) < max(1.8 * picture.length("X") * picture.length("Y"), 60_000):
        bare = _encode(picture, progressive=True)
    coding = [(place, segment) for place, segment in _segments(bare) if segment[1] != _JFIF]
    *tables, (scan, _) = coding
    segments = [_with_exif(segment, picture.exif) for segment in picture.native.segments]
    head = [*segments, *(segment for _, segment in tables)]
    return b"".join([_START, *head, bare[scan:], picture.native.trailer])


def _with_exif(segment: bytes, exif: bytes | None) -> bytes:
    return (
        segment[:4] + exif
        if exif and segment[4:10] == pillow.EXIF_PREFIX and len(exif) == len(segment) - 4
        else segment
    )


def _shorten_tags(picture: Picture) -> tuple[Picture, list[str]]:
    notes = []
    if len(picture.xmp or b"") > _LONGEST_TAG:
        picture = replace(picture, xmp=None)
        notes.append("Not kept in JPEG: XMP, which is longer than 64 kB.")
    if len(picture.exif or b"") > _LONGEST_TAG:
        short = Image.Exif()
        short[ExifTags.Base.Orientation] = pillow.parse_exif(picture.exif).get(ExifTags.Base.Orientation, 1)
        picture = replace(picture, exif=short.tobytes())
        notes.append("Not kept in JPEG: EXIF other than the orientation, since it is longer than 64 kB.")
    return picture, notes
