import threading
import time

import dask.array
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.ndimage import maximum_filter
from threadpoolctl import threadpool_info, threadpool_limits

from denoise.blocks import map_blocks, run_tasks


def spread(block):
    return maximum_filter(block, 5)


@pytest.mark.parametrize("workers", [1, 3])
def test_blocks_equal_the_whole(workers, rng):
    data, seen = rng.normal(size=(37, 53)), []
    result = map_blocks(spread, data, block=(10, 16), margin=(2, 2), workers=workers, progress=seen.append)
    assert_array_equal(result, spread(data))
    assert seen == sorted(seen)
    assert seen[-1] == 1


def test_dask_in_any_chunking_equals_the_whole(rng):
    data = rng.normal(size=(37, 53))
    result = map_blocks(spread, dask.array.from_array(data, chunks=(1, 20)), block=(10, None), margin=(2, 2))
    assert_array_equal(result.compute(), spread(data))


def test_blas_is_limited_in_tasks_and_restored_whichever_thread_ends_last():
    def blas_threads(block):
        time.sleep(0.002)
        return np.full_like(block, max(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"))

    before = blas_threads(np.ones(1))
    for data in (dask.array.ones(40), np.ones(40), dask.array.ones(40)):
        assert_array_equal(map_blocks(blas_threads, data, block=(4,), margin=(0,)), 1)
        assert blas_threads(np.ones(1)) == before


def test_a_failure_stops_the_rest_and_restores_blas():
    started = []

    def fail(item):
        started.append(item)
        raise KeyboardInterrupt

    with threadpool_limits(2):
        before = threadpool_info()
        with pytest.raises(KeyboardInterrupt):
            list(run_tasks(fail, range(1000), workers=2))
        assert threadpool_info() == before
    assert len(started) < 10


def test_blas_is_limited_after_a_callers_own_limit():
    def counts(_=None):
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    with threadpool_limits(2):
        assert list(run_tasks(counts, range(4), workers=2)) == [{1}] * 4
        lazy = map_blocks(lambda block: block * max(counts()), dask.array.ones(8), block=(4,), margin=(0,))
        assert_array_equal(lazy, 1)
        assert counts() == {2}


class PerThreadLibrary(threading.local):
    """A BLAS built on OpenMP, whose count each thread sets for itself."""

    filepath, num_threads = "openmp", 4

    def info(self, debugging_info):
        return {"thread_limit_scope": "current_thread"}

    def set_num_threads(self, count):
        self.num_threads = count


@pytest.mark.parametrize("workers", [1, 3])
def test_blas_is_limited_where_each_thread_has_its_own_count(workers, monkeypatch):
    library = PerThreadLibrary()
    monkeypatch.setattr("denoise.blas._libraries", lambda: [library])
    assert set(run_tasks(lambda _: library.num_threads, range(9), workers=workers)) == {1}
    assert library.num_threads == 4
