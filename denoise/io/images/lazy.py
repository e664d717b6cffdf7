"""Arrays too large for memory: reading them as Dask arrays, and computing those into files block by block."""

import math
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from denoise.arrays import is_lazy
from denoise.io.images.picture import ImageFile

Progress = Callable[[float], None]
LARGE_BYTES = 256_000_000
CHUNK_BYTES = 4_000_000
PIECE_BYTES = 64_000_000


def wants_lazy(lazy: bool | None, n_bytes: int) -> bool:
    """Decide for a reader that was given `lazy`."""
    return n_bytes > LARGE_BYTES and all(map(find_spec, ("dask", "zarr"))) if lazy is None else lazy


@dataclass(frozen=True)
class MappedArray:
    """An uncompressed array in a file. It is mapped anew for each read, so what was read does not stay resident."""

    path: Path
    offset: int
    shape: tuple[int, ...]
    dtype: np.dtype
    fortran: bool = False

    def __getitem__(self, region: Any) -> np.ndarray:
        mapped = np.memmap(self.path, self.dtype, "r", self.offset, self.shape, "F" if self.fortran else "C")
        return np.array(mapped[region])


def as_dask(source: Any) -> Any:
    """Wrap anything that can be sliced, in chunks that are whole multiples of its own."""
    import dask.array

    stored = getattr(source, "chunks", None) or (1,) * len(source.shape)
    chunks = dask.array.core.normalize_chunks(
        "auto", source.shape, limit=CHUNK_BYTES, dtype=source.dtype, previous_chunks=stored
    )
    meta = np.empty((0,) * len(source.shape), source.dtype)
    return dask.array.from_array(source, chunks, name=False, meta=meta, inline_array=True)


def plane_chunks(shape: Sequence[int], axes: str) -> tuple[int, ...]:
    """Chunks that lie within one plane, so that a plane or a band of rows can be read without the rest."""
    most = {"Y": 1024, "X": 1024, "S": max(shape)}
    return tuple(min(length, most.get(axis, 1)) for length, axis in zip(shape, axes, strict=True))


def store(arrays: Sequence[Any], targets: Sequence[Any], progress: Progress) -> None:
    """Compute Dask arrays into Zarr arrays: on the cluster if a client is open, and otherwise on threads."""
    import dask.array
    from dask.callbacks import Callback

    # With one task for each stored chunk no two tasks write one file, and a task that is run again does no harm.
    aligned = [array.rechunk(target.shards or target.chunks) for array, target in zip(arrays, targets, strict=True)]
    writes = dask.array.store(aligned, list(targets), lock=False, compute=False)
    if dask.config.get("scheduler", None) == "dask.distributed":
        from distributed import as_completed, futures_of

        futures = futures_of(dask.persist(writes))
        for done, future in enumerate(as_completed(futures), start=1):
            if future.status != "finished":
                future.result()
            progress(done / len(futures))
        return

    def report(_key: Any, _result: Any, _graph: Any, state: dict[str, Any], _worker: Any) -> None:
        progress(
            len(state["finished"]) / sum(len(state[stage]) for stage in ("ready", "waiting", "running", "finished"))
        )

    with Callback(posttask=report):
        dask.compute(writes)


def threads(workers: int | None) -> AbstractContextManager:
    """Limit the threads of Dask's local scheduler, if Dask is in use."""
    return sys.modules["dask"].config.set(num_workers=workers) if workers and "dask" in sys.modules else nullcontext()


@contextmanager
def staged(image: ImageFile, folder: Path, progress: Progress) -> Iterator[ImageFile]:
    """Compute the Dask arrays into Zarr arrays in `folder`, for a writer that needs its pixels in order."""
    lazy = {place: picture for place, picture in enumerate(image.pictures) if is_lazy(picture.pixels)}
    if not lazy:
        yield image
        return
    import zarr

    with tempfile.TemporaryDirectory(dir=folder.absolute()) as scratch:
        pictures = list(image.pictures)
        for place, picture in lazy.items():
            shape, dtype = picture.pixels.shape, picture.pixels.dtype
            array = zarr.create_array(
                f"{scratch}/{place}",
                shape=shape,
                dtype=dtype,
                chunks=plane_chunks(shape, picture.axes),
                compressors=None,
            )
            pictures[place] = replace(picture, pixels=array)
        store([picture.pixels for picture in lazy.values()], [pictures[place].pixels for place in lazy], progress)
        yield replace(image, pictures=pictures)


def pieces(array: Any, index: tuple[int, ...] = ()) -> Iterator[np.ndarray]:
    """Yield `array[index]` in C order, in pieces that fit in memory."""
    length, *inner = array.shape[len(index) :]
    step = PIECE_BYTES // (math.prod(inner) * array.dtype.itemsize)
    for start in range(0, length, step or 1):
        if step:
            yield array[(*index, slice(start, start + step))]
        else:
            yield from pieces(array, (*index, start))
