"""Event-related potentials and fields."""

from typing import Any, Self

import mne
import numpy as np
from mne.utils import warn

from denoise.blas import single_threaded_blas
from denoise.eeg.channels import Group, parts_of, per_type, pick_groups
from denoise.eeg.erp.response import FEWEST_TRIALS, Response
from denoise.eeg.recording import NotFittedError, Piece, Recording
from denoise.extract import EpochExtractor

_FEWEST_SAMPLES = 8


def denoise_erp(epochs: mne.BaseEpochs, *, picks: Any = None) -> mne.BaseEpochs:
    """Keep of each trial only what belongs to the event-locked response.

    Ongoing activity, induced oscillations included, counts as noise here, so this is never part of `clean`.

    Parameters
    ----------
    epochs : mne.Epochs
        At least 8 trials, of all the conditions that will be compared. It is not changed.
    picks : str, list or slice, optional
        The channels to denoise, as in MNE; by default EEG and MEG. Bad and stim channels never change.

    Returns
    -------
    mne.Epochs
        A copy; call ``average`` on it for the denoised average. Trials that hold NaN stay as they were, and so does
        everything, with a warning, if no response stands out.

    Notes
    -----
    With several event codes, every trial passes through one and the same linear map, so conditions are never
    mixed, and a permutation test or t-test between conditions keeps its false-positive rate. It is wide enough to keep
    the differences that the plain averages show. With one event code, it is narrow, and trials are also drawn towards
    their mean. For decoding, use `ERPDenoiser`. Tests of the response against zero or its baseline, error bars, and
    measures of variance across trials or of connectivity are not valid on the output: use the original trials.

    Examples
    --------
    >>> import mne, numpy as np
    >>> from denoise import eeg
    >>> wave = np.outer(np.linspace(1, 2, 8), np.hanning(100)) * 1e-6
    >>> trials = wave + 3e-6 * np.random.default_rng(0).normal(size=(60, 8, 100))
    >>> epochs = mne.EpochsArray(trials, mne.create_info(8, 100, "eeg"), verbose="warning")
    >>> bool(np.std(eeg.denoise_erp(epochs).get_data() - wave) < 0.2e-6)
    True
    """
    return ERPDenoiser(picks=picks).fit(epochs).apply(epochs)


class ERPDenoiser:
    """`denoise_erp` in two halves: learn the response from some trials, and denoise others without their labels.

    Parameters
    ----------
    picks : str, list or slice, optional
        As for `denoise_erp`.

    Attributes
    ----------
    ch_names_ : list of str
        The channels that are denoised.

    Examples
    --------
    >>> import mne, numpy as np
    >>> from denoise import eeg
    >>> wave = np.outer(np.linspace(1, 2, 8), np.hanning(100)) * 1e-6
    >>> trials = wave + 3e-6 * np.random.default_rng(0).normal(size=(80, 8, 100))
    >>> epochs = mne.EpochsArray(trials, mne.create_info(8, 100, "eeg"), verbose="warning")
    >>> test = eeg.ERPDenoiser().fit(epochs[:60]).apply(epochs[60:])
    >>> bool(np.std(test.get_data() - wave) < 0.2e-6)
    True
    """

    def __init__(self, *, picks: Any = None) -> None:
        self.picks = picks

    def fit(self, epochs: mne.BaseEpochs) -> Self:
        """Learn from at least 8 trials, of all the conditions that will be compared."""
        recording = _opened(epochs)
        groups = pick_groups(recording.info, self.picks)
        names, times = [name for group in groups for name in group.names], recording.inst.times
        if len(times) < _FEWEST_SAMPLES:
            raise ValueError(
                f"The epochs have {len(times)} samples each, and denoise_erp needs at least {_FEWEST_SAMPLES}."
            )
        data, conditions = _end_to_end(recording, names), recording.inst.events[:, 2]
        with single_threaded_blas():
            pairs = zip(groups, parts_of(groups), strict=True)
            self._responses = [(part, _GroupResponse(data[part], conditions, group)) for group, part in pairs]
        self.ch_names_, self._times = names, times
        self._reference = recording.reference(names)
        return self

    def apply(self, epochs: mne.BaseEpochs) -> mne.BaseEpochs:
        """Return a denoised copy of any number of trials. Each is denoised on its own, whatever its event code."""
        if not hasattr(self, "ch_names_"):
            raise NotFittedError("This ERPDenoiser has not been fitted. Call fit(epochs) first.")
        recording = _opened(epochs)
        recording.check_like(self.ch_names_, self._reference)
        times = recording.inst.times
        if len(times) != len(self._times) or not np.allclose(times, self._times, atol=0.1 / recording.sfreq):
            raise ValueError(
                f"The epochs have {len(times)} samples from {times[0]:g} to {times[-1]:g} s, but the fit had "
                f"{len(self._times)} from {self._times[0]:g} to {self._times[-1]:g} s. Cut both alike."
            )
        if bad := [name for name in self.ch_names_ if name in recording.info["bads"]]:
            raise ValueError(f"The fitted channels {bad} are bad in these epochs. Mark them before the fit.")
        data, rows = _end_to_end(recording, self.ch_names_), recording.rows(self.ch_names_)
        with single_threaded_blas():
            for part, response in self._responses:
                response.denoise(data[part])
        result = recording.rebuild(rows, ((Piece(*at, *at), data[:, slice(*at)]) for at in recording.stretches))
        recording.keep_baseline(result, rows)
        return result


class _GroupResponse:
    """The response in one group of channels. Data is (channels, time), where the epochs lie end to end."""

    def __init__(self, data: np.ndarray, conditions: np.ndarray, group: Group) -> None:
        by_epoch = data.reshape(len(data), len(conditions), -1)
        self.length, self.response = by_epoch.shape[2], None
        self.live = (by_epoch != by_epoch[..., :1]).any(axis=(1, 2)) & ~np.isnan(by_epoch).any(axis=2).all(axis=1)
        complete = self._complete(data)
        if len(complete) < FEWEST_TRIALS:
            raise ValueError(f"There are {len(complete)} epochs without NaN, and denoise_erp needs {FEWEST_TRIALS}.")
        if self.live.any():
            trials = self._trials(data, complete)[1]
            self.scales = per_type(trials.std(axis=2).mean(axis=0), np.array(group.types)[self.live])[:, None]
            trials /= self.scales
            self.response = Response(trials, conditions[complete], group.sfreq)
        if not (self.response and self.response.stands_out):
            self.response = None
            warn(
                f"No evoked response stands out in the {group.label} channels, so they stay as they are.",
                module="denoise",
            )

    def _complete(self, data: np.ndarray) -> np.ndarray:
        return np.flatnonzero(~np.isnan(data.reshape(len(data), -1, self.length)).any(axis=2)[self.live].any(axis=0))

    def _trials(self, data: np.ndarray, chosen: np.ndarray) -> tuple[EpochExtractor, np.ndarray]:
        extractor = EpochExtractor(chosen * self.length, self.length)
        return extractor, extractor.extract(data[self.live]).reshape(len(chosen), -1, self.length)

    def denoise(self, data: np.ndarray) -> None:
        if self.response and len(complete := self._complete(data)):
            extractor, trials = self._trials(data, complete)
            trials /= self.scales
            trials = self.response.rebuild(trials)
            trials *= self.scales
            data[self.live] = extractor.merge(trials.reshape(len(complete), -1), like=data[self.live])


def _opened(epochs: mne.BaseEpochs) -> Recording:
    if not isinstance(epochs, mne.BaseEpochs):
        raise TypeError(
            f"epochs is a {type(epochs).__name__}, but must be MNE Epochs: the noise is measured across trials. "
            "For an average, call denoise_erp(epochs).average()."
        )
    return Recording(epochs)


def _end_to_end(recording: Recording, names: list[str]) -> np.ndarray:
    data, rows = np.empty((len(names), recording.length)), recording.rows(names)
    for start, stop in recording.stretches:
        data[:, start:stop] = recording.read_finite(rows, start, stop)
    return data
