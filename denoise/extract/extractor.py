"""What the extractors share: checks, dtypes and containers, and scikit-learn's protocol for a transformer."""

from dataclasses import asdict, dataclass, replace
from functools import reduce
from math import prod
from typing import Any, Self

import numpy as np

from denoise.arrays import as_real, rewrap, to_dtype, working_dtype

from .frames import Frames


@dataclass(eq=False)
class Extractor:
    """Cuts data into rows and puts them back.

    In a scikit-learn `Pipeline`, `transform` extracts, and `inverse_transform` merges into the data last extracted.
    """

    def _frames(self, data: np.ndarray) -> tuple[np.ndarray, list[Frames]]:
        """Return a view of `data` whose last axes are the ones to cut, and the frames along each of those."""
        raise NotImplementedError

    def _order(self, ndim: int) -> tuple[list[int], int]:
        """Order the axes of (*channels, frames, length) with the features first, and count those."""
        return [*range(ndim - 2), ndim - 1, ndim - 2], ndim - 1

    def extract(self, data: Any) -> np.ndarray:
        """Return the rows, as floats."""
        view, framings = self._frames(np.asarray(as_real(data, "data")))
        cells = np.ascontiguousarray(view, working_dtype(view.dtype))
        for frames in framings:
            cells = frames.cut(np.moveaxis(cells, view.ndim - len(framings), -1))
        order, n_axes = self._order(cells.ndim)
        # Feature by feature in memory, so that cutting and merging copy long runs. Epochs are long runs already.
        cells = cells.transpose(order).copy("C" if framings[0].onsets is None else "K")
        return cells.reshape(prod(cells.shape[:n_axes]), -1).T

    def merge(self, rows: Any, *, like: Any) -> Any:
        """Average overlapping rows into data shaped and typed as `like`, which also fills what no row covers."""
        original, rows = np.asarray(as_real(like, "like")), np.asarray(rows)
        merged = original.astype(working_dtype(original.dtype))
        view, framings = self._frames(merged)
        shape = [*view.shape[: -len(framings)], *(n for each in framings for n in (len(each.starts), each.length))]
        order, n_axes = self._order(len(shape))
        shape = [shape[axis] for axis in order]
        if rows.shape != (needed := (prod(shape[n_axes:]), prod(shape[:n_axes]))) or rows.dtype.kind not in "biuf":
            raise ValueError(
                f"rows has shape {rows.shape} and dtype {rows.dtype}. Pass real numbers of shape {needed}."
            )
        total = rows.T.reshape(shape).transpose(np.argsort(order))
        first = view.ndim - len(framings)
        for frames in framings:
            # Long sums in float32 would lose the digits under a large offset.
            dtype = np.result_type(total, merged) if frames.length <= 16 else float
            total = frames.add(np.moveaxis(total, (first, first + 1), (-2, -1)), dtype)
        count = reduce(np.multiply.outer, (frames.coverage() for frames in framings))
        np.divide(total, count, out=view, where=count > 0)
        return rewrap(merged if np.ma.isMaskedArray(like) else to_dtype(merged, original.dtype), like)

    def fit(self, X: Any, y: object = None) -> Self:
        """There is nothing to learn."""
        return self

    def transform(self, X: Any) -> np.ndarray:
        self.like_ = X
        return self.extract(X)

    def inverse_transform(self, X: Any) -> Any:
        return self.merge(X, like=self.like_)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return asdict(self)

    def set_params(self, **params: Any) -> Self:
        vars(self).update(vars(replace(self, **params)))
        return self

    def __sklearn_clone__(self) -> Self:
        return replace(self)

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags, TransformerTags  # only scikit-learn calls this, so it is loaded

        return Tags(None, TargetTags(required=False), TransformerTags(), requires_fit=False)
