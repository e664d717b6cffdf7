"""What must not outlive the old pixels, what must not be taken for pixels, and files that hold less than they say."""

import struct
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
import tifffile
import zarr
from numpy.testing import assert_array_equal
from PIL import ExifTags, Image

from denoise.cli import main
from denoise.io.images import read_image


@pytest.fixture(autouse=True)
def work_in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def noisy(rng):
    return rng.normal(128, 20, (64, 64, 3)).astype(np.uint8)


def denoised(source, target):
    assert main(["image", source, "-o", target, "--quality", "fast"]) == 0
    return Path(target)


def exif_with(thumbnail):
    """A maker note and an exposure bias of 1/3 in the Exif directory, and a thumbnail in the second directory."""
    entry = struct.Struct("<HHII").pack
    first = b"\1\0" + entry(34665, 4, 1, 26) + struct.pack("<I", 56)
    fields = b"\2\0" + entry(37380, 10, 1, 86) + entry(37500, 7, 4, 0x41424344) + bytes(4)
    second = b"\2\0" + entry(513, 4, 1, 94) + entry(514, 4, 1, len(thumbnail)) + bytes(4)
    return b"Exif\0\0II*\0\x08\0\0\0" + first + fields + second + struct.pack("<ii", 1, 3) + thumbnail


@pytest.mark.parametrize("source, target", [("in.jpg", "out.jpg"), ("in.png", "out.png"), ("in.jpg", "out.avif")])
def test_the_thumbnail_is_drawn_again_and_the_rest_of_exif_stays(noisy, source, target):
    Image.fromarray(noisy).save(thumbnail := BytesIO(), "JPEG")
    Image.fromarray(noisy).save(source, exif=(exif := exif_with(thumbnail.getvalue())), quality=98, subsampling=0)
    after = read_image(denoised(source, target)).pictures[0].exif
    assert len(after) == len(exif) and after[:100] == exif[:100]
    assert np.std(Image.open(BytesIO(after[100:]))) < 0.3 * np.std(Image.open(thumbnail))


def test_exif_fields_keep_their_types_in_tiff(noisy, copy):
    Image.fromarray(noisy).save("in.jpg", exif=exif_with(b""))
    stored = copy("in.jpg", "out.tif")[0].read_bytes()
    assert struct.pack("<HHI", ExifTags.Base.MakerNote, 7, 4) in stored
    assert struct.pack("<HHI", ExifTags.Base.ExposureBiasValue, 10, 1) in stored


def test_content_credentials_and_layers_go_with_a_note(noisy, copy):
    Image.fromarray(noisy).save("in.jpg", extra=b"\xff\xeb\0\x12JP\0\1jumbjumdc2pa")
    tifffile.imwrite("in.tif", noisy, extratags=[(37724, 7, 10, b"old layers", True)])
    for suffix, stale in ((".jpg", b"c2pa"), (".tif", b"old layers")):
        path, (note,) = copy(f"in{suffix}", f"out{suffix}")
        assert stale not in path.read_bytes() and "old pixels" in note


def test_a_tiff_keeps_its_mask_page_and_its_narrow_range(noisy):
    narrow, mask = (16, 1, 235, 1, 128, 1, 240, 1, 128, 1, 240, 1), noisy[..., 0] > 128
    with tifffile.TiffWriter("in.tif") as tiff:
        tiff.write(noisy, photometric="ycbcr", subsampling=(1, 1), metadata=None, extratags=[(532, 5, 6, narrow, True)])
        tiff.write(mask, photometric="mask", subfiletype=4, metadata=None)
    with tifffile.TiffFile(denoised("in.tif", "out.tif")) as tiff:
        assert tiff.pages[0].tags[532].value == narrow and tiff.pages[1].is_mask
        assert_array_equal(tiff.pages[1].asarray(), mask)


@pytest.mark.parametrize("name", ["in.tif", "2.zarr", "3.zarr"])
def test_missing_data_stays_missing_and_valid_data_valid(name, rng):
    values = np.rint(np.linspace(-6, 6, 96) + rng.normal(0, 2, (96, 96))).astype(np.int16)
    values[values == 0] = 1
    values[rng.random(values.shape) < 0.03] = 0
    if name == "in.tif":
        tifffile.imwrite(name, values, extratags=[(42113, "s", 0, "0", True)])
    else:
        attributes = {"_ARRAY_DIMENSIONS": ["y", "x"]} if name == "2.zarr" else {"_FillValue": 0}
        zarr.create_array(name, data=values, fill_value=0, zarr_format=int(name[0]), attributes=attributes)
    after = read_image(denoised(name, f"out{Path(name).suffix}")).pictures[0].pixels
    assert_array_equal(after == 0, values == 0)
    assert np.std(np.diff(after, axis=0)) < 0.6 * np.std(np.diff(values, axis=0))


def test_ome_zarr_is_written_as_such_and_read_by_the_types_of_its_axes(noisy, copy):
    Image.fromarray(noisy).save("in.png")
    group = zarr.open_group(copy("in.png", "out.ome.zarr")[0])
    assert_array_equal(group["0"], noisy.transpose(2, 0, 1))
    (scale,) = group.attrs["multiscales"]
    axes = [axis | {"name": name} for axis, name in zip(scale["axes"], ("dye", "row", "column"), strict=True)]
    group.attrs["multiscales"] = [scale | {"axes": axes}]
    assert read_image("out.ome.zarr").pictures[0].axes == "CYX"


@pytest.mark.parametrize("height, width", [(128, 64), (20_000, 20_000)])
def test_a_jpeg_that_declares_more_than_it_holds_is_refused(noisy, height, width):
    Image.fromarray(noisy).save("in.jpg")
    stored = Path("in.jpg").read_bytes()
    Path("in.jpg").write_bytes(stored.replace(b"\x08\0@\0@", b"\x08" + struct.pack(">HH", height, width), 1))
    with pytest.raises(ValueError, match="cut short"):
        read_image("in.jpg")


@pytest.mark.parametrize("command, shape", [("image", (10**5, 10**6)), ("signal", (10**13,))])
def test_an_empty_zarr_of_a_vast_size_is_refused(command, shape, capsys):
    zarr.create_array("in.zarr", shape=shape, chunks=(1000,) * len(shape), dtype="f4")
    assert main([command, "in.zarr", "-o", "out.zarr"]) == 1
    assert "stores only" in capsys.readouterr().err
