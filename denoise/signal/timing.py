"""Samples that are not one a step: uneven times, gaps, and readings that a logger repeats."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from denoise.dsp.courses import robust_scale
from denoise.pca import penalised
from denoise.signal.coding import Coding
from denoise.signal.noise import noise_level, structure

Even = Callable[..., np.ndarray]  # denoises (channels, evenly spaced samples), given `sigma` or None
_TELLING = 0.8  # times the error without them, at which times predict a sample from its neighbours
_ON_TIME, _MOSTLY = 0.1, 0.8  # of the usual step, and the share of steps that then makes a grid with gaps
_LONGEST_GAP = 64  # samples. A longer one is bridged no differently.
_STIFFNESS = 10.0 ** np.arange(-3, 10.1, 0.5)
_FOLD = 5  # every such sample is left out to choose the stiffness
_FEWEST_READINGS = 32


def at_times(channels: np.ndarray, times: np.ndarray, sigma: np.ndarray | None, even: Even) -> np.ndarray:
    """Denoise (channels, samples) of floats that were taken at ascending `times`."""
    steps = np.diff(times) / (np.median(np.diff(times)) or np.inf)
    if np.mean(np.abs(steps - 1) < _ON_TIME) > _MOSTLY:
        places = np.r_[0, np.cumsum(np.clip(np.rint(steps), 1, _LONGEST_GAP), dtype=int)]
        grid = np.full((len(channels), places[-1] + 1), np.nan)
        grid[:, places] = channels
        return even(grid, sigma=sigma)[:, places]
    codings = list(map(Coding.of, channels))
    plain = np.array([Coding(x.mark, x.turn).plain(row) for x, row in zip(codings, channels, strict=True)])
    curves = np.array([_curve(row, times) if _times_tell(row, times) else np.zeros(len(row)) for row in plain])
    if not curves.any():  # the stamps jitter, and the samples do not
        return even(channels, sigma=sigma)
    rests = plain - curves
    if sigma is None:  # what a curve leaves lacks the slowest noise, so its spectrum has no floor
        sigma = np.array(
            [robust_scale(x[~np.isnan(x)]) if c.any() else noise_level(x) for x, c in zip(rests, curves, strict=True)]
        )
    rows = zip(codings, curves + even(rests, sigma=sigma), channels, strict=True)
    return np.array([Coding(x.mark, x.turn).written(row, original) for x, row, original in rows])


def _times_tell(values: np.ndarray, times: np.ndarray) -> bool:
    values, times = values[~np.isnan(values)], times[~np.isnan(values)]
    if len(values) < 2 * _FOLD or (np.diff(times) == 0).mean() > 1 - _MOSTLY:
        return False
    curve = _curve(values, times)
    return bool(np.std(values - curve) < _TELLING * np.std(values - _curve(values, np.arange(len(values)) * 1.0)))


def _curve(values: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Return Whittaker's smoother for uneven times (Eilers, 2003), as stiff as best predicts left-out samples."""
    steps = np.maximum(np.diff(times) / np.mean(np.diff(times)), _ON_TIME)
    slopes = sparse.diags_array([-1 / steps, 1 / steps], offsets=[0, 1], shape=(len(steps), len(times))).tocsr()
    bends = sparse.diags_array(np.sqrt(2 / (steps[1:] + steps[:-1]))) @ (slopes[1:] - slopes[:-1])
    bands = np.array([np.pad((bends.T @ bends).diagonal(offset), (offset, 0)) for offset in (2, 1, 0)])
    known, level = ~np.isnan(values), np.nanmean(values)
    centred, tried = np.nan_to_num(values - level), known & (np.arange(len(values)) % _FOLD == _FOLD // 2)

    def fitted(stiffness: float, weights: np.ndarray) -> np.ndarray:
        return penalised(centred, weights, stiffness * bands)

    best = min(_STIFFNESS, key=lambda each: np.sum((fitted(each, known & ~tried) - centred)[tried] ** 2))
    return level + fitted(best, known)


def held_readings(channel: np.ndarray) -> np.ndarray | None:
    """Return where each reading starts, if a logger wrote every one several times and they follow a course."""
    if np.count_nonzero(channel[1:] == channel[:-1]) < len(channel) / 2 - 1:
        return None
    starts = np.flatnonzero(np.diff(channel, prepend=np.nan))
    if len(starts) < _FEWEST_READINGS:
        return None
    lengths, readings = np.diff(starts), channel[starts]
    if (lengths == 1).mean() > 1 - _MOSTLY or np.mean(np.abs(lengths - np.median(lengths)) <= 1) < _MOSTLY:
        return None
    # Steps to random levels, or between two, are a signal.
    follows = np.isfinite(readings).all() and structure(readings[None]) > 0 and np.diff(readings).std() < readings.std()
    return starts if follows and noise_level(readings) > 0 else None
