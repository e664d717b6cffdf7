import struct
import zlib

import numpy as np
import pytest
import tifffile
from PIL import Image

from denoise.io.images import ImageFile, Picture, read_image, write_image
from denoise.io.images.excerpt import excerpt
from tests.samples import noisy, scene

SUFFIXES = [".png", ".jpg", ".tif", ".webp", ".avif", ".heic", ".ppm", ".bmp", ".npy"]


@pytest.fixture
def write(rng, tmp_path):
    def write_photo(suffix):
        write_image(ImageFile("NPY", [Picture.from_array(noisy(scene(), rng))]), tmp_path / f"photo{suffix}")
        return tmp_path / f"photo{suffix}"

    return write_photo


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_the_contents_tell_the_format(suffix, write):
    path = write(suffix)
    assert excerpt(read_image(path.rename(path.with_name("IMG.JPG"))).pictures[0], 1)[0].shape == (48, 64, 3)


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("share", [0, 0.01, 0.7])
def test_a_file_that_is_cut_short_is_named(suffix, share, write):
    path = write(suffix)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(ValueError, match=rf"photo\{suffix} is (empty|damaged or cut short|not an image)"):
        read_image(path)


@pytest.mark.parametrize("array", [np.zeros(9), np.zeros((0, 9)), np.zeros((9, 9), complex), np.zeros((9, 9), object)])
def test_an_array_that_is_no_image_is_named(array, tmp_path):
    np.save(tmp_path / "odd.npy", array)
    with pytest.raises(ValueError, match=r"odd\.npy"):
        read_image(tmp_path / "odd.npy")


def declare(path, side):
    """Change the size in the header, and nothing else."""
    data = bytearray(path.read_bytes())
    if path.suffix == ".png":
        struct.pack_into(">II", data, 16, side, side)
        struct.pack_into(">I", data, 29, zlib.crc32(data[12:29]))
    elif path.suffix == ".jpg":
        struct.pack_into(">HH", data, data.index(b"\xff\xc0") + 5, side, side)
    elif path.suffix in (".heic", ".avif"):
        struct.pack_into(">II", data, data.index(b"ispe") + 8, side, side)
    elif path.suffix == ".bmp":
        struct.pack_into("<II", data, 18, side, side)
    elif path.suffix == ".ppm":
        data = data.replace(b"64 48", b"%d %d" % (side, side), 1)
    else:
        with tifffile.TiffFile(path) as tiff:
            for code in (256, 257, 278):
                struct.pack_into("<I", data, tiff.pages.first.tags[code].valueoffset, side)
    path.write_bytes(data)


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tif", ".ppm", ".bmp", ".heic", ".avif"])
def test_too_many_pixels_are_refused_from_the_header(suffix, write):
    path = write(suffix)
    declare(path, 60_000)
    limit = "268,435,456" if suffix == ".avif" else "1,000,000,000"
    with pytest.raises(ValueError, match=f"declares 3,600,000,000 pixels, and the limit is {limit}"):
        read_image(path)


def test_the_frames_of_an_animation_count_towards_the_limit(tmp_path):
    frames = [Image.new("RGB", (8, 8), (shade, 0, 0)) for shade in range(6)]
    frames[0].save(tmp_path / "a.webp", save_all=True, append_images=frames[1:], lossless=True)
    data = bytearray((tmp_path / "a.webp").read_bytes())
    data[24:30] = 2 * (13_000 - 1).to_bytes(3, "little")
    (tmp_path / "a.webp").write_bytes(data)
    with pytest.raises(ValueError, match="declares 1,014,000,000 pixels"):
        read_image(tmp_path / "a.webp")


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".avif", ".bmp"])
def test_pillows_own_lower_limit_does_not_apply(suffix, write, monkeypatch):
    path = write(suffix)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    assert excerpt(read_image(path).pictures[0], 1)[0].shape == (48, 64, 3)
