"""PNG at 1 to 16 bits. imagecodecs does the pixels, which Pillow would cut to 8 bits; other chunks are copied."""

import logging
import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from io import BytesIO
from pathlib import Path

import imagecodecs
import numpy as np
from PIL.PngImagePlugin import PngImageFile

from denoise.io.images import pillow
from denoise.io.images.convert import rescale
from denoise.io.images.picture import ImageFile, Picture, check_size

Chunk = tuple[bytes, bytes]
_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_GREY, _PALETTE = 0, 3
# Chunks with a capital last letter may depend on the pixels. These are known to describe the colours or the file.
_STILL_TRUE = {b"iCCP", b"cICP", b"mDCV", b"cLLI", b"sRGB", b"gAMA", b"cHRM", b"tIME", b"sPLT", b"sCAL", b"pCAL"}
_PRIVATE = {b"gAMA": "gamma", b"cHRM": "chromaticities"} | dict.fromkeys([b"tEXt", b"zTXt", b"iTXt"], "text chunks")
_SHARED = {b"iCCP", b"eXIf", b"pHYs"}
_XMP = b"XML:com.adobe.xmp\0"

# imagecodecs logs a warning for every interlaced file, although it decodes them correctly.
logging.getLogger("imagecodecs").addHandler(logging.NullHandler())


@dataclass(frozen=True)
class _PngChunks:
    chunks: list[Chunk]
    key: tuple[int, ...] | None  # The one colour that stands for transparent.
    has_poster: bool  # Whether the first frame is a still that is no part of the animation.


def read(path: Path) -> ImageFile:
    data = path.read_bytes()
    width, height, bits, kind = struct.unpack_from(">IIBB", data, 16)
    check_size(width, height)
    chunks = list(_chunks(data))
    found = dict(chunks)
    kept = [(name, body) for name, body in chunks if name in _STILL_TRUE or name[3:].islower()]
    notes = [pillow.PALETTE_NOTE] * (kind == _PALETTE)
    with PngImageFile(BytesIO(data)) as image:
        key, has_poster = None, bool(image.default_image)
        if image.is_animated:
            picture = pillow.decode(image)
            notes += ["The 16-bit animation is read at 8 bits."] * (bits == 16)
        else:
            picture = _decode(chunks, bits if kind == _GREY and bits < 8 else None)
            if kind != _PALETTE and b"tRNS" in found and picture.extras:
                key = tuple(np.frombuffer(found[b"tRNS"], ">u2").tolist())
            kept += _background(found, kind)
    cicp = (found[b"cICP"][0], found[b"cICP"][1]) if b"cICP" in found else None
    private = [_PRIVATE[name] for name, body in kept if name in _PRIVATE and not body.startswith(_XMP)]
    picture = replace(picture, cicp=cicp, native=_PngChunks(kept, key, has_poster), **_tags(kept))
    return ImageFile("PNG", [picture], private, notes)


def write(image: ImageFile, path: Path) -> list[str]:
    picture, notes = image.pictures[0], []
    native = picture.native or _PngChunks(list(_chunks_for(picture)), None, False)
    if picture.n_frames > 1:
        notes = ["The animation is written at 8 bits."] * (picture.top > 255)
        timing = {"duration": list(picture.durations[native.has_poster :]), "default_image": native.has_poster}
        shallow = replace(picture, pixels=rescale(picture.pixels, picture.top, 255))
        header, *rest = _chunks(pillow.encode(shallow, ".png", **timing))
    else:
        header, *rest = _encode(picture.frames()[0], picture.top.bit_length(), native.key)
    path.write_bytes(_join([header, *native.chunks, *rest]))
    return notes


def _chunks(data: bytes) -> Iterator[Chunk]:
    place, name = len(_SIGNATURE), b""
    while name != b"IEND":
        if place + 12 > len(data):
            raise ValueError("the file ends early")
        length, name = struct.unpack_from(">I4s", data, place)
        body, place = data[place + 8 : place + 8 + length], place + 12 + length
        if name[:1].isupper() and data[place - 4 : place] != _checksum(name, body):
            raise ValueError(f"the checksum of its {name.decode('latin-1')} chunk is wrong")
        yield name, body


def _checksum(name: bytes, body: bytes) -> bytes:
    return zlib.crc32(body, zlib.crc32(name)).to_bytes(4)


def _join(chunks: list[Chunk]) -> bytes:
    return _SIGNATURE + b"".join(len(body).to_bytes(4) + name + body + _checksum(name, body) for name, body in chunks)


def _decode(chunks: list[Chunk], few_bits: int | None) -> Picture:
    """Decode the pixels alone, so that libpng has no profile to warn about."""
    pixels = imagecodecs.png_decode(_join([chunk for chunk in chunks if chunk[0][:1].isupper() or chunk[0] == b"tRNS"]))
    white = 2**few_bits - 1 if few_bits else None
    return Picture.from_frames(np.atleast_3d(rescale(pixels, 255, white) if white else pixels)[None], white=white)


def _background(found: dict[bytes, bytes], kind: int) -> list[Chunk]:
    if b"bKGD" not in found:
        return []
    if kind != _PALETTE:
        return [(b"bKGD", found[b"bKGD"])]
    return [(b"bKGD", struct.pack(">3H", *struct.unpack_from("3B", found[b"PLTE"], 3 * found[b"bKGD"][0])))]


def _tags(chunks: list[Chunk]) -> dict:
    """Have Pillow parse the metadata around one pixel: it sees chunks after the pixels only by decoding them."""
    chunks = [chunk for chunk in chunks if chunk[0] in _SHARED or chunk[1].startswith((_XMP, b"Raw profile type exif"))]
    header, *rest = _encode(np.zeros((1, 1, 1), np.uint8), 1, None)
    with PngImageFile(BytesIO(_join([header, *chunks, *rest]))) as stub:
        if "Raw profile type exif" in stub.info:
            stub.info.setdefault("exif", stub.getexif().tobytes())
        return pillow.tags_of(stub.info)


def _chunks_for(picture: Picture) -> Iterator[Chunk]:
    if picture.cicp:
        yield b"cICP", bytes([*picture.cicp, 0, 1])
    if picture.icc:
        yield b"iCCP", b"ICC profile\0\0" + zlib.compress(picture.icc)
    if picture.dpi:
        yield b"pHYs", struct.pack(">IIB", *(min(round(dots / 0.0254), 2**31 - 1) for dots in picture.dpi), 1)
    if picture.exif:
        yield b"eXIf", picture.exif.removeprefix(pillow.EXIF_PREFIX)
    if picture.xmp:
        yield b"iTXt", _XMP + bytes(4) + picture.xmp


def _encode(frame: np.ndarray, bits: int, key: tuple[int, ...] | None) -> list[Chunk]:
    if key:
        colours, opaque = frame[..., :-1].copy(), frame[..., -1] > 0
        colours[opaque & (colours == key).all(axis=-1), -1] ^= 1  # Denoising must not make a pixel transparent.
        colours[~opaque] = key
        header, *rest = _encode(colours, bits, None)
        return [header, (b"tRNS", np.array(key, ">u2").tobytes()), *rest]
    if bits >= 8:
        return list(_chunks(bytes(imagecodecs.png_encode(np.ascontiguousarray(frame), level=4))))
    # No library here writes grey at 2 or 4 bits. Each row is a zero, for no filter, and then the packed samples.
    height, width, _ = frame.shape
    rows = np.packbits(np.unpackbits(frame, axis=-1)[..., -bits:].reshape(height, -1), axis=-1)
    size = struct.pack(">II5B", width, height, bits, _GREY, 0, 0, 0)
    return [(b"IHDR", size), (b"IDAT", zlib.compress(np.pad(rows, ((0, 0), (1, 0))).tobytes())), (b"IEND", b"")]
