"""Event-related potentials and fields."""

from typing import Any

import mne
import numpy as np
from mne.utils import warn

from denoise.blas import single_threaded_blas
from denoise.eeg.channels import Group, parts_of, per_type, pick_groups
from denoise.eeg.erp.response import FEWEST_TRIALS, rebuild_trials
from denoise.eeg.recording import Piece, Recording
from denoise.extract import EpochExtractor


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
    With several event codes, every trial passes through one and the same linear projection, so conditions are never
    mixed, and a permutation test or t-test between conditions keeps its false-positive rate. With one event code,
    trials are also drawn towards their mean. Tests of the response against zero or its baseline, error bars, and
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
    if not isinstance(epochs, mne.BaseEpochs):
        raise TypeError(
            f"epochs is a {type(epochs).__name__}, but must be MNE Epochs: the noise is measured across trials. "
            "For an average, call denoise_erp(epochs).average()."
        )
    recording = Recording(epochs)
    groups = pick_groups(recording.info, picks)
    rows = recording.rows(name for group in groups for name in group.names)
    length = len(recording.inst.times)
    if length < 8:
        raise ValueError(f"The epochs have {length} samples each, and denoise_erp needs at least 8.")
    data = np.empty((len(rows), recording.length))
    for start, stop in recording.stretches:
        data[:, start:stop] = recording.read_finite(rows, start, stop)
    with single_threaded_blas():
        for group, part in zip(groups, parts_of(groups), strict=True):
            _denoise(data[part], recording.inst.events[:, 2], group)
    result = recording.rebuild(rows, ((Piece(*span, *span), data[:, slice(*span)]) for span in recording.stretches))
    recording.keep_baseline(result, rows)
    return result


def _denoise(data: np.ndarray, conditions: np.ndarray, group: Group) -> None:
    """Denoise (channels, time) in place, where the epochs lie end to end."""
    by_epoch = data.reshape(len(data), len(conditions), -1)
    length, broken = by_epoch.shape[2], np.isnan(by_epoch).any(axis=2)
    live = (by_epoch != by_epoch[..., :1]).any(axis=(1, 2)) & ~broken.all(axis=1)
    complete = np.flatnonzero(~broken[live].any(axis=0))
    if len(complete) < FEWEST_TRIALS:
        raise ValueError(f"There are {len(complete)} epochs without NaN, and denoise_erp needs {FEWEST_TRIALS}.")
    if live.any():
        extractor, rows = EpochExtractor(complete * length, length), slice(None) if live.all() else live
        trials = extractor.extract(data[rows]).reshape(len(complete), -1, length)
        scales = per_type(trials.std(axis=2).mean(axis=0), np.array(group.types)[live])[:, None]
        trials /= scales
        if (rebuilt := rebuild_trials(trials, conditions[complete])) is not None:
            trials = np.multiply(rebuilt, scales, out=rebuilt)
            data[rows] = extractor.merge(trials.reshape(len(complete), -1), like=data[rows])
            return
    warn(f"No evoked response stands out in the {group.label} channels, so they stay as they are.", module="denoise")
