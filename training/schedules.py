"""Search the settings in denoise/image/filter/schedules.json, starting from their present values.

    python -m training.schedules grey balanced [--reshape] [--rounds 4] [--anchors 0 3]

It uses crops of the odd-numbered pictures of Set12 and Kodak24, and of the first half of each camera set.
The others confirm the result.
"""

import argparse
import copy
import json
import time
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.photo_sets import REAL_SETS, clean_photos, real_pairs
from denoise import denoise_image, estimate_noise
from denoise.image.colour import OPPONENT, mix_channels
from denoise.image.filter import schedules
from denoise.image.filter.passes import run_passes

from .search import Errors, gauss_newton, mean_decibels

TABLES = Path(schedules.__file__).with_suffix(".json")
FACTORS = {"ridge": 0.3, "flat": 0.8}  # steps on a log scale
STEPS = FACTORS | {"square": 0.5, "gain": 0.05, "spent": 0.1}
STEPS |= {"blend": 0.15, "keep": 0.09, "restore": 0.07, "momentum": 0.2, "mix": 0.3}
NOTCHES = {"size": (1, 3, 12), "n_patches": (16, 16, 112), "stride": (1, 2, 8)}  # step, least, most
PRICES = {"fast": 0.3, "balanced": 0.08, "best": 0.025}  # the dB that doubling the time must buy
Table = list[dict]
Trial = Callable[[Table], Errors]


def middle(image: np.ndarray, side: int) -> np.ndarray:
    """Return the central square as floats."""
    top, left = ((length - side) // 2 for length in image.shape[:2])
    return image[top : top + side, left : left + side].astype(np.float32)


def white_trial(kind: str, side: int, anchor: int) -> Trial:
    """Return what a table gets wrong on photos with seeded white noise."""
    grey, colour = clean_photos("Set12")[::2], clean_photos("Kodak24")[::2]
    if kind == "grey":
        crops = [middle(image, side)[None] for image in grey + [image.mean(axis=2) for image in colour[1::3]]]
    else:
        crops = [mix_channels(OPPONENT, np.moveaxis(middle(image, side), -1, 0)) for image in colour]
    relative_noise = schedules.RELATIVE_NOISE[anchor]
    sigma = np.float32(relative_noise * 55)  # the usual contrast of a photo
    rng = np.random.default_rng(0)
    pairs = [(crop / sigma + rng.standard_normal(crop.shape, np.float32), crop) for crop in crops]

    def errors(table: Table) -> Errors:
        run = partial(run_passes, level=None, passes=schedules.passes_at(table, relative_noise), n_guides=1, workers=1)
        return [run(noisy) * sigma - clean for noisy, clean in pairs]

    return errors


def camera_trial(quality: schedules.Quality, side: int) -> Trial:
    """Return what a table gets wrong on real noise, measured blind on each whole picture."""
    halves = [real_pairs(name, 0) for name in REAL_SETS if name.startswith("camera")]
    pairs = [pair for half in halves for pair in half[:: len(half) // 8 + 1]]
    cases = [(middle(noisy, side), estimate_noise(noisy), middle(clean, side)) for noisy, clean in pairs]

    def errors(table: Table) -> Errors:
        schedules.tables()["camera"][quality] = table
        return [denoise_image(noisy, sigma=noise, quality=quality, workers=1) - clean for noisy, noise, clean in cases]

    return errors


def changed(table: Table, anchor: int | None, changes: list[tuple[int, str, float]]) -> Table:
    """Return a copy with (pass, setting, amount) changes made at one noise level, or at all for None."""
    result = copy.deepcopy(table)
    for number, name, amount in changes:
        row = result[number]
        values = row[name] if isinstance(row[name], list) else [row[name]] * len(schedules.RELATIVE_NOISE)
        old = values[anchor or 0]
        values[anchor or 0] = round(old * float(np.exp(amount)) if name in FACTORS else old + amount, 3)
        row[name] = values[0] if anchor is None else values
    return result


def tune(table: Table, trial: Trial, anchor: int | None, rounds: int) -> Table:
    """Return the table with its continuous settings tuned."""
    settings = [(number, name) for number, row in enumerate(table) for name in row if name in STEPS]

    def moved(steps: np.ndarray) -> Table:
        amounts = zip(settings, steps.tolist(), strict=True)
        return changed(table, anchor, [(number, name, count * STEPS[name]) for (number, name), count in amounts])

    return moved(gauss_newton(lambda steps: trial(moved(steps)), len(settings), rounds))


def reshape(table: Table, trial: Trial, anchor: int | None, price: float) -> Table:
    """Try each pass one notch up and down in its whole-number settings, and keep what is worth its time."""

    def worth(candidate: Table) -> float:
        started = time.process_time()
        return mean_decibels(trial(candidate)) - price * np.log2(time.process_time() - started)

    best = worth(table)
    for number, (name, (notch, least, most)), sign in product(range(len(table)), NOTCHES.items(), (1, -1)):
        candidate = changed(table, anchor, [(number, name, sign * notch)])
        row = candidate[number]
        allowed = least <= np.min(row[name]) and np.max(row[name]) <= most
        if allowed and np.all(np.less_equal(row["stride"], row["size"])) and (score := worth(candidate)) > best + 0.003:
            table, best = candidate, score
    return table


def save(kind: str, quality: str, table: Table) -> None:
    """Replace one table in the file, with a line for each pass."""
    tables = json.loads(TABLES.read_text())
    tables[kind][quality] = table
    text = json.dumps(tables).replace('[{"', '[\n  {"').replace('}, {"', '},\n  {"').replace("}]", "}\n]")
    TABLES.write_text(text + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=list(schedules.tables()))
    parser.add_argument("quality", choices=list(PRICES))
    parser.add_argument("--rounds", type=int, default=4)
    parser.add_argument(
        "--anchors", type=int, nargs="+", default=range(len(schedules.RELATIVE_NOISE)), help="which noise levels"
    )
    parser.add_argument("--side", type=int, default=144, help="of the crops")
    parser.add_argument("--reshape", action="store_true", help="also search patch size, group size and stride")
    options = parser.parse_args()
    kind, quality = options.kind, options.quality
    table = schedules.tables()[kind][quality]
    for anchor in [None] if kind == "camera" else options.anchors:
        trial = camera_trial(quality, options.side) if anchor is None else white_trial(kind, options.side, anchor)
        before = mean_decibels(trial(table))
        if options.reshape:
            table = reshape(table, trial, anchor, PRICES[quality])
        table = tune(table, trial, anchor, options.rounds)
        print(f"{kind} {quality} {anchor}: {before:.3f} -> {mean_decibels(trial(table)):.3f} dB", flush=True)
        save(kind, quality, table)


if __name__ == "__main__":
    main()
