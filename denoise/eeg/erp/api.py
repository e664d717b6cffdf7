"""Event-related potentials and fields."""

from typing import Any

import mne
import numpy as np
from mne.utils import warn

from denoise.blocks import single_threaded_blas
from denoise.eeg.channels import Group, parts_of, pick_groups
from denoise.eeg.erp.response import FEWEST_TRIALS, rebuild_trials
from denoise.eeg.recording import Piece, Recording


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
    trials = np.array([recording.read_finite(rows, *span) for span in recording.stretches])
    if trials.shape[2] < 8:
        raise ValueError(f"The epochs have {trials.shape[2]} samples each, and denoise_erp needs at least 8.")
    with single_threaded_blas:
        for group, part in zip(groups, parts_of(groups), strict=True):
            _denoise(trials[:, part], recording.inst.events[:, 2], group)
    result = recording.rebuild(rows, zip((Piece(*span, *span) for span in recording.stretches), trials, strict=True))
    recording.keep_baseline(result, rows)
    return result


def _denoise(trials: np.ndarray, conditions: np.ndarray, group: Group) -> None:
    live = (np.diff(trials) != 0).any(axis=(0, 2)) & ~np.isnan(trials).any(axis=2).all(axis=0)
    complete = ~np.isnan(trials[:, live]).any(axis=(1, 2))
    if complete.sum() < FEWEST_TRIALS:
        raise ValueError(f"There are {complete.sum()} epochs without NaN, and denoise_erp needs {FEWEST_TRIALS}.")
    rebuilt, chosen = None, np.ix_(complete, live)
    if live.any():
        types, data = np.array(group.types)[live], trials[chosen]
        levels = data.std(axis=2).mean(axis=0)
        scales = np.array([[levels[types == kind].mean()] for kind in types])
        data /= scales
        rebuilt = rebuild_trials(data, conditions[complete])
    if rebuilt is None:
        warn(
            f"No evoked response stands out in the {group.label} channels, so they stay as they are.", module="denoise"
        )
    else:
        rebuilt *= scales
        trials[chosen] = rebuilt
