"""Time and memory of `denoise_signal` and `denoise signal`.

python -m benchmarks.signal_speed
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measure import DENOISE, measure, measure_process, print_table, print_versions
from denoise import denoise_signal

FIRST_CALL = "import numpy, denoise; denoise.denoise_signal(numpy.random.default_rng(0).normal(size=8192))"


def noisy_pulses(*shape):
    time = np.arange(shape[-1])
    pulses = np.exp(-0.5 * (((time + 30 * np.sin(time / 500)) % 250 - 125) / 5) ** 2)
    return pulses + np.random.default_rng(0).normal(0, 0.1, shape)


def calls():
    for name, shape, options in (
        ("8,192 samples", (8192,), {}),
        ("1 million samples", (1_000_000,), {}),
        ("1 million samples, workers=1", (1_000_000,), {"workers": 1}),
        ("10 million samples", (10_000_000,), {}),
        ("32 channels of 30,000", (32, 30_000), {}),
        ("550 channels of 480", (550, 480), {}),
        ("1 million samples, top 4 of window 100", (1_000_000,), {"n_components": 4, "window": 100}),
    ):
        signal = noisy_pulses(*shape)
        yield name, measure(partial(denoise_signal, signal, **options), repeat=1 if signal.size > 2e6 else 3)
    yield "New process, 8,192 samples", measure_process([sys.executable, "-c", FIRST_CALL])
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "noisy.csv")
        table = pd.DataFrame({"time": np.arange(1_000_000) / 250, "value": noisy_pulses(1_000_000)})
        table.to_csv(source, index=False, float_format="%.4f")
        yield (
            "Command, CSV of 1 million rows",
            measure_process([*DENOISE, "signal", source, "-o", Path(folder, "a.csv")]),
        )


if __name__ == "__main__":
    print_versions("scipy")
    rows = ((name, cost.seconds, cost.cpu_seconds, round(cost.peak_mb)) for name, cost in calls())
    print_table(["Input", "Seconds", "CPU seconds", "Peak MB"], rows)
