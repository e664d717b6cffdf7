"""PGM and PPM with any maximum value. Pillow would rescale them, and cut 16-bit colour to 8."""

import re
from pathlib import Path

import numpy as np

from denoise.io.images.picture import ImageFile, Picture, check_size

_HEADER = re.compile(rb"P([2356])" + rb"(?:\s|#[^\r\n]*+)++(\d+)" * 3 + rb"\s")


def read(path: Path) -> ImageFile:
    data = path.read_bytes()
    header = _HEADER.match(data)
    if not header or not 0 < int(header[4]) < 65536:
        raise ValueError("the header is not valid")
    kind, width, height, white = map(int, header.groups())
    check_size(width, height)
    shape = (1, height, width, 1 if kind in (2, 5) else 3)
    stored, count = _stored_type(white), int(np.prod(shape))
    if kind < 5:
        values = np.fromstring(data[header.end() :], stored.newbyteorder("="), sep=" ")
    else:
        values = np.frombuffer(data, stored, count, header.end()).astype(stored.newbyteorder("="))
    further = kind >= 5 and _HEADER.match(data, header.end() + values.nbytes)
    notes = ["Only the first picture in the file is read."] * bool(further)
    comments = b"".join(comment + b"\n" for comment in re.findall(rb"#[^\r\n]*", header[0]))
    picture = Picture.from_frames(values.reshape(shape), white=white, native=comments)
    return ImageFile("PNM", [picture], ["comments"] * bool(comments), notes)


def write(image: ImageFile, path: Path) -> None:
    picture = image.pictures[0]
    frame = picture.frames()[0]
    height, width, samples = frame.shape
    header = b"P%d\n%b%d %d\n%d\n" % (5 if samples == 1 else 6, picture.native or b"", width, height, picture.top)
    path.write_bytes(header + frame.astype(_stored_type(picture.top)).tobytes())


def _stored_type(white: int) -> np.dtype:
    return np.dtype("u1" if white < 256 else ">u2")
