"""Windows bitmaps."""

from pathlib import Path

from PIL.BmpImagePlugin import BmpImageFile

from denoise.io.images import pillow
from denoise.io.images.picture import ImageFile


def read(path: Path) -> ImageFile:
    with BmpImageFile(path) as image:
        return ImageFile("BMP", [pillow.decode(image)], notes=[pillow.PALETTE_NOTE] * (image.mode == "P"))


def write(image: ImageFile, path: Path) -> list[str]:
    picture = image.pictures[0]
    path.write_bytes(pillow.encode(picture, ".bmp", **pillow.options_for(picture)))
    return ["Most programs will ignore the transparency of this BMP. Write .png to keep it."] * len(picture.extras)
