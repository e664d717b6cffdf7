"""The thumbnail inside EXIF, which file managers show in place of the picture."""

from contextlib import suppress
from dataclasses import replace
from io import BytesIO

import numpy as np
from PIL import ExifTags, Image, ImageOps

from denoise.io.images.convert import rescale
from denoise.io.images.picture import Picture
from denoise.io.images.pillow import EXIF_PREFIX, parse_exif


def with_fresh_thumbnail(picture: Picture) -> Picture:
    """Draw the thumbnail again in the bytes of the old one, so that maker notes stay where they point."""
    fields = parse_exif(picture.exif).get_ifd(ExifTags.IFD.IFD1)
    start, length = fields.get(ExifTags.Base.JpegIFOffset), fields.get(ExifTags.Base.JpegIFByteCount)
    is_drawable = picture.colour in ("grey", "RGB") and picture.pixels.dtype.kind == "u"
    if not (picture.exif and isinstance(start, int) and isinstance(length, int) and is_drawable):
        return picture
    start += len(EXIF_PREFIX)
    old = picture.exif[start : start + length]
    with suppress(OSError), Image.open(BytesIO(old), formats=["JPEG"]) as thumbnail:
        every = max(1, picture.length("X") // (4 * thumbnail.width))
        pixels = rescale(np.asarray(picture.frames()[0, ::every, ::every]), picture.top, 255)
        small = ImageOps.pad(
            Image.fromarray(pixels[..., :3] if picture.colour == "RGB" else pixels[..., 0]), thumbnail.size
        )
        for quality in range(90, 0, -10):
            small.save(new := BytesIO(), "JPEG", quality=quality, optimize=True)
            if new.tell() <= len(old):
                return replace(picture, exif=picture.exif.replace(old, new.getvalue().ljust(len(old), b"\0")))
    return picture
