import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image

from denoise.io.images import read_image
from tests.samples import ICC, error, exif, scene

LUT = np.zeros((3, 256), np.uint16)
LUT[1] = np.arange(256) * 257
KINDS = {
    "float": ((20, 30), "f4", {"compression": "zlib", "predictor": True}),
    "signed, big-endian": ((20, 30), "i2", {"byteorder": ">", "metadata": None}),
    "32 bits": ((20, 30), "u4", {"bigtiff": True}),
    "12 bits": ((20, 30), "u2", {"bitspersample": 12, "metadata": None}),
    "bilevel": ((20, 30), "?", {"metadata": None}),
    "tiled": ((40, 50, 3), "u1", {"tile": (16, 32), "compression": "lzw", "iccprofile": ICC, "metadata": None}),
    "planar": ((3, 20, 30), "u2", {"photometric": "rgb", "planarconfig": "separate", "metadata": None}),
    "planar tiles": ((2, 3, 40, 30), "u1", {"photometric": "rgb", "planarconfig": "separate", "tile": (16, 16)}),
    "three grey planes": ((3, 20, 30), "u1", {"photometric": "minisblack"}),
    "bands": ((20, 30, 6), "u2", {"photometric": "minisblack", "planarconfig": "contig"}),
    "bands, unnamed": ((20, 30, 6), "u2", {}),
    "last axis of one": ((5, 20, 30, 1), "u2", {}),
    "alpha": ((20, 30, 4), "u1", {"photometric": "rgb", "extrasamples": ["assocalpha"]}),
    "display colours": ((20, 30), "u1", {"colormap": LUT, "metadata": None}),
    "pages": ((5, 20, 30), "u2", {"metadata": None, "compression": "zstd"}),
    "ImageJ": (
        (2, 3, 2, 20, 30),
        "u2",
        {"imagej": True, "resolution": (2.5, 2.5), "metadata": {"axes": "TZCYX", "spacing": 3.0, "Info": "µm"}},
    ),
    "ImageJ, one page": ((5, 20, 30), "u2", {"imagej": True, "truncate": True, "byteorder": ">"}),
    "ImageJ, colours": ((5, 20, 30), "u1", {"imagej": True, "colormap": LUT[:, ::-1], "metadata": {"axes": "ZYX"}}),
    "OME": ((2, 5, 20, 30), "u2", {"ome": True, "metadata": {"axes": "CZYX", "PhysicalSizeX": 0.2}}),
}
FILE_PROPERTIES = ("byteorder", "is_bigtiff", "imagej_metadata", "ome_metadata", "shaped_metadata")
PAGE_PROPERTIES = ("photometric", "bitspersample", "compression", "extrasamples", "tile", "resolution", "iccprofile")


def assert_same_file(path, source):
    with tifffile.TiffFile(path) as new, tifffile.TiffFile(source) as old:
        assert [getattr(new, name) for name in FILE_PROPERTIES] == [getattr(old, name) for name in FILE_PROPERTIES]
        assert len(new.pages) == len(old.pages)
        for after, before in zip(new.series, old.series, strict=True):
            assert (after.axes, after.kind) == (before.axes, before.kind)
            for name in (*PAGE_PROPERTIES, "planarconfig", "colormap"):
                assert_array_equal(getattr(after.keyframe, name), getattr(before.keyframe, name), name)
            for small, original in zip(after.levels, before.levels, strict=True):
                assert_array_equal(small.asarray(), original.asarray(), strict=True)


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_a_copy_is_the_same_kind_of_file(kind, lazy, rng, tmp_path, copy):
    shape, dtype, options = KINDS[kind]
    tifffile.imwrite(tmp_path / "in.tif", rng.integers(0, 2 if dtype == "?" else 200, shape).astype(dtype), **options)
    path, notes = copy(tmp_path / "in.tif", "out.tif", lazy=lazy)
    assert_same_file(path, tmp_path / "in.tif")
    assert not notes


def test_pages_keep_their_order_and_their_own_tags(tmp_path, copy):
    with tifffile.TiffWriter(tmp_path / "in.tif") as tiff:
        for number, side in enumerate([20, 31, 20]):
            tiff.write(np.full((side, side), number, np.uint8), description=f"page {number}", metadata=None)
    with tifffile.TiffFile(copy(tmp_path / "in.tif", "out.tif")[0]) as tiff:
        assert [(page.description, page.asarray().max()) for page in tiff.pages] == [(f"page {n}", n) for n in range(3)]


@pytest.mark.parametrize("lazy", [False, True])
def test_a_pyramid_keeps_its_levels(lazy, rng, tmp_path, copy):
    pixels = rng.integers(0, 200, (2, 64, 64), dtype=np.uint8)
    with tifffile.TiffWriter(tmp_path / "in.ome.tif") as tiff:
        tiff.write(pixels, subifds=1, tile=(16, 16), metadata={"axes": "CYX"})
        tiff.write(pixels[:, ::2, ::2], subfiletype=1, tile=(16, 16))
    assert [picture.reduced for picture in read_image(tmp_path / "in.ome.tif").pictures] == [False, True]
    assert_same_file(copy(tmp_path / "in.ome.tif", "out.ome.tif", lazy=lazy)[0], tmp_path / "in.ome.tif")


def ome_xml(own, planes):
    files = "".join(
        f'<TiffData FirstZ="{z}" IFD="0" PlaneCount="1"><UUID FileName="{name}">urn:uuid:{name}</UUID></TiffData>'
        for z, name in enumerate(planes)
    )
    return (
        f'<?xml version="1.0"?><OME UUID="urn:uuid:{own}"><Image><Pixels DimensionOrder="XYZCT" Type="uint8" SizeX="8"'
        f' SizeY="8" SizeZ="{len(planes)}" SizeC="1" SizeT="1">{files}</Pixels></Image></OME>'
    )


def test_ome_metadata_names_the_new_file(tmp_path, copy):
    tifffile.imwrite(tmp_path / "a.tif", np.ones((8, 8), "u1"), description=ome_xml("a.tif", ["a.tif"]), metadata=None)
    assert 'FileName="b &amp; c.tif"' in tifffile.tiffcomment(copy(tmp_path / "a.tif", "b & c.tif")[0])


def test_each_file_of_an_ome_set_is_copied_alone(tmp_path, copy):
    names = ["a.tif", "b.tif"]
    for value, name in enumerate(names):
        tifffile.imwrite(tmp_path / name, np.full((8, 8), value, "u1"), description=ome_xml(name, names), metadata=None)
    first, _ = [copy(tmp_path / name, f"out/{name}")[0] for name in names]
    assert tifffile.imread(first)[:, 0, 0].tolist() == [0, 1]


def test_exif_directories_survive_a_second_copy(tmp_path, copy):
    Image.new("RGB", (8, 8)).save(tmp_path / "in.jpg", exif=exif(1))
    first, _ = copy(tmp_path / "in.jpg", "first.tif")
    with tifffile.TiffFile(copy(first, "second.tif")[0]) as tiff:
        assert tiff.pages.first.tags["ExifTag"].value["ISOSpeedRatings"] == 3200


@pytest.mark.parametrize("mode", ["P", "LAB", "CMYK", "YCbCr"])
def test_other_colour_spaces_look_the_same_in_png(mode, tmp_path, copy):
    image = Image.fromarray(scene().astype(np.uint8)).convert(mode)
    image.save(tmp_path / "in.tif")
    copied, _ = copy(tmp_path / "in.tif", "out.tif")
    assert error(Image.open(copy(copied, "out.png")[0]), image.convert("RGB")) < 1


def test_jpeg_compression_becomes_lossless(tmp_path, copy):
    tifffile.imwrite(tmp_path / "in.tif", scene().astype(np.uint8), compression="jpeg")
    assert_array_equal(Image.open(copy(tmp_path / "in.tif", "out.tif")[0]), tifffile.imread(tmp_path / "in.tif"))


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize("kind", ["pages", "ImageJ", "ImageJ, one page", "OME", "three grey planes", "tiled"])
def test_a_stack_that_is_cut_short_is_refused(kind, lazy, rng, tmp_path, copy):
    shape, dtype, options = KINDS[kind]
    path = tmp_path / "in.tif"
    tifffile.imwrite(path, rng.integers(0, 200, shape).astype(dtype), **options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(ValueError, match="cut short"):
        copy(path, "out.tif", lazy=lazy)


def test_a_tag_that_points_past_the_end_is_named(tmp_path, copy):
    tifffile.imwrite(tmp_path / "in.tif", scene().astype(np.uint8), iccprofile=ICC)
    with tifffile.TiffFile(tmp_path / "in.tif") as tiff, (tmp_path / "in.tif").open("r+b") as file:
        file.seek(tiff.pages.first.tags["InterColorProfile"].offset + 8)
        file.write(b"\xff\xff\xff\x00")
    assert copy(tmp_path / "in.tif", "out.tif")[1][0].endswith("damaged or cut short: InterColorProfile.")
