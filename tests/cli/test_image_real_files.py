"""Files that real programs wrote go through the command, and other readers than ours compare before and after."""

import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
from numpy.testing import assert_array_equal
from PIL import ExifTags, Image, ImageSequence

from denoise.cli import main
from tests.samples import error

INFO = ("icc_profile", "xmp", "dpi", "gamma", "chromaticity", "aspect", "loop", "progressive", "photoshop")


def metadata(image):
    """All but the bytes of the thumbnail, which is drawn again."""
    exif, second = image.info.get("exif", b"").removeprefix(b"Exif\0\0"), image.getexif().get_ifd(ExifTags.IFD.IFD1)
    start, length = second.get(513, 0), second.get(514, 0)
    return [exif[:start], exif[start + length :], *map(image.info.get, INFO)]


def check_with_pillow(source, target):
    with Image.open(source) as old, Image.open(target) as new:
        assert (new.format, new.size) == (old.format, old.size)
        assert new.mode == old.mode or old.mode == "P"
        assert getattr(new, "n_frames", 1) == getattr(old, "n_frames", 1)
        for before, after in zip(ImageSequence.Iterator(old), ImageSequence.Iterator(new), strict=True):
            old_pixels, new_pixels = np.asarray(before.convert("RGBA")), np.asarray(after.convert("RGBA"))
            assert_array_equal(new_pixels[..., 3], old_pixels[..., 3])
            assert error(new_pixels, old_pixels) < 20
            assert after.info.get("duration") == before.info.get("duration")
            assert metadata(after) == metadata(before)
        if old.format == "PNG":
            assert new.text == old.text
            depth, kind = source.read_bytes()[24:26]
            assert old.mode == "P" or tuple(target.read_bytes()[24:26]) == (8 if depth in (2, 4) else depth, kind)
            before, after = (np.atleast_3d(imagecodecs.png_decode(path.read_bytes())) for path in (source, target))
            assert after.shape == before.shape
            if before.shape[-1] in (2, 4):
                assert_array_equal(after[..., -1], before[..., -1])


def check_tiff(source, target):
    with tifffile.TiffFile(source) as old, tifffile.TiffFile(target) as new:
        assert (new.imagej_metadata, new.byteorder) == (old.imagej_metadata, old.byteorder)
        assert (new.ome_metadata or "").count("<") == (old.ome_metadata or "").count("<")
        for before, after in zip(old.series, new.series, strict=True):
            assert after.axes.rstrip("S") == before.axes.rstrip("S")
        for before, after in zip(old.pages, new.pages, strict=True):
            before, after = before.aspage(), after.aspage()
            for name in ("iccprofile", "resolution", "extrasamples", "tile", "imagewidth", "imagelength", "datetime"):
                assert getattr(after, name) == getattr(before, name), name
            for code in (274, 700, 33723, 34377, 34665):
                assert after.tags.valueof(code) == before.tags.valueof(code), code
            if before.photometric != tifffile.PHOTOMETRIC.PALETTE:
                for name in ("shape", "dtype", "bitspersample", "photometric"):
                    assert getattr(after, name) == getattr(before, name), name
            if before.extrasamples in ((1,), (2,)):
                assert_array_equal(after.asarray()[..., -1], before.asarray()[..., -1])


def check_heif(source, target):
    old, new = (pillow_heif.open_heif(path, convert_hdr_to_8bit=False) for path in (source, target))
    assert (new.mode, new.size, len(new)) == (old.mode, old.size, len(old))
    for name in ("bit_depth", "icc_profile", "xmp"):
        assert new.info.get(name) == old.info.get(name)
    assert new.to_pillow().info["exif"] == old.to_pillow().info["exif"] if old.info["exif"] else not new.info["exif"]
    before, after = np.asarray(old), np.asarray(new)
    assert error(after[::4, ::4], before[::4, ::4]) < 0.05 * np.iinfo(before.dtype).max
    if old.has_alpha:
        assert_array_equal(after[..., -1], before[..., -1])


@pytest.mark.parametrize("folder", ["exif", "heif", "jpeg", "pillow", "pngsuite", "tiff"])
def test_every_file_comes_back_whole(folder, public_data, tmp_path, subtests):
    sources = public_data / "files" / "images" / folder
    assert main(["image", str(sources), "-o", str(tmp_path), "--quality", "fast"]) == 0
    assert {path.name for path in tmp_path.iterdir()} == {path.name for path in sources.iterdir()}
    for source in sorted(sources.iterdir()):
        check = {".tif": check_tiff, ".hei": check_heif}.get(source.suffix[:4], check_with_pillow)
        with subtests.test(source.name):
            check(source, tmp_path / source.name)
