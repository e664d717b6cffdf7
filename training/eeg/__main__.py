"""Fit the judges of denoise/eeg/steps/judging.

    python -m training.eeg [JUDGE ...] [--cache FOLDER]

The networks learn from simulated scenes alone. A fifth of the scenes is kept from each to set its limit: the lowest at
which no more than the tolerated share of brain activity would be taken for the artifact. Half of that fifth is built
on the real recordings of DENOISE_DATA, without the people in `HELD_OUT`. The brain activity is drawn to be hard, so
the tolerated shares far exceed real ones.
"""

import argparse
import json
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import chain, pairwise
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import mne
import numpy as np
import torch

from denoise.blas import single_threaded_blas
from denoise.eeg.steps.judging import judges

from . import cases
from .people import people
from .scenes import Scene


class Lesson(NamedTuple):
    scenes: int
    chances: dict[str, float]  # that a scene holds each kind of source, or is long
    tolerated: float  # share of the brain's cases
    cleaned: tuple[str, ...] = ("line", "blinks")  # the steps that real recordings pass first
    fewest: int = 1  # channels
    beside: float = 0.0  # the share tolerated where something else speaks for the artifact
    lowest: float = 0.0  # limit


SOME = {"muscle": 0.15, "movement": 0.15, "pops": 0.1}
ODD = {"shaking": 0.15, "interference": 0.06, "eyes": 0.1, "failure": 0.2}
BRAIN = {"brain": 0.85, "frontal": 0.2}
LESSONS = {
    "eye_fields": Lesson(
        9000, SOME | {"eyes": 0.5, "brain": 0.4, "frontal": 0.1, "sleep": 0.3, "long": 0.2}, 0.02, ("line",)
    ),
    "eye_moments": Lesson(
        4500, SOME | {"eyes": 1, "brain": 0.3, "frontal": 0.8, "sleep": 0.25}, 0.36, ("line",), beside=0.55, lowest=-3
    ),
    "channels": Lesson(
        4000, SOME | {"failure": 0.6, "brain": 0.55, "eyes": 0.4, "heart": 0.1}, 0.003, ("line",), 3, beside=0.025
    ),
    "pops": Lesson(2500, {"pops": 0.6, "brain": 0.8, "muscle": 0.3, "eyes": 0.3, "heart": 0.15}, 0.003, fewest=3),
    "muscle": Lesson(
        7000,
        {"brain": 0.55, "spiky": 0.5, "muscle": 0.7, "interference": 0.05, "eyes": 0.1},
        0.14,
        beside=0.2,
        lowest=-3,
    ),
    "heart": Lesson(6000, {"heart": 0.45, "periodic": 0.6, "brain": 0.1, "muscle": 0.1}, 0.02, lowest=3),
    "movement": Lesson(
        8000, {"movement": 0.55, "brain": 0.9, "frontal": 0.3, "pops": 0.1}, 0.028, fewest=8, beside=0.3
    ),
    "leftovers": Lesson(5500, SOME | ODD | BRAIN | {"brain": 0.75, "movement": 0.2}, 0.18, lowest=-3),
}
WIDTHS, STEPS, BATCH = (40, 16), 8000, 256
JITTER, DROPOUT, DECAY = 0.22, 0.1, 0.3  # keep a network from learning single scenes by heart
OTHER_WEIGHT = 0.3


def is_set_aside(scene):
    return scene % 5 == 0


def is_real(scene):
    return scene % 10 == 0


def gather(name):
    """Return the features' names, and a table of cases whose last columns are kind, weight and scene."""
    people(LESSONS[name].cleaned)
    with ProcessPoolExecutor(mp_context=get_context("fork")) as pool:
        found = list(chain.from_iterable(pool.map(partial(_cases, name), range(LESSONS[name].scenes), chunksize=50)))
    return found[0][0], np.vstack([table for _, table in found])


def _cases(name, number):
    lesson, found = LESSONS[name], []
    rng = np.random.default_rng([number, *name.encode()])
    scene = Scene(rng, lesson.chances, people(lesson.cleaned) if is_real(number) else [], lesson.fewest)
    for features, kinds, weights in getattr(cases, name)(scene):
        columns = features | {"kind": kinds, "weight": weights, "scene": number}
        table = judges.table(columns, list(columns)).reshape(-1, len(columns))
        found.append((list(features), table[table[:, -3] != cases.UNKNOWN].astype(np.float32)))
    return found


def fit(name, names, table):
    values, (kinds, weights, scenes) = table[:, :-3], table[:, -3:].T.copy()
    # A scene with hundreds of like cases teaches less than hundreds of scenes.
    groups = np.unique(scenes * 3 + kinds, return_inverse=True)[1]
    weights *= (np.bincount(groups, weights)[groups] / 3).clip(1) ** -0.5
    weights[kinds == cases.OTHER] *= OTHER_WEIGHT
    seen = ~is_set_aside(scenes)
    for side in (kinds == cases.ARTIFACT, kinds != cases.ARTIFACT):
        weights[side] /= weights[side & seen].sum()
    bounds = np.quantile(values[seen], (0.0005, 0.9995), axis=0)
    values = np.clip(values, *bounds)
    centre, scale = values[seen].mean(axis=0), values[seen].std(axis=0) + 1e-3
    inputs = ((values - centre) / scale).astype(np.float32)
    layers = _train(inputs[seen], kinds[seen] == cases.ARTIFACT, weights[seen])
    layers[0] = layers[0][0] / scale[:, None], layers[0][1] - centre / scale @ layers[0][0]

    odds = judges.Judge(names, bounds, layers, 0, 0).odds(dict(zip(names, values.T, strict=True)))
    brain = ~seen & (kinds == cases.BRAIN)
    lesson = LESSONS[name]
    shares = 1 - np.array([lesson.tolerated, lesson.beside or lesson.tolerated])
    limit, lesser = np.quantile(odds[brain], shares, weights=weights[brain], method="inverted_cdf").tolist()
    limit = max(limit, lesson.lowest)
    for place, among in (("simulated", ~seen & ~is_real(scenes)), ("real", is_real(scenes))):
        shares = [
            f"{label} {np.average(odds[chosen] > limit, weights=weights[chosen]):.1%} of {chosen.sum()}"
            for label, kind in (("artifacts", cases.ARTIFACT), ("brain", cases.BRAIN), ("other", cases.OTHER))
            if (chosen := among & (kinds == kind)).any()
        ]
        print(f"{name} at {limit:.2f} takes, on {place} EEG:", ", ".join(shares), flush=True)
    stored = {"names": names, "limit": round(limit, 2), "lesser_limit": round(lesser, 2), "bounds": _rounded(bounds)}
    stored["layers"] = [[_rounded(part) for part in layer] for layer in layers]
    (judges.FOLDER / f"{name}.json").write_text(json.dumps(stored, separators=(",", ":")) + "\n")
    judges.judge.cache_clear()


def _train(inputs, labels, weights):
    torch.manual_seed(0)
    sizes = (inputs.shape[1], *WIDTHS, 1)
    linear = [torch.nn.Linear(*pair) for pair in pairwise(sizes)]
    network = torch.nn.Sequential(
        linear[0], torch.nn.ReLU(), torch.nn.Dropout(DROPOUT), linear[1], torch.nn.ReLU(), linear[2]
    )
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=DECAY)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, total_steps=STEPS)
    inputs, labels = torch.tensor(inputs), torch.tensor(labels, dtype=torch.float32)
    for batch in torch.tensor(np.random.default_rng(0).choice(len(inputs), (STEPS, BATCH), p=_normal(weights))):
        jittered = inputs[batch] + JITTER * torch.randn(BATCH, inputs.shape[1])
        loss = torch.nn.functional.binary_cross_entropy_with_logits(network(jittered)[:, 0], labels[batch])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    return [
        (layer.weight.detach().numpy().T.astype(float), layer.bias.detach().numpy().astype(float)) for layer in linear
    ]


def _normal(weights):
    return weights.astype(float) / weights.sum(dtype=float)


def _rounded(values):
    return [_rounded(row) for row in values] if np.ndim(values) else float(f"{values:.4g}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("judges", nargs="*", metavar="JUDGE", help=f"any of {', '.join(LESSONS)}; by default all")
    parser.add_argument("--cache", type=Path, help="a folder that keeps the cases from run to run")
    options = parser.parse_args()
    if unknown := set(options.judges) - set(LESSONS):
        parser.error(f"there is no judge called {', '.join(unknown)}")
    mne.set_log_level("error")
    torch.set_num_threads(1)
    with single_threaded_blas():
        for name in options.judges or LESSONS:
            path = options.cache and options.cache / f"{name}.npz"
            if path and path.exists():
                names, table = np.load(path).values()
            else:
                names, table = gather(name)
                if path:
                    np.savez(path, names, table)
            fit(name, list(map(str, names)), table)


if __name__ == "__main__":
    main()
