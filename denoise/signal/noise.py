"""The level of a channel's white noise: the floor beneath its spectrogram.

Whatever rises above that floor, in some band or for some time, counts as signal. Errors therefore lean towards
leaving noise in, and a signal with no floor measures near zero.
"""

import numpy as np
from scipy import ndimage, special

from denoise.dsp.gaps import stuck_samples
from denoise.dsp.stft import sine_taper, stft
from denoise.extract import Frames
from denoise.pca import Moments, fit
from denoise.pca.rules import rank_and_noise
from denoise.signal.coding import Coding

# (window, bins, windows) of a spectrogram tile. Short ones fit between pulses, narrow ones between harmonics.
_TILES = ((32, 7, 8), (256, 15, 4), (2048, 8, 7))
_FEWEST_TILES = 6
_FEWEST_ENERGIES, _GENEROUS = 39, 2.0  # for a quartile, and times the variance that it gives
_STUCK_RUN = 32
_BY_CHANCE = 3.0  # standard errors of a correlation
_QUIET_SPAN = 128
_COARSE = 0.8  # of the steps. If fewer are not 0, the values were rounded coarsely.


def written_level(channel: np.ndarray) -> float:
    """Return the standard deviation of a channel's noise in its own units, whatever its coding."""
    coding = Coding.of(channel)
    if coding.is_counted:
        return float(np.sqrt(np.nanmean(channel[channel != coding.mark])))
    return noise_level(coding.plain(channel))


def structure(values: np.ndarray) -> float:
    """Return how far beyond chance the rows of (rows, samples) resemble themselves a few samples on, from 0 to 1."""
    centred = np.nan_to_num(values - np.nanmean(values, axis=1, keepdims=True))
    centred /= np.linalg.norm(centred, axis=1, keepdims=True) + 1e-300
    echoes = [np.mean(np.abs(np.vecdot(centred[:, lag:], centred[:, :-lag]))) for lag in (1, 2, 3)]
    return max(float(max(echoes)) - _BY_CHANCE / np.sqrt(values.shape[1]), 0.0)


def noise_level(channel: np.ndarray) -> float:
    """Return the standard deviation of the white noise in one channel, in which NaN marks a gap."""
    present = ~np.isnan(channel)
    stuck = stuck_samples(channel[None], _STUCK_RUN)[0]
    if 3 * np.count_nonzero(stuck) >= 2 * np.count_nonzero(present):
        return 0.0
    # A few stuck stretches are padding, clipping or dropouts, and say nothing about the noise elsewhere.
    values = np.where(stuck, np.nan, channel - channel[present & ~stuck].mean())
    scale = np.nanmax(np.abs(values))
    if scale == 0:
        return 0.0
    values /= scale
    band = _passband(values)
    floors = [floor for tile in _TILES if (floor := _floor(values, band, *tile)) is not None]
    if len(floors) < 2:  # the shortest tiles alone cannot see between tones
        floors.append(_level_from_short_windows(values) ** 2)
        if (
            energies := _spectrogram(values, _TILES[0][0])
        ).size >= _FEWEST_ENERGIES:  # a sweep fills every short window
            floors.append(_GENEROUS * np.quantile(energies, 1 / 4) / -np.log(3 / 4))
    return float(scale * min(np.sqrt(min(floors)), _ceiling(values)))


def presence(normalised: np.ndarray) -> np.ndarray:
    """Return 1 for samples rough enough to hold noise of unit level, falling to 0 where they are far too smooth."""
    jumps = np.minimum(np.diff(normalised, axis=1, prepend=normalised[:, 1:2]) ** 2, 100)
    roughness = ndimage.uniform_filter1d(jumps, _QUIET_SPAN, axis=1) / 2
    return np.clip(roughness / 0.15 - 1, 0, 1) * ~stuck_samples(normalised, _STUCK_RUN)


def _spectrogram(values: np.ndarray, length: int) -> np.ndarray:
    """Return the (windows, bins) energies of the half-overlapping windows that have no gap; unit noise gives 1."""
    if len(values) < length:
        return np.empty((0, length // 2 - 2))
    taper, whole = sine_taper(length) ** 2, len(values) - len(values) % (length // 2)
    spectra = stft(values[:whole], Frames(whole, length, length // 2), taper / np.linalg.norm(taper))
    spectra = spectra[~np.isnan(spectra[:, 0]), 2:-1]
    return spectra.real**2 + spectra.imag**2


def _passband(values: np.ndarray) -> float:
    """Return the share of the spectrum below an anti-aliasing filter: a flat floor that drops only near the top."""
    energies = _spectrogram(values, 64)
    if len(energies) < 30:
        return 1.0
    spectrum = ndimage.uniform_filter1d(np.median(energies, axis=0), 3)
    lower = spectrum[:22]  # up to 0.72 of the highest frequency
    if np.count_nonzero(lower < 1.3 * lower.min()) < len(lower) // 2:
        return 1.0
    return (np.flatnonzero(spectrum > 0.7 * lower.min())[-1] + 1) / len(spectrum)


def _floor(values: np.ndarray, band: float, length: int, n_bins: int, n_windows: int) -> float | None:
    """Return the variance shared by the quietest large cluster of tiles, or None if there are too few tiles."""
    energies = _spectrogram(values, length)
    energies = energies[:, : round(band * energies.shape[1])]
    rows, columns = len(energies) // n_windows, energies.shape[1] // n_bins
    if rows * columns < _FEWEST_TILES:
        return None
    tiles = energies[: rows * n_windows, -columns * n_bins :].reshape(rows, n_windows, columns, n_bins).mean((1, 3))
    # A tile of noise is gamma-distributed. The taper and the overlap leave about half its values independent.
    shape = 0.53 * n_bins * n_windows
    cutoff = special.gammaincinv(shape, 0.95)
    mean_below_cutoff = special.gammainc(shape + 1, cutoff) / 0.95
    floor = np.quantile(tiles, 0.1) * shape / special.gammaincinv(shape, 0.1)
    for _ in range(4):
        cluster = tiles[(tiles >= floor / 4) & (tiles <= floor * cutoff / shape)]
        floor = cluster.mean() / mean_below_cutoff if cluster.size else floor / 4
    return float(floor)


def _level_from_short_windows(values: np.ndarray) -> float:
    """Take the noise from the smallest principal components, for a channel too short or gappy for a spectrogram."""
    length = 8
    moments = Moments.of(Frames(len(values), length).cut(values))
    if moments.count <= length:
        return 0.0
    variances = fit(moments.covariance).variances
    # From a handful of windows the rank rule can miss the signal, but the weaker half still bounds the noise.
    return min(
        float(rank_and_noise(variances, moments.count - 1, length)[1]), 1.5 * np.sqrt(variances[length // 2 :].mean())
    )


def _ceiling(values: np.ndarray) -> float:
    """Bound the noise by the smaller differences. Clean square and sawtooth waves fill a spectrogram, but not these."""
    bounds = [np.inf]
    for order, gain in ((1, np.sqrt(2)), (2, np.sqrt(6))):
        sizes = np.abs(np.diff(values, order))
        if (sizes := sizes[~np.isnan(sizes)]).size:
            bounds.append(np.quantile(sizes, 0.4) / (special.ndtri(0.7) * gain))
    return 2.5 * max(min(bounds), _flicker(values))


def _flicker(values: np.ndarray) -> float:
    """Return the noise that shows as steps which are taken back at once, if most steps are too small to be written.

    A record of two values, such as a trigger line, has none.
    """
    steps = np.nan_to_num(np.diff(values))
    sizes = np.abs(steps[steps != 0])
    if not 0 < len(sizes) < _COARSE * len(steps) or len(np.unique(values[~np.isnan(values)])) < 3:
        return 0.0
    steps = np.clip(steps, -2 * sizes.min(), 2 * sizes.min())
    return float(np.sqrt(max(-np.mean(steps[1:] * steps[:-1]), 0)))
