from io import BytesIO

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image
from PIL.JpegImagePlugin import get_sampling

from denoise.io.images import read_image
from denoise.io.images.excerpt import excerpt
from tests.samples import ICC, XMP, error, exif, scene


@pytest.fixture
def photo():
    return Image.fromarray(scene().astype(np.uint8))


def test_thin_coloured_stripes_do_not_smear(tmp_path, copy):
    stripes = np.tile(np.array([[255, 0, 0], [0, 255, 0]], np.uint8), (16, 8, 1))
    Image.fromarray(stripes).save(tmp_path / "in.png")
    written = Image.open(copy(tmp_path / "in.png", "out.jpg")[0])
    assert get_sampling(written) == 0
    assert error(written, stripes) < 3


def test_segments_and_an_appended_video_are_copied(photo, tmp_path, copy):
    iptc = b"\xff\xed\x00\x10Photoshop 3.0\0"
    photo.save(tmp_path / "in.jpg", exif=exif(), icc_profile=ICC, xmp=XMP, comment=b"hi", dpi=(300, 150), extra=iptc)
    with (tmp_path / "in.jpg").open("ab") as file:
        file.write(b"ftypmp42 \xff\xd9 video")
    path, notes = copy(tmp_path / "in.jpg", "out.jpg")
    assert Image.open(path).applist == Image.open(tmp_path / "in.jpg").applist
    assert path.read_bytes().endswith(b"\xff\xd9ftypmp42 \xff\xd9 video")
    assert not notes
    assert copy(path, "out.png")[1] == ["Not kept in PNG: IPTC, the comment, data after the picture."]


def test_progressive_stays_so(photo, tmp_path, copy):
    photo.save(tmp_path / "in.jpg", progressive=True)
    assert Image.open(copy(tmp_path / "in.jpg", "out.jpg")[0]).info["progressive"]


def test_progressive_pure_noise_fits_the_encoder(rng, tmp_path, copy):
    noise = Image.fromarray(rng.integers(0, 2, (300, 300, 3), dtype=np.uint8) * 255)
    noise.save(tmp_path / "in.jpg", progressive=True, quality=30, subsampling=0)
    assert error(Image.open(copy(tmp_path / "in.jpg", "out.jpg")[0]), Image.open(tmp_path / "in.jpg")) < 6


def test_cmyk_stays_cmyk_or_is_converted(photo, tmp_path, copy):
    photo.convert("CMYK").save(tmp_path / "in.jpg", quality=95)
    assert not read_image(tmp_path / "in.jpg").pictures[0].extras
    for name in ("out.jpg", "out.tif"):
        assert error(Image.open(copy(tmp_path / "in.jpg", name)[0]), photo.convert("CMYK")) < 2
    path, notes = copy(tmp_path / "in.jpg", "out.png")
    assert error(Image.open(path), photo) < 2
    assert "CMYK" in notes[0]


def test_every_picture_of_a_stereo_pair_is_kept(photo, tmp_path, copy):
    other = photo.rotate(180)
    photo.save(tmp_path / "in.mpo", save_all=True, append_images=[other], exif=exif(), quality=90)
    assert len(read_image(tmp_path / "in.mpo").pictures) == 2
    written = Image.open(copy(tmp_path / "in.mpo", "out.mpo")[0])
    written.seek(1)
    assert error(written, other) < 3
    assert "1 further picture" in copy(tmp_path / "in.mpo", "out.png")[1][0]


def test_a_gain_map_is_copied_untouched(photo, tmp_path, copy):
    gain = photo.convert("L")
    gain.encoderinfo = {"xmp": b'<x hdrgm:Version="1.0"/>'}
    photo.save(tmp_path / "in.jpg", "MPO", save_all=True, append_images=[gain])
    assert len(read_image(tmp_path / "in.jpg").pictures) == 1
    before, after = Image.open(tmp_path / "in.jpg"), Image.open(copy(tmp_path / "in.jpg", "out.jpg")[0])
    before.seek(1)
    after.seek(1)
    assert_array_equal(after, before)


def test_an_index_of_pictures_that_are_gone_is_dropped(photo, tmp_path, copy):
    buffer = BytesIO()
    photo.save(buffer, "MPO", save_all=True, append_images=[photo])
    (tmp_path / "in.jpg").write_bytes(buffer.getvalue().split(b"\xff\xd9")[0] + b"\xff\xd9")
    assert Image.open(copy(tmp_path / "in.jpg", "out.jpg")[0]).format == "JPEG"


def test_exif_too_long_for_jpeg_leaves_the_orientation(photo, tmp_path, copy):
    photo.save(tmp_path / "in.png", exif=exif(8) + bytes(70_000))
    path, notes = copy(tmp_path / "in.png", "out.jpg")
    assert Image.open(path).getexif()[274] == 8
    assert "64 kB" in notes[0]


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp", ".avif", ".heic"])
def test_damaged_exif_does_not_stop_a_photo(photo, suffix, tmp_path, copy):
    photo.save(tmp_path / "in.jpg", exif=b"Exif\0\0not a TIFF header", quality=95)
    assert error(excerpt(read_image(copy(tmp_path / "in.jpg", f"out{suffix}")[0]).pictures[0], 1)[0], photo) < 3
