"""Evenly spaced, overlapping windows over mirrored ends, so that every sample lies in equally many of them.

Signals here have shape (channels, time), and a window is a power-of-two number of hops long.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


class Estimate(NamedTuple):
    """A cleaned signal, and the degrees of freedom that it spends on each sample."""

    values: np.ndarray
    freedom: np.ndarray


def mirrored(signal: np.ndarray, before: int, after: int) -> np.ndarray:
    """Extend `signal` at both ends by reflection."""
    if max(before, after) > signal.shape[1]:
        return np.pad(signal, ((0, 0), (before, after)), "symmetric")
    return np.concatenate([signal[:, :before][:, ::-1], signal, signal[:, ::-1][:, :after]], axis=1)


@dataclass(frozen=True)
class Frames:
    """Windows of `length` samples, `hop` apart, over a signal of `n_samples`."""

    n_samples: int
    length: int
    hop: int

    @property
    def padding(self) -> tuple[int, int]:
        """How far the windows reach past each end."""
        return self.length - self.hop, self.length - self.hop + -self.n_samples % self.hop

    def cut(self, padded: np.ndarray) -> np.ndarray:
        """Return a (channels, windows, length) view of a signal that is already extended by `padding`."""
        return sliding_window_view(padded, self.length, axis=1)[:, :: self.hop]

    def of(self, signal: np.ndarray) -> np.ndarray:
        """Return (channels, windows, length), contiguous for BLAS."""
        return np.ascontiguousarray(self.cut(mirrored(signal, *self.padding)))

    def energy(self, signal: np.ndarray) -> np.ndarray:
        """Return each window's sum of squares."""
        hops = mirrored(signal, *self.padding).reshape(len(signal), -1, self.hop)
        return self._running_sum(np.einsum("cwh,cwh->cw", hops, hops))

    def add(self, windows: np.ndarray) -> np.ndarray:
        """Return the sum of overlapping (channels, windows, length), in either memory order."""
        overlap = self.length // self.hop
        count = windows.shape[1] - overlap + 1
        total = windows[:, overlap - 1 :, : self.hop].copy(order="K")
        for part in range(1, overlap):
            first = overlap - 1 - part
            total += windows[:, first : first + count, part * self.hop : (part + 1) * self.hop]
        return total.reshape(len(windows), -1)[:, : self.n_samples]

    def rebuild(self, basis: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """Return the sum of the windows that have (channels, components, windows) scores in the rows of `basis`."""
        return self.add((basis.T @ scores).mT)

    def spread(self, values: np.ndarray) -> np.ndarray:
        """Return at each sample the sum of (channels, windows) values over the windows that hold it."""
        return np.repeat(self._running_sum(values), self.hop, axis=1)[:, : self.n_samples]

    def _running_sum(self, values: np.ndarray) -> np.ndarray:
        # By doubling: a cumulative sum would lose small values that follow large ones.
        for power in range((self.length // self.hop).bit_length() - 1):
            values = values[:, 1 << power :] + values[:, : -(1 << power)]
        return values
