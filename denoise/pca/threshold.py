"""Shrinkage of single scores, for signals that use a component only now and then."""

import numpy as np


def threshold_gains(energies: np.ndarray, threshold: float) -> np.ndarray:
    """Return gains that rise steeply but smoothly from 0 to 1, through 1/2 where a squared score equals `threshold`."""
    odds = np.minimum(energies * (1 / threshold), 1e4)  # the cap keeps float32 finite
    odds *= odds
    odds *= odds
    return np.divide(odds, odds + 1, out=odds)
