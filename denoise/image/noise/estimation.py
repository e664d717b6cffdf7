"""From the meter's map to a model of the noise by brightness, and a field of what else changes from place to place."""

import numpy as np

from denoise.image.colour import OPPONENT, is_grey
from denoise.image.pyramid import neighbourhood
from denoise.pca import regress

from .exact import exact_law
from .meter import NoiseMap, read_meter
from .model import N_KNOTS, NoiseModel, pixel_levels

_METER_ERROR = 0.15  # a cell of white noise may read this far, as a logarithm, from its true level


def map_noise(planes: np.ndarray) -> list[NoiseMap]:
    """Map (channels, planes, height, width) as one colour picture, or each channel alone if its noise is its own."""
    if is_grey(planes):
        return [read_meter(planes[:1])] * len(planes)
    if len(planes) == 3 and not (colour := read_meter(planes)).has("unmixed"):
        return [colour]
    return [read_meter(channel[None]) for channel in planes]


def measure_noise(planes: np.ndarray) -> tuple[NoiseModel, np.ndarray]:
    """Return the model, and the factor on it in each cell as (channels, planes, rows, columns, octaves)."""
    maps = map_noise(planes)
    spectrum, brightness, curves, shot, field = map(np.concatenate, zip(*map(_fit, maps), strict=True))
    return NoiseModel(spectrum, brightness, curves, shot, colour=len(maps[0].levels) == 3), field


def _fit(found: NoiseMap) -> tuple[np.ndarray, ...]:
    """Return the first four attributes of the model, and the field."""
    levels, n_channels = found.levels, len(found.levels)
    noisy, shot = found.typical, np.full((n_channels, 2), np.nan)
    if not noisy.any():
        return levels[:, 0, 0, 0], np.zeros((n_channels, N_KNOTS)), np.ones((n_channels, N_KNOTS)), shot, levels
    is_white, values = found.has("white"), found.brightness[noisy].astype(float)
    if is_white:  # the finest octave is the best measured, and the others are the same
        levels = np.broadcast_to(levels[..., :1], levels.shape)
    totals, is_even = pixel_levels(levels[:, noisy]), is_white and found.has("even")
    line = _shot_line(values, totals[0]) if is_white and not is_even and n_channels == 1 and found.has("shot") else None
    knots, curve = (
        _shot_curve(*line, values) if line else _free_curve(values, np.ones_like(totals) if is_even else totals)
    )
    field = levels / np.interp(found.brightness, knots, curve)[..., None]
    spectrum = np.median(field[:, noisy], axis=1)
    field /= spectrum[:, None, None, None]

    if is_even or line:
        misfit = np.log(field[0, ..., 0] + 1e-30) / _METER_ERROR
        lawful = noisy & (misfit < 2) & (misfit > (-6 if line else -2))
        axes = OPPONENT if n_channels == 3 else np.eye(1)
        variances = exact_law(found.planes, axes, lawful, knots, (np.median(spectrum) * curve) ** 2)
        if line := _rising(knots, variances):
            shot[0], spectrum[:], (knots, curve) = line, 1, _shot_curve(*line, values)
        else:
            spectrum[:], curve = np.sqrt(max(variances.mean(), 0)), np.ones(N_KNOTS)
        # Where the law holds, it is more exact than any one cell. A cell that is partly clean still has its noise.
        field = neighbourhood(field[..., 0]).max(axis=0)[..., None].repeat(field.shape[-1], axis=-1)
        usual = np.maximum(np.median(field, axis=(2, 3), keepdims=True), 1)
        field = np.minimum(field, usual * np.exp(1.5 * _METER_ERROR))  # anything higher is texture
        field **= np.clip(np.abs(np.log(field + 1e-30)) / _METER_ERROR - 1, 0, 1)
    typical = np.sqrt(np.mean(np.interp(values, knots, curve) ** 2))
    return spectrum * typical, *(np.tile(each, (n_channels, 1)) for each in (knots, curve / typical)), shot, field


def _free_curve(values: np.ndarray, levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return knots over `values`, closer where they are many, and the channels' usual level near each."""
    even = np.linspace(0, 1, N_KNOTS)
    knots = (np.quantile(values, even) + np.interp(even, (0, 1), np.quantile(values, [0, 0.99]))) / 2
    nearness = np.exp(-(np.subtract.outer(np.interp(values, knots, range(N_KNOTS)), range(N_KNOTS)) ** 2))
    return knots, np.exp(np.log(levels).mean(axis=0) @ nearness / nearness.sum(axis=0))


def _shot_curve(gain: float, dark: float, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return knots over the range of `values`, and the level of shot noise at them."""
    fewest, most = (np.array([values.min(), values.max()]) - dark) / gain
    roots = np.linspace(np.sqrt(max(fewest, 0.02)), np.sqrt(max(most, 1)), N_KNOTS)
    return dark + gain * roots**2, gain * roots


def _shot_line(values: np.ndarray, levels: np.ndarray) -> tuple[float, float] | None:
    """Fit a line to the cells' variances, and pass over cells that lie far from it."""
    unit = np.median(levels)
    design, variances = np.vander((values - values.min()) / unit, 2).T, (levels / unit) ** 2
    expected, doubt = variances, 1.0
    for _ in range(8):
        fitted = regress(variances, design, noise=expected**2 * doubt)[0] @ design
        expected = np.maximum(fitted, variances / 10)
        doubt = 1 + (np.log(variances / expected) / (2 * _METER_ERROR)) ** 2
    ends = [values.argmin(), values.argmax()]
    return _rising(values[ends], fitted[ends] * unit**2)


def _rising(values: np.ndarray, variances: np.ndarray) -> tuple[float, float] | None:
    """Return gain and dark value of the line `variance = gain * (value - dark)`, or None if it hardly rises."""
    if variances[-1] <= 1.01 * abs(variances[0]):
        return None
    gain = (variances[-1] - variances[0]) / (values[-1] - values[0])
    return gain, values[0] - variances[0] / gain


def cell_levels(planes: np.ndarray) -> np.ndarray:
    """Return the noise's standard deviation over the channels, as (planes, rows, columns)."""
    levels = np.concatenate([pixel_levels(found.levels) for found in map_noise(planes)])
    return np.sqrt(np.mean(np.square(levels, dtype=float), axis=0))
