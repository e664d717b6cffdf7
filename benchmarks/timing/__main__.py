"""Print the timing matrix, or the rows whose names hold one of the given words.

python -m benchmarks.timing [--cpu] [WORD ...]

Every call runs in a fresh process. Cold is its first run there, on the small input, with the imports that it needs but
with kernels already compiled. Memory is the growth of the resident size during a warm run on the large input.
"""

import argparse
import json
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import cache
from operator import attrgetter
from pathlib import Path

from benchmarks.measure import DENOISE, measure_process, print_table, print_versions
from benchmarks.timing.cases import CALLS, COMMANDS, Call
from benchmarks.timing.inputs import INPUTS

Wanted = Callable[[str], bool]


@cache
def files(name: str, folder: Path) -> list[Path]:
    source = INPUTS[name]
    paths = [folder / f"{name} {size}{source.suffix}" for size in source.sizes]
    for path, size in zip(paths, source.sizes, strict=True):
        source.write(path, size)
    return paths


def sizes(name: str) -> str:
    return "{} and {} {}".format(*INPUTS[name].sizes, INPUTS[name].unit)


def time_call(call: Call, paths: list[Path], clock: str) -> dict[str, float]:
    child = measure_process([sys.executable, "-m", "benchmarks.timing.child", clock, call.code, call.setup, *paths])
    return json.loads(child.result.splitlines()[-1])


def call_rows(wanted: Wanted, folder: Path, clock: str) -> Iterator[list[object]]:
    def cells(found: dict[str, float]) -> list[object]:
        growth = f"{found['large'] / found['small']:.1f}"
        return [found["cold"], found["small"], found["large"], growth, round(found["mb"]), f"{found['copies']:.1f}"]

    for case in CALLS:
        if wanted(case.ours.name):
            ours = time_call(case.ours, files(case.input, folder), clock)
            yield [f"`{case.ours.name}`", sizes(case.input), *cells(ours), None]
            if case.other:
                other = time_call(case.other, files(case.input, folder), clock)
                yield [f"beside {case.other.name}", None, *cells(other), other["large"] / ours["large"]]


def command_rows(wanted: Wanted, folder: Path, clock: str) -> Iterator[list[object]]:
    seconds = attrgetter(clock)

    def whole(command: str, source: Path, output: str) -> list[object]:
        return [*DENOISE, command, source, "-o", folder / output, "--overwrite"]

    for name, words in (
        ("import denoise", [sys.executable, "-c", "import denoise"]),
        ("denoise --help", [*DENOISE, "-h"]),
    ):
        if wanted(name):
            cost = min((measure_process(words) for _ in range(3)), key=seconds)
            yield [f"`{name}`", None, seconds(cost), None, round(cost.peak_mb)]
    for command, source, output in COMMANDS:
        if wanted(f"denoise {command}"):
            small, large = (measure_process(whole(command, path, output)) for path in files(source, folder))
            yield [f"`denoise {command}`", sizes(source), seconds(small), seconds(large), round(large.peak_mb)]
    if wanted("denoise image, first run"):
        first = measure_process(
            whole("image", files("jpeg", folder)[0], "out.jpg"), NUMBA_CACHE_DIR=str(folder / "new")
        )
        yield ["`denoise image`, first run, which compiles", sizes("jpeg"), seconds(first), None, round(first.peak_mb)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="such as top-k, PCAProjector, eeg or 'denoise image'")
    parser.add_argument(
        "--cpu",
        dest="clock",
        action="store_const",
        const="cpu_seconds",
        default="seconds",
        help="give CPU time, which a busy machine disturbs less",
    )
    options = parser.parse_args()

    def wanted(name: str) -> bool:
        return not options.words or any(word in name for word in options.words)

    print_versions("scikit-learn", "scikit-image", "mne", "dask")
    with tempfile.TemporaryDirectory() as folder:
        seconds = ["Cold s", "Small s", "Large s", "Large / small"]
        header = ["Call", "Small and large input", *seconds, "Extra MB", "Float copies", "Their time / ours"]
        print_table(header, call_rows(wanted, Path(folder), options.clock))
        header = ["Whole process", "Small and large input", "Small s", "Large s", "Peak MB"]
        print_table(header, command_rows(wanted, Path(folder), options.clock))


if __name__ == "__main__":
    main()
