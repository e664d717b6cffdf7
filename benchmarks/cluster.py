"""`denoise image --scheduler` on a loopback cluster: one worker, two, and two of which one is killed midway.

python -m benchmarks.cluster [--planes 120] [--quality fast]
"""

import argparse
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path

import dask.array
import numpy as np
import psutil
import zarr
from distributed import Client, LocalCluster

from benchmarks.measure import DENOISE, measure_process, print_table, print_versions
from benchmarks.stacks import psnr_of, write_stack
from denoise import denoise_image


def load_kernels(quality: str) -> int:
    """Warm a worker up, as in a cluster that has been running, and give its process id."""
    stack = zarr.array(np.random.default_rng(0).normal(size=(8, 64, 64)))
    denoise_image(dask.array.from_zarr(stack), quality=quality).compute(scheduler="synchronous")
    return psutil.Process().pid


def run_on_cluster(source: Path, quality: str, n_workers: int, kill_after: float | None) -> tuple[float, np.ndarray]:
    target = source.with_name("clean.zarr")
    network = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with LocalCluster(n_workers=n_workers, threads_per_worker=1, **network) as cluster, Client(cluster) as client:
        victim = psutil.Process(next(iter(client.run(load_kernels, quality).values())))
        killer = threading.Timer(kill_after or 0, victim.kill)
        if kill_after:
            killer.start()
        options = ["--quality", quality, "--overwrite", "--scheduler", cluster.scheduler_address]
        seconds = measure_process([*DENOISE, "image", source, "-o", target, *options]).seconds
        killer.cancel()
        if kill_after and victim.is_running():
            raise RuntimeError("The run ended before the worker was killed. Use more planes.")
    return seconds, zarr.open_array(target)[...]


def rows(source: Path, quality: str) -> Iterator[list[object]]:
    in_memory = denoise_image(zarr.open_array(source)[...], quality=quality)
    yield ["In memory", None, None, psnr_of(in_memory), None]
    times: list[float] = []
    for label, n_workers, kills in [("1 worker", 1, False), ("2 workers", 2, False), ("2, one killed", 2, True)]:
        seconds, result = run_on_cluster(source, quality, n_workers, times[-1] / 2 if kills else None)
        times.append(seconds)
        yield [label, seconds, times[0] / seconds, psnr_of(result), np.count_nonzero(result != in_memory)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--planes", type=int, default=120, help="of 1024 x 1024 pixels")
    parser.add_argument("--quality", default="fast")
    options = parser.parse_args()
    print_versions("dask", "distributed", "zarr")
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "noisy.zarr")
        write_stack(source, options.planes)
        header = ["Run", "Seconds", "Times one worker", "dB", "Pixels unlike those in memory"]
        print_table(header, rows(source, options.quality))


if __name__ == "__main__":
    main()
