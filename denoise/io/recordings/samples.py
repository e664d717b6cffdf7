"""Samples as a file stores them, and changing them in place so that every other byte stays."""

import pickle
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

_PIECE_VALUES = 1 << 21
# Given a channel and the stored values that it must now span, return the factor and shift that make them fit.
Widen = Callable[[int, float, float], tuple[float, float]]


@dataclass(frozen=True)
class Layout:
    """Records that hold a run of each channel in turn. In a multiplexed file, each run is one sample."""

    path: Path
    dtype: str  # as in NumPy, or "<i3"
    offsets: Sequence[int]  # of each channel's first sample, in bytes
    counts: Sequence[int]  # of its samples in a record
    stride: int  # bytes from record to record
    n_records: int

    @classmethod
    def plain(cls, path: Path, dtype: str, n_channels: int, *, multiplexed: bool = True) -> "Layout":
        width = np.dtype(dtype).itemsize
        length = path.stat().st_size // (width * n_channels)
        apart, stride = (width, width * n_channels) if multiplexed else (width * length, width)
        return cls(path, dtype, range(0, apart * n_channels, apart), [1] * n_channels, stride, length)

    def pieces(self) -> Iterator[slice]:
        step = max(1, _PIECE_VALUES // (len(self.counts) * max(self.counts)))
        return (slice(first, min(first + step, self.n_records)) for first in range(0, self.n_records, step))

    def views(self, records: slice, mode: Any = "r") -> list[np.ndarray]:
        """Return each channel's (records, samples, bytes). A mapping of its own frees the memory after each piece."""
        file, width = np.memmap(self.path, mode=mode), int(self.dtype[-1])
        return [
            np.ndarray((self.n_records, count, width), np.uint8, file, offset, (self.stride, width, 1))[records]
            for offset, count in zip(self.offsets, self.counts, strict=True)
        ]

    def decode(self, view: np.ndarray) -> np.ndarray:
        if self.dtype == "<i3":
            return np.pad(view, ((0, 0), (0, 0), (1, 0))).view("<i4").ravel() >> 8
        return view.view(self.dtype).ravel()

    def encode(self, values: np.ndarray, view: np.ndarray) -> None:
        stored = (np.rint(values) if "i" in self.dtype else values).astype(self.dtype.replace("i3", "i4"))
        view[...] = stored.view(np.uint8).reshape(*view.shape[:2], -1)[..., : view.shape[2]]


def add_changes(
    layout: Layout,
    changes: Callable[[int, int], np.ndarray],
    steps: Sequence[float],
    limits: Sequence[tuple[float, float]] | None = None,
    widen: Widen | None = None,
) -> None:
    """Add `changes(start, stop)`, in volts at the highest rate, to a file whose channels have these `steps` of volts.

    What passes a channel's `limits` waits in a temporary file until `widen` has given that channel its new range.
    """
    fastest, spans, waiting = max(layout.counts), dict[int, tuple[float, float]](), []
    with tempfile.TemporaryFile(dir=layout.path.parent) as spool:
        for records in layout.pieces():
            views, piece, beyond = (
                layout.views(records, "r+"),
                changes(records.start * fastest, records.stop * fastest),
                {},
            )
            for row in np.flatnonzero(piece.any(axis=1)).tolist():
                old, change = layout.decode(views[row]), piece[row]
                if len(old) < len(change):
                    change = np.interp(np.arange(len(old)) * len(change) / len(old), np.arange(len(change)), change)
                new = old + change / steps[row]
                if limits and (new.min() <= limits[row][0] - 0.5 or new.max() >= limits[row][1] + 0.5):
                    low, high = spans.get(row, limits[row])
                    spans[row], beyond[row] = (min(low, new.min()), max(high, new.max())), new
                else:
                    layout.encode(new, views[row])
            pickle.dump(beyond, spool)
            waiting.append(records)
        if spans and widen and limits:
            spool.seek(0)
            maps = {row: widen(row, *span) for row, span in spans.items()}
            for records in waiting:
                _rescale(layout, records, maps, pickle.load(spool), limits)


def _rescale(
    layout: Layout,
    records: slice,
    maps: Mapping[int, tuple[float, float]],
    beyond: Mapping[int, np.ndarray],
    limits: Sequence[tuple[float, float]],
) -> None:
    views = layout.views(records, "r+")
    for row, (factor, shift) in maps.items():
        values = beyond[row] if row in beyond else layout.decode(views[row])
        layout.encode(np.clip(values * factor + shift, *limits[row]), views[row])
