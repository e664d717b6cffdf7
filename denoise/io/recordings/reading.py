"""Opening a recording without loading its samples, and giving its channels the types that their names imply."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import mne
import numpy as np

from denoise.eeg.channels import type_by_name
from denoise.io.recordings import brainvision, edf, eeglab
from denoise.io.recordings.headsets import is_headset_export, read_headset
from denoise.io.recordings.source import Source, in_volts, is_stim, rescaled, set_types

_TEXT = (".csv", ".tsv", ".txt")
# MNE also claims .txt, .mat, .dat, .bin and others, which in a folder are mostly something else.
_RECORDINGS = (
    *(".fif", ".fif.gz", ".edf", ".bdf", ".gdf", ".vhdr", ".ahdr", ".set", ".cnt", ".mff", ".mefd", ".ds"),
    *(".sqd", ".con", ".nedf", ".ns3", ".lay", ".nxe", ".cdt", ".eeg"),
)
_OTHER_FIF = re.compile(r"[-_](trans|ica|fwd|inv|cov|src|bem|bem-sol|proj|eve|annot|head|fiducials)\.fif(\.gz)?$")


def is_recording(path: Path, *, any_table: bool = False) -> bool:
    """Say whether a file in a folder is a recording's main file. Text counts if a headset wrote it, or `any_table`."""
    name = path.name.lower()
    if name.endswith(_TEXT):
        return path.is_file() and (any_table or is_headset_export(path))
    if (part := re.fullmatch(r"(.+)-\d+(\.fif)", path.name)) and _continues(path.with_name(part[1] + part[2]), path):
        return False
    if re.search(r"_split-(?!0*1_)\d+_", name) or _OTHER_FIF.search(name):
        return False
    return name.endswith(_RECORDINGS) and _main_file(path) == path


def read_recording(path: Path, *, sfreq: float | None = None) -> Source:
    """Open a recording. `sfreq` is the sampling rate of a text file."""
    path = _main_file(path)
    if path.suffix.lower() in _TEXT:
        return read_headset(path, sfreq)
    with _explained(path):
        source = _read_by_format(path)
        if is_raw := isinstance(inst := source.inst, mne.io.BaseRaw):
            inst.get_data(start=inst.n_times - 1)
    if is_raw and sfreq is not None and sfreq != inst.info["sfreq"]:
        raise ValueError(f"`sfreq` {sfreq:g} is for text files. {path} states its own {inst.info['sfreq']:g} Hz.")
    return source


def _continues(first: Path, part: Path) -> bool:
    """Say whether `part` is read through `first`, and is no recording of its own with a like name."""
    with suppress(OSError, ValueError), _explained(first), mne.use_log_level("error"):
        return any(map(part.samefile, mne.io.read_raw(first, allow_maxshield="yes").filenames))
    return False


def _main_file(path: Path) -> Path:
    header = path.with_suffix({".eeg": ".vhdr", ".vmrk": ".vhdr", ".fdt": ".set"}.get(path.suffix.lower(), path.suffix))
    return header if header.exists() else path


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*naming conventions")
        warnings.filterwarnings("error", "Invalid tag with only")  # MNE would go on with the part that is left
        try:
            yield
        except (ImportError, MemoryError, FileNotFoundError, PermissionError):
            raise
        except Exception as error:  # MNE's readers fail in many ways on a damaged file
            reason = str(error).strip().split("\n")[0] or type(error).__name__
            if package := re.search(r"module (\w+).* is needed", reason):
                raise ImportError(f"Reading {path} takes one more package: pip install {package[1]}") from error
            if reason.startswith(str(path)):
                raise
            raise ValueError(f"{path} is damaged, cut short or not a recording that MNE reads: {reason}") from error


def _read_by_format(path: Path) -> Source:
    suffix = path.suffix.lower()
    if suffix in (".edf", ".bdf"):
        return edf.read(path)
    if path.name.lower().endswith((".fif", ".fif.gz")):
        return Source(path, _read_fif(path))
    try:
        inst = mne.io.read_raw(path)
    except TypeError as error:
        if "number of trials" not in str(error):
            raise
        inst = mne.read_epochs_eeglab(path)
    if suffix == ".vhdr":
        return brainvision.read(path, inst)
    kinds = zip(inst.ch_names, inst.get_channel_types(), strict=True)
    set_types(inst, [(x in ("eeg", "misc") and type_by_name(name)) or x for name, x in kinds], in_volts(inst).tolist())
    if suffix != ".set":
        return Source(path, inst)
    # MNE reads trigger codes as microvolts. Those that were stored in millionths for its sake come back whole.
    if isinstance(inst, mne.io.BaseRaw) and is_stim(inst).any() and np.abs(inst.get_data("stim")).max() < 0.5:
        inst = rescaled(inst, np.where(is_stim(inst), 1e6, 1))
    lost = "the events' own fields, ICA weights and history"
    return Source(path, inst, copy=partial(eeglab.copy, path, inst), only_in_a_copy=lost)


def _read_fif(path: Path) -> Any:
    try:
        return mne.io.read_raw(path, allow_maxshield="yes")
    except ValueError as error:
        if "No raw data" not in str(error):
            raise
    if mne.what(path) == "epochs":
        return mne.read_epochs(path, proj=False)
    return mne.read_evokeds(path, proj=False, allow_maxshield="yes")
