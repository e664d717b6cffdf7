"""Filtering from the coarsest scale to the finest, at the level that the noise has in each place and octave.

Patches cannot see blotches larger than themselves, so the low frequencies come from the scale below.
"""

import json
from dataclasses import dataclass
from importlib.resources import files

import numpy as np

from denoise.image.noise.cells import CELL
from denoise.image.pyramid import enlarge, halve, interpolate
from denoise.image.series.planes import filter_planes
from denoise.progress import Report, ignore_progress

from .passes import run_passes
from .schedules import Quality, schedule

# The filter assumes white noise. `python -m training.correlated` fits the levels at which it best removes any other.
CORRELATED = {name: np.array(x) for name, x in json.loads((files(__package__) / "correlated.json").read_text()).items()}
_WHITE_SCALES = 3
_SMALLEST_TO_HALVE = 64
_LEAST_LEVEL = 0.05  # of the usual one: a clean place or channel must not outweigh the others


def filter_levels(octaves: np.ndarray, colour: bool, correlated: bool) -> np.ndarray:
    """Turn (channels, ..., octaves) of noise into (scales, channels, ...) of white noise for the filter to assume."""
    if not correlated:
        return np.stack([octaves[..., 0]] * _WHITE_SCALES)
    usual, terms = spectrum_terms(octaves, colour)
    kinds = ("luma", "chroma", "chroma") if colour else ("grey",) * len(octaves)
    factors = np.array([each @ CORRELATED[kind].T for each, kind in zip(terms, kinds, strict=True)])
    return np.moveaxis(np.exp(usual + factors), -1, 0)


def spectrum_terms(octaves: np.ndarray, colour: bool) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean logarithm of the levels, and their shape: 1, the steps between octaves, and luma over chroma."""
    least = _LEAST_LEVEL * octaves.max(axis=(0, -1) if colour else -1, keepdims=True)
    logs = np.log(np.maximum(octaves, least) + 1e-300)
    usual = logs.mean(axis=-1, keepdims=True)
    against_chroma = np.broadcast_to(usual[:1] - usual[1:].mean(axis=0) if colour else 0, usual.shape)
    return usual, np.concatenate([np.ones(usual.shape), np.diff(logs), against_chroma], axis=-1)


@dataclass(frozen=True)
class ScaleFilter:
    """The filter for one block. Its planes have shape (channels, planes, height, width)."""

    cells: np.ndarray  # (scales, channels, planes, rows, columns): see `filter_levels`
    colour: bool
    correlated: bool
    relative_noise: float  # over the picture's contrast
    quality: Quality
    workers: int

    def estimate(self, planes: np.ndarray, shading: np.ndarray | None, report: Report, scale: int = 0) -> np.ndarray:
        """Return the estimate at one scale, after the coarser ones. `shading` is a factor on each pixel's level."""
        if scale + 1 == len(self.cells) or min(planes.shape[2:]) < _SMALLEST_TO_HALVE:
            return self._filtered(planes, shading, report, scale)
        small = halve(planes)
        coarse = self.estimate(small, None if shading is None else shading[..., ::2, ::2], ignore_progress, scale + 1)
        if self.correlated:  # strong blotches would also mislead the matching
            planes = planes + enlarge(coarse - small, planes.shape)
        fine = self._filtered(planes, shading, report, scale)
        change = coarse - halve(fine)
        if self.correlated:
            change *= np.float32(CORRELATED["colour from coarser" if self.colour else "grey from coarser"][scale])
        else:  # under white noise the finer scale is the better one for all but the lowest frequencies
            change = enlarge(halve(change), change.shape)
        fine += enlarge(change, planes.shape)
        return fine

    def _filtered(self, planes: np.ndarray, shading: np.ndarray | None, report: Report, scale: int) -> np.ndarray:
        cells = self.cells[scale] / 2**scale
        usual = np.quantile(cells, 0.7, axis=(2, 3), keepdims=True)
        usual = np.maximum(usual, 4 * _LEAST_LEVEL * cells.max(axis=(2, 3), keepdims=True))
        sigma = np.maximum(usual, _LEAST_LEVEL * usual.max(axis=(0, 1) if self.colour else 1, keepdims=True)).astype(
            "f4"
        )
        level = None
        if np.ptp(cells, axis=(2, 3)).any():
            level = interpolate(
                np.maximum(cells / sigma, _LEAST_LEVEL).astype(np.float32), planes.shape, CELL / 2**scale
            )
        if shading is not None:
            level = np.broadcast_to(shading if level is None else shading * level, planes.shape)
        # Coarse scales supply few frequencies, and more passes help them only under white noise.
        thorough = self.quality == "best" and not self.correlated
        quality: Quality = self.quality if scale == 0 else "balanced" if thorough else "fast"

        def run(noisy: np.ndarray, levels: np.ndarray | None, led: bool, progress: Report) -> np.ndarray:
            kind = "grey" if len(noisy) == 1 else "camera" if self.correlated and self.colour else "colour"
            passes, n_guides = schedule(kind, quality, self.relative_noise / 2**scale), 1 if led else len(noisy)
            return run_passes(noisy, levels, passes, n_guides=n_guides, workers=self.workers, progress=progress)

        def by_plane(array: np.ndarray) -> np.ndarray:
            return array.swapaxes(0, 1) if self.colour else array.reshape(-1, 1, *array.shape[2:])

        estimate = filter_planes(
            by_plane(planes / sigma), None if level is None else by_plane(level), run, report, blend=quality != "fast"
        )
        return (estimate.swapaxes(0, 1) if self.colour else estimate.reshape(planes.shape)) * sigma
