"""Measuring a picture's noise without taking its texture for noise.

Noise is everywhere and changes gently with brightness, so the flattest squares at each brightness bound it.
"""

import numpy as np

from denoise.blas import single_threaded_blas
from denoise.image.colour import OPPONENT, mix_channels
from denoise.image.noise.clipping import clipped_samples
from denoise.image.noise.correlated import correlated_spectrum
from denoise.image.noise.drawings import is_drawn, is_ink
from denoise.image.noise.model import CORNER, FREQUENCIES, MIDDLE, TOP, NoiseModel, pixel_levels
from denoise.image.noise.shot import fit_line
from denoise.image.noise.spectra import Squares
from denoise.image.noise.survey import N_BINS, Survey, misfit, ramp


def measure_noise(tiles: np.ndarray) -> NoiseModel:
    """Return the noise of tiles of shape (channels, tiles, height, width)."""
    with single_threaded_blas():  # BLAS rounds differently on more threads, and other calls change their number
        return _measure_channels(tiles)


def _measure_channels(tiles: np.ndarray) -> NoiseModel:
    # Missing lines, as between the sweeps of a scan, would leave no square whole.
    missing = np.isnan(tiles)
    if missing.any() and not missing.all():
        tiles = tiles[:, :, ~missing.all(axis=(0, 1, 3))][..., ~missing.all(axis=(0, 1, 2))]
    if len(tiles) == 3:
        photo = _measure_picture(tiles)
        if _channels_are_tied(photo):
            return photo
    models = [_measure_picture(channel[None]) for channel in tiles]
    if 1 < len(tiles) <= 4:
        # One sensor's channels share its gain, and together they span more brightnesses than each alone.
        pooled = _measure_picture(tiles.reshape(1, -1, *tiles.shape[2:]))
        if all(_follows(model, *pooled.shot[0]) for model in models):
            models = [pooled] * len(tiles)
        elif len(tiles) == 3 and not np.ptp(photo.curves) and _equally_noisy(tiles):
            return photo
    parts = ((model.spectrum, model.brightness, model.curves, model.shot) for model in models)
    spectrum, brightness, curves, shot = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    return NoiseModel(spectrum, brightness, curves, shot)


def _follows(channel: NoiseModel, gain: float, dark: float) -> bool:
    """Say whether a channel's own measurement bears out a line of shot noise. NaN, for no line, gives False."""
    expected = np.sqrt(gain * np.maximum(channel.brightness[0] - dark, 0))
    return bool(abs(np.median(expected) - np.median(channel.curves) * channel.sigma) < 0.2 * channel.sigma)


def _channels_are_tied(photo: NoiseModel) -> bool:
    """Demosaicing and compression leave chroma noise weak or smooth. Without them each channel has its own noise."""
    luma, chroma = photo.spectrum[0], photo.spectrum[1:]
    weak = chroma[:, MIDDLE].max() <= 0.5 * luma[CORNER]
    return bool(weak or (chroma[:, MIDDLE] > 1.1 * chroma[:, CORNER]).any() or not chroma.any())


def _equally_noisy(tiles: np.ndarray) -> bool:
    finest = np.diff(np.diff(tiles[:, :, :256].astype(float), axis=2), axis=3)
    levels = np.nanmean(np.sqrt(np.abs(finest)), axis=(1, 2, 3)) ** 2
    return bool(levels.max() < 1.15 * levels.min())


def _measure_picture(tiles: np.ndarray) -> NoiseModel:
    """Return the noise of a grey or an RGB picture."""
    known, is_colour = tiles[~np.isnan(tiles)], len(tiles) == 3
    black, span = (float(known.min()), float(known.max()) - float(known.min())) if known.size else (0.0, 0.0)
    planes = (np.subtract(tiles, black, dtype=float) / (span or 1)).astype(np.float32)
    clipped = clipped_samples(planes)
    if is_colour:
        planes = mix_channels(OPPONENT / np.float32(np.sqrt(3)), planes)  # luma is then the mean of R, G and B
    squares = Squares.of(planes, clipped)
    spectrum, knots, curve = np.zeros((len(tiles), len(FREQUENCIES))), np.array([0.0, 1.0]), np.ones(2)
    shot, processed = np.full(2, np.nan), 0.0
    if not is_drawn(planes[0], squares) and (survey := Survey.of(squares)):
        knots = survey.knots
        spectrum, curve, processed = _fit(survey, planes)
        if not is_colour and not np.ptp(spectrum) and (line := _shot_line(survey)):
            slope, intercept = line
            shot = np.array([slope * span, black - span * intercept / slope])
            levels = np.sqrt(slope * knots + intercept)
            curve = survey.relative(levels)
            spectrum[:] = levels[0] / curve[0]
    # Every channel gets as many knots, so that they fit in one array.
    spread = np.linspace(0, len(curve) - 1, N_BINS)
    knots, curve = (np.interp(spread, np.arange(len(curve)), values) for values in (knots, curve))
    brightness, curves, shot = (np.tile(values, (len(tiles), 1)) for values in (black + knots * span, curve, shot))
    return NoiseModel(spectrum * span * np.sqrt(len(tiles)), brightness, curves, shot, is_colour, processed)


def _fit(survey: Survey, planes: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """Return each channel's spectrum, the factor on it in each bin, and how sure the marks of a camera are."""
    lowest = survey.envelope(survey.floors[:, MIDDLE, 0])
    # The well measured bins that set the envelope are the ones that show the noise's own spectrum.
    trust = (lowest / survey.floors[:, MIDDLE, 0]) ** 4 / survey.errors
    bands = np.exp(np.average(np.log(survey.floors), axis=0, weights=trust))
    steepness = bands[MIDDLE] / bands[CORNER]
    correlated = ramp(steepness, 1.3, 1.8)
    correlated[0] *= ramp(bands[TOP, 0] / bands[CORNER, 0], 1.03, 1.15)  # flat across the finest octave is white

    white, errors = _white_levels(survey)
    white = np.minimum(white, 1.1 * np.transpose([survey.envelope(levels) for levels in white.T]))
    # Chroma has little texture, so where it shows the same white noise as the luma, it shows it best.
    by_chroma = len(planes) == 3 and not correlated[1:].any() and bands[CORNER, 1:].min() > 0.5 * bands[CORNER, 0]
    if by_chroma:
        curve = survey.smoothed(white[:, 1:].mean(axis=1), errors[:, 1:].mean(axis=1))
    elif correlated.any():
        curve = survey.smoothed(white[:, 0] + correlated.max() * (lowest - white[:, 0]), survey.errors)
    else:
        curve = survey.smoothed(white[:, 0], errors[:, 0])
    grain = np.average(white / curve[:, None], axis=0, weights=errors**-2)
    if by_chroma and steepness[0] > 1.05:
        grain[0] = min(grain[0], grain[1:].mean())
    if by_chroma or not correlated.any():
        return np.repeat(grain[:, None], len(FREQUENCIES), axis=1), curve, 0.0
    floors = bands * (np.average(lowest / curve, weights=trust) / bands[MIDDLE, 0])
    spectrum, processed = correlated_spectrum(survey, planes, floors, grain, correlated)
    if is_ink(planes[0], pixel_levels(spectrum)[0]):
        return np.zeros_like(spectrum), np.ones_like(curve), 0.0
    return spectrum, curve, processed


def _white_levels(survey: Survey) -> tuple[np.ndarray, np.ndarray]:
    """Return (bins, channels): the level of white noise under the texture, and its relative error."""
    corner, top, middle = (survey.floors[:, band] ** 2 for band in (CORNER, TOP, MIDDLE))
    fine = np.minimum((corner + top) / 2, 1.1 * corner)
    # Photos have about a twelfth as much texture in the finest bands as in the middle one.
    texture = np.clip(np.minimum((middle / fine - 1) / 12, top / corner - 0.95), 0, 0.5)
    return np.sqrt(fine * (1 - texture)), np.hypot(survey.errors[:, None], texture)


def _shot_line(survey: Survey) -> tuple[float, float] | None:
    """Return the slope and intercept of the variance over brightness, if a rising line fits and a constant does not."""
    levels, errors = (values[:, 0] for values in _white_levels(survey))
    if len(levels) < 3:
        return None
    slope, intercept = fit_line(survey.knots, levels, np.hypot(errors, 0.01))
    intercept = max(intercept, levels[0] ** 2 / 10 - slope * survey.knots[0])  # the darkest bin has noise too
    constant = misfit(levels, errors)
    if slope <= 0 or constant < 0.025:
        return None
    line = misfit(levels / np.sqrt(slope * survey.knots + intercept), errors)
    return (slope, intercept) if line < min(0.4 * constant, 0.08) else None
