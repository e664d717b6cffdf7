"""Cutting work into overlapping blocks and running them, on threads or on Dask.

The cuts depend on the data's shape alone, never on the workers or the chunks, and so does the result.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from functools import partial
from itertools import chain, pairwise, product
from math import gcd
from typing import Any, TypeVar

import numpy as np

from denoise.arrays import check_count, is_lazy
from denoise.blas import limit_this_thread, single_threaded_blas
from denoise.progress import Progress, ignore_progress, reporting

Item = TypeVar("Item")
Result = TypeVar("Result")
Region = tuple[slice, ...]


def worker_count(workers: int | None) -> int:
    """Return `workers`, or by default the cores that this process may use."""
    if workers is not None:
        return check_count(workers, "workers")
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run_tasks(
    function: Callable[[Item], Result], items: Sequence[Item], *, workers: int | None = None, progress: Progress = False
) -> Iterator[Result]:
    """Yield `function(item)` in order, computed on threads with BLAS on one thread each.

    Only a few items run ahead, which bounds memory and lets Ctrl-C take effect promptly.
    """
    workers = min(worker_count(workers), len(items))
    with single_threaded_blas(), reporting(progress) as report:
        results = map(function, items) if workers <= 1 else _threaded(function, items, workers)
        for done, result in enumerate(results, 1):
            report(done / len(items))
            yield result


def run_stages(
    stages: Sequence[Sequence[Callable[[], None] | None]], *, workers: int | None = None, progress: Progress = False
) -> None:
    """Run stages of tasks on a row of pieces, where task i touches pieces i - 1 to i + 1. None skips a piece.

    A task waits only for earlier stages' tasks on those pieces, so no core idles at the end of a stage.
    """
    latest: list[list[threading.Event]] = [[] for _ in stages[0]]
    queue = []
    for stage in stages:
        earlier = latest.copy()
        for index, task in enumerate(stage):
            if task:
                latest[index] = [threading.Event()]
                queue.append((task, list(chain(*earlier[max(index - 1, 0) : index + 2])), latest[index][0]))

    def run(entry: tuple[Callable[[], None], list[threading.Event], threading.Event]) -> None:
        task, prerequisites, done = entry
        try:
            for event in prerequisites:
                event.wait()
            task()
        finally:
            done.set()

    deque(run_tasks(run, queue, workers=workers, progress=progress), maxlen=0)


def _threaded(function: Callable[[Item], Result], items: Iterable[Item], workers: int) -> Iterator[Result]:
    pool = ThreadPoolExecutor(workers, initializer=limit_this_thread)
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > 3 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
        pool.shutdown()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def cuts(length: int, most: int | None) -> list[int]:
    """Return the edges of the fewest near-equal pieces no longer than `most`; None leaves the axis whole."""
    count = -(-length // most) if most else 1
    return [length * index // count for index in range(count + 1)]


def regions(shape: Sequence[int], block: Sequence[int | None]) -> list[Region]:
    """Cut an array of `shape` into regions no larger than `block`."""
    edges = (cuts(length, most) for length, most in zip(shape, block, strict=True))
    return list(product(*([slice(*ends) for ends in pairwise(axis)] for axis in edges)))


def widen(core: Region, margin: Sequence[int], shape: Sequence[int]) -> tuple[Region, Region]:
    """Return `core` with its margin, within the array, and where the core lies in that."""
    outer = tuple(
        slice(max(part.start - extra, 0), min(part.stop + extra, length))
        for part, extra, length in zip(core, margin, shape, strict=True)
    )
    return outer, tuple(
        slice(part.start - wide.start, part.stop - wide.start) for part, wide in zip(core, outer, strict=True)
    )


def map_blocks(
    function: Callable[..., np.ndarray],
    data: Any,
    *arguments: Any,
    block: Sequence[int | None],
    margin: Sequence[int],
    dtype: np.dtype | None = None,
    workers: int | None = None,
    progress: Progress = False,
) -> Any:
    """Apply `function(block, *arguments)` to each block with its margin, and join the cores into an array like `data`.

    `function` returns the shape it is given, in `dtype` or else the data's. `block` is at least twice `margin` along
    every axis that it cuts. A Dask array, in any chunking, gives a lazy result from the very same blocks; arguments
    may then be delayed.
    """
    dtype = data.dtype if dtype is None else dtype
    if is_lazy(data):
        from dask.array.overlap import overlap, trim_internal

        chunks = [tuple(np.diff(cuts(length, most)).tolist()) for length, most in zip(data.shape, block, strict=True)]
        depth = {axis: margin[axis] if len(sizes) > 1 else 0 for axis, sizes in enumerate(chunks)}
        blocks = overlap(data.rechunk(tuple(chunks)), depth, "none")
        meta = np.empty((0,) * data.ndim, dtype)
        return trim_internal(blocks.map_blocks(partial(_denoise, function), *arguments, meta=meta), depth, "none")
    result = np.empty(data.shape, dtype)

    def fill(core: Region) -> None:
        outer, inner = widen(core, margin, data.shape)
        result[core] = function(data[outer], *arguments)[inner]

    deque(run_tasks(fill, regions(data.shape, block), workers=workers, progress=progress), maxlen=0)
    return result


def _denoise(function: Callable[..., np.ndarray], *arguments: Any) -> np.ndarray:
    """A Dask task, under the name its dashboard shows. Dask runs one a core, so BLAS must not add threads."""
    with single_threaded_blas():
        return function(*arguments)


def map_heavy_blocks(
    function: Callable[..., np.ndarray],
    data: Any,
    *arguments: Any,
    block: Sequence[int | None],
    margin: Sequence[int],
    dtype: np.dtype | None = None,
    workers: int | None = None,
    progress: Progress = False,
) -> Any:
    """Do as `map_blocks`, for a function that takes seconds, and has keywords `workers` and `report` of its own.

    Workers that whole blocks would leave idle go to the function. Its calls to `report` move the progress on,
    and stop it once the job has failed or been interrupted.
    """
    if is_lazy(data):
        return map_blocks(
            partial(function, workers=1, report=ignore_progress),
            data,
            *arguments,
            block=block,
            margin=margin,
            dtype=dtype,
        )
    workers, n_blocks = worker_count(workers), len(regions(data.shape, block))
    side_by_side = workers if n_blocks >= 8 * workers else gcd(n_blocks, workers)
    lock, ended, fractions = threading.Lock(), threading.Event(), {}

    def run(piece: np.ndarray) -> np.ndarray:
        def report_piece(fraction: float) -> None:
            if ended.is_set():
                raise CancelledError
            with lock:
                fractions[report_piece] = fraction
                report(sum(fractions.values()) / n_blocks)

        result = function(piece, *arguments, workers=workers // side_by_side, report=report_piece)
        report_piece(1.0)
        return result

    with reporting(progress) as report:
        try:
            return map_blocks(run, data, block=block, margin=margin, dtype=dtype, workers=side_by_side)
        finally:
            ended.set()
