"""What the benchmarks share: clocks, peak memory, tables, versions and the folder of public data."""

import os
import platform
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

import psutil

DENOISE = (sys.executable, "-m", "denoise")


@dataclass(frozen=True)
class Cost:
    """What a call or a process took, and what it returned or printed."""

    seconds: float
    cpu_seconds: float
    peak_mb: float
    result: Any


def measure(call: Callable[[], Any], *, repeat: int = 1) -> Cost:
    """Time the quickest of `repeat` calls. `peak_mb` is the most that resident memory grew during the first.

    Memory that the process freed earlier but still holds hides growth, so compare memory in fresh processes.
    """
    process, finished = psutil.Process(), threading.Event()
    sizes = [process.memory_info().rss]

    def watch() -> None:
        while not finished.wait(0.005):
            sizes.append(process.memory_info().rss)

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    times = []
    for _ in range(repeat):
        wall, cpu = time.perf_counter(), time.process_time()
        try:
            result = call()
            times.append((time.perf_counter() - wall, time.process_time() - cpu))
            if len(times) == 1:
                sizes.append(process.memory_info().rss)
        finally:
            finished.set()
    watcher.join()
    return Cost(*min(times), (max(sizes) - sizes[0]) / 1e6, result)


def measure_process(command: Sequence[object], *, cap_mb: float | None = None, **environment: str) -> Cost:
    """Run a command to its end. `peak_mb` is its largest resident size and `result` what it printed.

    With `cap_mb`, the process is killed and MemoryError raised as soon as its resident memory passes the cap.
    """
    with tempfile.TemporaryFile("w+") as printed:
        start = time.perf_counter()
        child = psutil.Popen(
            list(map(str, command)), stdout=printed, stderr=subprocess.STDOUT, env=os.environ | environment
        )
        before, peak = os.times(), 0.0
        while child.poll() is None:
            peak = max(peak, _peak_mb(child))
            if cap_mb and peak > cap_mb:
                child.kill()
                child.wait()
                raise MemoryError(f"{command} passed the cap of {cap_mb:.0f} MB")
            time.sleep(min(max(0.002, (time.perf_counter() - start) / 500), 0.1))  # Leave the cores to a long run.
        seconds, after = time.perf_counter() - start, os.times()
        printed.seek(0)
        if child.returncode:
            raise RuntimeError(f"{command} exited with {child.returncode}:\n{printed.read()}")
        cpu = after.children_user + after.children_system - before.children_user - before.children_system
        return Cost(seconds, cpu, peak, printed.read())


def _peak_mb(process: psutil.Process) -> float:
    """Linux keeps the high-water mark itself, so no peak falls between two looks. Elsewhere, take the present size."""
    try:
        if sys.platform != "linux":
            return process.memory_info().rss / 1e6
        return int(Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6
    except (OSError, IndexError, psutil.Error):  # It has just ended.
        return 0.0


def data_folder() -> Path:
    """The folder of public benchmark sets, or an exit that says how to name it."""
    folder = os.environ.get("DENOISE_DATA")
    if not folder or not Path(folder).is_dir():
        sys.exit("Set DENOISE_DATA to the folder of public data (see docs/benchmarks.md).")
    return Path(folder)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, each row as soon as it is made. Floats get two decimals, or two digits below 0.1."""
    print("| " + " | ".join(header) + " |\n|" + " --- |" * len(header), flush=True)
    for row in rows:
        print("| " + " | ".join(map(_cell, row)) + " |", flush=True)
    print()


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.2g}" if 0 < abs(value) < 0.1 else f"{value:.2f}"
    return "" if value is None else str(value)


def print_versions(*packages: str) -> None:
    """Print the machine, and the versions of this package, NumPy, numba and the named distributions."""
    versions = ", ".join(f"{name} {metadata.version(name)}" for name in ("pca-denoise", "numpy", "numba", *packages))
    machine = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"
    print(f"{machine}, Python {platform.python_version()}, {versions}\n", flush=True)
