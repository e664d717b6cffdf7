"""Frames along the last axis of an array, and overlap-add: the one traversal behind every extractor and transform."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def mirrored(data: np.ndarray, before: int, after: int) -> np.ndarray:
    """Extend the last axis at both ends by reflection."""
    if max(before, after) > data.shape[-1]:
        return np.pad(data, [(0, 0)] * (data.ndim - 1) + [(before, after)], "symmetric")
    return np.concatenate([data[..., :before][..., ::-1], data, data[..., ::-1][..., :after]], axis=-1)


@dataclass(frozen=True, eq=False)
class Frames:
    """Frames of `length` samples, `hop` apart, over `n_samples`. They are arrays of (..., frames, length).

    Without `padding`, a last frame is moved back to end with the data. With "mirror" or "zeros", frames run past both
    ends, so that every sample lies in equally many. `onsets` places frames freely.
    """

    n_samples: int
    length: int
    hop: int = 1
    padding: str | None = None
    onsets: np.ndarray | None = None

    @property
    def margins(self) -> tuple[int, int]:
        """How far the frames reach past each end."""
        overhang = self.length - self.hop
        return (overhang, overhang + -self.n_samples % self.hop) if self.padding else (0, 0)

    @cached_property
    def starts(self) -> np.ndarray:
        """Each frame's first sample, counted from the start of the padding."""
        last = self.n_samples + sum(self.margins) - self.length
        return np.arange(0, last + self.hop, self.hop).clip(max=last) if self.onsets is None else self.onsets

    @property
    def _n_even(self) -> int:
        """The frames that lie on the grid of hops."""
        return (self.n_samples + sum(self.margins) - self.length) // self.hop + 1 if self.onsets is None else 0

    def cut(self, data: np.ndarray) -> np.ndarray:
        """Return the frames, as a view where they are evenly spaced."""
        frames = sliding_window_view(self._padded(data), self.length, axis=-1)
        on_grid = self.onsets is None and (frames.shape[-2] - 1) % self.hop == 0
        return frames[..., :: self.hop, :] if on_grid else frames[..., self.starts, :]

    def add(self, frames: np.ndarray, dtype: Any = None) -> np.ndarray:
        """Return the sum of overlapping frames. It follows their order in memory, so that each step is a long run."""
        hop, n_even, lead = self.hop, self._n_even, frames.shape[:-2]
        n_hops = -(-(self.n_samples + sum(self.margins)) // hop)
        total = np.zeros_like(frames, dtype, shape=(*lead, n_hops, hop))
        for part, first in enumerate(range(0, self.length, hop) if n_even else ()):
            total[..., part : part + n_even, : self.length - first] += frames[..., :n_even, first : first + hop]
        total = total.reshape(*lead, -1)
        for index in range(n_even, frames.shape[-2]):
            total[..., self.starts[index] : self.starts[index] + self.length] += frames[..., index, :]
        return total[..., self.margins[0] :][..., : self.n_samples]

    def coverage(self, taper: np.ndarray | None = None) -> np.ndarray:
        """Return at each sample the number of frames that hold it, or the sum of their tapers."""
        if taper is not None:
            return self.add(np.tile(taper, (len(self.starts), 1)))
        begun = np.bincount(self.starts, minlength=self.n_samples + sum(self.margins)).cumsum()
        begun[self.length :] -= begun[: -self.length].copy()
        return begun[self.margins[0] :][: self.n_samples].astype(np.float32)

    def merge(self, frames: np.ndarray, taper: np.ndarray) -> np.ndarray:
        """Return the mean of overlapping frames, each weighted by `taper`."""
        return self.add(frames * taper) / self.coverage(taper)

    def energy(self, data: np.ndarray) -> np.ndarray:
        """Return each frame's sum of squares. Like `spread`, it takes padded frames that are 2**n hops long."""
        hops = self._padded(data).reshape(*data.shape[:-1], -1, self.hop)
        return self._running_sum(np.einsum("...h,...h->...", hops, hops))

    def spread(self, values: np.ndarray) -> np.ndarray:
        """Return at each sample the sum of one value a frame, over the frames that hold it."""
        return np.repeat(self._running_sum(values), self.hop, axis=-1)[..., : self.n_samples]

    def _padded(self, data: np.ndarray) -> np.ndarray:
        if self.padding == "zeros":
            return np.pad(data, [(0, 0)] * (data.ndim - 1) + [self.margins])
        return mirrored(data, *self.margins) if self.padding else data

    def _running_sum(self, values: np.ndarray) -> np.ndarray:
        # By doubling: a cumulative sum would lose small values that follow large ones.
        for power in range((self.length // self.hop).bit_length() - 1):
            values = values[..., 1 << power :] + values[..., : -(1 << power)]
        return values
