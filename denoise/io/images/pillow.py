"""Between Pillow's images and pictures, for the formats that Pillow reads and writes."""

import struct
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import imageio.v3 as iio
import numpy as np
from PIL import ExifTags, Image, ImageSequence, PngImagePlugin, TiffTags

from denoise.io.images.picture import Picture, check_size

EXIF_PREFIX = b"Exif\0\0"
PALETTE_NOTE = "The palette is expanded to full colour, because denoising makes new colours."
CREDENTIALS_NOTE = "Not kept: the content credentials, which vouch for the old pixels."
# Pillow guesses the type of a field that it does not know from its value, and then readers pass over the field.
_UNDEFINED, _SIGNED = (34856, 37121, 37500, 37510, 41484, 41728, 41729, 41995, 42082), (37377, 37379, 37380, 37888)
for _codes, _kind in ((_UNDEFINED, TiffTags.UNDEFINED), (_SIGNED, TiffTags.SIGNED_RATIONAL)):
    TiffTags.TAGS_V2_GROUPS[ExifTags.IFD.Exif] |= {code: TiffTags.TagInfo(code, "", _kind, 1) for code in _codes}
_LIMIT_LOCK, _saved_limits = threading.Lock(), list[tuple[int | None, int]]()


@contextmanager
def own_size_limit() -> Iterator[None]:
    """Lift Pillow's limits, which refuse 200-megapixel photos and 1 MB of text, and hold for the whole process."""
    with _LIMIT_LOCK:
        _saved_limits.append((Image.MAX_IMAGE_PIXELS, PngImagePlugin.MAX_TEXT_CHUNK))
        Image.MAX_IMAGE_PIXELS, PngImagePlugin.MAX_TEXT_CHUNK = None, PngImagePlugin.MAX_TEXT_MEMORY
    try:
        yield
    finally:
        with _LIMIT_LOCK:  # whichever thread ends last restores what the first one found
            Image.MAX_IMAGE_PIXELS, PngImagePlugin.MAX_TEXT_CHUNK = _saved_limits.pop()


def parse_exif(exif: bytes | None) -> Image.Exif:
    """Parse as much as can be: damaged EXIF is common, and no reason to refuse a photo."""
    parsed = Image.Exif()
    with warnings.catch_warnings(action="ignore"):
        try:
            parsed.load(exif or b"")
        except (SyntaxError, struct.error):
            return Image.Exif()
    return parsed


def with_valid_orientation(picture: Picture) -> Picture:
    """Drop unreadable EXIF and an orientation outside 1 to 8: viewers ignore them, but not AVIF and HEIF encoders."""
    exif = parse_exif(picture.exif)
    if not exif:
        return replace(picture, exif=None)
    if exif.get(ExifTags.Base.Orientation, 1) in range(1, 9):
        return picture
    exif[ExifTags.Base.Orientation] = 1
    return replace(picture, exif=exif.tobytes())


def tags_of(info: dict[Any, Any]) -> dict[str, Any]:
    """The metadata in an `info` dictionary, under the names that `Picture` uses."""
    exif, dpi = info.get("exif"), info.get("dpi")
    return {
        "icc": info.get("icc_profile") or None,
        "exif": EXIF_PREFIX + exif.removeprefix(EXIF_PREFIX) if exif else None,
        "xmp": info.get("xmp") or None,
        "dpi": tuple(map(float, dpi)) if dpi and all(value > 0 for value in dpi) else None,
    }


def options_for(picture: Picture) -> dict[str, Any]:
    """The metadata of a picture, as options of `Image.save`."""
    options = {"icc_profile": picture.icc, "exif": picture.exif, "xmp": picture.xmp, "dpi": picture.dpi}
    return {name: value for name, value in options.items() if value}


def decode(image: Image.Image, **properties: Any) -> Picture:
    """Decode every frame to 8-bit grey, RGB or CMYK, with any transparency as alpha."""
    # Formats open their files by class and rely on this limit: imageio refuses 200-megapixel photos.
    check_size(*image.size, getattr(image, "n_frames", 1))
    mode = "L" if image.mode in ("1", "L", "LA") else "CMYK" if image.mode == "CMYK" else "RGB"
    mode += "A" * image.has_transparency_data
    tags, frames, durations = tags_of(image.info), [], []
    for frame in ImageSequence.Iterator(image):
        frames.append(np.atleast_3d(frame if frame.mode == mode else frame.convert(mode)))  # type: ignore[call-overload]
        durations.append(round(frame.info.get("duration", 0)))
    if mode == "CMYK":
        tags |= {"colour": "CMYK", "extras": ()}
    if len(frames) > 1:
        tags |= {"durations": tuple(durations), "loop": image.info.get("loop", 0)}
    return Picture.from_frames(np.stack(frames), **(tags | properties))


def encode(picture: Picture, suffix: str, **options: Any) -> bytes:
    """Encode every frame of an 8-bit picture, in memory, so that Python checks the write to a disk that may be full."""
    frames, mode = picture.frames(), ("L" if picture.colour == "grey" else picture.colour) + "A" * len(picture.extras)
    if len(frames) > 1:
        options = {"duration": list(picture.durations), "loop": picture.loop} | options
    pixels = frames[..., 0] if mode == "L" else frames
    return iio.imwrite("<bytes>", pixels, plugin="pillow", extension=suffix, mode=mode, is_batch=True, **options)
