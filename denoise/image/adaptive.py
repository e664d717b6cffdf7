"""The adaptive method on one block: scale the noise to 1, and filter from the coarsest scale to the finest."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..arrays import fill_missing, to_dtype, working_dtype
from ..blocks import share_of
from .colour import OPPONENT, mix_channels
from .model import MIDDLE, TOP, NoiseModel
from .passes import run_passes
from .pyramid import enlarge, halve
from .schedules import Quality, schedule
from .sharing import filter_planes

T = dict(l0=1.3, l1=0.1, l2=0.8, c0=0.7, c1=0.8, c2=1.4, post=1.0, pre=1.0, curve=1.0)


@dataclass(frozen=True)
class Plan:
    """What all blocks of one picture share."""

    noise: NoiseModel
    strength: float
    contrast: float  # the standard deviation of the picture without its noise
    quality: Quality

    def denoise(self, planes: np.ndarray, workers: int, report: Callable[[float], None]) -> np.ndarray:
        """Return the estimate of (channels, *stack, height, width), in its dtype."""
        sigmas = self._filter_levels()
        values = planes.reshape(len(planes), -1, *planes.shape[-2:]).astype(working_dtype(planes.dtype), order="C")
        filled = fill_missing(values, (2, 3)) if planes.dtype.kind == "f" else values
        # Colour channels are mixed, so they share a unit.
        units = (sigmas[0].max(keepdims=True).repeat(3) if self.noise.colour else sigmas[0])[:, None, None, None]
        # Noise below what float32 resolves is no noise, and would overflow the products.
        noisy = np.flatnonzero(units.ravel() > 1e-7 * np.ptp(filled, axis=None if self.noise.colour else (1, 2, 3)))
        if len(noisy) == 0:
            return planes
        pick = slice(None) if len(noisy) == len(planes) else noisy
        level = self._level(filled, pick)
        units, filled = units[pick].astype(values.dtype), filled[pick]
        scaled = ((filled - filled.mean(axis=(1, 2, 3), keepdims=True)) / units).astype(np.float32, copy=False)
        if self.noise.colour:
            scaled = mix_channels(OPPONENT, scaled)
        # A channel with next to no noise, as the chroma of a grey scan, must not outweigh the others.
        sigmas = np.maximum(sigmas[:, pick] / units.ravel(), 0.1).astype(np.float32)
        scaled -= self._from_coarsest(scaled, level, sigmas, 0, workers, report)
        values[pick] -= (mix_channels(OPPONENT.T, scaled) if self.noise.colour else scaled) * units
        return to_dtype(values, planes.dtype).reshape(planes.shape)

    def _filter_levels(self) -> np.ndarray:
        """Return (scales, channels): the level of white noise that the filter should assume.

        White noise needs one scale. Correlated noise does its harm below the band in which a scale measures it, so
        each level is raised by a power of how steeply the spectrum grows.
        """
        spectrum = self.noise.spectrum * self.strength
        growth = np.maximum((spectrum[:, MIDDLE + 1] + 1e-300) / (spectrum[:, MIDDLE] + 1e-300), 1)
        powers = np.array([[T[f"l{s}"], T[f"c{s}"], T[f"c{s}"]] for s in range(3)])
        powers = powers if self.noise.colour else powers[:, :1]
        levels = spectrum[:, MIDDLE:].T * growth**powers
        return levels if growth.max() > 1.05 else levels[:1]

    def _level(self, planes: np.ndarray, pick: slice | np.ndarray) -> np.ndarray | None:
        """Return each sample's noise level relative to the picture's, or None if that is 1 throughout."""
        if not np.ptp(self.noise.curves):
            return None
        brightness = halve(planes.mean(axis=0, keepdims=True) if self.noise.colour else planes[pick])
        curves = zip(brightness, self.noise.brightness[pick], self.noise.curves[pick] ** T["curve"], strict=False)
        level = enlarge(np.array([np.interp(*curve) for curve in curves], np.float32), planes.shape)
        return np.broadcast_to(level, planes[pick].shape)

    def _from_coarsest(
        self,
        planes: np.ndarray,
        level: np.ndarray | None,
        sigmas: np.ndarray,
        scale: int,
        workers: int,
        report: Callable[[float], None],
    ) -> np.ndarray:
        """Return the estimate of (channels, planes, height, width) at one scale, after the coarser ones."""
        coarse = None
        if scale + 1 < len(sigmas) and min(planes.shape[2:]) >= 32:
            small, small_level = halve(planes), None if level is None else level[..., ::2, ::2]
            coarse = self._from_coarsest(small, small_level, sigmas, scale + 1, workers, lambda fraction: None)
            planes = planes + T["pre"] * enlarge(coarse - small, planes.shape)
        sigma = sigmas[scale, :, None, None, None] / 2**scale
        quality = "fast" if scale and self.quality == "balanced" else self.quality
        relative_noise = self.strength * self.noise.spectrum[0, MIDDLE] / self.contrast

        def run(noisy: np.ndarray, levels: np.ndarray | None, index: int, count: int) -> np.ndarray:
            passes = schedule(quality, len(noisy), relative_noise)
            n_guides = 1 if self.noise.colour else len(noisy)
            progress = share_of(report, index, count)
            return run_passes(noisy, levels, passes, n_guides=n_guides, workers=workers, progress=progress)

        def by_plane(array: np.ndarray) -> np.ndarray:
            return array.swapaxes(0, 1) if self.noise.colour else array.reshape(-1, 1, *array.shape[2:])

        levels = None if level is None else by_plane(level)
        fine = filter_planes(by_plane(planes / sigma), levels, self.noise.colour, run)
        fine = (fine.swapaxes(0, 1) if self.noise.colour else fine.reshape(planes.shape)) * sigma
        if coarse is not None:
            fine += T["post"] * enlarge(coarse - halve(fine), planes.shape)
        return fine


def contrast_of(tiles: np.ndarray) -> float:
    """Return the standard deviation of a sample's first channel, with most of the noise averaged away."""
    small = halve(halve(tiles[0].astype(working_dtype(tiles.dtype))))
    known = small[~np.isnan(small)]
    return float(known.std(dtype=float) if known.size else 0) or np.inf
