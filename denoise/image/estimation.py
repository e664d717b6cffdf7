"""Measuring a picture's noise without taking its texture for noise.

Noise is everywhere, changes gently with brightness, and levels off towards low frequencies. Texture is patchy and
keeps growing. So the flattest squares at each brightness bound the noise, and a floor that grows like texture is
not believed. Each pair of numbers given to `_ramp` is where a cue starts to count and where it counts in full.
"""

import numpy as np

from .clipping import clipped_samples
from .colour import OPPONENT, mix_channels
from .model import CORNER, FREQUENCIES, MIDDLE, TOP, NoiseModel
from .pyramid import halve
from .shot import fit_line
from .spectra import LOW, Squares
from .survey import N_BINS, Survey, misfit

# From one octave to the next coarser, the growth of luma and chroma noise shrinks by at least these powers.
_EASING = np.array([0.55, 0.85, 0.85])


def measure_noise(tiles: np.ndarray) -> NoiseModel:
    """Return the noise of tiles of shape (channels, tiles, height, width)."""
    if len(tiles) == 3:
        photo = NoiseModel(*_measure_picture(tiles), colour=True)
        if _channels_are_tied(photo) or (not np.ptp(photo.curves) and _equally_noisy(tiles)):
            return photo
    parts = (_measure_picture(channel[None]) for channel in tiles)
    return NoiseModel(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))


def _channels_are_tied(photo: NoiseModel) -> bool:
    """Demosaicing and compression leave chroma noise weak or smooth. Without them each channel has its own noise."""
    luma, chroma = photo.spectrum[0], photo.spectrum[1:]
    weak = chroma[:, MIDDLE].max() <= 0.5 * luma[CORNER]
    return bool(weak or (chroma[:, MIDDLE] > 1.1 * chroma[:, CORNER]).any() or not chroma.any())


def _equally_noisy(tiles: np.ndarray) -> bool:
    finest = np.diff(np.diff(tiles[:, :, :256].astype(float), axis=2), axis=3)
    levels = np.nanmean(np.sqrt(np.abs(finest)), axis=(1, 2, 3)) ** 2
    return bool(levels.max() < 1.15 * levels.min())


def _measure_picture(tiles: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return the spectrum, brightness, curves and shot line of a grey or an RGB picture."""
    known = tiles[~np.isnan(tiles)]
    black, span = (float(known.min()), float(known.max()) - float(known.min())) if known.size else (0.0, 0.0)
    spectrum, knots, curve = np.zeros((len(tiles), len(FREQUENCIES))), np.linspace(0, 1, N_BINS), np.ones(N_BINS)
    planes = (np.subtract(tiles, black, dtype=float) / (span or 1)).astype(np.float32)
    clipped, shot = clipped_samples(planes), np.full(2, np.nan)
    if len(planes) == 3:
        planes = mix_channels(OPPONENT / np.float32(np.sqrt(3)), planes)  # luma is then the mean of R, G and B
    squares = Squares.of(planes, clipped)
    if not (squares.are_drawn() or _is_pixel_art(planes[0])) and (survey := Survey.of(squares)):
        spectrum, curve = _fit(survey, planes)
        if len(planes) == 1 and not np.ptp(spectrum) and (line := _shot_line(survey)):
            slope, intercept = line
            shot = np.array([slope * span, black - span * intercept / slope])
            levels = np.sqrt(slope * survey.knots + intercept)
            curve = survey.relative(levels)
            spectrum[:] = levels[0] / curve[0]
        # Every channel gets as many knots, so that they fit in one array.
        spread = np.linspace(0, len(curve) - 1, N_BINS)
        knots, curve = (np.interp(spread, np.arange(len(curve)), values) for values in (survey.knots, curve))
    rows = (len(tiles), 1)
    return (
        spectrum * span * np.sqrt(len(tiles)),
        np.tile(black + knots * span, rows),
        np.tile(curve, rows),
        np.tile(shot, rows),
    )


def _is_pixel_art(luma: np.ndarray) -> bool:
    """Noise gives many values, or a few evenly spaced ones when it is photon counts. A small palette gives neither."""
    values = np.unique(luma.ravel()[:: luma.size // 20_000 + 1].round(4))
    steps = np.diff(values[~np.isnan(values)])
    return len(steps) < 3 or (len(steps) < 32 and np.quantile(np.abs(steps / np.median(steps) - 1), 0.4) > 0.1)


def _ramp(cue: np.ndarray | float, start: float, full: float) -> np.ndarray:
    return np.clip((np.asarray(cue) - start) / (full - start), 0, 1)


def _fit(survey: Survey, planes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the spectrum of each channel, and the factor on it in each of the survey's bins."""
    lowest = survey.envelope(survey.floors[:, MIDDLE, 0])
    # The well measured bins that set the envelope are the ones that show the noise's own spectrum.
    trust = (lowest / survey.floors[:, MIDDLE, 0]) ** 4 / survey.errors
    bands = np.exp(np.average(np.log(survey.floors), axis=0, weights=trust))
    steepness = bands[MIDDLE] / bands[CORNER]
    correlated = _ramp(steepness, 1.3, 1.8)
    correlated[0] *= _ramp(bands[TOP, 0] / bands[CORNER, 0], 1.03, 1.15)  # flat across the finest octave is white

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
    spectrum = np.repeat(grain[:, None], len(FREQUENCIES), axis=1)
    if by_chroma or not correlated.any():
        return spectrum, curve

    coarse = _coarse_levels(planes)
    floor = np.average(lowest / curve, weights=trust)
    believed = correlated[0] * _looks_like_noise(survey, bands[:, 0]) * floor
    if len(planes) == 3:
        spectrum[1:, :LOW] += correlated[1:, None] * (survey.quiet[:LOW, 1:].T - spectrum[1:, :LOW])
        # A sensor's noise is alike in R, G and B, so its blotches of colour vouch for as much grain in the luma.
        blotches = correlated[1:].min() * coarse[0, 1:].mean()
        believed = max(believed, min(floor, 2.2 * blotches))
    profile = bands[:LOW, 0] / bands[MIDDLE, 0]
    spectrum[0, :LOW] = np.maximum(believed * profile, min(grain[0], floor))
    if len(planes) == 3:
        spectrum[0, :LOW] += np.maximum(_processed_grain(survey, floor, blotches) - spectrum[0, :LOW], 0)
    for band, measured in enumerate(coarse, MIDDLE + 1):
        finer = spectrum[:, band - 1]
        growth = np.maximum(finer / spectrum[:, band - 2], 1) ** _EASING[: len(planes)]
        spectrum[:, band] = np.clip(measured, finer, finer * growth)
    if len(planes) == 3:
        # Blotches far stronger than the luma's grain are the picture's own colours, unless they level off.
        plausible = np.minimum(2 * spectrum[0, MIDDLE] / spectrum[1:, MIDDLE + 1], 1)
        levels_off = _ramp(coarse[1, 1:] / (coarse[0, 1:] + 1e-12), 1.8, 1.4)
        spectrum[1:] *= np.maximum(plausible, levels_off)[:, None]
    return spectrum, curve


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
    intercept = max(intercept, -0.9 * slope * survey.knots[0])
    constant = misfit(levels, errors)
    if slope <= 0 or constant < 0.025:
        return None
    line = misfit(levels / np.sqrt(slope * survey.knots + intercept), errors)
    return (slope, intercept) if line < min(0.4 * constant, 0.08) else None


def _looks_like_noise(survey: Survey, floor: np.ndarray) -> float:
    """Return how far to believe a floor that is not white: fully if it levels off, or is the same everywhere."""
    growth = floor[LOW] / floor[MIDDLE]
    levels_off = _ramp(growth / (floor[MIDDLE] / floor[CORNER]) ** 0.3, 1.55, 1.2)
    unevenness = (survey.busy / survey.quiet)[[TOP, MIDDLE], 0].min() * survey.quiet[TOP, 0] / floor[TOP]
    everywhere = _ramp(unevenness, 2.0, 1.5) * _ramp(growth, 4.2, 3.3)
    return float(max(levels_off, everywhere) * _ramp(survey.counts.sum(), 200, 800))


def _processed_grain(survey: Survey, floor: float, blotches: float) -> np.ndarray:
    """Return the luma's three finest bands as the quiet squares show them, if a camera has processed the noise.

    In-camera smoothing and JPEG empty the flattest squares and leave the noise everywhere else, so the floor
    understates it. Such a picture is softer than its pixels: its fine grain is as strong in busy squares as in
    quiet ones, falls steeply with frequency, and comes with blotches of colour.
    """
    corner, top, middle = survey.quiet[:LOW, 0]
    even = _ramp(survey.busy[TOP, 0] / top, 2.2, 1.6)
    sure = (
        _ramp(survey.counts.sum(), 200, 800) * even * _ramp(middle / corner, 2.5, 4) * _ramp(blotches / top, 0.3, 0.6)
    )
    level = 2.4 * top  # the middle band itself holds too much texture to be read off
    return sure * np.array([corner, top, level]) * min(1, 5 * floor / level)


def _coarse_levels(planes: np.ndarray) -> np.ndarray:
    """Return (scales, channels): the quiet squares' level at half and quarter size, or 0 for too small a picture."""
    levels = np.zeros((len(FREQUENCIES) - MIDDLE - 1, len(planes)))
    for scale in range(len(levels)):
        planes = halve(planes)
        if survey := Survey.of(Squares.of(planes)):
            levels[scale] = survey.quiet[MIDDLE] * 2 ** (scale + 1)
    return levels
