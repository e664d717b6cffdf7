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
from PIL import Image
from PIL.PngImagePlugin import PngImageFile

from denoise.io.images import pillow
from denoise.io.images.convert import rescale
from denoise.io.images.picture import ImageFile, Picture, check_size

Chunk = tuple[bytes, bytes]
_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_GREY, _RGB, _PALETTE = 0, 2, 3
# Chunks with a capital last letter may depend on the pixels. These are known to describe the colours or the file.
_STILL_TRUE = {b"iCCP", b"cICP", b"mDCV", b"cLLI", b"sRGB", b"gAMA", b"cHRM", b"tIME", b"sPLT", b"sCAL", b"pCAL"}
_STILL_TRUE |= {b"sTER"}
_REWRITTEN = {b"tRNS", b"bKGD", b"acTL", b"fcTL", b"fdAT"}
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


@pillow.own_size_limit()
def read(path: Path) -> ImageFile:
    data = path.read_bytes()
    width, height, bits, kind = struct.unpack_from(">IIBB", data, 16)
    check_size(width, height)
    chunks = list(_chunks(data))
    found = dict(chunks)
    kept = [(name, body) for name, body in chunks if name in _STILL_TRUE or name[3:].islower()]
    notes = [pillow.PALETTE_NOTE] * (kind == _PALETTE)
    if stale := {name for name in found if name[:1].islower()} - _REWRITTEN - {name for name, _ in kept}:
        names = ", ".join(sorted(name.decode("latin-1") for name in stale))
        notes.append(f"Not kept: the chunks that describe or vouch for the old pixels ({names}).")
    with PngImageFile(BytesIO(data)) as image:
        key, has_poster = None, bool(image.default_image)
        if image.is_animated:
            picture = pillow.decode(image)
            if bits == 16:  # which Pillow cuts to 8, or clips
                frames = imagecodecs.apng_decode(data)
                deep = Picture.from_frames(frames.reshape(len(frames), height, width, -1))
                picture = replace(deep, durations=picture.durations[-len(frames) :], loop=picture.loop)
        else:
            picture = _decode(chunks, is_bilevel := kind == _GREY and bits == 1 and b"tRNS" not in found)
            factor = 255 // (2**bits - 1) if kind == _GREY and bits < 8 and not is_bilevel else 1
            notes += [f"The {bits}-bit grey is written at 8 bits."] * (factor > 1)
            if kind != _PALETTE and b"tRNS" in found and picture.extras:
                key = tuple((np.frombuffer(found[b"tRNS"], ">u2") * factor).tolist())
            kept += _background(found, kind, factor)
    cicp = (found[b"cICP"][0], found[b"cICP"][1]) if b"cICP" in found else None
    private = [_PRIVATE[name] for name, body in kept if name in _PRIVATE and not body.startswith(_XMP)]
    private += ["the mark of a narrow range"] * (found.get(b"cICP", b"")[3:] == b"\0")
    picture = replace(picture, cicp=cicp, native=_PngChunks(kept, key, has_poster), **_tags(kept))
    return ImageFile("PNG", [picture], private, notes)


def write(image: ImageFile, path: Path) -> list[str]:
    picture, notes = image.pictures[0], []
    native = picture.native or _PngChunks(list(_chunks_for(picture)), None, False)
    if picture.n_frames > 1 and picture.top > 255 and len(set(picture.durations)) == 1:
        colour = _RGB if picture.colour == "RGB" else _GREY
        frames = np.ascontiguousarray(picture.pixels)
        header, *rest = _chunks(bytes(imagecodecs.apng_encode(frames, photometric=colour, delay=picture.durations[0])))
        rest = [(name, body[:4] + picture.loop.to_bytes(4) if name == b"acTL" else body) for name, body in rest]
    elif picture.n_frames > 1:
        notes = ["The animation is written at 8 bits."] * (picture.top > 255)
        timing = {"duration": list(picture.durations[native.has_poster :]), "default_image": native.has_poster}
        shallow = replace(picture, pixels=rescale(picture.pixels, picture.top, 255))
        header, *rest = _chunks(pillow.encode(shallow, ".png", **timing))
    else:
        header, *rest = _encode(picture.frames()[0], picture.top == 1, native.key)
    exif = (picture.exif or b"").removeprefix(pillow.EXIF_PREFIX)
    chunks = [(name, exif if name == b"eXIf" and exif else body) for name, body in native.chunks]
    path.write_bytes(_join([header, *chunks, *rest]))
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


def _decode(chunks: list[Chunk], is_bilevel: bool) -> Picture:
    """Decode the pixels alone, so that libpng has no profile to warn about."""
    pixels = imagecodecs.png_decode(_join([chunk for chunk in chunks if chunk[0][:1].isupper() or chunk[0] == b"tRNS"]))
    return Picture.from_frames(
        np.atleast_3d(pixels // 255 if is_bilevel else pixels)[None], white=int(is_bilevel) or None
    )


def _background(found: dict[bytes, bytes], kind: int, factor: int) -> list[Chunk]:
    if b"bKGD" not in found:
        return []
    if kind != _PALETTE:
        return [(b"bKGD", (np.frombuffer(found[b"bKGD"], ">u2") * factor).astype(">u2").tobytes())]
    return [(b"bKGD", struct.pack(">3H", *struct.unpack_from("3B", found[b"PLTE"], 3 * found[b"bKGD"][0])))]


def _tags(chunks: list[Chunk]) -> dict:
    """Have Pillow parse the metadata around one pixel: it sees chunks after the pixels only by decoding them."""
    chunks = [chunk for chunk in chunks if chunk[0] in _SHARED or chunk[1].startswith((_XMP, b"Raw profile type exif"))]
    header, *rest = _encode(np.zeros((1, 1, 1), np.uint8), False, None)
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


def _encode(frame: np.ndarray, is_bilevel: bool, key: tuple[int, ...] | None) -> list[Chunk]:
    if key:
        colours, opaque = frame[..., :-1].copy(), frame[..., -1] > 0
        colours[opaque & (colours == key).all(axis=-1), -1] ^= 1  # Denoising must not make a pixel transparent.
        colours[~opaque] = key
        header, *rest = _encode(colours, False, None)
        return [header, (b"tRNS", np.array(key, ">u2").tobytes()), *rest]
    if is_bilevel:
        Image.fromarray(frame[..., 0] > 0).save(file := BytesIO(), "PNG")
        return list(_chunks(file.getvalue()))
    return list(_chunks(bytes(imagecodecs.png_encode(np.ascontiguousarray(frame), level=4))))
