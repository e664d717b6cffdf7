"""Measuring a picture's noise without taking its texture for noise.

Noise is everywhere, changes gently with brightness, and levels off towards low frequencies. Texture is patchy and
keeps growing. So the flattest squares at each brightness bound the noise, the lowest bounds limit their
neighbours, and a floor that grows like texture is not believed.
"""

import numpy as np

from .colour import OPPONENT, mix_channels
from .model import CORNER, FREQUENCIES, MIDDLE, TOP, NoiseModel
from .pyramid import halve
from .spectra import LOW, SIDE, Squares

_N_KNOTS = 12
_FEWEST_SQUARES = 12
T = dict(
    caution=3.0,
    texture=12.0,
    rise=0.6,
    fall=0.7,
    edge=0.03,
    alpha=2.2,
    share=0.15,
    luma_growth=0.55,
    chroma_growth=0.85,
    se=1.5,
    p0=1.2,
    p1=1.55,
)


def measure_noise(tiles: np.ndarray) -> NoiseModel:
    """Return the noise of tiles of shape (channels, tiles, height, width)."""
    if len(tiles) == 3:
        photo = NoiseModel(*_measure_picture(tiles), colour=True)
        luma, chroma = photo.spectrum[0], photo.spectrum[1:]
        # Demosaicing and compression tie a photo's channels together. Without them, each has noise of its own.
        if chroma[:, MIDDLE].min() <= 0.5 * luma[MIDDLE] or (chroma[:, MIDDLE] > 1.1 * chroma[:, CORNER]).any():
            return photo
    parts = (_measure_picture(channel[None]) for channel in tiles)
    separate = NoiseModel(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))
    if len(tiles) == 3 and not np.ptp(photo.curves) and np.ptp(separate.spectrum) < 0.2 * separate.sigma:
        return photo
    return separate


def _measure_picture(tiles: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the spectrum, brightness and curves of a grey or an RGB picture."""
    known = tiles[~np.isnan(tiles)]
    black, span = (float(known.min()), float(known.max()) - float(known.min())) if known.size else (0.0, 0.0)
    spectrum, knots, curve = np.zeros((len(tiles), len(FREQUENCIES))), np.linspace(0, 1, _N_KNOTS), np.ones(_N_KNOTS)
    if span and min(tiles.shape[2:]) >= SIDE:
        planes = (np.subtract(tiles, black, dtype=float) / span).astype(np.float32)
        if len(planes) == 3:
            planes = mix_channels(OPPONENT, planes) / np.float32(np.sqrt(3))  # luma is then the mean of R, G and B
        squares = _without_drawings(Squares.of(planes))
        if len(squares) >= _FEWEST_SQUARES:
            spectrum, knots, curve = _fit(planes, squares)
    rows = (len(tiles), 1)
    return spectrum * span * np.sqrt(len(tiles)), np.tile(black + knots * span, rows), np.tile(curve, rows)


def _without_drawings(squares: Squares) -> Squares:
    """Leave out squares that are flat to the last bit, which say nothing about the noise elsewhere.

    If such areas and hard edges make up the picture, it is a chart or a screenshot, and nothing is left.
    Sparse photon counts also have runs of equal pixels, but unlike edges they are as strong in every band.
    """
    energy = squares.energy.sum(axis=0)[:, 0]
    constant = ~energy.any(axis=0)
    partly = squares.tied & ~constant
    if partly.any() and np.median(energy[MIDDLE, partly] - 2 * energy[CORNER, partly]) > 0:
        plain = energy[MIDDLE, ~squares.tied]
        if 2 * len(plain) < np.count_nonzero(partly):
            return squares[np.zeros(len(squares), bool)]
    return squares[~constant]


def _fit(planes: np.ndarray, squares: Squares) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    bins = _brightness_bins(squares.brightness)
    knots = np.array([np.median(squares.brightness[members]) for members in bins])
    counts = np.array([len(members) for members in bins])
    floors = [squares[members].floor(T["caution"]) for members in bins]
    energy, errors = np.array([floor[0] for floor in floors]) + 1e-20, np.array([floor[1] for floor in floors])

    middle = np.sqrt(energy[:, MIDDLE, 0])
    lowest = _envelope(knots, middle, errors)
    # The bins that set the envelope and are well measured are the ones that show the noise's own spectrum.
    trust = (lowest / middle) ** 4 / errors
    bands = np.exp(np.average(np.log(energy / energy[:, MIDDLE, :1, None]), axis=0, weights=trust) / 2)

    fine = (energy[:, CORNER, 0] + energy[:, TOP, 0]) / 2
    fine = np.where(fine > 1.3 * energy[:, CORNER, 0], energy[:, CORNER, 0], fine)
    excess = np.maximum(energy[:, MIDDLE, 0] - fine, 0)
    white = _envelope(knots, np.sqrt(np.maximum(fine - excess / T["texture"], fine / 4)), errors)

    steepness = bands[MIDDLE] / bands[CORNER]
    correlated = np.interp(steepness, [1.3, 1.8], [0, 1])
    levels_off = np.interp(bands[LOW, 0] / steepness[0] ** 0.3, [T["p0"], T["p1"]], [1, 0])
    curve = white + correlated[0] * levels_off * (lowest - white)
    shape = _smoothed(white + correlated.max() * (lowest - white) if len(planes) == 3 else curve, errors, counts)
    coarse = _coarse_levels(planes, knots, shape)
    level = np.average(curve / shape, weights=trust)
    if len(planes) == 3:
        # A sensor's noise is alike in R, G and B, so its blotches of colour vouch for as much grain in the luma.
        blotches = correlated[1:].min() * np.sqrt(np.mean(coarse[0, 1:] ** 2))
        level = max(level, min(np.average(lowest / shape, weights=trust), T["alpha"] * blotches))
    grain = min(np.average(white / shape, weights=trust), level)

    spectrum = np.empty((len(planes), len(FREQUENCIES)))
    spectrum[0, : MIDDLE + 1] = grain, max(grain, level * bands[TOP, 0] * correlated[0]), level
    spectrum[0, TOP] = min(spectrum[0, TOP], level)
    if len(planes) == 3:
        chroma = np.sqrt(squares.divided(np.interp(squares.brightness, knots, shape)).flattest(0.4)[:LOW, 1:].T)
        plain = np.sqrt(np.mean(chroma[:, :MIDDLE] ** 2, axis=1, keepdims=True))
        spectrum[1:, : MIDDLE + 1] = plain + correlated[1:, None] * (chroma - plain)
        if not correlated[1:].any() and 1 < spectrum[0, MIDDLE] / plain.mean() < 2 and steepness[0] > 1.1:
            spectrum[0, : MIDDLE + 1] = plain.mean()
    easing = np.array([T["luma_growth"], T["chroma_growth"], T["chroma_growth"]])[: len(planes)]
    for band, measured in enumerate(coarse, MIDDLE + 1):
        finer = spectrum[:, band - 1]
        growth = np.maximum(finer / (spectrum[:, band - 2] + 1e-20), 1) ** easing
        spectrum[:, band] = np.clip(measured, finer, finer * growth)
    spread = np.linspace(0, len(knots) - 1, _N_KNOTS)
    knots, shape = (np.interp(spread, np.arange(len(knots)), values) for values in (knots, shape))
    return spectrum, knots, shape


def _brightness_bins(brightness: np.ndarray) -> list[np.ndarray]:
    """Return the squares in each bin. Bins are halfway between equally wide and equally full."""
    order = np.argsort(brightness, kind="stable")
    values = brightness[order]
    position = (values - values[0]) / (values[-1] - values[0] + 1e-20) + np.arange(len(values)) / len(values)
    n_bins = int(np.clip(len(values) // 150, 1, _N_KNOTS))
    bins = np.split(order, np.searchsorted(position, np.arange(1, n_bins) * 2 / n_bins))
    return [members for members in bins if len(members) >= _FEWEST_SQUARES]


def _envelope(knots: np.ndarray, levels: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """Lower each level to what the others allow.

    Shot noise rises from black a little faster than the root of brightness, and a tone curve or clipping brings it
    down towards white, so a quiet shadow or highlight says little, and a quiet mid-tone much.
    """
    from_black, from_white = knots + T["edge"], 1 - knots + T["edge"]
    allowed = np.maximum(
        (from_black[:, None] / from_black) ** T["rise"], (from_white[:, None] / from_white) ** T["fall"]
    )
    return np.minimum(levels, (allowed * levels * (1 + T["se"] * errors)).min(axis=1))


def _smoothed(levels: np.ndarray, errors: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return levels relative to the picture's mean: all 1 unless they clearly differ."""
    logs, weights = np.log(levels), errors**-2
    deviations = logs - np.average(logs, weights=weights)
    if np.average(np.abs(deviations), weights=weights) < 0.04 + 1 / np.sqrt(weights.mean()):
        return np.ones(len(levels))
    bends = np.diff(np.eye(len(logs)), 2, axis=0)
    shape = np.exp(np.linalg.solve(np.diag(weights) + bends.T @ bends / 0.15**2, weights * logs))
    return shape / np.sqrt(np.average(shape**2, weights=counts))


def _coarse_levels(planes: np.ndarray, knots: np.ndarray, shape: np.ndarray) -> np.ndarray:
    """Return (scales, channels): the flattest squares' level at half and quarter size, or 0 for too small a picture."""
    levels = np.zeros((len(FREQUENCIES) - MIDDLE - 1, len(planes)))
    for scale in range(len(levels)):
        planes = halve(planes)
        if min(planes.shape[2:]) >= SIDE:
            squares = Squares.of(planes)
            squares = squares[squares.energy[:, :, 0].any(axis=(0, 1))]
            if len(squares):
                flattest = squares.divided(np.interp(squares.brightness, knots, shape)).flattest(T["share"])
                levels[scale] = np.sqrt(flattest[MIDDLE]) * 2 ** (scale + 1)
    return levels
