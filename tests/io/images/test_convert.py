import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image, ImageOps, ImageSequence
from PIL.ExifTags import IFD, Base

from denoise.io.images import ImageFile, Picture, read_image, write_image
from denoise.io.images.excerpt import excerpt
from tests.samples import ICC, XMP, error, exif, scene

PHOTO = scene(16, 24).astype(np.uint8)
WITH_TAGS = [".jpg", ".png", ".tif", ".webp", ".avif", ".heic"]


def opened(path):
    return pillow_heif.open_heif(path).to_pillow() if path.suffix == ".heic" else Image.open(path)


@pytest.mark.parametrize("orientation", range(10))
def test_every_format_displays_like_the_input(orientation, tmp_path, copy):
    Image.fromarray(PHOTO).save(tmp_path / "in.jpg", exif=exif(orientation), quality=98, subsampling=0)
    shown = ImageOps.exif_transpose(Image.open(tmp_path / "in.jpg"))
    for suffix in [*WITH_TAGS, ".ppm", ".bmp"]:
        first, _ = copy(tmp_path / "in.jpg", f"first{suffix}")
        second, _ = copy(first, f"second{suffix}")
        assert error(ImageOps.exif_transpose(opened(second)), shown) < 3, suffix
        assert error(excerpt(read_image(second).pictures[0], 1)[0], shown) < 3, suffix


@pytest.mark.parametrize("first", WITH_TAGS)
@pytest.mark.parametrize("second", WITH_TAGS)
def test_profile_exif_xmp_and_resolution_are_carried_or_named(first, second, tmp_path, copy):
    Image.fromarray(PHOTO).save(tmp_path / "in.jpg", exif=exif(1), icc_profile=ICC, xmp=XMP, dpi=(300, 150))
    middle, notes = copy(tmp_path / "in.jpg", f"first{first}")
    path, more = copy(middle, f"second{second}")
    written = opened(path)
    assert (written.info["icc_profile"], written.info["xmp"]) == (ICC, XMP)
    assert written.getexif()[Base.Make] == "Maker"
    assert written.getexif().get_ifd(IFD.Exif)[Base.ISOSpeedRatings] == 3200
    assert written.getexif().get_ifd(IFD.GPSInfo) == {1: "N"}
    if {first, second} <= {".jpg", ".png", ".tif"}:
        assert written.info["dpi"] == pytest.approx((300, 150), abs=0.02)
        assert not notes + more
    else:
        assert "the resolution" in (notes + more)[0]


@pytest.mark.parametrize("suffix", [".png", ".tif", ".webp", ".avif", ".heic"])
@pytest.mark.parametrize("colours", [1, 3])
def test_alpha_is_exact(suffix, colours, rng, tmp_path, copy):
    alpha = rng.integers(0, 256, PHOTO.shape[:2], dtype=np.uint8)
    Image.fromarray(np.dstack([PHOTO[..., :colours], alpha])).save(tmp_path / "in.png")
    assert_array_equal(opened(copy(tmp_path / "in.png", f"out{suffix}")[0]).getchannel("A"), alpha)


def test_transparency_is_laid_on_white_in_jpeg(tmp_path, copy):
    Image.new("RGBA", (8, 8), (0, 0, 0, 51)).save(tmp_path / "in.png")
    path, notes = copy(tmp_path / "in.png", "out.jpg")
    assert Image.open(path).getpixel((0, 0)) == (204, 204, 204)
    assert "transparency" in notes[0]


def test_premultiplied_colours_are_divided_out(tmp_path, copy):
    pixels = np.full((4, 4, 4), (10, 20, 30, 51), np.uint8)
    tifffile.imwrite(tmp_path / "in.tif", pixels, photometric="rgb", extrasamples=["assocalpha"])
    assert Image.open(copy(tmp_path / "in.tif", "out.png")[0]).getpixel((0, 0)) == (50, 100, 150, 51)


@pytest.mark.parametrize("first", [".png", ".webp", ".avif"])
@pytest.mark.parametrize("second", [".png", ".webp", ".avif"])
def test_animations_keep_frames_and_timing(first, second, tmp_path, copy):
    frames = [Image.fromarray(np.roll(PHOTO, shift, axis=-1)) for shift in range(3)]
    frames[0].save(tmp_path / f"in{first}", save_all=True, append_images=frames[1:], duration=[40, 80, 120], quality=99)
    written = Image.open(copy(tmp_path / f"in{first}", f"out{second}")[0])
    found = [(frame.convert("RGB"), frame.info["duration"]) for frame in ImageSequence.Iterator(written)]
    assert [duration for _, duration in found] == [40, 80, 120]
    assert max(error(new, old) for (new, _), old in zip(found, frames, strict=True)) < 6
    assert "2 further frame" in copy(tmp_path / f"in{first}", "out.jpg")[1][0]


@pytest.mark.parametrize("suffix", [".heic", ".avif", ".ppm"])
@pytest.mark.parametrize("bits", [10, 12])
def test_10_and_12_bits_are_kept(suffix, bits, tmp_path, copy):
    white = 2**bits - 1
    pixels = (scene(16, 24) * white / 255).astype(np.uint16)
    write_image(ImageFile("PNM", [Picture(pixels, "YXS", "RGB", white=white)]), tmp_path / f"in{suffix}")
    picture = read_image(copy(tmp_path / f"in{suffix}", f"out{suffix}")[0]).pictures[0]
    assert picture.white == white
    assert error(picture.pixels, pixels) < white / 150
    deep = imagecodecs.png_decode(copy(tmp_path / f"in{suffix}", "out.png")[0].read_bytes())
    assert error(deep / 65535, pixels / white) < 1 / 150


@pytest.mark.parametrize("suffix", [".heic", ".avif", ".png"])
def test_the_hdr_colour_tag_is_kept(suffix, tmp_path, copy):
    write_image(ImageFile("NPY", [Picture(PHOTO, "YXS", "RGB", cicp=(9, 16))]), tmp_path / f"in{suffix}")
    assert read_image(copy(tmp_path / f"in{suffix}", f"out{suffix}")[0]).pictures[0].cicp == (9, 16)
    assert "HDR" in copy(tmp_path / f"in{suffix}", "out.jpg")[1][0]


def test_plain_text_pgm_keeps_its_maximum_and_comment(tmp_path, copy):
    (tmp_path / "in.pgm").write_bytes(b"P2\r\n# scanner 7\r\n2 1\r\n1000\r\n3  1000\r\n")
    assert copy(tmp_path / "in.pgm", "out.pgm")[0].read_bytes() == b"P5\n# scanner 7\n2 1\n1000\n\x00\x03\x03\xe8"


@pytest.mark.parametrize(
    "array, problem",
    [
        (np.zeros((8, 8), "f4"), "float32"),
        (np.zeros((8, 8), "i2"), "int16"),
        (np.zeros((5, 8, 8), "u1"), "5 planes"),
        (np.zeros((1, 20000), "u1"), "20000 pixels"),
    ],
)
def test_measurements_are_never_squeezed_into_a_display_format(array, problem, tmp_path, copy):
    np.save(tmp_path / "in.npy", array)
    with pytest.raises(ValueError, match=problem):
        copy(tmp_path / "in.npy", "out.webp")
    assert not (tmp_path / "out.webp").exists()


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize("white", [1023, 4095])
def test_deep_avif_keeps_its_depth_and_alpha_upright_and_names_what_it_loses(channels, white, tmp_path):
    frames = np.atleast_3d(scene(16, 24, channels) * white / 255).astype(np.uint16)[None]
    before = Picture.from_frames(frames, white=white, exif=exif(6), cicp=(9, 16))
    (note,) = write_image(ImageFile("NPY", [before]), tmp_path / "out.avif")
    after = read_image(tmp_path / "out.avif").pictures[0]
    assert (after.white, after.cicp, after.extras) == (white, (9, 16), before.extras) and "EXIF" in note
    assert error(*(np.atleast_3d(excerpt(one, 1)[0]) for one in (after, before))) < white / 150
    if before.extras:
        assert_array_equal(after.pixels[..., -1], np.rot90(before.pixels[..., -1], -1))


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize("white", [1023, 4095])
def test_heif_keeps_depth_alpha_and_metadata_together(channels, white, tmp_path):
    suffix = ".heic"
    frames = np.atleast_3d(scene(16, 24, channels) * white / 255).astype(np.uint16)[None]
    before = Picture.from_frames(frames, white=white, icc=ICC * (channels > 2) or None, exif=exif(1), xmp=XMP)
    assert not write_image(ImageFile("NPY", [before]), tmp_path / f"out{suffix}")
    after = read_image(tmp_path / f"out{suffix}").pictures[0]
    assert (after.white, after.icc, after.xmp, after.extras) == (white, before.icc, XMP, before.extras)
    assert b"Maker" in after.exif
    assert error(*(np.atleast_3d(excerpt(one, 1)[0]) for one in (after, before))) < white / 150
    if before.extras:
        assert_array_equal(after.pixels[..., -1], before.pixels[..., -1])
    assert opened(tmp_path / f"out{suffix}").size == (24, 16)
