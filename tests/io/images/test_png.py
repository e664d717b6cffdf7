import struct
import zlib
from dataclasses import replace

import imagecodecs
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from denoise.io.images import read_image, write_image
from denoise.io.images.codecs.png import _chunks, _join


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_16_bits_are_exact(channels, rng, tmp_path, copy):
    pixels = rng.integers(0, 65536, (6, 10, channels), dtype=np.uint16).squeeze()
    (tmp_path / "in.png").write_bytes(imagecodecs.png_encode(pixels))
    assert_array_equal(read_image(tmp_path / "in.png").pictures[0].pixels, pixels, strict=True)
    path, notes = copy(tmp_path / "in.png", "out.png")
    assert_array_equal(imagecodecs.png_decode(path.read_bytes()), pixels, strict=True)
    assert not notes


@pytest.mark.parametrize("bits", [1, 2, 4])
def test_grey_of_few_bits_keeps_its_shades(bits, rng, tmp_path, copy):
    rows = np.pad(rng.integers(0, 256, (5, 2 * bits), dtype=np.uint8), ((0, 0), (1, 0)))
    chunks = [(b"IHDR", struct.pack(">II5B", 16, 5, bits, 0, 0, 0, 0)), (b"IDAT", zlib.compress(rows)), (b"IEND", b"")]
    (tmp_path / "in.png").write_bytes(_join(chunks))
    path, notes = copy(tmp_path / "in.png", "out.png")
    assert (path.read_bytes()[24], len(notes)) == ((1, 0) if bits == 1 else (8, 1))
    assert_array_equal(Image.open(path).convert("L"), Image.open(tmp_path / "in.png").convert("L"))


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_a_16_bit_animation_is_exact(channels, rng, tmp_path, copy):
    frames = rng.integers(1, 65536, (3, 8, 10, channels), dtype=np.uint16).squeeze()
    (tmp_path / "in.png").write_bytes(imagecodecs.apng_encode(frames, photometric=2 * (channels > 2), delay=40))
    path, notes = copy(tmp_path / "in.png", "out.png")
    assert_array_equal(imagecodecs.apng_decode(path.read_bytes()), frames, strict=True)
    assert not notes and read_image(path).pictures[0].durations == (40,) * 3


def test_large_text_is_kept_and_content_credentials_are_not(tmp_path, copy):
    (info := PngInfo()).add_text("workflow", "x" * 1_200_000, zip=True)
    Image.new("L", (4, 4)).save(tmp_path / "in.png", pnginfo=info)
    header, text, *rest = _chunks((tmp_path / "in.png").read_bytes())
    (tmp_path / "in.png").write_bytes(_join([header, text, (b"caBX", b"signed"), *rest]))
    path, (note,) = copy(tmp_path / "in.png", "out.png")
    assert text[1] in path.read_bytes() and b"signed" not in path.read_bytes() and "caBX" in note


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
