"""Parting a blink from another source that falls on it, by the shape of this person's blinks."""

from typing import NamedTuple

import numpy as np

from denoise.eeg.steps.sensors import TINY
from denoise.pca import orthonormal

HALF_WAVE = 1.2  # s on either side of a peak
_BETTER = 2.0  # times less misfit, which shows that a blink is there at all
_ROUNDS = 2  # of power iteration


class Overlap(NamedTuple):
    weights: np.ndarray  # of the other source in the eyes' time course
    on_blink: np.ndarray
    misfits: np.ndarray  # (2, frames): the power that the other source leaves unexplained, alone and with a blink


class BlinkShape:
    """The typical wave, and how it changes when it comes a little later or lasts a little longer."""

    def __init__(self, epochs: np.ndarray) -> None:
        self.times = np.linspace(-HALF_WAVE, HALF_WAVE, epochs.shape[1])
        wave = np.median(epochs * np.sign(epochs[:, [epochs.shape[1] // 2]]), axis=0)
        self.waves = np.array([wave, np.gradient(wave), self.times * np.gradient(wave)])

    def overlap(self, eyes: np.ndarray, other: np.ndarray, taper: np.ndarray, rate: float) -> Overlap:
        """Find how much of `other` is in `eyes`, for each of (frames, samples).

        A plain regression would take the blink for part of whatever coincides with it, so a blink is fitted alongside.
        """
        root, length = np.sqrt(taper), len(taper)
        lags = (np.arange(length) - np.arange(-length // 4, length * 5 // 4, 2)[:, None]) / rate
        placed = orthonormal(np.stack([np.interp(lags, self.times, wave, 0, 0) * root for wave in self.waves], axis=2))
        pair = np.array([eyes * root, other * root])
        first, second = np.tensordot(pair, placed.astype(pair.dtype), (2, 1))

        def products(a: int, b: int, explained: np.ndarray) -> np.ndarray:
            """Return (frames, 1 + places): without a blink, and with one in each place."""
            return np.vecdot(pair[a], pair[b])[:, None] - np.pad(explained.sum(axis=2), ((0, 0), (1, 0)))

        shared = products(0, 1, first * second)
        weights = shared / np.maximum(products(1, 1, second**2), TINY)
        misfits = np.maximum(products(0, 0, first**2) - shared * weights, 0)
        frames, best = np.arange(len(eyes)), 1 + misfits[:, 1:].argmin(axis=1)
        on_blink = _BETTER * misfits[frames, best] < misfits[:, 0]
        return Overlap(weights[frames, best * on_blink], on_blink, np.array([misfits[:, 0], misfits[frames, best]]))


def main_axis(frames: np.ndarray, start: np.ndarray, taper: np.ndarray) -> np.ndarray:
    """Turn each row of `start` towards the main axis of its (channels, samples), as (frames, 1, channels)."""
    axis = start[:, None]
    for _ in range(_ROUNDS):
        axis = (axis @ frames * taper) @ frames.mT
        axis /= np.linalg.norm(axis, axis=2, keepdims=True) + TINY
    return axis
