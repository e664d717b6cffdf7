"""AVIF. Pillow does 8 bits and all metadata; imagecodecs does 10 and 12 bits but no metadata."""

import re
import struct
from dataclasses import replace
from io import BytesIO
from pathlib import Path

import imagecodecs
from PIL.AvifImagePlugin import AvifImageFile

from denoise.io.images import pillow
from denoise.io.images.convert import rescale
from denoise.io.images.picture import ImageFile, Picture, unusual_cicp

_QUALITY, _SPEED = 95, 8
_CICP = re.compile(rb"(?<=\0\0\0\x13colrnclx)....", re.DOTALL)
_DEPTH_FLAGS = re.compile(rb"av1C\x81.(.)", re.DOTALL)


def read(path: Path) -> ImageFile:
    data = path.read_bytes()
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
    options, bits, notes = pillow.options_for(picture), picture.top.bit_length(), []
    if bits > 8 and not options and not picture.durations:
        data = bytes(
            imagecodecs.avif_encode(
                picture.pixels.copy(), _QUALITY, speed=_SPEED, bitspersample=bits, pixelformat="444"
            )
        )
    else:
        notes = [f"AVIF cannot be written with both metadata and {bits} bits, so it has 8. PNG keeps both."] * (
            bits > 8
        )
        buffer = BytesIO()
        if picture.colour == "RGB" or picture.extras:
            options["subsampling"] = "4:4:4"
        if picture.extras:
            options["advanced"] = {"alpha:lossless": "1"}
        shallow = replace(picture, pixels=rescale(picture.pixels, picture.top, 255))
        pillow.save(shallow, buffer, "AVIF", quality=_QUALITY, speed=_SPEED, **options)
        data = buffer.getvalue()
    if picture.cicp:  # Pillow has no option for it, and the container's tag overrules the stream's.
        data = _CICP.sub(lambda _: struct.pack(">HH", *picture.cicp or ()), data)
    path.write_bytes(data)
    return notes
