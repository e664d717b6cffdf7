"""AVIF. Pillow does 8 bits and all metadata; imagecodecs does 10 and 12 bits but no metadata."""

import re
import struct
from dataclasses import replace
from io import BytesIO
from pathlib import Path

import imagecodecs
import numpy as np
from PIL import Image
from PIL.AvifImagePlugin import AvifImageFile

from denoise.io.images import pillow
from denoise.io.images.convert import rescale, upright
from denoise.io.images.picture import ImageFile, Picture, check_size, unusual_cicp

_QUALITY, _SPEED, _BT601 = 95, 8, 6
_LIBAVIF_LIMIT = 16384**2  # Past this, libavif says only that parsing failed.
_SIZE = re.compile(rb"\x14ispe\0{4}(.{8})", re.DOTALL)
_CICP = re.compile(rb"(?<=\0\0\0\x13colrnclx)....", re.DOTALL)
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
    if picture.top > 255 and not (picture.durations or picture.icc):
        primaries, transfer = picture.cicp or (1, 13)
        frame = np.ascontiguousarray(upright(picture.frames(), picture.exif)[0])
        coding: dict = {"bitspersample": picture.top.bit_length(), "primaries": primaries, "transfer": transfer}
        path.write_bytes(imagecodecs.avif_encode(frame, _QUALITY, speed=_SPEED, matrix=_BT601, **coding))
        return ["Not kept in AVIF of over 8 bits: EXIF and XMP."] * bool(picture.exif or picture.xmp)
    options = pillow.options_for(picture) | {"subsampling": "4:4:4" if picture.colour == "RGB" else "4:0:0"}
    options |= {"advanced": {"alpha:lossless": "1"}} if picture.extras else {}
    options |= {"exif": _Verbatim(picture.exif)} if picture.exif else {}
    shallow = replace(picture, pixels=rescale(picture.pixels, picture.top, 255))
    data = pillow.encode(shallow, ".avif", quality=_QUALITY, speed=_SPEED, **options)
    if picture.cicp:  # Pillow has no option for it, and the container's tag overrules the stream's.
        data = _CICP.sub(lambda _: struct.pack(">HH", *picture.cicp or ()), data)
    path.write_bytes(data)
    notes = ["AVIF with a colour profile or several frames is written at 8 bits."] * (picture.top > 255)
    return notes + ["The animation is written to play endlessly."] * bool(picture.loop)


class _Verbatim(Image.Exif):
    """Pillow would lay EXIF out anew, which leaves the offsets inside maker notes pointing at other bytes."""

    def __init__(self, exif: bytes) -> None:
        super().__init__()
        self.load(exif)
        self.stored = exif

    def tobytes(self, offset: int = 8) -> bytes:
        return self.stored
