"""The adaptive method on one block: measure the noise, scale it to 1, filter, and put back what was not noise."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from denoise.arrays import working_dtype
from denoise.dsp.counts import restore, stabilise
from denoise.dsp.gaps import fill_gaps
from denoise.progress import Report

from .clipping import remove_clipping_bias
from .colour import OPPONENT, is_grey, mix_channels
from .defects import mend_hot_pixels, remove_stripes
from .false_colour import FalseColour, find_false_colour
from .filter import shot
from .filter.residual import spare_detail
from .filter.scales import ScaleFilter, filter_levels
from .filter.schedules import Quality
from .marks import set_marks_aside
from .mosaic import is_mosaic, join_mosaic, split_mosaic
from .noise.cells import CELL
from .noise.estimation import measure_noise
from .noise.model import NoiseModel
from .pyramid import enlarge, halve, interpolate
from .rounding import round_like

_HEAVY_TAILS = 1.3  # processed noise has more outliers than a Gaussian, and its level is less exactly known


@dataclass(frozen=True)
class BlockDenoiser:
    """What all blocks of one picture share. Without `noise`, each block measures its own."""

    noise: NoiseModel | None
    strength: float
    contrast: float
    quality: Quality

    def denoise(self, planes: np.ndarray, dtype: np.dtype, workers: int, report: Report) -> np.ndarray:
        """Return the estimate of (channels, *stack, height, width). One channel stands for all where they are equal."""
        noise = self.noise
        if is_grey(planes):
            planes, noise = planes[:1], noise and noise.of_grey()
        values, marks = as_floats(planes)
        if not noise and (scale := find_false_colour(values)):
            removed = scale.change(self._removed_along(scale, workers, report))
            return round_like(planes - removed.reshape(planes.shape), planes, dtype)
        mosaic = is_mosaic(values)
        colours = split_mosaic(values) if mosaic else values
        field = np.ones((1, 1, 1, 1, 1))
        if self.strength and not noise:
            noise, field = measure_noise(colours)
        if not (self.strength and noise and noise.spectrum.any()):
            return planes if planes.dtype == dtype else round_like(planes.astype(values.dtype), planes, dtype)
        removed = self.removed(fill_gaps(colours, (2, 3)), noise, field, workers, report)
        estimate = (values - (join_mosaic(removed, values.shape) if mosaic else removed)).reshape(planes.shape)
        if marks is not None:
            np.copyto(estimate, planes, where=marks.reshape(planes.shape))
        return round_like(estimate, planes, dtype)

    def _removed_along(self, scale: FalseColour, workers: int, report: Report) -> np.ndarray:
        # A smooth heat map cannot be told from correlated noise, so under a colour map only white or shot noise goes.
        if not scale.is_tint and measure_noise(scale.values)[0].is_correlated:
            return np.zeros_like(scale.values)
        return scale.values - self.denoise(scale.values, scale.values.dtype, workers, report)

    def removed(
        self, values: np.ndarray, noise: NoiseModel, field: np.ndarray, workers: int, report: Report
    ) -> np.ndarray:
        """Return the noise in floats of shape (channels, planes, height, width)."""
        field = np.broadcast_to(field, (*values.shape[:2], *field.shape[2:]))
        even, white = values.copy(), shot.stabilised(noise)
        for channel in noise.counted:
            even[channel] = stabilise(values[channel], *noise.shot[channel].tolist())
        mended, levels = even.copy(), white.cell_levels(field) * self.strength
        for index in np.ndindex(values.shape[:2]):
            remove_stripes(mended[index], levels[index])
            mend_hot_pixels(mended[index], levels[index])
        relative_noise = self.strength * noise.spectrum[0].mean() / self.contrast
        estimate = mended - self._filtered_out(mended, white, field, relative_noise, workers, report)
        for channel in noise.counted:
            gain, dark = noise.shot[channel].tolist()
            mended[channel] = values[channel] + (mended[channel] ** 2 - even[channel] ** 2) * (gain / 4)
            estimate[channel] = restore(estimate[channel], gain, dark)
        removed = mended - estimate
        self._spare_detail(removed, mended, noise, field)
        estimate = mended - removed
        for channel in noise.counted:
            shot.keep_light(estimate[channel], mended[channel], float(noise.shot[channel, 1]))
        if not noise.is_correlated and not np.ptp(noise.curves):
            for channel in np.flatnonzero(noise.spectrum[:, 0]):
                remove_clipping_bias(
                    estimate[channel], values[channel], noise.spectrum[channel, 0] * min(self.strength, 1)
                )
        removed = np.subtract(values, estimate, out=estimate)
        if not (noisy := field[..., 0] > 0).all():  # what has no noise comes back exactly
            removed *= interpolate(noisy.astype(np.float32), values.shape, CELL)
        return removed

    def _filtered_out(
        self,
        values: np.ndarray,
        noise: NoiseModel,
        field: np.ndarray,
        relative_noise: float,
        workers: int,
        report: Report,
    ) -> np.ndarray:
        colour, removed = noise.colour, np.zeros_like(values)
        cells = filter_levels(noise.spectrum[:, None, None, None] * field * self.strength, colour, noise.is_correlated)
        units = cells[0].max(axis=(1, 2, 3))
        units = np.full(3, units.max()) if colour else units  # colour channels are mixed, so they share one
        # Noise below what float32 resolves is no noise, and would overflow the products.
        noisy = np.flatnonzero(units > 1e-7 * np.ptp(values, axis=None if colour else (1, 2, 3)))
        if len(noisy) == 0:
            return removed
        pick = slice(None) if len(noisy) == len(values) else noisy
        values, units = values[pick], units[pick, None, None, None].astype(values.dtype)
        centre = np.median(values[..., ::7, ::7], axis=(1, 2, 3), keepdims=True)
        scaled = ((values - centre) / units).astype(np.float32, copy=False)
        if colour:
            scaled = mix_channels(OPPONENT, scaled)
        scales = ScaleFilter(cells[:, pick] / units, colour, noise.is_correlated, relative_noise, self.quality, workers)
        scaled -= scales.estimate(scaled, _shading(values, noise, pick), report)
        removed[pick] = (mix_channels(OPPONENT.T, scaled) if colour else scaled) * units
        return removed

    def _spare_detail(self, removed: np.ndarray, values: np.ndarray, noise: NoiseModel, field: np.ndarray) -> None:
        """Put spots and edges back: in each channel, or in the brightness of a colour picture."""
        lost, noisy = (each.mean(axis=0, keepdims=True) if noise.colour else each for each in (removed, values))
        before, half_size = lost.copy() if noise.colour else None, tuple(-(-side // 2) for side in values.shape[2:])
        for channel, plane in np.ndindex(lost.shape[:2]):
            # Spots and edges span several octaves, and must stand out of the noisiest.
            cells = (noise.spectrum[channel] * field[channel, plane]).max(axis=-1) * self.strength
            cells *= _HEAVY_TAILS if noise.is_correlated else 1
            if cells.any():
                cells = np.maximum(cells, cells.max() / 20) / np.sqrt(len(values) / len(noisy))
                levels = interpolate(cells.astype(values.dtype), half_size, CELL / 2)
                spare_detail(lost[channel, plane], noisy[channel, plane], levels, partial(noise.shade, channel))
        if before is not None:
            removed += lost - before


def as_floats(planes: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """Return a copy as (channels, planes, height, width), and where it holds marks for missing data."""
    values = planes.reshape(len(planes), -1, *planes.shape[-2:]).astype(working_dtype(planes.dtype), order="C")
    return values, set_marks_aside(values)


def _shading(planes: np.ndarray, noise: NoiseModel, pick: slice | np.ndarray) -> np.ndarray | None:
    """Return the factor that each pixel's brightness puts on its noise, or None if that is 1 throughout."""
    if not np.ptp(noise.curves):
        return None
    brightness = halve(planes.mean(axis=0, keepdims=True) if noise.colour else planes)
    small = list(map(noise.shade, np.arange(len(noise.curves))[pick], brightness))
    return enlarge(np.array(small, np.float32), planes.shape)


def contrast_of(tiles: np.ndarray) -> float:
    """Return the standard deviation of a sample's first channel, with most of the noise averaged away."""
    values, marks = as_floats(tiles[:1])
    small = halve(halve(values if marks is None else np.where(marks, np.nan, values)))
    known = small[~np.isnan(small)]
    return float(known.std(dtype=float) if known.size else 0) or np.inf
