"""The adaptive method for (channels, time) in units of the noise: a pilot from fixed bases, then group PCA.

`python -m training.signal_blend` fits the constants of both blends, which are in blends.json.
"""

import json
from importlib.resources import files

import numpy as np

from .blend import Estimate, blend
from .groups import grouped
from .pilot import first_estimates
from .pilot.piecewise import polynomials

BLENDS = json.loads((files(__package__) / "blends.json").read_text())
_FLOAT32_PEAK = 3000  # above this many noise levels, float32 covariances are too coarse


def remove_unit_noise(signal: np.ndarray) -> np.ndarray:
    """Return `signal`, which is centred and has no gaps, without its white noise of variance 1."""
    signal = signal.astype(np.float32 if np.abs(signal).max() < _FLOAT32_PEAK else np.float64)
    pilot = blend(signal, first_estimates(signal), **BLENDS["pilot"])
    return blend(signal, refined_estimates(signal, pilot), **BLENDS["final"]).values


def refined_estimates(signal: np.ndarray, pilot: Estimate) -> dict[str, Estimate]:
    return {"pilot": pilot, "groups": grouped(signal, pilot.values), "polynomials": polynomials(signal, pilot.values)}
