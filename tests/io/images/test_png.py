from dataclasses import replace

import imagecodecs
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from denoise.io.images import ImageFile, Picture, read_image, write_image


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_16_bits_are_exact(channels, rng, tmp_path, copy):
    pixels = rng.integers(0, 65536, (6, 10, channels), dtype=np.uint16).squeeze()
    (tmp_path / "in.png").write_bytes(imagecodecs.png_encode(pixels))
    assert_array_equal(read_image(tmp_path / "in.png").pictures[0].pixels, pixels, strict=True)
    path, notes = copy(tmp_path / "in.png", "out.png")
    assert_array_equal(imagecodecs.png_decode(path.read_bytes()), pixels, strict=True)
    assert not notes


@pytest.mark.parametrize("bits", [1, 2, 4])
def test_grey_of_few_bits_keeps_its_depth(bits, rng, tmp_path, copy):
    white = 2**bits - 1
    pixels = rng.integers(0, white + 1, (5, 13), dtype=np.uint8)
    write_image(ImageFile("PNG", [Picture(pixels, "YX", white=white)]), tmp_path / "in.png")
    path, _ = copy(tmp_path / "in.png", "out.png")
    assert path.read_bytes()[24] == bits
    assert_array_equal(Image.open(path).convert("L"), pixels * (255 // white))


def test_palette_transparency_becomes_alpha(rng, tmp_path, copy):
    image = Image.fromarray(rng.integers(0, 256, (8, 8, 3), dtype=np.uint8)).quantize(8)
    image.save(tmp_path / "in.png", transparency=3)
    path, notes = copy(tmp_path / "in.png", "out.png")
    assert_array_equal(Image.open(path), Image.open(tmp_path / "in.png").convert("RGBA"))
    assert "palette" in notes[0]


def test_the_transparent_colour_stays_on_the_same_pixels(tmp_path):
    Image.fromarray(np.array([[[9, 9, 9], [10, 9, 9]]], np.uint8)).save(tmp_path / "in.png", transparency=(9, 9, 9))
    image = read_image(tmp_path / "in.png")
    swapped = replace(image.pictures[0], pixels=np.array([[[10, 9, 9, 0], [9, 9, 9, 255]]], np.uint8))
    write_image(replace(image, pictures=[swapped]), tmp_path / "out.png")
    written = Image.open(tmp_path / "out.png")
    assert written.mode == "RGB"
    assert np.asarray(written.convert("RGBA"))[0, :, 3].tolist() == [0, 255]


def test_text_and_gamma_are_kept_or_named(tmp_path, copy):
    chunks = PngInfo()
    chunks.add_itxt("Title", "Ünïcode", zip=True)
    chunks.add(b"gAMA", (45455).to_bytes(4))
    Image.new("RGB", (4, 4)).save(tmp_path / "in.png", pnginfo=chunks)
    assert Image.open(copy(tmp_path / "in.png", "out.png")[0]).info == {"Title": "Ünïcode", "gamma": 0.45455}
    assert copy(tmp_path / "in.png", "out.jpg")[1] == ["Not kept in JPEG: text chunks, gamma."]
