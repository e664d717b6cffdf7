"""What the noise meter sees of a picture: cosine coefficients and a few statistics for each cell of 16x16 pixels.

All of it is relative to the picture's own median and usual step, so neither its scale nor its offset shows.
"""

from typing import Any, NamedTuple

import numpy as np

from denoise.image.colour import OPPONENT
from denoise.image.pyramid import halve

CELL = 16
N_OCTAVES = 4
FAINT = 0.01  # of the usual step: keeps the logarithm of an empty band finite
_PROBES = np.arange(1, 1025) * 0.6180339887 % 1  # places that no regular pattern follows


def cosine_basis(side: int) -> np.ndarray:
    """Return the matrix that takes flattened squares to their orthonormal cosine coefficients."""
    cosines = np.cos(np.pi * np.outer(np.arange(side), np.arange(side) + 0.5) / side)
    cosines /= np.linalg.norm(cosines, axis=1, keepdims=True)
    return np.kron(cosines, cosines).T.astype(np.float32)


_DCT = cosine_basis(4)
_DCT[:, 0] = 0  # a square's mean belongs to the next scale
# A square's coefficients in four quarters: low, fine across, fine down, and fine both ways.
_QUARTERS = np.eye(4, dtype=np.float32)[(np.arange(16) // 8 * 2 + np.arange(16) % 4 // 2)] / np.array(
    [3, 4, 4, 4], "f4"
)


class Cells(NamedTuple):
    """Arrays that start with (pictures, rows of cells, columns of cells)."""

    coefficients: list[Any]  # (..., squares, channels x 16) of 4x4 squares at full, half and quarter size
    statistics: Any
    octaves: Any  # (..., 3 channels x octaves): the logarithm of the level, noise and picture together
    floor: Any  # (..., 1): noise under this level makes no difference
    unit: Any  # (..., 1): the usual step, in the picture's units
    brightness: Any  # (...): the mean over the channels, in the picture's units


def probes(pictures: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each picture's values at a thousand places, and the median of its steps there that are not zero."""
    flat = pictures.reshape(len(pictures), -1)
    places = (_PROBES * (flat.shape[1] - 1)).astype(int)
    values = flat[:, places].astype(float)
    steps = np.sort(np.abs(flat[:, np.minimum(places + 1, flat.shape[1] - 1)] - values), axis=1)
    usual = steps[np.arange(len(steps)), np.minimum((len(places) + np.sum(steps == 0, axis=1)) // 2, len(places) - 1)]
    for index in np.flatnonzero(usual == 0):  # nearly blank
        usual[index] = float(flat[index].max()) - float(flat[index].min()) or 1
    return np.sort(values, axis=1), usual


def cells_of(pictures: np.ndarray) -> Cells:
    """Describe floats of shape (pictures, 1 or 3 channels, height, width), whose sides are multiples of `CELL`."""
    count, n_channels, height, width = pictures.shape
    grid = (count, height // CELL, width // CELL)
    values, usual = probes(pictures)
    centre, unit = (x.astype(pictures.dtype)[:, None, None, None] for x in (values[:, len(_PROBES) // 2], usual))
    # Far beyond this lie only marks for missing data, whose squares would overflow.
    scaled = np.clip(pictures, centre - 1e6 * unit, centre + 1e6 * unit)
    scaled -= centre
    planes = np.divide(scaled, unit, out=scaled).astype(np.float32, copy=False)
    if n_channels == 3:
        planes = (OPPONENT @ planes.reshape(count, 3, -1)).reshape(planes.shape)

    coefficients, energies = [], np.zeros((*grid, 3, 3, 4), np.float32)
    for scale in range(3):
        side = 2 - scale  # halvings from a cell to its squares, which are ordered so that siblings are neighbours
        squares = planes.reshape(count, n_channels, grid[1], *[2] * side, 4, grid[2], *[2] * side, 4)
        nested = [axis for level in range(side) for axis in (3 + level, 5 + side + level)]
        squares = squares.transpose(0, 2, 4 + side, *nested, 1, 3 + side, 5 + 2 * side)
        spectra = _copied_in_runs(squares).reshape(-1, 16) @ (_DCT * np.float32(2**scale))
        quarters = (np.square(spectra) @ _QUARTERS).reshape(*grid, -1, n_channels * 4)
        energies[..., :n_channels, scale, :] = _mean_of_rows(quarters).reshape(*grid, n_channels, 4)
        if scale == 0:  # the geometric mean follows a cell's quiet squares
            fine = np.tile(np.array([0, 1, 1, 1], "f4") / (3 * n_channels), n_channels)
            grain = np.exp(np.log(quarters @ fine + FAINT**2).mean(axis=-1, keepdims=True) / 2)
        coefficients.append(spectra.reshape(*grid, -1, n_channels * 16))
        coefficients[-1] /= grain[..., None] + np.float32(0.05)
        planes = halve(planes)
    means = halve(planes).transpose(0, 2, 3, 1) / np.float32(np.sqrt(n_channels))
    octaves = np.concatenate([energies[..., 1:].mean(axis=-1), energies[..., 2:, 0]], axis=-1).reshape(*grid, -1)

    black, low, high, white = ((values[:, [at]][..., None, None] - centre) / unit for at in (10, 100, -100, -10))
    luma, sample = means[..., :1], pictures[:, :, ::2, ::4]
    ties = sample == pictures[:, :, ::2, 1::4], sample == pictures[:, :, 1::2, ::4]
    ends = (sample == end(sample, axis=(1, 2, 3), keepdims=True) for end in (np.min, np.max))
    statistics = [
        np.log(energies.reshape(*grid, -1) + FAINT**2) / 4,
        np.log(grain) / 2,
        *(_share_by_cell(mask, grid) for mask in (*ties, *ends)),
        np.arcsinh(luma / (high - low + 1) * 2) / 2,
        np.arcsinh((luma - black) / (grain + FAINT)) / 3,
        np.log(np.maximum(luma - black, 0) + 0.1) / 3,
        np.arcsinh((white - luma) / (grain + FAINT)) / 3,
        np.arcsinh(4 * np.linalg.norm(means[..., 1:], axis=-1, keepdims=True) / (high - low + 1)),
        np.log1p(np.minimum(white - black, 1e4)) / 3,
        np.log1p(np.count_nonzero(np.diff(values), axis=1))[:, None, None, None] / 2 - 2,
        np.float32(n_channels == 3),
    ]
    statistics = [np.broadcast_to(x, (*grid, (np.shape(x) or (1,))[-1])) for x in statistics]
    return Cells(
        coefficients,
        np.concatenate(statistics, axis=-1, dtype=np.float32),
        np.log(np.sqrt(octaves) + FAINT),
        (FAINT + 1 / (600 / (white - black + 1) + 12 / grain)).astype(np.float32),
        unit,
        (luma * unit + centre)[..., 0],
    )


def _copied_in_runs(squares: np.ndarray) -> np.ndarray:
    """Copy each row of four floats as one item, which is several times quicker than float by float."""
    return squares.view(np.complex128).copy().view(np.float32)


def _mean_of_rows(values: np.ndarray) -> np.ndarray:
    return np.full(values.shape[-2], 1 / values.shape[-2], np.float32) @ values


def _share_by_cell(mask: np.ndarray, grid: tuple[int, int, int]) -> np.ndarray:
    by_row = mask.view(np.uint8).reshape(*mask.shape[:2], grid[1], -1, mask.shape[3]).sum(axis=(1, 3), dtype=np.uint8)
    return by_row.reshape(*grid, -1).sum(axis=-1, keepdims=True, dtype=np.float32) * (np.prod(grid) / mask.size)
