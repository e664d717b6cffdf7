"""The energy of small squares of a picture in four frequency bands, and finding the squares that hold only noise."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from denoise.image.noise.clipping import surviving_variance
from denoise.image.noise.model import MIDDLE

SIDE = 8
LOW = 3  # the band below MIDDLE, where texture shows most
_MOST_SQUARES = 20_000

_u, _v = np.mgrid[:SIDE, :SIDE].reshape(2, -1)
_cosines = np.cos(np.pi * np.outer(np.arange(SIDE), np.arange(SIDE) + 0.5) / SIDE)
_cosines /= np.linalg.norm(_cosines, axis=1, keepdims=True)
_DCT = np.kron(_cosines, _cosines).astype(np.float32)
_band = np.digitize(np.hypot(_u, _v), [7, 4.3, 2, 0.5])
# Each band is split in two like a chessboard. Squares are chosen on one half and measured on the other, so that
# choosing the quietest does not understate the noise.
_members = np.array([[(_band == band) & ((_u + _v) % 2 == half) for band in range(4)] for half in (0, 1)])
_AVERAGES = (_members / _members.sum(axis=-1, keepdims=True)).astype(np.float32).reshape(8, -1)
N_COEFFICIENTS = _members.sum(axis=(0, 2))


def _spread(mask: np.ndarray, reach: int) -> np.ndarray:
    """Grow a mask of shape (tiles, rows, columns). This spares the command the import of scipy.ndimage."""
    for axis in (1, 2):
        padded = np.pad(mask, [(reach, reach) if index == axis else (0, 0) for index in range(3)])
        mask = sliding_window_view(padded, 2 * reach + 1, axis=axis).max(axis=-1)
    return mask


@dataclass(frozen=True)
class Squares:
    """Overlapping squares of one picture."""

    brightness: np.ndarray  # (squares,)
    energy: np.ndarray  # (halves, bands, channels, squares): the variance of white noise that would give it
    tied: np.ndarray  # (squares,): whether many neighbouring pixels are exactly equal
    blank: np.ndarray  # (squares,): whether it touches a constant area, such as a border, a mask or a blown sky
    independence: float  # the share of a square that its neighbours do not repeat

    @classmethod
    def of(cls, tiles: np.ndarray, clipped: np.ndarray | None = None) -> "Squares":
        """Measure tiles of shape (channels, tiles, height, width), leaving out squares that hold a NaN.

        `clipped` marks the samples at black or white; the energy that they lost is added back.
        """
        if min(tiles.shape[2:]) < SIDE:
            tiles, clipped = np.empty((len(tiles), 0, SIDE, SIDE), np.float32), None
        # An odd stride meets every position on a JPEG's grid.
        stride = max(3, int(np.sqrt(tiles[0].size / _MOST_SQUARES)) | 1)

        def cut(array: np.ndarray) -> np.ndarray:
            squares = sliding_window_view(array, (SIDE, SIDE), axis=(-2, -1))[:, :, ::stride, ::stride]
            return squares.reshape(len(array), -1, SIDE * SIDE)

        pixels = cut(tiles)
        luma = pixels[0]
        ties = np.count_nonzero(luma[:, 1:] == luma[:, :-1], axis=1)
        coefficients = _DCT @ (pixels - pixels[..., :1]).swapaxes(1, 2)
        energy = (_AVERAGES @ np.square(coefficients)).reshape(len(tiles), 2, 4, len(luma)).transpose(1, 2, 0, 3)
        brightness = luma[:, 0] + coefficients[0, 0] / SIDE
        if clipped is not None:
            energy /= surviving_variance(np.count_nonzero(cut(clipped), axis=-1) / SIDE**2).mean(axis=0)
        grid = (tiles.shape[1], *((side - SIDE) // stride + 1 for side in tiles.shape[2:]))
        blank = _spread((ties == SIDE * SIDE - 1).reshape(grid), -(-SIDE // stride)).ravel()
        squares = cls(brightness, energy, ties > 0.4 * SIDE * SIDE, blank, min(1.0, 2 * (stride / SIDE) ** 2))
        return squares[~np.isnan(energy[0, 0].sum(axis=0))]

    def __len__(self) -> int:
        return len(self.brightness)

    def __getitem__(self, chosen: np.ndarray) -> "Squares":
        return Squares(
            self.brightness[chosen], self.energy[..., chosen], self.tied[chosen], self.blank[chosen], self.independence
        )

    def running_means(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the mean energy (bands, channels, k) and the mean brightness (k,) of the k + 1 flattest squares."""
        typical = np.quantile(self.energy.mean(axis=0), 0.3, axis=-1, keepdims=True)
        # Rounding errors in an empty band or channel must not decide the order.
        typical = np.maximum(typical, 1e-3 * typical[MIDDLE].max() + 1e-30)
        weights = np.array([0.5, 1, 1.5, 0.7])[:, None, None] / typical
        order = np.argsort((self.energy * weights).sum(axis=(1, 2)), axis=-1, kind="stable")
        ranked = self.energy[0][..., order[1]] + self.energy[1][..., order[0]]
        counts = 2 * np.arange(1, len(self) + 1)
        brightness = np.cumsum(self.brightness[order].sum(axis=0), dtype=float) / counts
        return np.cumsum(ranked, axis=-1, dtype=float) / counts, brightness
