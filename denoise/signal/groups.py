"""Grouping similar windows, and rebuilding each group from its own principal components. Noise has unit variance."""

import numpy as np

from denoise.dsp.bands import Spectrum
from denoise.extract.frames import Frames
from denoise.pca.groups import shrink_groups, similar_groups
from denoise.signal.blend import Estimate

_WINDOWS = (32, 64)  # one pass each, in samples of the decimated signal
_FACTORS = (1, 2, 4, 8, 16, 32)
_SPILL = 0.4  # pilot energy allowed in the top quarter of a band and above, as a share of the noise in the band
_MOST_WINDOWS = 12_000  # in one channel; past this, windows are spaced out to bound the time
_NOISE = 1.5  # above 1, because the pilot's variances include some of the same noise


def grouped(signal: np.ndarray, pilot: np.ndarray) -> Estimate:
    """Refine `pilot` where the signal repeats itself.

    Each channel is first decimated to the band that its pilot occupies, so the windows suit its time scale.
    """
    shapes, rests = (Spectrum(part, multiple=_FACTORS[-1]) for part in (pilot, signal - pilot))
    factors = _decimation(shapes.coefficients)
    values, freedom = pilot.copy(), np.empty_like(pilot)
    for factor in np.unique(factors).tolist():
        rows = factors == factor
        start, rest = (part.decimated(part.size // factor, rows) for part in (shapes, rests))
        fit = Estimate(start, np.zeros_like(start))
        for length in _WINDOWS:
            fit = _group_pass(start + rest, fit.values, length)
        values[rows] += shapes.interpolated(fit.values - start)
        freedom[rows] = np.repeat(fit.freedom / factor, factor, axis=1)[:, : shapes.length]
    return Estimate(values, freedom)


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
    frames = Frames(n_samples, length, 1 << (n_samples // _MOST_WINDOWS).bit_length(), "mirror")
    shapes, residuals = (
        _without_level(frames.cut(part).copy().reshape(-1, length)) for part in (pilot, signal - pilot)
    )
    groups = similar_groups(shapes, n_channels)

    changes, kept = shrink_groups(shapes.take(groups, axis=0), residuals.take(groups, axis=0), _NOISE)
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
