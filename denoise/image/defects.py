"""A sensor's flaws, which are not random from pixel to pixel and so would pass the filter as detail.

Both functions change floats of shape (height, width) in place. `levels` is the noise's level in each cell.
"""

import numpy as np

from denoise.dsp.courses import robust_scale

from .noise.cells import CELL
from .pyramid import windows_at

_HOT = 5.5  # standard deviations, which noise passes once in 25 million pixels
_OVER_DETAIL = 3.0  # times the second highest of the pixels around it
_SHARPEST_LENS = 0.12  # a point of light gives each of its four neighbours more than this share of its peak
_DISTANCE = np.hypot(*np.mgrid[-2:3, -2:3]).ravel()
_FEWEST_HOT = 6
_N_PARTS, _FEWEST_LINES = 4, 48
_CERTAIN = 7.0  # standard deviations
_STRONGEST_STRIPES = 3.0  # times the pixels' noise: anything stronger is the scene's, as a bar code is


def mend_hot_pixels(plane: np.ndarray, levels: np.ndarray) -> None:
    """Replace each single pixel that stands far above neighbours which show no trace of it."""
    # A hot pixel stands above both its neighbours in the row, which is quick to rule out.
    excess = np.diff(np.pad(plane, [(0, 0), (1, 1)], "reflect"), 2)
    excess *= -0.5
    y, x = np.unravel_index(np.flatnonzero(excess > (_HOT - 1) * levels[levels > 0].min(initial=np.inf)), plane.shape)
    level = levels[np.minimum(y // CELL, len(levels) - 1), np.minimum(x // CELL, levels.shape[1] - 1)]
    y, x, level = (each[(excess[y, x] > (_HOT - 1) * level) & (level > 0)] for each in (y, x, level))
    if not len(y):
        return
    windows = windows_at(plane, y, x, 2)
    # Medians over opposite pixels are blind to a slope, and to a second hot pixel.
    beside, ground = np.median(windows[:, _DISTANCE == 1], axis=1), np.median(windows[:, _DISTANCE > 1], axis=1)
    peak, rival = plane[y, x] - ground, np.sort(windows[:, _DISTANCE > 0], axis=1)[:, -2] - ground
    small = (peak > _HOT * level) & (peak > _OVER_DETAIL * (rival - level))
    trace = np.abs(beside - ground) / np.maximum(peak, level) / _SHARPEST_LENS
    hot = small & (trace < 1)
    calm = hot & (rival < _OVER_DETAIL * np.maximum(level, peak / 40))
    # Hot pixels fall anywhere. A scene's own specks lie mostly amid other detail, and many just fail the test: where
    # they may be the cause, only what is very high, amid next to nothing, is taken for hot.
    specks = np.count_nonzero(small & ~hot & (trace < 2)) + np.count_nonzero(hot & ~calm) / 2
    if np.count_nonzero(calm) < _FEWEST_HOT + specks:
        hot = calm & (peak > 2 * _HOT * level)
    plane[y[hot], x[hot]] = beside[hot]


def remove_stripes(plane: np.ndarray, levels: np.ndarray) -> None:
    """Remove an offset of each row, and of each column, where these change at random from one to the next."""
    level = float(np.median(levels))
    for lines in (plane, plane.T):
        if level and min(lines.shape) >= _FEWEST_LINES and _is_striped(lines):
            lines -= _offsets(lines, level)[:, None]


def _is_striped(lines: np.ndarray) -> bool:
    """Say whether the finest ripple from row to row has the same sign all along the rows, beyond chance."""
    # A few runs of pixels from each row are enough to decide.
    width = lines.shape[1] // _N_PARTS
    sample = np.stack([lines[:, part * width : (part + 1) * width][:, :48] for part in range(_N_PARTS)], axis=1)
    parts = np.sign(np.sign(np.diff(sample, 3, axis=0)).sum(axis=2))
    agreement = (parts.T @ parts / len(parts))[np.triu_indices(_N_PARTS, 1)]
    chance = np.sqrt(1.6 / (len(parts) * len(agreement)))  # neighbouring rows share part of their ripple
    return bool(agreement.mean() > _CERTAIN * chance and agreement.min() > agreement.mean() / 2)


def _offsets(lines: np.ndarray, level: float) -> np.ndarray:
    """Return the white part of the rows' profile. The picture's own part is slow, periodic, or a few large steps."""
    steps = np.diff(lines, axis=0)
    usual = np.median(steps, axis=1)
    usual += np.clip(steps - usual[:, None], -2.5 * level, 2.5 * level).mean(axis=1)
    usual[np.abs(usual) > 3.5 * robust_scale(usual)] = 0
    # A Wiener filter, from the mirrored profile's steps to its white part.
    mirrored, taper = np.concatenate([usual, [0], -usual[::-1], [0]]), np.hanning(len(usual))
    difference = np.exp(2j * np.pi * np.fft.rfftfreq(len(mirrored))) - 1
    power, response = np.abs(np.fft.rfft(usual * taper, len(mirrored))) ** 2 / (taper @ taper), np.abs(difference) ** 2
    floor = np.median((power / np.maximum(response, 1))[len(power) // 2 :]) / np.log(2)
    if floor > (_STRONGEST_STRIPES * level) ** 2:
        return np.zeros(len(lines), lines.dtype)
    smooth = np.convolve(np.pad(power, 8, "reflect"), np.full(17, 1 / 17), "valid")
    gain = floor * np.conj(difference) / np.maximum(floor * response, smooth / 2 + 1e-300)
    return np.fft.irfft(np.fft.rfft(mirrored) * gain)[: len(lines)].astype(lines.dtype)
