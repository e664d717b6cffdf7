"""Time one call in this fresh process, and print the figures as JSON."""

import json
import sys
from pathlib import Path

from benchmarks.measure import Cost, measure
from benchmarks.timing.inputs import load

_QUICK_SECONDS = 0.5


def main(clock: str, code: str, setup: str, small: str, large: str) -> None:
    compiled, figures = compile(code, "<timed>", "exec"), {}

    def run(names: dict, repeat: int = 1) -> Cost:
        # Each run gets its own names, so that nothing it made stays in memory for the next.
        return measure(lambda: exec(compiled, dict(names)), repeat=repeat)

    for size, path in (("small", Path(small)), ("large", Path(large))):
        data, copy_bytes = load(path)
        names = {"x": data, "folder": path.parent}
        exec(setup, names)
        if size == "small":
            figures["cold"] = getattr(run(names), clock)
        first = run(names)
        best = run(names, 3) if first.seconds < _QUICK_SECONDS else first
        figures[size] = min(getattr(first, clock), getattr(best, clock))
    print(json.dumps(figures | {"mb": first.peak_mb, "copies": first.peak_mb * 1e6 / copy_bytes}))


if __name__ == "__main__":
    main(*sys.argv[1:])
