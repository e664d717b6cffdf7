"""Measuring a pulse in a time course, and lifting it off its surroundings."""

import numpy as np
from scipy import ndimage, signal

from denoise.dsp.bands import Spectrum
from denoise.eeg.steps.background import DRIFT
from denoise.pca import regress
from denoise.pca.rules import excess_gains

TAIL = 2.0  # s over which a high-pass filter spreads a pulse


def half_widths(wave: np.ndarray, peak: int) -> tuple[float, float]:
    """Return the samples that a pulse takes from half height to its peak, and from there back to half height."""

    def distance(side: np.ndarray) -> float:
        low = np.flatnonzero(side < side[0] / 2)
        if not len(low) or not low[0]:
            return float(len(side))
        return float(low[0] - (side[0] / 2 - side[low[0]]) / (side[low[0] - 1] - side[low[0]]))

    return distance(wave[peak::-1]), distance(wave[peak:])


def without_baseline(values: np.ndarray, edge: int, has_start: bool = True, has_end: bool = True) -> np.ndarray:
    """Subtract the line through each row's means over its first and last `edge` samples, where those are at rest."""
    first, last = values[:, :edge].mean(axis=1), values[:, -edge:].mean(axis=1)
    if not (has_start or has_end):
        has_start, has_end = first[0] <= last[0], first[0] > last[0]
    return values - np.linspace(first if has_start else last, last if has_end else first, values.shape[1], axis=1)


def tails(pulses: np.ndarray, course: np.ndarray, sfreq: float) -> np.ndarray:
    """Estimate the slow lobes that a high-pass filter, of whatever kind, has put around the pulses in `course`."""
    reach = round(TAIL * sfreq)
    lags = np.linspace(-TAIL, TAIL, 2 * reach + 1)
    bumps = np.cos(np.pi / 2 * np.clip((lags - np.linspace(-1.5, 1.5, 13)[:, None]) / 0.5, -1, 1)) ** 2
    echoes = signal.fftconvolve(pulses[None], bumps, axes=1)[:, reach : reach + len(pulses)]
    echoes *= ndimage.maximum_filter1d(pulses != 0, 2 * reach - 1)
    steady = Spectrum(np.vstack([echoes, course - pulses]), sfreq).band(DRIFT / 2)
    every = max(1, int(sfreq / 25))  # the lobes are slow
    design, rest = steady[:-1, ::every], steady[-1, ::every]
    weights = regress(rest, design, ridge=0.003 * np.sum(design**2) / len(design) + 1e-30)[0]
    # Background has about four independent samples a second here, and each bump fits one of them by chance.
    spare = 4 * len(pulses) / sfreq - len(bumps)
    if spare < len(bumps):
        return np.zeros_like(pulses)
    chance = np.sum((rest - weights @ design) ** 2) * len(bumps) / spare
    return weights @ echoes * excess_gains(np.sum((weights @ design) ** 2), chance)
