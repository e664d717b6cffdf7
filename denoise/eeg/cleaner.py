"""The public face: `clean` and `Cleaner`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import mne
import numpy as np
from mne.utils import logger, warn

from denoise.blocks import run_tasks, worker_count
from denoise.eeg.adaptive import Adaptive
from denoise.eeg.channels import Group, pick_groups
from denoise.eeg.lazy import CleanedRaw
from denoise.eeg.recording import NotFittedError, Piece, Recording
from denoise.eeg.steps.sensors import UNUSUAL, CleaningLog
from denoise.eeg.summary import STEPS, Clock, StepSummary, Summary, count_labels
from denoise.progress import Progress

if TYPE_CHECKING:
    from denoise.eeg.textbook import Textbook


def clean(
    inst: Any,
    *,
    steps: str | Sequence[str] = "auto",
    n_components: int | float | str | None = None,
    picks: Any = None,
    workers: int | None = None,
    progress: Progress = False,
) -> Any:
    """Remove mains hum, blinks, bursts and sensor noise from EEG or MEG.

    Each step acts only where it recognises its artifact, so activity that is merely large or rare stays. The data
    need not be filtered first, and keeps its drift and offsets. What was done goes to MNE's log; use `Cleaner` to get
    it as an object.

    Parameters
    ----------
    inst : mne.io.Raw, mne.Epochs or mne.Evoked
        At least 2 s of data (any length for an Evoked). It is not changed, and need not be preloaded.
    steps : "auto", or any of "line", "bursts", "blinks", "sensor"
        The steps to try. They always run in that order.
    n_components : int, float or "auto", optional
        Use textbook PCA across channels instead: keep this many components, or this share of the variance. In EEG
        the largest components tend to be the artifacts, so this is for study rather than for cleaning.
    picks : str, list or slice, optional
        The channels to clean, as in MNE; by default EEG and MEG. Bad and stim channels never change.
    workers : int, optional
        Threads to use; by default one per core. The result does not depend on it.
    progress : bool or callable
        Show a bar, or call this with the finished fraction.

    Returns
    -------
    mne.io.Raw, mne.Epochs or mne.Evoked
        A cleaned copy in memory, with everything but the picked channels' samples as it was.

    Examples
    --------
    >>> import mne, numpy as np
    >>> from denoise import eeg
    >>> brain = 1e-6 * np.random.default_rng(0).normal(size=(4, 5000)).cumsum(axis=1)
    >>> hum = 2e-5 * np.sin(2 * np.pi * 50 * np.arange(5000) / 250)
    >>> with mne.use_log_level("warning"):
    ...     raw = mne.io.RawArray(brain + hum, mne.create_info(4, 250, "eeg"))
    ...     cleaned = eeg.clean(raw, steps="line")
    >>> bool(np.std(cleaned.get_data() - brain) < 0.02 * np.std(hum))
    True
    """
    cleaner = Cleaner(steps=steps, n_components=n_components, picks=picks, workers=workers, progress=progress)
    return cleaner.fit(inst).apply(inst)


class Cleaner:
    """Learn a recording's artifacts once, and remove them from it or from others of the same session.

    Parameters
    ----------
    steps, n_components, picks, workers, progress
        As for `clean`.

    Attributes
    ----------
    ch_names_ : list of str
        The channels that are cleaned.
    summary_ : Summary
        After `fit`, what was found. After `apply`, also which spans changed and how much power went.

    Examples
    --------
    >>> import mne, numpy as np
    >>> from denoise import eeg
    >>> brain = 1e-6 * np.random.default_rng(0).normal(size=(4, 10000)).cumsum(axis=1)
    >>> hum = 2e-5 * np.sin(2 * np.pi * 60 * np.arange(10000) / 250)
    >>> with mne.use_log_level("warning"):
    ...     raw = mne.io.RawArray(brain + hum, mne.create_info(4, 250, "eeg"))
    ...     cleaner = eeg.Cleaner().fit(raw.copy().crop(0, 20))
    ...     cleaned = cleaner.apply(raw.copy().crop(20))
    >>> cleaner.summary_["line"].found[:12]
    'hum at 60 Hz'
    """

    def __init__(
        self,
        *,
        steps: str | Sequence[str] = "auto",
        n_components: int | float | str | None = None,
        picks: Any = None,
        workers: int | None = None,
        progress: Progress = False,
    ) -> None:
        self.steps = steps
        self.n_components = n_components
        self.picks = picks
        self.workers = workers
        self.progress = progress

    def fit(self, inst: Any) -> Self:
        """Learn from a Raw, Epochs or Evoked. BAD spans are left out, and a long recording is only sampled."""
        recording = Recording(inst)
        steps = self._checked_steps(recording)
        worker_count(self.workers)
        groups = pick_groups(recording.info, self.picks)
        self._model = self._fitted_model(recording, groups, steps)
        self.ch_names_ = [name for group in groups for name in group.names]
        self._sfreq, self._reference = recording.sfreq, recording.reference(self.ch_names_)
        self._clock: Clock | None = None
        self._logs: dict[Piece, tuple[int, list[CleaningLog]]] = {}
        return self

    def apply(self, inst: Any, *, preload: bool = True) -> Any:
        """Return a cleaned copy of a recording with the fitted channels, in any order.

        With ``preload=False`` the result is a Raw that is cleaned piece by piece as it is read, so that ``save`` writes
        a recording of any length in bounded memory. `summary_` then covers what has been read so far, and a `progress`
        callable is called as reading goes on.
        """
        self._require_fit()
        recording = Recording(inst.copy() if not preload and isinstance(inst, mne.io.BaseRaw) else inst)
        self._check_match(recording, preload)
        model, rows = self._model, recording.rows(self.ch_names_)
        ignored = np.isin(self.ch_names_, recording.info["bads"])
        self._clock, self._logs = _clock(recording), {}
        logs, workers = self._logs, worker_count(self.workers)

        def clean_piece(piece: Piece) -> tuple[Piece, np.ndarray]:
            start, stop = recording.with_margin(piece)
            data, core = recording.read_finite(rows, start, stop), slice(piece.start - start, piece.stop - start)
            logs[piece] = start, model.clean(data, ignored, core, recording.is_average)
            return piece, data[:, core]

        def clean_pieces(pieces: Sequence[Piece]) -> Iterator[tuple[Piece, np.ndarray]]:
            if preload:
                yield from run_tasks(clean_piece, pieces, workers=workers, progress=self.progress)
                return
            yield from run_tasks(clean_piece, pieces, workers=workers)
            if callable(self.progress):
                self.progress(len(logs) / total)

        pieces = recording.pieces(recording.stretches, len(rows))
        total = len(pieces)
        if not preload:
            return CleanedRaw(recording, rows, pieces, clean_pieces, min(workers, 4))
        result = recording.rebuild(rows, clean_pieces(pieces))
        if self.n_components is None:
            recording.keep_baseline(result, rows)
        logger.info(str(self.summary_))
        return result

    @property
    def summary_(self) -> Summary:
        self._require_fit()
        found, clock = self._model.found(), self._clock
        if clock is None:
            return Summary({name: StepSummary(text) for name, text in found.items()})
        marks: dict[str, list[tuple[str, int, int]]] = {name: [] for name in (*found, UNUSUAL)}
        done = sorted(self._logs.items())
        for piece, (origin, logs) in done:
            for name, (label, start, stop) in (entry for log in logs for entry in log.marks):
                start, stop = max(origin + start, piece.start), min(origin + stop, piece.stop)
                if start < stop:
                    marks[UNUSUAL if label == UNUSUAL else name].append((label, start, stop))
        every = [log for _, (_, logs) in done for log in logs]
        energy, length = sum(log.energy for log in every) or 1, sum(piece.stop - piece.start for piece, _ in done)
        steps = {
            name: clock.step(text, marks[name], sum(log.removed.get(name, 0) for log in every) / energy, length)
            for name, text in found.items()
        }
        if "bursts" in steps and found["bursts"] != "does not apply":
            steps["bursts"] = replace(steps["bursts"], found=count_labels(steps["bursts"].spans) or "no bursts")
        return Summary(steps, tuple(clock.span(*mark) for mark in clock.merged(marks[UNUSUAL])), True, clock)

    def _fitted_model(self, recording: Recording, groups: list[Group], steps: list[str]) -> "Adaptive | Textbook":
        if self.n_components is None:
            return Adaptive(recording, groups, steps)
        from denoise.eeg.textbook import Textbook  # loads scikit-learn

        return Textbook(recording, groups, self.n_components)

    def _require_fit(self) -> None:
        if not hasattr(self, "ch_names_"):
            raise NotFittedError("This Cleaner has not been fitted. Call fit(recording) first.")

    def _checked_steps(self, recording: Recording) -> list[str]:
        if isinstance(self.steps, str) and self.steps == "auto":
            return list(STEPS)
        if self.n_components is not None:
            raise ValueError(f"steps={self.steps!r} does not apply to textbook PCA. Drop steps or n_components.")
        chosen = list(self.steps) if np.iterable(self.steps) and not isinstance(self.steps, str) else [self.steps]
        if not chosen or any(step not in STEPS for step in chosen):
            raise ValueError(
                f"steps={self.steps!r} is not valid. Pass 'auto', or any of {', '.join(map(repr, STEPS))}."
            )
        if recording.is_average and {"blinks", "bursts"} & set(chosen):
            raise ValueError(
                f"steps={self.steps!r} does not apply to an Evoked: blinks and bursts cannot be recognised after "
                "averaging. Clean the Raw or the Epochs."
            )
        return [step for step in STEPS if step in chosen]

    def _check_match(self, recording: Recording, preload: bool) -> None:
        if not (preload or recording.is_raw):
            raise ValueError("preload=False applies only to a Raw. Leave it out for Epochs and Evoked.")
        recording.check_like(self.ch_names_, self._reference)
        if self.n_components is None and not np.isclose(recording.sfreq, self._sfreq, rtol=1e-6):
            raise ValueError(
                f"The recording is sampled at {recording.sfreq:g} Hz, but the fit was at {self._sfreq:g} Hz. "
                "Clean before resampling, or fit again."
            )
        if self.picks is None:
            present = (name for group in pick_groups(recording.info, None) for name in group.names)
            if extra := [name for name in present if name not in self.ch_names_]:
                warn(f"The channels {extra} were not part of the fit, and stay as they are.", module="denoise")


def _clock(recording: Recording) -> Clock:
    inst = recording.inst
    if recording.is_raw:
        return Clock(recording.sfreq, inst.info["meas_date"], inst.first_time)
    return Clock(recording.sfreq, tmin=inst.tmin, epoch_length=len(inst.times) if recording.is_epochs else None)
