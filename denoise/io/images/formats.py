"""The image formats: how each is recognised, and what it can hold."""

import re
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from types import ModuleType


@dataclass(frozen=True)
class Format:
    """One file format. Its module has `read(path)` and `write(image, path)`, and loads only when needed.

    `depths` lists the bits a sample that it stores; without any, it stores every dtype and any axes.
    """

    name: str
    suffixes: tuple[str, ...]
    signature: bytes
    holds: str
    depths: tuple[int, ...] = ()
    longest_side: int = 2**31 - 1

    def load(self) -> ModuleType:
        """Import the module, which raises ImportError if the format needs an extra that is not installed."""
        return import_module(f"denoise.io.images.codecs.{self.name.lower()}")

    def can_hold(self, feature: str) -> bool:
        return feature in self.holds.split()


_TAGS = "icc exif xmp"
ZARR = Format("Zarr", (".zarr",), rb"(?!)", "lazy")
FORMATS = (
    Format("PNG", (".png", ".apng"), rb"\x89PNG", f"grey alpha animation cicp dpi {_TAGS}", (8, 16)),
    Format("JPEG", (".jpg", ".jpeg", ".jpe", ".jfif", ".mpo"), rb"\xff\xd8\xff", f"grey CMYK dpi {_TAGS}", (8,), 65500),
    Format("TIFF", (".tif", ".tiff", ".btf"), rb"II[*+]\0|MM\0[*+]", f"lazy pictures colour dpi {_TAGS}"),
    Format("WebP", (".webp",), rb"RIFF....WEBP", f"alpha animation {_TAGS}", (8,), 16383),
    Format("AVIF", (".avif",), rb"....ftyp(....){0,8}avi[fs]", f"grey alpha animation cicp {_TAGS}", (8, 10, 12)),
    Format(
        "HEIF", (".heic", ".heif", ".hif"), rb"....ftyp(he|m[is]f1)", f"grey alpha pictures cicp {_TAGS}", (8, 10, 12)
    ),
    Format("PNM", (".pgm", ".ppm", ".pnm"), rb"P[2356]\s", "grey", tuple(range(1, 17))),
    Format("BMP", (".bmp",), rb"BM", "grey dpi", (8,)),
    Format("NPY", (".npy",), rb"\x93NUMPY", "lazy"),
    ZARR,
)
IMAGE_SUFFIXES = tuple(suffix for known in FORMATS for suffix in known.suffixes)


def is_zarr(path: Path) -> bool:
    """Whether `path` is the folder of a Zarr array or group, whatever its name."""
    return any((path / name).is_file() for name in ("zarr.json", ".zarray", ".zgroup"))


def is_image(path: Path) -> bool:
    """Whether `path` is, or is named like, an image file."""
    return path.suffix.lower() in IMAGE_SUFFIXES or is_zarr(path)


def format_of(path: Path) -> Format:
    """Recognise a file by its first bytes: phones and browsers often give it the suffix of another format."""
    if path.is_dir():
        if is_zarr(path):
            return ZARR
        raise ValueError(f"{path} is a folder with no Zarr array or group in it.")
    with path.open("rb") as file:
        start = file.read(64)
    for known in FORMATS:
        if re.match(known.signature, start, re.DOTALL):
            return known
    names = ", ".join(known.name for known in FORMATS)
    raise ValueError(f"{path} is not an image in a known format ({names})." if start else f"{path} is empty.")


def format_for(path: Path) -> Format:
    """Choose the format to write by the suffix."""
    for known in FORMATS:
        if path.suffix.lower() in known.suffixes:
            return known
    suffixes = ", ".join(known.suffixes[0] for known in FORMATS)
    raise ValueError(f"{path}: images cannot be written as {path.suffix!r}. End the name with one of {suffixes}.")
