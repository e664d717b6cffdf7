"""Textbook top-k for any kind of data: extract rows, fit one basis, rebuild the rows from it, merge."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial, reduce
from math import prod
from typing import Any

import numpy as np

from denoise.arrays import is_lazy
from denoise.blocks import Region, map_blocks, regions, run_tasks
from denoise.dsp.gaps import fill_gaps
from denoise.extract import PatchExtractor, WindowExtractor
from denoise.pca.moments import Moments
from denoise.pca.projector import PCAProjector
from denoise.pca.rules import check_components
from denoise.progress import Progress, reporting, share_of

_ROW_VALUES = 1 << 21  # values in the rows of one block: small enough for the cache
_LAZY_ROW_VALUES = 1 << 28  # the same for one Dask task, which cuts its block up again
_MOST_FEATURES = 8192  # the covariance then takes 0.5 GB


@dataclass(frozen=True)
class TopK:
    """The textbook method, run in blocks so that the rows are never all in memory.

    `span` gives, for each axis of the data, how many samples one row covers: None for all (channels), 1 for a stack.
    The extractor's stride is 1.
    """

    extractor: PatchExtractor | WindowExtractor
    span: Sequence[int | None]

    def denoise(
        self, data: Any, n_components: int | float | str, *, workers: int | None = None, progress: Progress = False
    ) -> Any:
        """Return `data` rebuilt from its own top components."""
        with reporting(progress) as report:
            projector = self.fit(data, n_components, workers=workers, progress=share_of(report, 0, 2))
            return self.rebuild(data, projector, workers=workers, progress=share_of(report, 1, 2))

    def fit(
        self, data: Any, n_components: int | float | str, *, workers: int | None = None, progress: Progress = False
    ) -> PCAProjector:
        """Return the projector of all rows of `data` that hold no NaN."""
        one_row = np.zeros([size or length for size, length in zip(self.span, data.shape, strict=True)], np.uint8)
        n_features = self.extractor.extract(one_row).size
        unit = "patch" if isinstance(self.extractor, PatchExtractor) else "window"
        if n_features > _MOST_FEATURES:
            raise ValueError(f"A {unit} holds {n_features} values, past the limit of {_MOST_FEATURES}. Shrink it.")
        check_components(n_components, n_features, f"the {n_features} values in a {unit}")
        if is_lazy(data):
            pieces = (data[region] for region in self._row_regions(data.shape, _LAZY_ROW_VALUES))
            moments = Moments.of_pieces(partial(self.moments, workers=1), pieces)
        else:
            moments = self.moments(data, workers=workers, progress=progress)
        if moments.count == 0:
            raise ValueError(f"Every {unit} holds a NaN. Use a smaller {unit}, or leave n_components out.")
        return PCAProjector(n_components).fit_moments(moments)

    def moments(self, data: np.ndarray, *, workers: int | None = None, progress: Progress = False) -> Moments:
        """Return the moments of all rows of `data` that hold no NaN."""

        def measure(region: Region) -> Moments:
            return Moments.of(self.extractor.extract(data[region]))

        parts = run_tasks(measure, self._row_regions(data.shape, _ROW_VALUES), workers=workers, progress=progress)
        return reduce(Moments.__add__, parts)

    def rebuild(
        self, data: Any, projector: PCAProjector, *, workers: int | None = None, progress: Progress = False
    ) -> Any:
        """Return `data` with every row replaced by its projection."""
        margin = [(size or 1) - 1 for size in self.span]
        if is_lazy(data):
            in_memory = partial(self.rebuild, projector=projector, workers=1)
            return map_blocks(in_memory, data, block=self._block(data.shape, _LAZY_ROW_VALUES), margin=margin)
        block = self._block(data.shape, _ROW_VALUES)
        project = partial(self._project, projector)
        return map_blocks(project, data, block=block, margin=margin, workers=workers, progress=progress)

    def _project(self, projector: PCAProjector, block: np.ndarray) -> np.ndarray:
        missing = np.isnan(block)
        sliding_axes = tuple(axis for axis, size in enumerate(self.span) if size and size > 1)
        rows = self.extractor.extract(fill_gaps(block, sliding_axes) if sliding_axes else block)
        scores = projector.transform(rows)
        rebuilt = self.extractor.merge(projector.inverse_transform(scores), like=block)
        rebuilt[missing] = block[missing]
        return rebuilt

    def _block(self, shape: Sequence[int], values: int) -> list[int | None]:
        """Return the block size whose rows hold about `values` values, and whose margins are a small part of it."""
        n_rows = max(values // prod(size or length for size, length in zip(self.span, shape, strict=True)), 1)
        cut_axes = [axis for axis, size in enumerate(self.span) if size]
        n_sliding = sum(size is not None and size > 1 for size in self.span)
        block: list[int | None] = [None] * len(shape)
        for axis in reversed(cut_axes):
            size = self.span[axis] or 1
            side = round(n_rows ** (1 / n_sliding)) if size > 1 else n_rows
            block[axis] = most = max(side, 8 * (size - 1), 1)
            n_rows, n_sliding = max(n_rows // min(most, shape[axis]), 1), n_sliding - (size > 1)
        return block

    def _row_regions(self, shape: Sequence[int], values: int) -> list[Region]:
        """Return regions that hold each row exactly once."""
        extras = [(size or 1) - 1 for size in self.span]
        starts = [length - extra for length, extra in zip(shape, extras, strict=True)]
        return [
            tuple(slice(part.start, part.stop + extra) for part, extra in zip(region, extras, strict=True))
            for region in regions(starts, self._block(shape, values))
        ]
