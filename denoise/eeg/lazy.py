"""A Raw that is cleaned a piece at a time, as it is read."""

from bisect import bisect_right
from typing import Any

import mne
import numpy as np

from denoise.eeg.passes import CleaningPass
from denoise.eeg.recording import Piece

_MOST_AHEAD = 4  # pieces


class _PieceReader:
    """Cleans a few pieces ahead, one per worker, and keeps only those."""

    def __init__(self, run: CleaningPass) -> None:
        self.run, self.recording, self.rows, self.pieces = run, run.recording, run.rows, run.pieces
        self.ahead = min(run.workers, _MOST_AHEAD)
        self.stops = [piece.stop for piece in run.pieces]
        self.ready: dict[Piece, np.ndarray] = {}
        self.calibration = np.array([channel["range"] * channel["cal"] for channel in run.recording.info["chs"]])

    def __deepcopy__(self, memo: dict) -> "_PieceReader":
        return self  # copies of the Raw read the same data, and count towards the same summary

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"ready": {}}

    def read(self, start: int, stop: int) -> np.ndarray:
        data = self.recording.read(list(range(len(self.calibration))), start, stop)
        index = bisect_right(self.stops, start)
        while index < len(self.pieces) and (piece := self.pieces[index]).start < stop:
            ready = self.ready
            if piece not in ready:
                ready = self.ready = dict(self.run.some(self.pieces[index : index + self.ahead]))
            first, last = max(start, piece.start), min(stop, piece.stop)
            data[self.rows, first - start : last - start] = ready[piece][:, first - piece.start : last - piece.start]
            index += 1
        return data


class CleanedRaw(mne.io.BaseRaw):
    """The result of `Cleaner.apply(raw, preload=False)`."""

    def __init__(self, run: CleaningPass) -> None:
        raw = run.recording.inst
        super().__init__(
            raw.info.copy(),
            first_samps=[raw.first_samp],
            last_samps=[raw.last_samp],
            filenames=raw.filenames[:1],  # so that MNE refuses to save over the file being read
            raw_extras=[{"source": _PieceReader(run)}],
            verbose="warning",
        )
        notes = raw.annotations.copy()
        if notes.orig_time is None:
            notes.onset -= raw.first_time  # set_annotations adds it again
        self.set_annotations(notes, emit_warning=False)

    def _read_segment_file(
        self, data: np.ndarray, idx: Any, fi: int, start: int, stop: int, cals: Any, mult: np.ndarray | None
    ) -> None:
        """The hook that MNE documents for readers. `mult` includes the calibration, which our samples already have."""
        source = self._raw_extras[fi]["source"]
        first = source.recording.inst.first_samp
        samples = source.read(start - first, stop - first)[idx]
        data[:] = samples if mult is None else mult @ (samples / source.calibration[idx, None])
