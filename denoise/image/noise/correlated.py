"""The spectrum of noise that is not white, which is where noise and texture are hardest to tell apart.

Noise is the same everywhere and levels off towards low frequencies. Texture is patchy and keeps growing.
"""

import numpy as np

from denoise.image.noise.model import CORNER, FREQUENCIES, MIDDLE, TOP
from denoise.image.noise.spectra import LOW, Squares
from denoise.image.noise.survey import Survey, ramp
from denoise.image.pyramid import halve

# From one octave to the next coarser, the growth of luma and chroma noise shrinks by at least these powers.
_EASING = np.array([0.55, 0.85, 0.85])


def correlated_spectrum(
    survey: Survey, planes: np.ndarray, floors: np.ndarray, grain: np.ndarray, correlated: np.ndarray
) -> tuple[np.ndarray, float]:
    """Return the (channels, bands) spectrum, and how sure it is that a camera has processed the noise.

    `floors` is the (bands, channels) level of the flattest squares, `grain` the white noise within that, and
    `correlated` how clearly each channel's floor is not white.
    """
    is_colour, floor, coarse = len(planes) == 3, floors[MIDDLE, 0], _coarse_levels(planes)
    enough = float(ramp(survey.counts.sum(), 200, 800))  # a small picture can look even by chance
    believed, processed = enough * correlated[0] * _looks_like_noise(survey, floors[:, 0]) * floor, 0.0
    spectrum = np.repeat(grain[:, None], len(FREQUENCIES), axis=1)
    if is_colour:
        # A sensor's noise is alike in R, G and B. So its blotches are alike along both colour axes, unlike most
        # real colours, and vouch for as much grain in the luma.
        coarse[:, 1:] = np.minimum(coarse[:, 1:], 1.4 * coarse[:, 1:].min(axis=1, keepdims=True))
        blotches = ramp(coarse[0, 1:] / floors[CORNER, 1:], 1.5, 2.5).min() * coarse[0, 1:].mean()
        believed = max(believed, min(floor, 2.2 * blotches))
        processed = enough * _looks_processed(survey, blotches)
        chroma = floors[:LOW, 1:] + processed * (survey.quiet[:LOW, 1:] - floors[:LOW, 1:])
        spectrum[1:, :LOW] += correlated[1:, None] * (chroma.T - spectrum[1:, :LOW])
    spectrum[0, :LOW] = np.maximum(floors[:LOW, 0] * (believed / floor), min(grain[0], floor))
    if processed:
        corner, top, middle = survey.quiet[:LOW, 0]
        middle = min(2.4 * top, 1.15 * middle)  # this band often holds texture too
        quiet = processed * np.array([corner, top, middle]) * min(1, 5 * floor / middle)
        spectrum[0, :LOW] = np.maximum(spectrum[0, :LOW], quiet)

    for band, measured in enumerate(coarse, MIDDLE + 1):
        finer = spectrum[:, band - 1]
        growth = np.maximum(finer / spectrum[:, band - 2], 1) ** _EASING[: len(planes)]
        # Compression leaves only rounding errors in the chroma's fine bands, which then say nothing of its blotches.
        growth[1:] = np.maximum(growth[1:], 10 * processed) if band == MIDDLE + 1 else np.minimum(growth[1:], 3)
        spectrum[:, band] = np.clip(measured, finer, finer * growth)
    if is_colour:
        # Blotches far stronger than the luma's grain are the picture's own colours, unless they level off.
        plausible = np.minimum(2 * spectrum[0, MIDDLE] / spectrum[1:, MIDDLE + 1], 1)
        spectrum[1:] *= np.maximum(plausible, ramp(coarse[1, 1:] / (coarse[0, 1:] + 1e-12), 1.8, 1.4))[:, None]
    return spectrum, processed


def _looks_like_noise(survey: Survey, floor: np.ndarray) -> float:
    """Return how far to believe the luma's floor: fully if it levels off, or is the same everywhere."""
    growth = floor[LOW] / floor[MIDDLE]
    levels_off = ramp(growth / (floor[MIDDLE] / floor[CORNER]) ** 0.3, 1.55, 1.2)
    unevenness = (survey.busy / survey.quiet)[[TOP, MIDDLE], 0].min() * survey.quiet[TOP, 0] / floor[TOP]
    return float(max(levels_off, ramp(unevenness, 2.0, 1.5) * ramp(growth, 4.2, 3.3)))


def _looks_processed(survey: Survey, blotches: float) -> float:
    """Return how sure it is that in-camera smoothing and JPEG have shaped the noise.

    They empty the flattest squares and leave the noise everywhere else, so the floor understates it. Such a picture
    is softer than its pixels: its fine grain is as strong in busy squares as in quiet ones, falls steeply with
    frequency, and comes with blotches of colour but no fine colour grain.
    """
    corner, top, middle = survey.quiet[:LOW, 0]
    even = ramp(survey.busy[TOP, 0] / top, 2.4, 1.75)
    steep = ramp(middle / corner, 2.5, 4) * ramp(top / corner, 1.4, 1.65)
    blotchy = ramp(blotches / top, 0.3, 0.55) * ramp(survey.quiet[TOP, 1:].mean() / top, 0.6, 0.45)
    return float(even * steep * blotchy)


def _coarse_levels(planes: np.ndarray) -> np.ndarray:
    """Return (scales, channels): the quiet squares' level at half and quarter size, or 0 for too small a picture."""
    levels = np.zeros((len(FREQUENCIES) - MIDDLE - 1, len(planes)))
    for scale in range(len(levels)):
        planes = halve(planes)
        if survey := Survey.of(Squares.of(planes)):
            levels[scale] = survey.quiet[MIDDLE] * 2 ** (scale + 1)
    return levels
