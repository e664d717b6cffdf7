"""One pass of a fitted model over a recording, piece by piece, and the account that it keeps."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from denoise.blocks import run_tasks
from denoise.eeg.recording import Piece, Recording
from denoise.eeg.steps.sensors import BAD, UNUSUAL, WHILE_CLEANING, CleaningLog, Mark
from denoise.eeg.summary import BURSTS, Clock, StepSummary, Summary
from denoise.progress import Progress


class Account:
    """The logs of the pieces that have been cleaned, each with the sample at which its marks start."""

    def __init__(self, recording: Recording, names: list[str]) -> None:
        inst, self.logs = recording.inst, dict[Piece, tuple[int, list[CleaningLog]]]()
        if recording.is_raw:
            self.clock = Clock(recording.sfreq, inst.info["meas_date"], inst.first_time, names=names)
        else:
            length = len(inst.times) if recording.is_epochs else None
            self.clock = Clock(recording.sfreq, tmin=inst.tmin, epoch_length=length, names=names)

    def summary(self, found: dict[str, str], bads: tuple[str, ...]) -> Summary:
        marks: dict[str, list[Mark]] = defaultdict(list)
        done = sorted(self.logs.items())
        for piece, (origin, logs) in done:
            for name, mark in (entry for log in logs for entry in log.marks):
                start, stop = max(origin + mark.start, piece.start), min(origin + mark.stop, piece.stop)
                if start < stop:  # an event that two pieces share counts in the one where it begins
                    counts = mark.counts and start == origin + mark.start
                    heading = mark.label if mark.label in (BAD, UNUSUAL) else name
                    marks[heading].append(mark._replace(start=start, stop=stop, counts=counts))
        every = [log for _, (_, logs) in done for log in logs]
        energy, length = sum(log.energy for log in every) or 1, sum(piece.stop - piece.start for piece, _ in done)

        def step(text: str, names: Sequence[str]) -> StepSummary:
            removed = sum(log.removed.get(name, 0) for log in every for name in names)
            return self.clock.step(text, [mark for name in names for mark in marks[name]], removed / energy, length)

        steps = {name: step(text, [name]) for name, text in found.items()}
        bursts = step(WHILE_CLEANING, BURSTS) if set(BURSTS) & set(found) else None
        unusual, marked = self.clock.spans(marks[UNUSUAL]), self.clock.spans(marks[BAD])
        return Summary(steps, unusual, True, self.clock, marked, bads, bursts)


class CleaningPass:
    def __init__(self, model: Any, recording: Recording, names: list[str], workers: int, progress: Progress) -> None:
        self.model, self.recording, self.workers, self.progress = model, recording, workers, progress
        self.rows, self.ignored = recording.rows(names), np.isin(names, recording.info["bads"])
        self.pieces = recording.pieces(recording.stretches, len(names))
        self.account = Account(recording, names)
        self.read: set[Piece] = set()
        self.surveyed = 0  # pieces

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"progress": False}  # a callback belongs to the process that gave it

    def everything(self) -> Iterator[tuple[Piece, np.ndarray]]:
        return run_tasks(self._clean, self.pieces, workers=self.workers, progress=self.progress)

    def survey(self) -> None:
        """Fill the account, and keep no samples."""
        for _ in run_tasks(partial(self._clean, only_marks=True), self.pieces, workers=self.workers):
            self.surveyed += 1
            self._report(2 * len(self.pieces))

    def some(self, pieces: Sequence[Piece]) -> Iterator[tuple[Piece, np.ndarray]]:
        yield from run_tasks(self._clean, pieces, workers=self.workers)
        self.read.update(pieces)
        self._report(self.surveyed + len(self.pieces))

    def _report(self, total: int) -> None:
        if callable(self.progress):
            self.progress((self.surveyed + len(self.read)) / total)

    def _clean(self, piece: Piece, only_marks: bool = False) -> tuple[Piece, np.ndarray]:
        start, stop = self.recording.with_margin(piece)
        data, core = self.recording.read_finite(self.rows, start, stop), slice(piece.start - start, piece.stop - start)
        self.account.logs[piece] = start, self.model.clean(data, self.ignored, core, self.recording, start, only_marks)
        return piece, data[:, core]
