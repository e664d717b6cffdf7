"""Small networks that turn named features into the log odds of an artifact. `training/eeg/` fits them."""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from denoise.eeg.steps.judging.features import Features

FOLDER = Path(__file__).parent


@dataclass(frozen=True)
class Judge:
    names: list[str]
    bounds: np.ndarray  # (2, features): the range seen in training, beyond which a feature counts no further
    layers: list[tuple[np.ndarray, np.ndarray]]
    limit: float  # the log odds from which the artifact counts as sure
    lesser_limit: float  # those that are enough where something else speaks for it

    def odds(self, features: Features) -> np.ndarray:
        """Return the log odds that each case is the artifact."""
        values = np.clip(table(features, self.names), *self.bounds)
        for weights, biases in self.layers[:-1]:
            values = np.maximum(values @ weights + biases, 0)
        return (values @ self.layers[-1][0] + self.layers[-1][1])[..., 0]

    def is_sure(self, features: Features) -> np.ndarray:
        return self.odds(features) > self.limit

    def chosen(self, features: Features) -> np.ndarray:
        """Say which components of one event are the artifact. Once one surely is, the others need less evidence."""
        odds = self.odds(features)
        return odds > (self.lesser_limit if odds.max() > self.limit else self.limit)


def table(features: Features, names: list[str]) -> np.ndarray:
    """Return the features side by side on a last axis. A single number holds for every case."""
    values = np.empty((*np.broadcast_shapes(*{np.shape(features[name]) for name in names}), len(names)))
    for column, name in enumerate(names):
        values[..., column] = features[name]
    return values


@cache
def judge(name: str) -> Judge:
    stored = json.loads((FOLDER / f"{name}.json").read_text(encoding="utf-8"))
    layers = [(np.array(weights), np.array(biases)) for weights, biases in stored["layers"]]
    return Judge(stored["names"], np.array(stored["bounds"]), layers, stored["limit"], stored["lesser_limit"])
