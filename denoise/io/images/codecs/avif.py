"""AVIF. Pillow does 8 bits and all metadata; imagecodecs does 10 and 12 bits but no metadata."""

import re
import struct
from dataclasses import replace
from io import BytesIO
from pathlib import Path

import imagecodecs
import numpy as np
from PIL.AvifImagePlugin import AvifImageFile

from denoise.io.images import pillow
from denoise.io.images.convert import rescale
from denoise.io.images.picture import ImageFile, Picture, check_size, unusual_cicp

_QUALITY, _SPEED = 95, 8
_LIBAVIF_LIMIT = 16384**2  # Past this, libavif says only that parsing failed.
_SIZE = re.compile(rb"\x14ispe\0{4}(.{8})", re.DOTALL)
_CICP = re.compile(rb"(?<=\0\0\0\x13colrnclx)....", re.DOTALL)
_DEPTH_BOXES = re.compile(rb"\x0cav1C\x81...|\x10pixi\0{4}\x03...|\x0epixi\0{4}\x01.", re.DOTALL)
_DEPTH_FLAGS = re.compile(rb"av1C\x81.(.)", re.DOTALL)


@pillow.own_size_limit()
def read(path: Path) -> ImageFile:
    data = path.read_bytes()
    if size := _SIZE.search(data):
        check_size(*struct.unpack(">II", size[1]), limit=_LIBAVIF_LIMIT)
    with AvifImageFile(BytesIO(data)) as image:
        picture = pillow.decode(image)
    if (flags := _DEPTH_FLAGS.search(data)) and flags[1][0] & 0x40:
        frames = imagecodecs.avif_decode(data).reshape(picture.n_frames, *map(picture.length, "YX"), -1)
        deep = Picture.from_frames(frames, white=4095 if flags[1][0] & 0x20 else 1023)
        picture = replace(picture, pixels=deep.pixels, axes=deep.axes, colour=deep.colour, white=deep.white)
    if cicp := _CICP.search(data):
        picture = replace(picture, cicp=unusual_cicp(*struct.unpack(">HH", cicp[0])))
    return ImageFile("AVIF", [picture])


def write(image: ImageFile, path: Path) -> list[str]:
    picture = pillow.with_valid_orientation(image.pictures[0])
    if picture.top > 255 and not picture.durations:
        data, notes = _encode_deep(picture), []
    else:
        data = _encode(replace(picture, pixels=rescale(picture.pixels, picture.top, 255)), _SPEED)
        notes = ["The animation is written at 8 bits."] * (picture.top > 255)
    if picture.cicp:  # Pillow has no option for it, and the container's tag overrules the stream's.
        data = _CICP.sub(lambda _: struct.pack(">HH", *picture.cicp or ()), data)
    path.write_bytes(data)
    return notes


def _encode(picture: Picture, speed: int) -> bytes:
    options = pillow.options_for(picture)
    options["subsampling"] = "4:4:4" if picture.colour == "RGB" else "4:0:0"
    if picture.extras:
        options["advanced"] = {"alpha:lossless": "1"}
    return pillow.encode(picture, ".avif", quality=_QUALITY, speed=speed, **options)


def _encode_deep(picture: Picture) -> bytes:
    """Have Pillow write the metadata around a blank picture, and point that file at the pixels from imagecodecs."""
    frame, bits = picture.frames()[0], picture.top.bit_length()
    if picture.extras and (frame[..., -1] == picture.top).all():  # libavif stores no alpha that is opaque throughout.
        frame, picture = frame[..., :-1], replace(picture, extras=())
    primaries, transfer = picture.cicp or (1, 13)
    # Matrix 6, BT.601, is the one that Pillow declares.
    coding: dict = {"bitspersample": bits, "primaries": primaries, "transfer": transfer, "matrix": 6}
    deep = bytes(imagecodecs.avif_encode(np.ascontiguousarray(frame), _QUALITY, speed=_SPEED, **coding))
    file = bytearray(_encode(replace(picture, pixels=np.zeros(frame.shape, np.uint8), axes="YXS"), speed=10))
    for old, new in zip(_DEPTH_BOXES.finditer(_header(file)), _DEPTH_BOXES.finditer(_header(deep)), strict=True):
        file[old.start() : old.end()] = new[0]
    if bits == 12:  # These brands promise 10 bits at most.
        file = bytearray(re.sub(rb"MA1[AB]", b"miaf", file[:40]) + file[40:])
    for item in range(1 + len(picture.extras)):
        start, length = struct.unpack_from(">II", deep, _extent(deep, item))
        struct.pack_into(">II", file, _extent(file, item), len(file) + 8, length)
        file += struct.pack(">I4s", length + 8, b"mdat") + deep[start : start + length]
    return bytes(file)


def _header(data: bytes | bytearray) -> bytes:
    """Everything before the first stored item."""
    start = data.index(b"meta") - 4
    return bytes(data[: start + int.from_bytes(data[start : start + 4])])


def _extent(data: bytes | bytearray, item: int) -> int:
    """Where the offset and length of an item are. libavif lists colour and then alpha, in entries of 14 bytes."""
    return data.index(b"iloc\0\0\0\0\x44\0") + 18 + 14 * item
