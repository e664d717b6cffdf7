"""WebP, still or animated."""

from pathlib import Path

from PIL.Image import DecompressionBombError
from PIL.WebPImagePlugin import WebPImageFile

from denoise.io.images import pillow
from denoise.io.images.picture import ImageFile, Refused


def read(path: Path) -> ImageFile:
    try:
        with WebPImageFile(path) as image:
            return ImageFile("WebP", [pillow.decode(image, native={"background": image.info["background"]})])
    except DecompressionBombError as error:
        raise Refused("declares more than the limit of 178 megapixels for a WebP frame. Convert it to PNG.") from error


def write(image: ImageFile, path: Path) -> None:
    """Always lossless, because lossy WebP always halves the resolution of colour. `quality` is then the effort."""
    picture = image.pictures[0]
    options = pillow.options_for(picture) | (picture.native or {})
    path.write_bytes(pillow.encode(picture, ".webp", lossless=True, exact=True, quality=25, method=1, **options))
