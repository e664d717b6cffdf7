"""Computing Dask arrays into Zarr arrays in bounded memory, on threads or on a cluster."""

import math
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from denoise.arrays import is_lazy
from denoise.blocks import regions, worker_count
from denoise.io.images.picture import ImageFile
from denoise.progress import Report, share_of

WAVE_BYTES = 96_000_000


def plane_chunks(shape: Sequence[int], axes: str) -> tuple[int, ...]:
    """Chunks that lie within one plane, so that a plane or a band of rows can be read without the rest."""
    most = {"Y": 1024, "X": 1024, "S": max(shape)}
    return tuple(min(length, most.get(axis, 1)) for length, axis in zip(shape, axes, strict=True))


def store(arrays: Sequence[Any], targets: Sequence[Any], progress: Report, workers: int | None) -> None:
    """Fill each Zarr array. Dask arrays are computed on the cluster if a client is open, and otherwise on threads."""
    for number, (array, target) in enumerate(zip(arrays, targets, strict=True)):
        if not is_lazy(array):
            target[...] = array
            continue
        import dask

        if dask.config.get("scheduler", None) == "dask.distributed":
            _store_on_cluster(array, target, share_of(progress, number, len(arrays)))
        else:
            _store_in_waves(array, target, share_of(progress, number, len(arrays)), worker_count(workers))


def _store_on_cluster(array: Any, target: Any, progress: Report) -> None:
    from distributed import as_completed, default_client, futures_of

    # With one task for each stored chunk no two tasks write one file, and a task that is run again does no harm.
    writes = array.rechunk(target.shards or target.chunks).store(target, lock=False, compute=False).persist()
    futures = futures_of(writes)
    try:
        for done, future in enumerate(as_completed(futures), start=1):
            if future.status != "finished":
                future.result()
            progress(done / len(futures))
    finally:
        default_client().cancel(futures)  # After a failure, the workers must stop before the draft is removed.


def _store_in_waves(array: Any, target: Any, progress: Report, workers: int) -> None:
    """Compute a few blocks at a time. Given all overlapping blocks at once, Dask holds up to half of the array."""
    from dask.callbacks import Callback

    edges = [np.cumsum([0, *sizes]).tolist() for sizes in array.chunks]
    waves = regions(array.numblocks, _blocks_in_a_wave(array, target.shards or target.chunks, workers))
    for number, wave in enumerate(waves):
        region = tuple(slice(edge[part.start], edge[part.stop]) for edge, part in zip(edges, wave, strict=True))
        with Callback(posttask=partial(_report_tasks, share_of(progress, number, len(waves)))):
            target[region] = array.blocks[wave].compute(scheduler="threads", num_workers=workers)


def _blocks_in_a_wave(array: Any, stored: Sequence[int], workers: int) -> list[int]:
    """How many blocks to take along each axis: first enough to span a stored chunk, then whole rows and planes."""
    most = max(WAVE_BYTES // (math.prod(array.chunksize) * array.dtype.itemsize), 4 * workers)
    spanning = [math.ceil(chunk / block) for chunk, block in zip(stored, array.chunksize, strict=True)]
    counts = [1] * array.ndim
    for wanted in (spanning, array.numblocks):
        for axis in reversed(range(array.ndim)):
            counts[axis] = min(wanted[axis], array.numblocks[axis], most * counts[axis] // math.prod(counts))
    return counts


def _report_tasks(progress: Report, _key: Any, _result: Any, _graph: Any, state: dict[str, Any], _id: Any) -> None:
    progress(len(state["finished"]) / sum(len(state[stage]) for stage in ("waiting", "ready", "running", "finished")))


@contextmanager
def staged(image: ImageFile, folder: Path, progress: Report, workers: int | None) -> Iterator[ImageFile]:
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
        store(
            [picture.pixels for picture in lazy.values()], [pictures[place].pixels for place in lazy], progress, workers
        )
        yield replace(image, pictures=pictures)
