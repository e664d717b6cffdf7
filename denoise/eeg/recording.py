"""Unpacking Raw, Epochs and Evoked into continuous stretches, and rebuilding them."""

import threading
from collections.abc import Iterable
from itertools import pairwise
from typing import Any, NamedTuple

import mne
import numpy as np

from denoise.blocks import cuts

_JOINS = ("edge", "bad boundary", "boundary", "new segment")
_MARGIN = 4.0  # s, longer than any step looks around
_PIECE_VALUES, _PIECE_SECONDS = 1_000_000, (30, 120)
_SAMPLE_VALUES, _SAMPLE_SECONDS = 6_000_000, (60, 300)
_SAMPLE_PARTS = 16


class Piece(NamedTuple):
    """Samples `start` to `stop` of a stretch that runs unbroken from `first` to `last`. Epochs lie end to end."""

    start: int
    stop: int
    first: int
    last: int


class Reference(NamedTuple):
    """What has been done across the channels. A fit holds only for data that agrees in all of it."""

    projectors: set[str]
    is_custom: bool
    grade: int | None


class NotFittedError(ValueError, AttributeError):
    """Also an AttributeError, so that hasattr(cleaner, "summary_") is False before the fit."""


class Recording:
    """Read access to an MNE object, which is never changed."""

    def __init__(self, inst: Any) -> None:
        if not isinstance(inst, mne.io.BaseRaw | mne.BaseEpochs | mne.Evoked):
            raise TypeError(
                f"inst is a {type(inst).__name__}, but must be one MNE Raw, Epochs or Evoked. Open a file with "
                "mne.io.read_raw(path). Wrap an array of volts as "
                "mne.io.RawArray(data, mne.create_info(names, sfreq, 'eeg')), or use denoise_signal."
            )
        self.is_raw, self.is_epochs = isinstance(inst, mne.io.BaseRaw), isinstance(inst, mne.BaseEpochs)
        self.is_average = isinstance(inst, mne.Evoked)
        # Loading Epochs drops the rejected ones, which must not happen to the caller's.
        self.inst = inst.copy().load_data() if self.is_epochs and not inst.preload else inst
        self.info, self.sfreq = inst.info, inst.info["sfreq"]
        self._lock = threading.Lock()
        if self.is_raw:
            self.length = int(inst.n_times)
            self.stretches, self.good = _raw_stretches(inst)
            return
        if self.is_epochs and not len(self.inst):
            raise ValueError("The Epochs are empty: every epoch was dropped. See their drop_log.")
        self.trials = self.inst.get_data(copy=False) if self.is_epochs else inst.data[None]
        size = self.trials.shape[2]
        self.length = len(self.trials) * size
        self.stretches = self.good = [(start, start + size) for start in range(0, self.length, size)]

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_lock": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__ = state | {"_lock": threading.Lock()}

    def rows(self, names: Iterable[str]) -> list[int]:
        index = {name: row for row, name in enumerate(self.info.ch_names)}
        return [index[name] for name in names]

    def reference(self, names: list[str]) -> Reference:
        active = (proj for proj in self.info["projs"] if proj["active"] and set(names) & set(proj["data"]["col_names"]))
        custom = bool(self.info["custom_ref_applied"])
        has_meg = {"mag", "grad"} & set(self.info.get_channel_types(self.rows(names)))
        return Reference({proj["desc"] for proj in active}, custom, self.inst.compensation_grade if has_meg else None)

    def check_like(self, names: list[str], fitted: Reference) -> None:
        """Raise unless the recording has the channels that were fitted, in the same reference."""
        if absent := [name for name in names if name not in self.info.ch_names]:
            raise ValueError(f"The recording lacks the fitted channels {absent}. Fit again with picks that both have.")
        own = self.reference(names)
        if differing := fitted.projectors ^ own.projectors:
            raise ValueError(
                f"The projectors {sorted(differing)} are applied in only one of the fitted data and this data. Call "
                "apply_proj() on both, or make the Epochs with proj=False."
            )
        if own.is_custom != fitted.is_custom:
            raise ValueError(
                "Only one of the fitted data and this data was re-referenced. Give both the same reference."
            )
        if own.grade != fitted.grade:
            raise ValueError(
                f"The recording has compensation grade {own.grade}, but the fit had {fitted.grade}. "
                f"Call apply_gradient_compensation({fitted.grade}) on the Raw, or fit again."
            )

    def read(self, rows: list[int], start: int, stop: int) -> np.ndarray:
        """Return a float64 copy of samples that lie within one epoch, or anywhere in a Raw."""
        if self.is_raw:
            with self._lock:
                data = self.inst.get_data(np.array(rows), start, stop)
        else:
            trial, offset = divmod(start, self.trials.shape[2])
            data = self.trials[trial][rows, offset : offset + stop - start]
        if np.iscomplexobj(data):
            raise ValueError("The recording holds complex values. Clean it before the Hilbert transform.")
        return np.require(data, np.float64, ["C", "O", "W"])

    def read_finite(self, rows: list[int], start: int, stop: int) -> np.ndarray:
        data = self.read(rows, start, stop)
        if (infinite := np.isinf(data).any(axis=1)).any():
            name = self.info.ch_names[rows[np.argmax(infinite)]]
            raise ValueError(f"Channel {name!r} holds infinite values. Set them to NaN, or mark the channel as bad.")
        return data

    def pieces(self, stretches: list[tuple[int, int]], n_channels: int) -> list[Piece]:
        """Cut stretches into pieces of bounded size."""
        most = self._samples(_PIECE_VALUES / n_channels, _PIECE_SECONDS)
        return [
            Piece(first + start, first + stop, first, last)
            for first, last in stretches
            for start, stop in pairwise(cuts(last - first, most))
        ]

    def with_margin(self, piece: Piece) -> tuple[int, int]:
        margin = round(_MARGIN * self.sfreq)
        return max(piece.start - margin, piece.first), min(piece.stop + margin, piece.last)

    def sample(self, n_channels: int) -> list[tuple[int, int]]:
        """Choose what to fit on: all the good data or, if that is a lot, parts spread evenly through it."""
        budget = self._samples(_SAMPLE_VALUES / n_channels, _SAMPLE_SECONDS)
        if sum(stop - start for start, stop in self.good) <= budget:
            return [(piece.start, piece.stop) for piece in self.pieces(self.good, n_channels)]
        most = max(budget // _SAMPLE_PARTS, round(8 * self.sfreq))
        parts = [(first + a, first + b) for first, last in self.good for a, b in pairwise(cuts(last - first, most))]
        ends = np.cumsum([stop - start for start, stop in parts])
        count = max(1, round(budget / np.average(lengths := np.diff(ends, prepend=0), weights=lengths)))
        return [parts[index] for index in np.unique(np.searchsorted(ends, (np.arange(count) + 0.5) * ends[-1] / count))]

    def _samples(self, wanted: float, seconds: tuple[int, int]) -> int:
        return int(np.clip(wanted, seconds[0] * self.sfreq, seconds[1] * self.sfreq))

    def rebuild(self, rows: list[int], cleaned: Iterable[tuple[Piece, np.ndarray]]) -> Any:
        """Return a copy in memory with these rows replaced, piece by piece."""
        if self.is_raw:
            raw = self.inst.copy().load_data(verbose="warning")
            for piece, data in cleaned:
                raw[rows, piece.start : piece.stop] = data
            return raw
        result = self.inst.copy()
        trials = result.get_data(copy=False) if self.is_epochs else result.data[None]
        for piece, data in cleaned:
            trial, offset = divmod(piece.start, trials.shape[2])
            trials[trial][rows, offset : offset + data.shape[1]] = data
        return result

    def keep_baseline(self, result: Any, rows: list[int]) -> None:
        """Give each cleaned epoch its old baseline mean again, so that `baseline` still says what is true."""
        if self.is_raw or self.inst.baseline is None:
            return
        times, slack = self.inst.times, 1e-3 / self.sfreq
        inside = (times >= self.inst.baseline[0] - slack) & (times <= self.inst.baseline[1] + slack)
        if inside.any():
            trials = result.get_data(copy=False) if self.is_epochs else result.data[None]
            shift = np.nan_to_num(trials[..., inside][:, rows] - self.trials[..., inside][:, rows]).mean(axis=2)
            for trial, offsets in zip(trials, shift, strict=True):
                trial[rows] -= offsets[:, None]


def _raw_stretches(raw: mne.io.BaseRaw) -> tuple[list[tuple[int, int]], list[tuple[int, int]]]:
    """Return the unbroken stretches to clean, and those of them to fit on. A BAD span is a stretch of its own."""
    notes, length = raw.annotations, int(raw.n_times)
    edges, bad, skipped = {0, length}, [], []
    for onset, duration, description in zip(
        notes.onset - raw.first_time, notes.duration, notes.description, strict=True
    ):
        start, stop = (min(max(round(time * raw.info["sfreq"]), 0), length) for time in (onset, onset + duration))
        text = str(description).lower().removeprefix("comment/")
        if text.startswith(_JOINS):
            edges.update((start, stop) if text.startswith("edge") else (start,))
        elif text.startswith("bad") and stop > start:
            edges.update((start, stop))
            bad.append((start, stop))
            if text.startswith("bad_acq_skip"):
                skipped.append((start, stop))
    ordered = sorted(edges)

    def outside(spans: list[tuple[int, int]]) -> list[tuple[int, int]]:
        free = np.ones(len(ordered) - 1, bool)
        for first, last in np.searchsorted(ordered, spans).reshape(-1, 2):
            free[first:last] = False
        return [stretch for stretch, keep in zip(pairwise(ordered), free, strict=True) if keep]

    return outside(skipped), outside(bad)
