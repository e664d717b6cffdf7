import sys
from pathlib import Path

import numpy as np
import pillow_heif
import pytest
import tifffile
import zarr
from numpy.testing import assert_array_equal
from PIL import Image

from denoise import denoise_image
from denoise.cli import main
from denoise.io.images import lazy, read_image
from denoise.jobs import pictures
from tests.samples import error, exif, noisy, scene


@pytest.fixture(autouse=True)
def work_in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def photo(rng):
    pixels = noisy(scene(), rng)
    Image.fromarray(pixels).save("in.png")
    return pixels


def run(source, target, *options):
    assert main(["image", source, "-o", target, *options]) == 0


@pytest.mark.parametrize(
    "options, keywords",
    [
        ([], {}),
        (["--quality", "fast", "--sigma", "9", "--strength", "1.5"], {"quality": "fast", "sigma": 9, "strength": 1.5}),
        (["--n-components", "4", "--patch-size", "5", "--workers", "1"], {"n_components": 4, "patch_size": 5}),
        (["--n-components", "0.9"], {"n_components": 0.9}),
    ],
)
def test_the_command_gives_what_the_function_gives(options, keywords, photo):
    run("in.png", "out.png", *options)
    assert_array_equal(Image.open("out.png"), denoise_image(photo, **keywords))


@pytest.mark.parametrize("compiled", [False, True])
def test_it_says_what_noise_it_found_and_when_it_compiles(compiled, photo, monkeypatch, capsys):
    from denoise import estimate_noise

    monkeypatch.setattr("denoise.jobs.images.is_compiled", lambda: compiled)
    run("in.png", "out.png")
    printed = capsys.readouterr()
    assert printed.out == f"in.png -> out.png: {estimate_noise(photo)}\n"
    assert ("Compiling" in printed.err) != compiled


@pytest.mark.parametrize(
    "arguments, words",
    [
        (["-o", "out.gif"], "End the name with one of"),
        (["-o", "out.png", "--sigma", "-1"], "--sigma"),
        (["in.png", "-o", "folder", "--patch-size", "4"], "only with --n-components"),
        (["in.png", "-o", "folder", "--n-components", "4", "--sigma", "3"], "do not apply"),
        (["-o", "out.png", "--dtype", "float32"], "PNG cannot hold float32"),
        (["-o", "out.png", "--noise-from", "in.png", "--sigma", "3"], "Leave one out"),
        (["-o", "out.png", "--noise-from", "other.png"], "other.png"),
        (["-o", "out.png", "--format", "jpg"], "contradicts"),
        (["-o", "out.png", "--channel-axis", "0"], "does not apply"),
        (["-o", "out.png", "--n-components", "5000"], "n_components=5000"),
    ],
)
def test_a_mistake_is_one_line_and_writes_nothing(arguments, words, photo, capsys):
    assert main(["image", "in.png", *arguments]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert words in line
    assert list(Path().iterdir()) == [Path("in.png")]


def test_it_says_when_it_removed_next_to_nothing(capsys):
    Image.fromarray(np.kron(np.eye(4), np.full((16, 16), 200)).astype(np.uint8)).save("in.png")
    run("in.png", "out.png")
    assert capsys.readouterr().out.endswith("no noise; next to nothing was removed\n")


def test_the_noise_of_one_shot_serves_others(photo, capsys):
    from denoise import estimate_noise

    Image.fromarray(photo[:16, :16]).save("crop.png")
    run("crop.png", "out.png", "--noise-from", "in.png")
    assert_array_equal(Image.open("out.png"), denoise_image(photo[:16, :16], sigma=estimate_noise(photo)))
    assert error(np.array(Image.open("out.png")), photo[:16, :16]) > 5
    tifffile.imwrite("deep.tif", photo * np.uint16(257))
    assert main(["image", "deep.tif", "-o", "out.tif", "--noise-from", "in.png"]) == 1
    assert "values up to 65535" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["plain.tif", "imagej.tif", "in.ome.tif", "two.zarr", "three.zarr", "in.npy"])
def test_floats_keep_the_fractions_and_the_metadata(name, rng):
    counts = rng.poisson(0.5, (3, 40, 50)).astype(np.uint16)
    if name.endswith("zarr"):
        group = zarr.create_group(name, zarr_format=2 if name == "two.zarr" else 3)
        group.create_array("stack", data=counts, attributes={"step": 0.25})
        if name == "two.zarr":
            zarr.consolidate_metadata(name)
    elif name.endswith("npy"):
        np.save(name, counts)
    else:
        options = {"imagej": True} if name == "imagej.tif" else {"compression": "zlib", "predictor": True}
        tifffile.imwrite(name, counts, photometric="minisblack", metadata={"axes": "ZYX"}, resolution=(4, 4), **options)
    run(name, f"out_{name}", "--dtype", "float32")
    picture = read_image(f"out_{name}", lazy=False).pictures[0]
    assert_array_equal(picture.pixels, denoise_image(counts, dtype="float32"), strict=True)
    if name.endswith("zarr"):
        assert zarr.open(f"out_{name}")["stack"].attrs["step"] == 0.25
    elif name.endswith("tif"):
        with tifffile.TiffFile(f"out_{name}") as tiff:
            assert (tiff.series[0].axes, tiff.pages[0].resolution) == ("ZYX", (4, 4))
            assert not tiff.is_ome or 'Type="float"' in tiff.ome_metadata


def test_a_folder_of_phone_photos(photo):
    Path("DCIM/100APPLE").mkdir(parents=True)
    Image.fromarray(photo).save("DCIM/100APPLE/IMG_1.JPG", exif=exif(), quality=98, subsampling=0)
    pillow_heif.from_pillow(Image.fromarray(photo)).save("DCIM/100APPLE/IMG_2.HEIC", quality=90, chroma=444)
    for name in ("._IMG_1.JPG", ".DS_Store", "IMG_2.MOV", "IMG_2.AAE", "Thumbs.db"):
        Path("DCIM/100APPLE", name).write_bytes(b"\0\5\26\7")
    run("DCIM", "out")
    run("DCIM", "jpegs", "--format", "jpg")
    assert sorted(path.name for path in Path("out/100APPLE").iterdir()) == ["IMG_1.JPG", "IMG_2.HEIC"]
    assert sorted(path.name for path in Path("jpegs/100APPLE").iterdir()) == ["IMG_1.jpg", "IMG_2.jpg"]
    for path in [*Path("out/100APPLE").iterdir(), *Path("jpegs/100APPLE").iterdir()]:
        assert error(read_image(path).pictures[0].pixels, scene()) < 6


@pytest.mark.parametrize("mode", ["LA", "RGBA", "P"])
def test_colours_are_denoised_and_alpha_is_exact(mode, rng):
    clean = scene(channels=1 if mode == "LA" else 3)
    alpha = rng.integers(0, 256, clean.shape[:2], dtype=np.uint8)
    if mode == "P":
        Image.fromarray(noisy(clean, rng)).quantize(256).save("in.png", transparency=bytes(range(256)))
    else:
        Image.fromarray(np.dstack([noisy(clean, rng), alpha])).save("in.png")
    run("in.png", "out.png")
    written = np.asarray(Image.open("out.png"))
    assert_array_equal(written[..., -1], Image.open("in.png").convert("RGBA").getchannel("A"))
    assert error(written[..., :-1].squeeze(), clean) < 6


def test_premultiplied_colours_stay_within_their_alpha(photo):
    alpha = np.where(np.arange(64) % 8, 255, 0).astype(np.uint8) * np.ones((48, 1), np.uint8)
    pixels = np.dstack([photo * (alpha > 0)[..., None], alpha])
    tifffile.imwrite("in.tif", pixels, photometric="rgb", extrasamples=["assocalpha"])
    run("in.tif", "out.tif", "--sigma", "40")
    assert not tifffile.imread("out.tif")[alpha == 0].any()


def test_lab_is_denoised_across_the_wrap_at_grey(rng):
    clean = np.dstack([scene(channels=1), np.zeros((48, 64, 2))])
    tifffile.imwrite("in.tif", np.rint(rng.normal(clean, 8)).astype(int).astype(np.uint8), photometric="cielab")
    run("in.tif", "out.tif")
    assert tifffile.imread("out.tif")[..., 1:].view(np.int8).std() < 3


@pytest.mark.parametrize("large", [False, True])
def test_no_data_pixels_stay_and_do_not_spread(large, rng, monkeypatch):
    monkeypatch.setattr(lazy, "LARGE_BYTES", 0 if large else 10**9)
    pixels = noisy(scene(channels=1), rng).astype(np.int16)
    pixels[10:20, :30] = -9999
    tifffile.imwrite("in.tif", pixels, extratags=[(42113, "s", 0, "-9999", True)])
    run("in.tif", "out.tif")
    written, known = tifffile.imread("out.tif"), pixels != -9999
    assert_array_equal(written != -9999, known)
    assert error(written[known], scene(channels=1)[known]) < 6


def test_values_stay_under_the_files_white(rng):
    Path("in.pgm").write_bytes(b"P5 32 32 100\n" + (np.indices((32, 32)).sum(0) // 9 % 2 * 100).astype("u1").tobytes())
    run("in.pgm", "out.pgm", "--n-components", "6")
    assert read_image("out.pgm").pictures[0].pixels.max() == 100


@pytest.fixture
def calls(monkeypatch):
    """The shape and channel axis of everything that is denoised. Each value is raised by one."""
    seen = []

    def record(values, channel_axis, **_):
        seen.append((values.shape, channel_axis))
        return values + 1

    monkeypatch.setattr(pictures, "denoise_image", record)
    return seen


@pytest.mark.parametrize(
    "shape, options, arguments, expected",
    [
        ((3, 20, 30), {"imagej": True, "metadata": {"axes": "ZYX"}}, [], [((3, 20, 30), None)]),
        ((5, 2, 20, 30), {"imagej": True, "metadata": {"axes": "TCYX"}}, [], [((5, 20, 30, 2), -1)]),
        ((4, 5, 20, 30), {"ome": True, "metadata": {"axes": "CZYX"}}, [], [((5, 20, 30, 4), -1)]),
        ((2, 20, 30, 3), {"ome": True, "metadata": {"axes": "CYXS"}}, [], [((20, 30, 3), "auto")] * 2),
        ((3, 20, 30), {"photometric": "rgb", "planarconfig": "separate"}, [], [((20, 30, 3), "auto")]),
        ((20, 30, 4), {"photometric": "separated"}, [], [((20, 30, 4), -1)]),
        ((5, 20, 30, 1), {}, [], [((5, 20, 30), None)]),
        ((20, 30, 6), {}, ["--channel-axis", "-1"], [((20, 30, 6), -1)]),
        ((4, 20, 30), {"photometric": "rgb"}, ["--channel-axis", "none"], [((4, 20, 30), None)]),
    ],
)
@pytest.mark.parametrize("target", ["out.tif", "out.npy"])
def test_axes_are_taken_from_the_file(shape, options, arguments, expected, target, calls, rng):
    pixels = rng.integers(0, 200, shape, dtype=np.uint8)
    tifffile.imwrite("in.tif", pixels, **options)
    run("in.tif", target, "--sigma", "5", *arguments)
    assert calls == expected
    assert_array_equal(tifffile.imread(target) if target == "out.tif" else np.load(target), pixels + 1)


@pytest.mark.parametrize("alike", [False, True])
def test_plain_pages_are_a_stack_only_if_they_are_alike(alike, calls, rng):
    pages = np.stack([scene(channels=1)] * 3) if alike else np.moveaxis(scene(), -1, 0)
    tifffile.imwrite("in.tif", noisy(pages, rng, 40), photometric="minisblack", metadata=None)
    run("in.tif", "out.tif", "--sigma", "40")
    assert calls == ([((3, 48, 64), None)] if alike else [((48, 64), None)] * 3)


@pytest.mark.parametrize("source, target", [("in.zarr", "out.zarr"), ("in.tif", "out.tif"), ("in.zarr", "out.npy")])
def test_block_by_block_equals_in_memory(source, target, rng, monkeypatch):
    stack = noisy(np.stack([scene(channels=1)] * 6), rng)
    zarr.create_array("in.zarr", data=stack, chunks=(4, 20, 25))
    tifffile.imwrite("in.tif", stack, compression="zlib", imagej=True, metadata={"axes": "ZYX"})
    monkeypatch.setattr(lazy, "LARGE_BYTES", 0)
    run(source, target, "--quality", "fast", "--workers", "1")
    assert_array_equal(read_image(target, lazy=False).pictures[0].pixels, denoise_image(stack, quality="fast"))


@pytest.mark.parametrize("target", ["out.png", "out.jpg", "out.tif", "out.npy", "out.zarr", "out.heic", "out.bmp"])
def test_a_disk_that_fills_up_leaves_nothing(target, photo, capsys):
    resource = pytest.importorskip("resource")
    run("in.png", "first.png", "--quality", "fast")  # So that compiled kernels are on disk before the limit.
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (600, limits[1]))
    try:
        code = main(["image", "in.png", "-o", target, "--quality", "fast"])
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert code == 1
    assert len(capsys.readouterr().err.splitlines()) == 1
    assert sorted(path.name for path in Path().iterdir()) == ["first.png", "in.png"]


def test_three_stains_of_unlike_brightness_do_not_leak_into_each_other(rng):
    gains = np.array([1, 20, 0.2])[:, None, None]
    clean = np.moveaxis(scene(96, 128), -1, 0)
    stains = (gains * rng.normal(clean, 12)).astype(np.float32)
    tifffile.imwrite("in.tif", stains, imagej=True, metadata={"axes": "CYX"})
    run("in.tif", "out.tif")
    assert max(map(error, tifffile.imread("out.tif") / gains, clean)) < 4


@pytest.mark.parametrize("package, module, target", [("pillow_heif", "heif", "out.heic"), ("zarr", "zarr", "out.zarr")])
def test_a_missing_extra_is_named_before_any_work(package, module, target, photo, calls, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, package, None)
    monkeypatch.delitem(sys.modules, f"denoise.io.images.codecs.{module}", raising=False)
    assert main(["image", "in.png", "-o", target]) == 1
    assert "pip install 'pca-denoise[" in capsys.readouterr().err
    assert not calls


@pytest.mark.parametrize("suffix, name", [("tif", "cells.ome.tif"), ("zarr", "cells.zarr"), ("npy", "cells.npy")])
def test_only_a_file_that_keeps_its_ome_metadata_is_named_so(suffix, name, photo):
    tifffile.imwrite("cells.ome.tif", photo)
    assert main(["image", "cells.ome.tif", "-o", "folder", "--format", suffix]) == 0
    assert [path.name for path in Path("folder").iterdir()] == [name]
