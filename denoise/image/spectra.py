"""The energy of small squares of a picture in four frequency bands, and finding the squares that hold only noise."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .model import CORNER, MIDDLE, TOP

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
_COEFFICIENTS = _members.sum(axis=(0, 2))


@dataclass(frozen=True)
class Squares:
    """Overlapping squares of one picture."""

    brightness: np.ndarray  # (squares,)
    energy: np.ndarray  # (halves, bands, channels, squares): the variance of white noise that would give it
    tied: np.ndarray  # (squares,): whether many neighbouring pixels are exactly equal
    independence: float  # the share of a square that its neighbours do not repeat

    @classmethod
    def of(cls, tiles: np.ndarray) -> "Squares":
        """Measure tiles of shape (channels, tiles, height, width), leaving out squares that hold a NaN."""
        # An odd stride meets every position on a JPEG's grid.
        stride = max(3, int(np.sqrt(tiles[0].size / _MOST_SQUARES)) | 1)
        squares = sliding_window_view(tiles, (SIDE, SIDE), axis=(-2, -1))[:, :, ::stride, ::stride]
        pixels = squares.reshape(len(tiles), -1, SIDE * SIDE)
        if np.isnan(tiles).any():
            pixels = pixels[:, ~np.isnan(pixels).any(axis=(0, 2))]
        luma = pixels[0]
        ties = np.count_nonzero(luma[:, 1:] == luma[:, :-1], axis=1)
        coefficients = _DCT @ (pixels - pixels[..., :1]).swapaxes(1, 2)
        energy = (_AVERAGES @ np.square(coefficients)).reshape(len(tiles), 2, 4, -1).transpose(1, 2, 0, 3)
        brightness = luma[:, 0] + coefficients[0, 0] / SIDE
        return cls(brightness, energy, ties > 0.4 * SIDE * SIDE, min(1.0, 2 * (stride / SIDE) ** 2))

    def __len__(self) -> int:
        return len(self.brightness)

    def __getitem__(self, chosen: np.ndarray) -> "Squares":
        return Squares(self.brightness[chosen], self.energy[..., chosen], self.tied[chosen], self.independence)

    def divided(self, levels: np.ndarray) -> "Squares":
        """Return the squares with each one's noise level divided out."""
        return Squares(self.brightness, self.energy / np.square(levels), self.tied, self.independence)

    def _running_means(self) -> np.ndarray:
        """Return (bands, channels, k): the mean energy of the k + 1 flattest squares."""
        typical = np.quantile(self.energy.mean(axis=0), 0.3, axis=-1, keepdims=True)
        # Rounding errors in an empty band or channel must not decide the order.
        typical = np.maximum(typical, 1e-3 * typical[MIDDLE].max() + 1e-30)
        weights = np.array([0.5, 1, 1.5, 0.7])[:, None, None] / typical
        order = np.argsort((self.energy * weights).sum(axis=(1, 2)), axis=-1, kind="stable")
        ranked = self.energy[0][..., order[1]] + self.energy[1][..., order[0]]
        return np.cumsum(ranked, axis=-1, dtype=float) / (2 * np.arange(1, len(self) + 1))

    def flattest(self, share: float) -> np.ndarray:
        """Return (bands, channels): the mean energy of the flattest `share` of the squares."""
        return self._running_means()[..., int(share * len(self))]

    def floor(self, caution: float) -> tuple[np.ndarray, float]:
        """Return the lowest mean energy that is `caution` standard errors sure, and the relative error of its root.

        Where many squares hold noise alone, this averages most of them; where few do, it stops at those.
        """
        means = self._running_means()
        n_independent = np.maximum(np.arange(1, len(self) + 1) * self.independence, 1)
        errors = 1 / np.sqrt(2 * n_independent * _COEFFICIENTS[MIDDLE])
        levels = np.sqrt(np.cbrt(means[CORNER, 0] * means[TOP, 0] * means[MIDDLE, 0]))
        best = np.argmin(levels * (1 + caution * errors))
        return means[..., best], float(errors[best])
