"""`denoise image --quality fast` on a stack larger than the memory it may use.

python -m benchmarks.big_stack [--gigabytes 4] [--cap-mb 2000] [--format zarr|tif] [--chunks 1 1024 1024]
"""

import argparse
import math
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.measure import DENOISE, measure_process, print_table, print_versions
from benchmarks.stacks import SIDE, SLAB, psnr_of, write_stack
from denoise.io.images import read_image


def last_slab_psnr(path: Path) -> float:
    pixels = read_image(path, lazy=True).pictures[0].pixels
    return psnr_of(np.asarray(pixels[(len(pixels) - 1) // SLAB * SLAB :]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gigabytes", type=float, default=4)
    parser.add_argument("--cap-mb", type=float, default=2000, help="the run fails if its resident memory passes this")
    parser.add_argument("--format", choices=["zarr", "tif"], default="zarr")
    parser.add_argument("--chunks", type=int, nargs=3, default=(1, SIDE, SIDE), help="of the Zarr array")
    options = parser.parse_args()
    n_planes = math.ceil(options.gigabytes * 1e9 / (2 * SIDE**2))
    print_versions("dask", "zarr", "tifffile")
    with tempfile.TemporaryDirectory() as folder:
        source, target = (Path(folder, f"{name}.{options.format}") for name in ("noisy", "clean"))
        write_stack(source, n_planes, tuple(options.chunks))
        cost = measure_process([*DENOISE, "image", source, "-o", target, "--quality", "fast"], cap_mb=options.cap_mb)
        stack = f"{n_planes} x {SIDE} x {SIDE}, {options.format}"
        speed = n_planes * SIDE**2 / 1e6 / cost.seconds
        row = [stack, options.gigabytes, cost.seconds, cost.cpu_seconds, speed, round(cost.peak_mb)]
        header = ["Stack", "GB", "Seconds", "CPU seconds", "Megapixels/s", "Peak MB", "dB before", "dB after"]
        print_table(header, [[*row, last_slab_psnr(source), last_slab_psnr(target)]])


if __name__ == "__main__":
    main()
