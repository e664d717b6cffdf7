"""A description of a picture's noise, by channel, brightness and spatial frequency."""

from dataclasses import dataclass

import numpy as np

# The bands' centres in cycles per pixel, and their shares of all frequencies. The last three serve the three scales.
FREQUENCIES = np.array([0.52, 0.35, 0.2, 0.1, 0.05])
_SHARES = np.array([0.36, 0.37, 0.2, 0.05, 0.02])
CORNER, TOP, MIDDLE = range(3)


def pixel_levels(spectrum: np.ndarray) -> np.ndarray:
    """Return each channel's standard deviation per pixel."""
    return np.sqrt(spectrum**2 @ _SHARES)


@dataclass(frozen=True, eq=False)
class NoiseModel:
    """What `estimate_noise` found. Pass it as `sigma=` to treat a series of shots alike.

    At a given brightness and frequency, a channel's noise is as strong as white noise of level
    ``spectrum[channel, band] * curves[channel, knot]``, in the picture's units.

    Attributes
    ----------
    spectrum : (channels, 5) array
        The level in five bands, from the finest to the coarsest.
    brightness, curves : (channels, knots) arrays
        Pixel values, and the factor on the level at each.
    shot : (channels, 2) array
        For shot noise, whose variance is ``gain * (value - dark)``, the gain and dark value. Otherwise NaN.
    colour : bool
        True if the channels are luma, red-blue and green-magenta, which all go by the pixel's mean of R, G and B.
        Otherwise they are the picture's own, and each goes by its own value.
    processed : float
        From 0 to 1, how clearly a camera's own smoothing and compression have shaped the noise.
    """

    spectrum: np.ndarray
    brightness: np.ndarray
    curves: np.ndarray
    shot: np.ndarray
    colour: bool = False
    processed: float = 0.0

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
    def growth(self) -> np.ndarray:
        """How many times stronger each channel's noise is an octave below the middle band: 1 for white noise."""
        middle, coarse = self.spectrum[:, MIDDLE : MIDDLE + 2].T
        return np.divide(coarse, middle, out=np.ones(len(middle)), where=middle > 0)

    @property
    def is_correlated(self) -> bool:
        """Whether neighbouring pixels share their noise, as after demosaicing or compression."""
        return bool(self.growth.max() > 1.15)

    @property
    def channel_names(self) -> list[str]:
        """A label for each channel."""
        if self.colour:
            return ["luma", "red-blue", "green-magenta"]
        return [f"channel {index}" for index in range(len(self.spectrum))] if len(self.spectrum) > 1 else ["grey"]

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
        kind = "correlated" if self.is_correlated else "white" if np.isnan(self.shot).all() else "shot"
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
