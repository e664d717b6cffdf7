"""Grouping similar windows, and rebuilding each group from its own principal components. Noise has unit variance."""

import numpy as np
from scipy import fft

from denoise.signal.frames import Estimate, Frames, mirrored

_WINDOWS = (32, 64)  # one pass each, in samples of the decimated signal
_FACTORS = (1, 2, 4, 8, 16, 32)
_SPILL = 0.4  # pilot energy allowed in the top quarter of a band and above, as a share of the noise in the band
_MOST_WINDOWS = 12_000  # in one channel; past this, windows are spaced out to bound the time
_GROUP_SIZE = 32
_NOISE = 1.5  # above 1, because the pilot's variances include some of the same noise
_DIRECTION_SAMPLE = 256


def grouped(signal: np.ndarray, pilot: np.ndarray) -> Estimate:
    """Refine `pilot` where the signal repeats itself.

    Each channel is first decimated to the band that its pilot occupies, so the windows suit its time scale.
    """
    n_samples = signal.shape[1]
    size = 32 * fft.next_fast_len(-(-n_samples // 32), real=True)
    # The orthonormal DCT keeps the noise white and of unit variance in the decimated signal.
    shapes, rests = (fft.dct(mirrored(part, 0, size - n_samples), norm="ortho") for part in (pilot, signal - pilot))
    factors = _decimation(shapes)
    changes, freedom = np.zeros_like(shapes), np.empty_like(shapes)
    for factor in np.unique(factors).tolist():
        band = factors == factor, slice(size // factor)
        start, rest = (fft.idct(part[band], norm="ortho") for part in (shapes, rests))
        fit = Estimate(start, np.zeros_like(start))
        for length in _WINDOWS:
            fit = _group_pass(start + rest, fit.values, length)
        changes[band] = fft.dct(fit.values - start, norm="ortho")
        freedom[band[0]] = np.repeat(fit.freedom / factor, factor, axis=1)
    return Estimate(pilot + fft.idct(changes, norm="ortho")[:, :n_samples], freedom[:, :n_samples])


def _decimation(spectra: np.ndarray) -> np.ndarray:
    """Return, for each channel, the largest factor whose band leaves out only a little of what the pilot holds."""
    size = spectra.shape[1]
    factors = np.ones(len(spectra), int)
    for factor in _FACTORS[1:]:
        beyond = spectra[:, 3 * size // (4 * factor) :]
        fits = np.einsum("cf,cf->c", beyond, beyond) < _SPILL * size / factor
        factors[fits & (size >= _WINDOWS[-1] * factor)] = factor
    return factors


def _group_pass(signal: np.ndarray, pilot: np.ndarray, length: int) -> Estimate:
    n_channels, n_samples = signal.shape
    frames = Frames(n_samples, length, 1 << (n_samples // _MOST_WINDOWS).bit_length())
    shapes, residuals = (_without_level(frames.of(part).reshape(-1, length)) for part in (pilot, signal - pilot))
    groups = similar_groups(shapes, n_channels)

    changes, kept = filter_groups(shapes.take(groups, axis=0), residuals.take(groups, axis=0), _NOISE)
    places = np.empty(len(shapes), int)
    places[groups.ravel()] = np.arange(groups.size)
    freedom = kept + 1 + length / groups.shape[1]  # components, level and group mean
    freedom = freedom[places // groups.shape[1]].reshape(n_channels, -1)

    weights = freedom**-3
    windows = changes.reshape(-1, length).take(places, axis=0).reshape(n_channels, -1, length)
    windows *= weights[..., None]
    weight = frames.spread(weights)
    return Estimate(pilot + frames.add(windows) / weight, frames.spread(weights * freedom / length) / weight)


def _without_level(rows: np.ndarray) -> np.ndarray:
    """Windows match by shape, whatever the drift beneath them."""
    return rows - rows @ np.full((rows.shape[1], 1), 1 / rows.shape[1], rows.dtype)


def similar_groups(rows: np.ndarray, n_channels: int) -> np.ndarray:
    """Halve each channel's rows along their first principal component, again and again; return (groups, members).

    A few rows appear twice, so that all groups have one size.
    """
    n_rows = len(rows) // n_channels
    halvings = max(0, round(np.log2(n_rows / _GROUP_SIZE)))
    members = np.arange(-(-n_rows >> halvings) << halvings) % n_rows
    groups = members + n_rows * np.arange(n_channels)[:, None]
    for _ in range(halvings):
        grouped_rows = rows.take(groups, axis=0)
        direction = _first_component(grouped_rows[:, :: max(1, groups.shape[1] // _DIRECTION_SAMPLE)])
        order = np.argpartition((grouped_rows @ direction)[..., 0], groups.shape[1] // 2, axis=1)
        groups = np.take_along_axis(groups, order, axis=1).reshape(2 * len(groups), -1)
    return groups


def _first_component(rows: np.ndarray) -> np.ndarray:
    """Two power iterations from the farthest row: near enough for a split, at a fraction of the cost of eigh."""
    centred = _centred(rows)
    farthest = np.einsum("grf,grf->gr", centred, centred).argmax(axis=1)
    direction = centred[np.arange(len(rows)), farthest, :, None]
    for _ in range(2):
        direction = centred.mT @ (centred @ direction)
        direction /= np.abs(direction).max(axis=1, keepdims=True) + 1e-30
    return direction


def filter_groups(pilots: np.ndarray, residuals: np.ndarray, noise: float) -> tuple[np.ndarray, np.ndarray]:
    """Wiener-filter rows `pilots + residuals` in the PCA basis of each group's pilots.

    Return the change to the pilots, and each group's sum of gains. A component of variance v keeps the share
    v / (v + noise), so one inverse of the rows' Gram matrix stands in for the eigendecomposition.
    """
    n_rows = pilots.shape[1]
    centred = _centred(pilots)
    gram = centred @ centred.mT
    # Rounding in a very large Gram matrix must not outweigh the ridge.
    ridge = n_rows * noise + np.finfo(pilots.dtype).eps * np.trace(gram, axis1=1, axis2=2)
    inverse = np.linalg.inv(gram + ridge[:, None, None] * np.eye(n_rows, dtype=pilots.dtype))
    deviations = _centred(residuals)
    mixing = deviations @ centred.mT - ridge[:, None, None] * np.eye(n_rows, dtype=pilots.dtype)
    changes = residuals - deviations + mixing @ inverse @ centred
    return changes, np.maximum(n_rows - ridge * np.trace(inverse, axis1=1, axis2=2), 0)


def _centred(rows: np.ndarray) -> np.ndarray:
    return rows - np.full((1, rows.shape[1]), 1 / rows.shape[1], rows.dtype) @ rows
