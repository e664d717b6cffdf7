"""The public face: `clean` and `Cleaner`."""

from collections.abc import Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any, Self

import mne
import numpy as np
from mne.utils import logger, warn

from denoise.blocks import worker_count
from denoise.eeg.adaptive import Adaptive
from denoise.eeg.channels import Group, pick_groups
from denoise.eeg.lazy import CleanedRaw
from denoise.eeg.passes import Account, CleaningPass
from denoise.eeg.recording import NotFittedError, Recording
from denoise.eeg.steps.line import LOWEST_MAINS
from denoise.eeg.summary import BURSTS, STEPS, StepSummary, Summary
from denoise.progress import Progress

if TYPE_CHECKING:
    from denoise.eeg.textbook import Textbook


def clean(
    inst: Any,
    *,
    steps: str | Sequence[str] = "auto",
    n_components: int | float | str | None = None,
    picks: Any = None,
    line_freq: float | None = None,
    annotate: bool = True,
    workers: int | None = None,
    progress: Progress = False,
) -> Any:
    """Remove mains hum, bad channels, eye activity, heartbeat, bursts and sensor noise from EEG or MEG.

    Each step acts only where it recognises its artifact, so activity that is merely large or rare stays. The data
    need not be filtered first, and keeps its drift and offsets. What was done goes to MNE's log; use `Cleaner` to get
    it as an object.

    Parameters
    ----------
    inst : mne.io.Raw, mne.Epochs or mne.Evoked
        At least 2 s of data (any length for an Evoked). It is not changed, and need not be preloaded.
    steps : "auto", or any of "line", "channels", "pops", "muscle", "blinks", "heart", "movement", "sensor"
        The steps to try. They always run in that order. "bursts" names pops, muscle and movement.
    n_components : int, float or "auto", optional
        Use textbook PCA across channels instead: keep this many components, or this share of the variance. In EEG
        the largest components tend to be the artifacts, so this is for study rather than for cleaning.
    picks : str, list or slice, optional
        The channels to clean, as in MNE; by default EEG and MEG. Bad and stim channels never change.
    line_freq : float, optional
        The mains frequency in Hz. By default ``info["line_freq"]``; where that is not set, both 50 and 60 Hz are tried.
    annotate : bool
        Mark the artifacts of a Raw that cannot be mended as ``BAD_denoise``, so that MNE's epoching rejects them.
    workers : int, optional
        Threads to use; by default one per core. The result does not depend on it.
    progress : bool or callable
        Show a bar, or call this with the finished fraction.

    Returns
    -------
    mne.io.Raw, mne.Epochs or mne.Evoked
        A cleaned copy in memory, with everything but the picked channels' samples as it was, apart from the new
        annotations and from bad channels that cannot be rebuilt, which join ``info["bads"]``.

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
    cleaner = Cleaner(
        steps=steps,
        n_components=n_components,
        picks=picks,
        line_freq=line_freq,
        annotate=annotate,
        workers=workers,
        progress=progress,
    )
    return cleaner._fit(inst, remember=True).apply(inst)


class Cleaner:
    """Learn a recording's artifacts once, and remove them from it or from others of the same session.

    Parameters
    ----------
    steps, n_components, picks, line_freq, annotate, workers, progress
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
        line_freq: float | None = None,
        annotate: bool = True,
        workers: int | None = None,
        progress: Progress = False,
    ) -> None:
        self.steps = steps
        self.n_components = n_components
        self.picks = picks
        self.line_freq = line_freq
        self.annotate = annotate
        self.workers = workers
        self.progress = progress

    def fit(self, inst: Any) -> Self:
        """Learn from a Raw, Epochs or Evoked. BAD spans are left out, and a long recording is only sampled."""
        return self._fit(inst, remember=False)

    def _fit(self, inst: Any, remember: bool) -> Self:
        recording = Recording(inst)
        steps = self._checked_steps(recording)
        self._check_options()
        groups = pick_groups(recording.info, self.picks)
        self._model = self._fitted_model(recording, groups, steps, remember)
        self.ch_names_ = [name for group in groups for name in group.names]
        self._sfreq, self._reference = recording.sfreq, recording.reference(self.ch_names_)
        self._account: Account | None = None
        return self

    def apply(self, inst: Any, *, preload: bool = True) -> Any:
        """Return a cleaned copy of a recording with the fitted channels, in any order.

        With ``preload=False`` the result is a Raw that is cleaned piece by piece as it is read, so that ``save`` writes
        a recording of any length in bounded memory. A `progress` callable is called as reading goes on. Its annotations
        must be known at once, so the recording is gone through a first time here, unless ``annotate=False``; `summary_`
        then covers only what has been read so far.
        """
        self._require_fit()
        recording = Recording(inst.copy() if not preload and isinstance(inst, mne.io.BaseRaw) else inst)
        self._check_match(recording, preload)
        run = CleaningPass(self._model, recording, self.ch_names_, worker_count(self.workers), self.progress)
        self._account = run.account
        annotates = self.annotate and recording.is_raw and self._model.marks_spans
        if preload:
            result = recording.rebuild(run.rows, run.everything())
            if self.n_components is None:
                recording.keep_baseline(result, run.rows)
            logger.info(str(self.summary_))
        else:
            if annotates:
                run.survey()
            result = CleanedRaw(run)
        result.info["bads"] += [name for name in self._model.bads if name not in result.info["bads"]]
        if annotates and (marked := self.summary_.marked):
            onsets, durations = zip(*((span.start, span.stop - span.start) for span in marked), strict=True)
            result.annotations.append(np.add(onsets, result.first_time), durations, marked[0].label)
        return result

    @property
    def summary_(self) -> Summary:
        self._require_fit()
        found, bads = self._model.found(), tuple(self._model.bads)
        if self._account is not None:
            return self._account.summary(found, bads)
        steps = {name: StepSummary(text) for name, text in found.items()}
        return Summary(steps, bads=bads, _bursts=next((steps[name] for name in BURSTS if name in steps), None))

    def _fitted_model(
        self, recording: Recording, groups: list[Group], steps: list[str], remember: bool
    ) -> "Adaptive | Textbook":
        if self.n_components is None:
            return Adaptive(recording, groups, steps, self.line_freq or recording.info["line_freq"], remember)
        from denoise.eeg.textbook import Textbook  # loads scikit-learn

        return Textbook(recording, groups, self.n_components)

    def _check_options(self) -> None:
        worker_count(self.workers)
        mains = self.line_freq
        if mains is not None and (
            isinstance(mains, bool) or not isinstance(mains, Real) or not LOWEST_MAINS <= float(mains) < np.inf
        ):
            raise ValueError(f"line_freq={mains!r} is not valid. Pass the mains frequency in Hz, such as 50 or 60.")
        if not isinstance(self.annotate, bool | np.bool_):
            raise ValueError(f"annotate={self.annotate!r} is not valid. Pass True or False.")

    def _require_fit(self) -> None:
        if not hasattr(self, "ch_names_"):
            raise NotFittedError("This Cleaner has not been fitted. Call fit(recording) first.")

    def _checked_steps(self, recording: Recording) -> list[str]:
        if isinstance(self.steps, str) and self.steps == "auto":
            return list(STEPS)
        if self.n_components is not None:
            raise ValueError(f"steps={self.steps!r} does not apply to textbook PCA. Drop steps or n_components.")
        chosen = list(self.steps) if np.iterable(self.steps) and not isinstance(self.steps, str) else [self.steps]
        if not chosen or any(step not in (*STEPS, "bursts") for step in chosen):
            raise ValueError(
                f"steps={self.steps!r} is not valid. Pass 'auto', or any of {', '.join(map(repr, (*STEPS, 'bursts')))}."
            )
        if recording.is_average and set(chosen) - {"line", "sensor"}:
            raise ValueError(
                f"steps={self.steps!r} does not apply to an Evoked: only hum and sensor noise can be recognised after "
                "averaging. Clean the Raw or the Epochs."
            )
        return [step for step in STEPS if step in chosen or (step in BURSTS and "bursts" in chosen)]

    def _check_match(self, recording: Recording, preload: bool) -> None:
        if not (preload or recording.is_raw):
            raise ValueError("preload=False applies only to a Raw. Leave it out for Epochs and Evoked.")
        recording.check_like([*self.ch_names_, *self._model.ecg], self._reference)
        if self.n_components is None and not np.isclose(recording.sfreq, self._sfreq, rtol=1e-6):
            raise ValueError(
                f"The recording is sampled at {recording.sfreq:g} Hz, but the fit was at {self._sfreq:g} Hz. "
                "Clean before resampling, or fit again."
            )
        if self.picks is None:
            present = (name for group in pick_groups(recording.info, None) for name in group.names)
            if extra := [name for name in present if name not in self.ch_names_]:
                warn(f"The channels {extra} were not part of the fit, and stay as they are.", module="denoise")
