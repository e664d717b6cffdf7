"""The adaptive method on one block: scale the noise to 1, and filter from the coarsest scale to the finest."""

from dataclasses import dataclass, replace

import numpy as np

from denoise.arrays import to_dtype, working_dtype
from denoise.dsp.gaps import fill_gaps
from denoise.image.colour import OPPONENT, mix_channels
from denoise.image.filter.passes import run_passes
from denoise.image.filter.schedules import Quality, schedule
from denoise.image.noise import shot
from denoise.image.noise.clipping import remove_clipping_bias
from denoise.image.noise.model import MIDDLE, NoiseModel
from denoise.image.pyramid import enlarge, halve
from denoise.image.series.planes import filter_planes
from denoise.progress import Report, ignore_progress

# The filter assumes white noise. For correlated noise, these factors on the measured level served best, by scale:
# on blurred noise, and on the luma and chroma of camera photos, whose flat areas understate their noise.
_BLURRED_FACTORS = np.array([[0.48], [0.85], [0.75]])
_CAMERA_FACTORS = np.array([[1.05, 0.74, 0.74], [0.5, 2.3, 2.3], [0.63, 3.5, 3.5]])
_FULL_GROWTH = 1.5  # of the noise level over an octave
_COARSE_SHARE = 0.7  # of the coarse estimate in the final low frequencies, for correlated noise
_SMALLEST_TO_HALVE = 64


@dataclass(frozen=True)
class BlockDenoiser:
    """What all blocks of one picture share."""

    noise: NoiseModel
    strength: float
    relative_noise: float  # over the picture's contrast
    quality: Quality

    def denoise(self, planes: np.ndarray, workers: int, report: Report) -> np.ndarray:
        """Return the estimate of (channels, *stack, height, width), in its dtype."""
        if not self.strength or not self.noise.spectrum.any():
            return planes
        values = planes.reshape(len(planes), -1, *planes.shape[-2:]).astype(working_dtype(planes.dtype), order="C")
        counted = np.flatnonzero(~np.isnan(self.noise.shot[:, 0]))
        for channel in counted:
            values[channel] = shot.stabilise(values[channel], *self.noise.shot[channel].tolist())
        replace(self, noise=shot.stabilised(self.noise))._clean(values, workers, report)
        for channel in counted:
            gain, dark = self.noise.shot[channel].tolist()
            original = planes[channel].reshape(values.shape[1:])
            # No noise reaches this far under the dark value: these are padding or a mask, and stay.
            values[channel] = np.where(original < dark - 7 * gain, original, shot.restore(values[channel], gain, dark))
        return to_dtype(values, planes.dtype).reshape(planes.shape)

    def _clean(self, values: np.ndarray, workers: int, report: Report) -> None:
        """Denoise floats of shape (channels, planes, height, width) in place."""
        colour, sigmas, filled = self.noise.colour, self._filter_levels(), fill_gaps(values, (2, 3))
        units = np.full(3, sigmas[0].max()) if colour else sigmas[0]  # colour channels are mixed, so they share one
        # Noise below what float32 resolves is no noise, and would overflow the products.
        noisy = np.flatnonzero(units > 1e-7 * np.ptp(filled, axis=None if colour else (1, 2, 3)))
        if len(noisy) == 0:
            return
        pick = slice(None) if len(noisy) == len(values) else noisy
        # A channel with next to no noise, as the chroma of a grey scan, must not outweigh the others.
        sigmas = np.maximum(sigmas[:, pick] / units[pick], 0.1).astype(np.float32)
        filled, units = filled[pick], units[pick, None, None, None].astype(values.dtype)
        scaled = ((filled - filled.mean(axis=(1, 2, 3), keepdims=True)) / units).astype(np.float32, copy=False)
        if colour:
            scaled = mix_channels(OPPONENT, scaled)
        scaled -= self._from_coarsest(scaled, self._level(filled, pick), sigmas, 0, workers, report)
        estimate = values[pick] - (mix_channels(OPPONENT.T, scaled) if colour else scaled) * units
        if not self.noise.is_correlated and not np.ptp(self.noise.curves) and np.isnan(self.noise.shot).all():
            for channel, sigma in enumerate(self.noise.spectrum[pick, MIDDLE] * min(self.strength, 1)):
                remove_clipping_bias(estimate[channel], filled[channel], sigma)
        values[pick] = estimate

    def _filter_levels(self) -> np.ndarray:
        """Return (scales, channels): the level of white noise that the filter should assume."""
        coarse, coarsest = self.noise.spectrum[:, MIDDLE + 1 :].T * self.strength
        factors = _BLURRED_FACTORS
        if self.noise.colour:
            factors = factors * (_CAMERA_FACTORS / factors) ** np.sqrt(self.noise.processed)
        share = np.log(np.minimum(self.noise.growth, _FULL_GROWTH)) / np.log(_FULL_GROWTH)
        return np.array([coarse, coarse, np.sqrt(coarse) * np.sqrt(coarsest)]) * factors**share

    def _level(self, planes: np.ndarray, pick: slice | np.ndarray) -> np.ndarray | None:
        """Return each sample's noise level relative to the picture's, or None if that is 1 throughout."""
        if not np.ptp(self.noise.curves):
            return None
        # A camera smooths its noise more at some brightnesses than at others, so that curve is only half believed.
        curves = self.noise.curves[pick] ** (0.5 if self.noise.is_correlated else 1)
        brightness = halve(planes.mean(axis=0, keepdims=True) if self.noise.colour else planes)
        small = [np.interp(*curve) for curve in zip(brightness, self.noise.brightness[pick], curves, strict=False)]
        return np.broadcast_to(enlarge(np.array(small, np.float32), planes.shape), planes.shape)

    def _from_coarsest(
        self,
        planes: np.ndarray,
        level: np.ndarray | None,
        sigmas: np.ndarray,
        scale: int,
        workers: int,
        report: Report,
    ) -> np.ndarray:
        """Return the estimate of (channels, planes, height, width) at one scale, after the coarser ones.

        Patches cannot see blotches larger than themselves, so the low frequencies come from the scale below.
        """
        if scale + 1 == len(sigmas) or min(planes.shape[2:]) < _SMALLEST_TO_HALVE:
            return self._filtered(planes, level, sigmas, scale, workers, report)
        small, small_level = halve(planes), None if level is None else level[..., ::2, ::2]
        coarse = self._from_coarsest(small, small_level, sigmas, scale + 1, workers, ignore_progress)
        if self.noise.is_correlated:  # strong blotches would also mislead the matching
            planes = planes + enlarge(coarse - small, planes.shape)
        fine = self._filtered(planes, level, sigmas, scale, workers, report)
        change = coarse - halve(fine)
        # Under white noise the finer scale is the better one for all but the lowest frequencies.
        change = (
            change * np.float32(_COARSE_SHARE) if self.noise.is_correlated else enlarge(halve(change), change.shape)
        )
        fine += enlarge(change, planes.shape)
        return fine

    def _filtered(
        self,
        planes: np.ndarray,
        level: np.ndarray | None,
        sigmas: np.ndarray,
        scale: int,
        workers: int,
        report: Report,
    ) -> np.ndarray:
        colour, sigma = self.noise.colour, sigmas[scale, :, None, None, None] / 2**scale
        # Coarse scales supply few frequencies, and more passes help them only under white noise.
        thorough = self.quality == "best" and not self.noise.is_correlated
        quality: Quality = self.quality if scale == 0 else "balanced" if thorough else "fast"
        relative_noise = self.relative_noise / 2**scale

        def run(noisy: np.ndarray, levels: np.ndarray | None, led: bool, progress: Report) -> np.ndarray:
            kind = "grey" if len(noisy) == 1 else "camera" if self.noise.is_correlated else "colour"
            passes, n_guides = schedule(kind, quality, relative_noise), 1 if led else len(noisy)
            return run_passes(noisy, levels, passes, n_guides=n_guides, workers=workers, progress=progress)

        def by_plane(array: np.ndarray) -> np.ndarray:
            return array.swapaxes(0, 1) if colour else array.reshape(-1, 1, *array.shape[2:])

        estimate = filter_planes(
            by_plane(planes / sigma), None if level is None else by_plane(level), run, report, blend=quality != "fast"
        )
        return (estimate.swapaxes(0, 1) if colour else estimate.reshape(planes.shape)) * sigma


def contrast_of(tiles: np.ndarray) -> float:
    """Return the standard deviation of a sample's first channel, with most of the noise averaged away."""
    small = halve(halve(tiles[0].astype(working_dtype(tiles.dtype))))
    known = small[~np.isnan(small)]
    return float(known.std(dtype=float) if known.size else 0) or np.inf
