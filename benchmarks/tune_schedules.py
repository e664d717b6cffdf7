"""Search the settings in denoise/image/schedules.json, starting from their present values.

    python -m benchmarks.tune_schedules grey balanced [--reshape] [--rounds 4] [--anchors 1 0 2]

Only crops of the odd-numbered pictures of Set12 and Kodak24 are used; the rest confirm the result.
"""

import argparse
import copy
import json
import time
from itertools import product
from pathlib import Path

import imageio.v3 as iio
import numpy as np

from denoise.image import schedules
from denoise.image.colour import OPPONENT
from denoise.image.passes import run_passes

from .measure import data_folder
from .search import Errors, gauss_newton, mean_decibels

TABLES = Path(schedules.__file__).with_suffix(".json")
FACTORS = {"ridge": 0.3, "flat": 0.8}  # searched on a log scale
STEPS = FACTORS | {
    "square": 0.5,
    "gain": 0.05,
    "spent": 0.1,
    "blend": 0.15,
    "keep": 0.09,
    "restore": 0.07,
    "momentum": 0.2,
    "mix": 0.3,
}
NOTCHES = {"size": (1, 3, 12), "count": (16, 16, 112), "stride": (1, 2, 8)}  # step, least, most
PRICES = {"fast": 0.3, "balanced": 0.08, "best": 0.025}


def tuning_crops(kind: str, side: int) -> list[np.ndarray]:
    """Return clean crops as (channels, side, side)."""
    grey, colour = (sorted((data_folder() / "gaussian" / name).glob("*.png"))[::2] for name in ("Set12", "Kodak24"))
    crops = []
    for path in grey + colour[1::3] if kind == "grey" else colour:
        image = np.atleast_3d(iio.imread(path)).astype(np.float32)
        top, left = ((length - side) // 2 for length in image.shape[:2])
        crop = np.moveaxis(image[top : top + side, left : left + side], -1, 0)
        crops.append(crop.mean(axis=0, keepdims=True) if kind == "grey" else crop)
    return crops


def errors_of(table: list[dict], crops: list[np.ndarray], relative_noise: float) -> Errors:
    """Return what a table of passes gets wrong on the crops, with seeded noise added."""
    passes, errors = schedules.passes_at(table, relative_noise), []
    sigma = np.float32(relative_noise * 55)  # the usual contrast of a photo
    for seed, crop in enumerate(crops):
        clean = np.tensordot(OPPONENT, crop, 1) if len(crop) == 3 else crop
        noisy = clean / sigma + np.random.default_rng(seed).standard_normal(crop.shape, np.float32)
        errors.append(run_passes(noisy, None, passes, n_guides=1, workers=1) * sigma - clean)
    return errors


def tune(table: list[dict], crops: list[np.ndarray], anchor: int, rounds: int) -> list[dict]:
    """Return the table with its listed settings tuned at one noise level."""
    settings = [
        (number, name)
        for number, row in enumerate(table)
        for name, values in row.items()
        if name in STEPS and isinstance(values, list)
    ]

    def moved(steps: np.ndarray) -> list[dict]:
        result = copy.deepcopy(table)
        for (number, name), count in zip(settings, steps, strict=True):
            values, change = result[number][name], count * STEPS[name]
            value = values[anchor] * np.exp(change) if name in FACTORS else values[anchor] + change
            values[anchor] = round(float(value), 3)
        return result

    noise = schedules.RELATIVE_NOISE[anchor]
    return moved(gauss_newton(lambda steps: errors_of(moved(steps), crops, noise), len(settings), rounds))


def reshape(table: list[dict], crops: list[np.ndarray], anchor: int, price: float) -> list[dict]:
    """Try each pass one notch up and down in its whole-number settings. Doubling the time must buy `price` dB."""

    def worth(candidate: list[dict]) -> tuple[float, float]:
        started = time.process_time()
        score = mean_decibels(errors_of(candidate, crops, schedules.RELATIVE_NOISE[anchor]))
        return score, time.process_time() - started

    score, seconds = worth(table)
    for number, (name, (notch, least, most)), sign in product(range(len(table)), NOTCHES.items(), (1, -1)):
        candidate = copy.deepcopy(table)
        row = candidate[number]
        row[name] = row[name] if isinstance(row[name], list) else [row[name]] * len(schedules.RELATIVE_NOISE)
        row[name][anchor] += sign * notch
        if least <= row[name][anchor] <= most and np.all(np.less_equal(row["stride"], row["size"])):
            new_score, new_seconds = worth(candidate)
            if new_score - score > price * np.log2(new_seconds / seconds) + 0.003:
                table, score, seconds = candidate, new_score, new_seconds
    return table


def save(kind: str, quality: str, table: list[dict]) -> None:
    """Replace one table in the file, with a line for each pass."""
    tables = json.loads(TABLES.read_text())
    tables[kind][quality] = table
    text = json.dumps(tables).replace('[{"', '[\n  {"').replace('}, {"', '},\n  {"').replace("}]", "}\n]")
    TABLES.write_text(text + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=["grey", "colour"])
    parser.add_argument("quality", choices=["fast", "balanced", "best"])
    parser.add_argument("--rounds", type=int, default=4)
    parser.add_argument("--anchors", type=int, nargs="+", default=[1, 0, 2])
    parser.add_argument("--side", type=int, default=144)
    parser.add_argument("--reshape", action="store_true", help="also search patch size, group size and stride")
    options = parser.parse_args()
    crops = tuning_crops(options.kind, options.side)
    table = json.loads(TABLES.read_text())[options.kind][options.quality]
    for anchor in options.anchors:
        noise = schedules.RELATIVE_NOISE[anchor]
        before = mean_decibels(errors_of(table, crops, noise))
        if options.reshape:
            table = reshape(table, tuning_crops(options.kind, 200), anchor, PRICES[options.quality])
        table = tune(table, crops, anchor, options.rounds)
        print(f"relative noise {noise}: {before:.3f} -> {mean_decibels(errors_of(table, crops, noise)):.3f} dB")
        save(options.kind, options.quality, table)


if __name__ == "__main__":
    main()
