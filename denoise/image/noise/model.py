"""A description of a picture's noise, by channel, brightness and spatial frequency."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from denoise.image.pyramid import interpolate

from .cells import CELL

# The octaves' centres in cycles per pixel, and their shares of all frequencies.
FREQUENCIES = np.array([0.4, 0.2, 0.1, 0.05])
_SHARES = np.array([48, 12, 3, 1]) / 64
N_KNOTS = 12


def pixel_levels(spectrum: np.ndarray) -> np.ndarray:
    """Return each channel's standard deviation per pixel."""
    return np.sqrt(spectrum**2 @ _SHARES)


@dataclass(frozen=True, eq=False)
class NoiseModel:
    """What `estimate_noise` found. Pass it as `sigma=` to treat a series of shots alike.

    At a given brightness and frequency, a channel's noise is as strong as white noise of level
    ``spectrum[channel, octave] * curves[channel, knot]``, in the picture's units.

    Attributes
    ----------
    spectrum : (channels, 4) array
        The level in four octaves, from the finest to the coarsest.
    brightness, curves : (channels, knots) arrays
        Pixel values, and the factor on the level at each.
    shot : (channels, 2) array
        For shot noise, whose variance is ``gain * (value - dark)``, the gain and dark value. Otherwise NaN.
    colour : bool
        True if the channels are luma, red-blue and green-magenta, which all go by the pixel's mean of R, G and B.
        Otherwise they are the picture's own, and each goes by its own value.
    """

    spectrum: np.ndarray
    brightness: np.ndarray
    curves: np.ndarray
    shot: np.ndarray
    colour: bool = False
    _cells: Any = None  # the map, at one value a cell
    _shape: tuple[int, ...] = (1, 1)

    @classmethod
    def white(cls, sigma: float, n_channels: int, *, colour: bool = False) -> "NoiseModel":
        """Return the simplest case: the same level everywhere."""
        spectrum = np.full((n_channels, len(FREQUENCIES)), float(sigma))
        return cls(
            spectrum, np.zeros((n_channels, 1)), np.ones((n_channels, 1)), np.full((n_channels, 2), np.nan), colour
        )

    @property
    def sigma(self) -> float:
        """The noise's standard deviation per pixel, over all channels and the picture's brightnesses."""
        return float(np.sqrt(np.mean(pixel_levels(self.spectrum) ** 2)))

    @property
    def map(self) -> Any:
        """The standard deviation at each pixel of the measured picture, over its channels. Lazy for a Dask array."""
        return interpolate(np.full((1, 1), self.sigma) if self._cells is None else self._cells, self._shape, CELL)

    @property
    def counted(self) -> np.ndarray:
        """The channels with shot noise."""
        return np.flatnonzero(~np.isnan(self.shot[:, 0]))

    @property
    def is_correlated(self) -> bool:
        """Whether neighbouring pixels share their noise, as after demosaicing or compression."""
        return bool(np.ptp(self.spectrum, axis=1).any())

    @property
    def channel_names(self) -> list[str]:
        """A label for each channel."""
        if self.colour:
            return ["luma", "red-blue", "green-magenta"]
        return [f"channel {index}" for index in range(len(self.spectrum))] if len(self.spectrum) > 1 else ["grey"]

    def shade(self, channel: int, values: np.ndarray) -> np.ndarray:
        """Return the factor on a channel's level at pixel values."""
        curve = self.curves[channel]
        if not np.ptp(curve):
            return np.broadcast_to(np.float32(curve[0]), values.shape)
        return np.interp(values, self.brightness[channel], curve).astype(np.float32)

    def cell_levels(self, field: np.ndarray) -> np.ndarray:
        """Return the level in the picture's own channels at its usual brightness, under a factor on each cell."""
        levels = pixel_levels(self.spectrum[:, None, None, None] * field)
        return np.sqrt(np.mean(levels**2, axis=0, keepdims=True)).repeat(3, axis=0) if self.colour else levels

    def of_grey(self) -> "NoiseModel":
        """Return the noise of the first channel, in a picture whose channels are all equal."""
        spectrum = self.spectrum[:1] / (np.sqrt(3) if self.colour and np.ptp(self.spectrum) else 1)
        return NoiseModel(spectrum, self.brightness[:1], self.curves[:1], self.shot[:1])

    def by_brightness(self) -> tuple[np.ndarray, np.ndarray]:
        """Return pixel values, and each channel's standard deviation at them."""
        values = np.linspace(self.brightness.min(), self.brightness.max(), 32)
        factors = [np.interp(values, *curve) for curve in zip(self.brightness, self.curves, strict=True)]
        return values, pixel_levels(self.spectrum)[:, None] * factors

    def by_frequency(self) -> tuple[np.ndarray, np.ndarray]:
        """Return frequencies in cycles per pixel, and each channel's level at them."""
        return FREQUENCIES[::-1].copy(), self.spectrum[:, ::-1].copy()

    def __str__(self) -> str:
        if not self.spectrum.any():
            return "no noise"
        kind = "correlated" if self.is_correlated else "shot" if len(self.counted) else "white"
        parts = [f"{kind} noise, sigma {self.sigma:.3g}"]
        levels = pixel_levels(self.spectrum)
        if levels.max() > 1.1 * levels.min():
            if self.colour:
                parts[0] += f" (luma {levels[0]:.3g}, chroma {np.sqrt(np.mean(levels[1:] ** 2)):.3g})"
            else:
                parts[0] += f" ({levels.min():.3g} to {levels.max():.3g} by channel)"
        if self.is_correlated:
            parts.append(f"blotches as of sigma {np.sqrt(np.mean(self.spectrum[:, -1] ** 2)):.3g}")
        if np.ptp(self.curves):
            parts.append(f"varying with brightness by {self.curves.min():.1f}x to {self.curves.max():.1f}x")
        return ", ".join(parts)

    def __repr__(self) -> str:
        return f"<NoiseModel: {self}>"
