import dask.array
import numpy as np
import pytest
import tifffile
import zarr
from numpy.testing import assert_array_equal

from denoise.io.images import lazy, read_image, storing
from denoise.io.images.codecs.tiff import writer

LOAD = {".npy": np.load, ".tif": tifffile.imread, ".zarr": lambda path: zarr.open(path)[...]}


@pytest.fixture
def stack(rng):
    return rng.integers(0, 4000, (5, 40, 50), dtype=np.uint16)


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(lazy, "LARGE_BYTES", 15_000)
    monkeypatch.setattr(lazy, "CHUNK_BYTES", 4000)
    monkeypatch.setattr(lazy, "PIECE_BYTES", 1000)
    monkeypatch.setattr(storing, "WAVE_BYTES", 0)
    monkeypatch.setattr(writer, "PIECE_BYTES", 1000)


@pytest.mark.parametrize("source", LOAD)
@pytest.mark.parametrize("target", LOAD)
def test_a_large_array_goes_block_by_block_between_any_formats(source, target, stack, tmp_path, copy):
    np.save(tmp_path / "first.npy", np.asfortranarray(stack))
    middle, _ = copy(tmp_path / "first.npy", f"in{source}", lazy=False)
    pixels = read_image(middle).pictures[0].pixels
    assert isinstance(pixels, dask.array.Array)
    assert pixels.npartitions > 1
    assert_array_equal(LOAD[target](copy(middle, f"out{target}")[0]), stack, strict=True)
    assert {path.name for path in tmp_path.iterdir()} == {"first.npy", f"in{source}", f"out{target}"}


@pytest.mark.parametrize("options", [{"zarr_format": 2}, {"shards": (2, 20, 50), "dimension_names": "zyx"}])
def test_zarr_keeps_its_chunks_codecs_and_attributes(options, stack, tmp_path, copy):
    old = zarr.create_array(tmp_path / "in.zarr", data=stack, chunks=(1, 20, 25), attributes={"um": 0.2}, **options)
    new = zarr.open(copy(tmp_path / "in.zarr", "out.zarr")[0])
    assert new.metadata == old.metadata
    assert_array_equal(new[...], stack)


@pytest.mark.parametrize("version", [2, 3])
def test_ome_zarr_levels_are_pictures_and_labels_are_not(version, stack, tmp_path, copy):
    scales = {"multiscales": [{"axes": [{"name": n} for n in "cyx"], "datasets": [{"path": "0"}, {"path": "1"}]}]}
    attributes = scales if version == 2 else {"ome": scales}
    root = zarr.create_group(tmp_path / "in.zarr", zarr_format=version, attributes=attributes)
    labels = root.create_group("labels").create_group("cells", attributes=attributes)
    for group in (root, labels):
        group.create_array("0", data=stack)
        group.create_array("1", data=stack[:, ::2, ::2])
    pictures = read_image(tmp_path / "in.zarr").pictures
    assert [(picture.axes, picture.reduced) for picture in pictures] == [("CYX", False), ("CYX", True)]
    new = zarr.open(copy(tmp_path / "in.zarr", "out.zarr")[0])
    assert dict(new.attrs) == attributes
    for name in ("1", "labels/cells/1"):
        assert_array_equal(new[name][...], stack[:, ::2, ::2])


def test_a_group_of_several_arrays_asks_which(stack, tmp_path):
    root = zarr.create_group(tmp_path / "in.zarr")
    root.create_array("raw", data=stack)
    assert read_image(tmp_path / "in.zarr").pictures[0].native == "raw"
    root.create_array("mask", data=stack)
    with pytest.raises(ValueError, match=r"\(mask, raw\). Give the path of one"):
        read_image(tmp_path / "in.zarr")
    assert read_image(tmp_path / "in.zarr" / "raw").pictures[0].axes == "QYX"


def test_an_absurd_zarr_is_refused(tmp_path):
    zarr.create_array(tmp_path / "in.zarr", shape=(10**7, 10**7), chunks=(100, 100), dtype="u1")
    with pytest.raises(ValueError, match="the limit is 200,000,000,000"):
        read_image(tmp_path / "in.zarr")


def test_waves_are_bounded_and_fill_chunks_that_they_cut_through(stack, tmp_path, monkeypatch):
    target, sizes, fractions = (
        zarr.create_array(tmp_path / "a", shape=stack.shape, chunks=(3, 16, 16), dtype="u2"),
        [],
        [],
    )
    write = zarr.Array.__setitem__
    monkeypatch.setattr(zarr.Array, "__setitem__", lambda *given: (sizes.append(given[2].size), write(*given)))
    storing.store([dask.array.from_array(stack, (2, 13, 21))], [target], fractions.append, workers=1)
    assert_array_equal(target[...], stack)
    assert max(sizes) <= 4 * 2 * 13 * 21
    assert fractions == sorted(fractions)
    assert fractions[-1] == 1


@pytest.mark.parametrize("options", [{"rowsperstrip": 7}, {"tile": (16, 16)}])
def test_threads_read_one_compressed_tiff(options, stack, tmp_path):
    tifffile.imwrite(tmp_path / "in.tif", stack, compression="zlib", **options)
    pixels = read_image(tmp_path / "in.tif").pictures[0].pixels
    assert pixels.npartitions > 4
    assert_array_equal(pixels.compute(num_workers=8), stack)
