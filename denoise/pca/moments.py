"""The count, mean and scatter of rows: all that PCA needs, and mergeable, so rows can come in pieces."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

_CHUNK_VALUES = 1 << 16  # a centred chunk of this many float64 values stays in the L2 cache


@dataclass(frozen=True)
class Moments:
    """Add two of these to get the moments of both sets of rows."""

    count: int
    mean: np.ndarray
    scatter: np.ndarray  # sum of outer products of the centred rows

    @classmethod
    def of(cls, rows: np.ndarray) -> "Moments":
        """Measure the rows that hold no NaN, in float64."""
        n_rows, n_features = rows.shape
        total, scatter = np.zeros(n_features), np.zeros((n_features, n_features))
        if n_rows == 0:
            return cls(0, total, scatter)
        # Products of uncentred data lose their digits to any offset. A rough centre is enough to prevent that.
        centre = rows[:: max(1, n_rows // 64)].mean(axis=0, dtype=np.float64)
        step = max(_CHUNK_VALUES // n_features, 8 * n_features)
        for start in range(0, n_rows, step):
            chunk = rows[start : start + step] - centre
            total += np.ones(len(chunk)) @ chunk
            scatter += chunk.T @ chunk
        if np.isnan(total).any() and (incomplete := np.isnan(rows).any(axis=1)).any():
            return cls.of(rows[~incomplete])
        return cls(n_rows, centre + total / n_rows, scatter - np.outer(total, total) / n_rows)

    @staticmethod
    def of_pieces(measure: Callable[[np.ndarray], "Moments"], pieces: Iterable[Any]) -> "Moments":
        """Measure lazy pieces with Dask, and merge pairwise so that few results are held at once."""
        import dask

        parts = [dask.delayed(measure)(piece) for piece in pieces]
        while len(parts) > 1:
            parts = [sum(parts[start + 1 : start + 2], parts[start]) for start in range(0, len(parts), 2)]
        return parts[0].compute()

    def __add__(self, other: "Moments") -> "Moments":
        if not (self.count and other.count):
            return self if self.count else other
        count = self.count + other.count
        shift = other.mean - self.mean
        between = np.outer(shift, shift) * (self.count * other.count / count)
        return Moments(count, self.mean + shift * (other.count / count), self.scatter + other.scatter + between)

    @property
    def covariance(self) -> np.ndarray:
        """The sample covariance."""
        return self.scatter / max(self.count - 1, 1)
