"""Fit denoise/signal/blends.json on generated signals, and print what each estimate adds.

    python -m training.signal_blend [--worth]

The fit starts from the present values. The ECG and the "other" signals of benchmarks/signal_quality.py take no part.
"""

import argparse
import json
from functools import partial
from pathlib import Path

import numpy as np

from denoise.blas import single_threaded_blas
from denoise.signal import adaptive
from denoise.signal.blend import blend
from denoise.signal.pilot import first_estimates

from .search import gauss_newton, mean_decibels
from .signals import draw

SIZES = {1024: 3, 8192: 9, 24576: 2}  # signals of each kind, by length
STEPS = np.array([0.2, 1.0])  # of a price's logarithm, and of a handicap


class Trial:
    """Noisy signals with their truth, in batches of one length."""

    def __init__(self, seed):
        rng = np.random.default_rng(seed)
        self.clean = [draw(rng, length, count) for length, count in SIZES.items()]
        self.noisy = [clean + rng.standard_normal(clean.shape, np.float32) for clean in self.clean]
        self.first = [first_estimates(noisy) for noisy in self.noisy]

    def refined(self, pilot):
        pairs = zip(self.noisy, self.first, strict=True)
        return [adaptive.refined_estimates(noisy, blend(noisy, first, **pilot)) for noisy, first in pairs]

    def errors(self, estimates, constants):
        batches = zip(self.noisy, estimates, self.clean, strict=True)
        return [row for noisy, fits, clean in batches for row in blend(noisy, fits, **constants).values - clean]

    def score(self, blends):
        return mean_decibels(self.errors(self.refined(blends["pilot"]), blends["final"]))

    def fit(self, blends):
        pilot = fit_blend(blends["pilot"], partial(self.errors, self.first))
        return {"pilot": pilot, "final": fit_blend(blends["final"], partial(self.errors, self.refined(pilot)))}


def fit_blend(constants, errors_of):
    def moved(steps):
        terms = zip(constants["terms"].items(), (steps[3:].reshape(-1, 2) * STEPS).tolist(), strict=True)
        return {
            "terms": {name: [old[0] * float(np.exp(by[0])), old[1] + by[1]] for (name, old), by in terms},
            "rates": (constants["rates"] * np.exp(0.4 * steps[:3])).tolist(),
        }

    return moved(gauss_newton(lambda steps: errors_of(moved(steps)), 3 + 2 * len(constants["terms"]), rounds=5))


def without(blends, stage, name):
    terms = {other: values for other, values in blends[stage]["terms"].items() if other != name}
    return blends | {stage: blends[stage] | {"terms": terms}}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--worth", action="store_true", help="also refit without each estimate in turn")
    options = parser.parse_args()
    training, unseen = Trial(seed=0), Trial(seed=1)
    blends = training.fit(adaptive.BLENDS)
    score = unseen.score(blends)
    print(f"On unseen signals, the fit adds {score - unseen.score(adaptive.BLENDS):.2f} dB", flush=True)
    rounded = json.loads(json.dumps(blends), parse_float=lambda text: float(f"{float(text):.3g}"))
    Path(adaptive.__file__).with_name("blends.json").write_text(json.dumps(rounded).replace("}, ", "},\n ") + "\n")
    for stage in blends if options.worth else ():
        for name in blends[stage]["terms"]:
            fewer = training.fit(without(blends, stage, name))
            print(f"{stage}, {name}: adds {score - unseen.score(fewer):.2f} dB", flush=True)


if __name__ == "__main__":
    with single_threaded_blas():
        main()
