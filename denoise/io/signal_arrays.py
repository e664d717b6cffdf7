"""Signals in NPY files and Zarr arrays, read and written block by block when they are large."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from denoise.arrays import is_lazy
from denoise.blocks import regions
from denoise.io.images.lazy import MappedArray, as_dask, check_stored, wants_lazy
from denoise.io.images.storing import store
from denoise.io.safe import whole_or_nothing
from denoise.progress import Report

_CHUNK_CHANNELS, _CHUNK_SAMPLES = 64, 1 << 15


def read_array(path: Path, *, lazy: bool | None = None) -> Any:
    """Return a NumPy array or, if `lazy` or by default for a large file, a Dask array."""
    if path.is_dir():
        check_stored(array := _open_zarr(path))
        return as_dask(array) if wants_lazy(lazy, array.nbytes) else array[...]
    try:
        mapped = np.lib.format.open_memmap(path, mode="r")
    except (ValueError, EOFError) as error:
        raise ValueError(f"{path} is not a whole NPY file of numbers ({error}). Save it with numpy.save.") from None
    if wants_lazy(lazy, mapped.nbytes):
        return as_dask(MappedArray(path.absolute(), mapped.offset, mapped.shape, mapped.dtype, np.isfortran(mapped)))
    return np.array(mapped)


def write_array(
    data: Any, path: Path, *, source: Path, time_axis: int, overwrite: bool, progress: Report, workers: int | None
) -> None:
    """Write NPY or Zarr. A Zarr copy of a Zarr `source` keeps its chunks, codecs and attributes."""
    with whole_or_nothing(path, overwrite=overwrite) as draft:
        draft = draft.absolute()  # Workers have working directories of their own.
        if path.suffix.lower() == ".zarr":
            store([data], [_create_zarr(draft, data, source, time_axis)], progress, workers)
        elif is_lazy(data):
            # Blocks arrive in any order, perhaps from several machines, which one file cannot take safely.
            with tempfile.TemporaryDirectory(dir=draft.parent) as scratch:
                staged = _create_zarr(Path(scratch, "blocks"), data, source, time_axis)
                store([data], [staged], progress, workers)
                _copy_to_npy(staged, draft, data.dtype, time_axis)
        else:
            with draft.open("wb") as file:
                np.save(file, data)


def _copy_to_npy(array: Any, path: Path, dtype: np.dtype, time_axis: int) -> None:
    np.lib.format.open_memmap(path, "w+", dtype, array.shape)
    for region in regions(array.shape, _chunks(array.shape, time_axis, 4 * _CHUNK_SAMPLES)):
        np.lib.format.open_memmap(path, "r+")[region] = array[region]  # mapped anew, so that nothing stays resident


def _chunks(shape: tuple[int, ...], time_axis: int, n_samples: int) -> tuple[int, ...]:
    return tuple(min(size, n_samples if axis == time_axis else _CHUNK_CHANNELS) for axis, size in enumerate(shape))


def _zarr() -> Any:
    try:
        import zarr
    except ImportError:
        raise ImportError("Zarr needs the zarr package: pip install 'pca-denoise[dask]'") from None
    return zarr


def _open_zarr(path: Path) -> Any:
    found = _zarr().open(path.absolute(), mode="r")
    if not hasattr(found, "shape"):
        names = ", ".join(sorted(found.keys())[:5]) or "nothing"
        raise ValueError(f"{path} is a Zarr group that holds {names}. Give the path of one array.")
    return found


def _create_zarr(path: Path, data: Any, source: Path, time_axis: int) -> Any:
    if source.is_dir():
        old = _open_zarr(source)
        return _zarr().from_array(
            path,
            data=old,
            write_data=False,
            attributes=dict(old.attrs),
            fill_value=old.fill_value,
            zarr_format=old.metadata.zarr_format,
        )
    chunks = _chunks(data.shape, time_axis, _CHUNK_SAMPLES)
    return _zarr().create_array(path, shape=data.shape, dtype=data.dtype, chunks=chunks)
