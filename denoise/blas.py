"""Keeping BLAS on one thread during a call: the work is already spread, and more threads would round differently.

Some builds have one thread count for the process (NumPy's wheels), and others one for each thread (OpenMP, MKL).
"""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from threadpoolctl import get_cached_controller

_per_thread: dict[str, bool] = {}  # by the library's path


class _ProcessLimit:
    """Of overlapping calls, the first notes each process-wide count, and the last restores it."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.lock, self.users, self.counts = threading.Lock(), 0, dict[str, tuple[Any, int]]()


_process = _ProcessLimit()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_process.reset)  # another thread may hold the lock at that moment


def _libraries() -> list[Any]:
    return [library for library in get_cached_controller().lib_controllers if library.user_api == "blas"]


def _set_threads(library: Any, count: int) -> None:
    # threadpoolctl obeys only the thread that last set OpenBLAS. Take that right, and hand it on at once.
    release = getattr(library, "clear_controlling_thread", lambda force: None)
    release(force=True)
    library.set_num_threads(count)
    release(force=True)


def limit_this_thread() -> None:
    """Extend an enclosing `single_threaded_blas` to a worker thread that ends within it."""
    for library in _libraries():
        if _per_thread.get(library.filepath):
            library.set_num_threads(1)


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """Run BLAS on one thread, and then give back the caller's own setting."""
    own = []
    with _process.lock:
        for library in _libraries():
            if library.filepath not in _per_thread:
                scope = library.info(debugging_info=True)["thread_limit_scope"]
                _per_thread[library.filepath] = scope == "current_thread"
            if _per_thread[library.filepath]:
                own.append((library, library.num_threads))
            else:
                _process.counts.setdefault(library.filepath, (library, library.num_threads))
            _set_threads(library, 1)
        _process.users += 1
    try:
        yield
    finally:
        with _process.lock:
            _process.users -= 1
            while _process.counts and not _process.users:
                own.append(_process.counts.popitem()[1])
            for library, count in own:
                _set_threads(library, count)
