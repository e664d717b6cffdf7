"""Fit the levels at which the filter best removes noise that is not white: denoise/image/filter/correlated.json.

    python -m training.correlated colour|grey [--rounds 4] [--quality balanced]

It starts from the present values, and uses simulated pictures and crops from the first half of each real set. Run it
again after training the meter.
"""

import argparse
import json
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.measure import data_folder
from benchmarks.photo_sets import REAL_SETS, half_of, real_pairs
from denoise.blas import single_threaded_blas
from denoise.image.adaptive import BlockDenoiser, as_floats, contrast_of
from denoise.image.filter import scales
from denoise.image.noise.cells import CELL
from denoise.image.noise.estimation import measure_noise
from denoise.image.noise.model import NoiseModel
from denoise.image.pyramid import interpolate
from denoise.progress import ignore_progress

from .meter import simulation
from .meter.tools import Dice
from .search import gauss_newton, mean_decibels, slope

TABLES = Path(scales.__file__).with_name("correlated.json")
SIDE, MOST_FROM_A_SET, N_SIMULATED, N_SHOTS, STEP = 256, 31, {"colour": 12, "grey": 40}, 12, 0.3
N_CLEAN = {"colour": 20, "grey": 40}  # many, because smoothing a clean picture is worse than leaving some noise
N_DRAWN = {"colour": 10, "grey": 60}  # crops, at least, from each real set
CLEAN_WEIGHT = HARM_WEIGHT = 4


@dataclass
class Case:
    noisy: np.ndarray
    clean: np.ndarray
    noise: NoiseModel
    field: np.ndarray
    contrast: float
    weight: int = 1

    def error(self, quality):
        """Return the error at every third pixel, which is plenty and keeps the slopes within memory."""
        denoiser = BlockDenoiser(None, 1, self.contrast, quality)
        removed = denoiser.removed(self.noisy, self.noise, self.field, 1, ignore_progress)
        return (self.noisy - removed - self.clean)[..., ::3, ::3].astype(np.float32)


def case_of(noisy, clean, rng):
    """Measure a whole picture, and keep a square of it."""
    noisy, clean = (as_floats(np.moveaxis(np.atleast_3d(each), -1, 0))[0] for each in (noisy, clean))
    noise, field = measure_noise(noisy)
    corner = [rng.integers((side - SIDE) // CELL + 1) for side in noisy.shape[2:]]
    pixels = (..., *(slice(CELL * start, CELL * start + SIDE) for start in corner))
    cells = (..., *(slice(start, start + SIDE // CELL) for start in corner), slice(None))
    return Case(noisy[pixels].copy(), clean[pixels], noise, field[cells], contrast_of(noisy))


def simulated_pairs(kind):
    """Yield shots without end, each with the mean of a dozen others."""
    sources = {simulation.photographed: 3, simulation.grainy: 1} | ({simulation.measured: 5} if kind == "grey" else {})
    for seed in range(10**6):
        dice = Dice([2, seed])
        exposure = dice.pick(sources)(dice, SIDE)
        if exposure.level is None and (shot := exposure.shoot()).ndim == (2 if kind == "grey" else 3):
            yield shot, np.mean([exposure.shoot() for _ in range(N_SHOTS)], axis=0)


def clean_pairs():
    """Yield clean pictures, some of which the meter will misjudge. Faint noise on the truth bounds their score."""
    for seed in range(8000):
        dice = Dice([3, seed])
        if (picture := simulation.clean(dice, SIDE).shoot()).dtype == np.uint8:
            yield picture, picture + 3 * dice.white(*picture.shape)


def cases_of(kind):
    rng = np.random.default_rng(0)

    def first(pairs, count):
        cases = (case_of(*pair, rng) for pair in pairs if pair[0].ndim == (2 if kind == "grey" else 3))
        wanted = (case for case in cases if case.noise.is_correlated and case.noise.colour == (kind == "colour"))
        return [case for _, case in zip(range(count), wanted, strict=False)]

    cases = first(simulated_pairs(kind), N_SIMULATED[kind]) + first(clean_pairs(), N_CLEAN[kind])
    if kind == "grey":  # With no chroma to go by, a grey photo's grain may as well be its paper or cloth.
        photos = (np.array(Image.open(path)) for path in half_of(sorted((data_folder() / "clean").iterdir()), 0))
        photos = (np.pad(x, [(0, max(SIDE - side, 0)) for side in x.shape], "symmetric") for x in photos if x.ndim == 2)
        cases += [replace(case, weight=CLEAN_WEIGHT) for case in first(((x, x) for x in photos), MOST_FROM_A_SET)]
    for name in REAL_SETS:
        pairs = real_pairs(name, 0)
        cases += first(
            (pairs[index % len(pairs)] for index in rng.permutation(max(len(pairs), N_DRAWN[kind]))), MOST_FROM_A_SET
        )
    return cases


def fit(kind, quality, rounds):
    cases, tables = cases_of(kind), scales.CORRELATED
    for case in cases if kind == "colour" else ():  # a mean would trade one picture's fur for others' flat walls
        if np.linalg.norm(case.error(quality)) > 1.03 * np.linalg.norm((case.noisy - case.clean)[..., ::3, ::3]):
            case.weight = HARM_WEIGHT
    parts = {"luma": [0], "chroma": [1, 2]} if kind == "colour" else {"grey": [0]}
    start = {name: tables[name].copy() for name in [*parts, f"{kind} from coarser"]}
    ends = np.cumsum([table.size for table in start.values()])

    def errors_at(position):
        for (name, table), moves in zip(start.items(), np.split(position, ends[:-1]), strict=True):
            tables[name] = table + STEP * moves.reshape(table.shape)
        return [error for case in cases for error in [case.error(quality)] * case.weight]

    def slopes_at(position):
        """The filter is local, so a term's slope is that of the constant, times the term in each place."""
        setting = 0
        for name, channels in parts.items():
            terms = [
                scales.spectrum_terms(x.noise.spectrum[:, None, None, None] * x.field, x.noise.colour)[1]
                for x in cases
                for _ in range(x.weight)
            ]
            terms = [np.moveaxis(each[channels].mean(axis=0), -1, 0).astype(np.float32) for each in terms]
            for row in start[name]:
                constant = slope(errors_at, position, setting)
                for term in range(len(row)):
                    yield [a * interpolate(b[term], a.shape, CELL / 3) for a, b in zip(constant, terms, strict=True)]
                setting += len(row)
        yield from (slope(errors_at, position, rest) for rest in range(setting, len(position)))

    before = mean_decibels(errors_at(np.zeros(ends[-1])))
    after = mean_decibels(errors_at(gauss_newton(errors_at, ends[-1], rounds, slopes_at)))
    print(f"{kind}: {after - before:+.3f} dB on {len(cases)} pictures")
    stored = json.loads(TABLES.read_text()) | {name: tables[name].round(2).tolist() for name in start}
    TABLES.write_text(json.dumps(stored).replace(', "', ',\n "') + "\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=list(N_SIMULATED))
    parser.add_argument("--quality", default="balanced")
    parser.add_argument("--rounds", type=int, default=4)
    with single_threaded_blas():
        fit(**vars(parser.parse_args()))
