"""Opening a recording without loading its samples, and giving its channels the types that their names imply."""

import re
import warnings
from pathlib import Path
from typing import Any

import mne

from denoise.eeg.channels import type_by_name
from denoise.io.recordings import edf_header
from denoise.io.recordings.headsets import is_headset_export, read_headset
from denoise.io.recordings.mixed_rates import MixedRateRaw
from denoise.io.recordings.source import Source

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
    if (part := re.fullmatch(r"(.+)-\d+(\.fif)", path.name)) and path.with_name(part[1] + part[2]).exists():
        return False  # read through the first part
    if re.search(r"_split-(?!0*1_)\d+_", name) or _OTHER_FIF.search(name):
        return False
    return name.endswith(_RECORDINGS) and _main_file(path) == path


def read_recording(path: Path, *, sfreq: float | None = None) -> Source:
    """Open a recording. `sfreq` is the sampling rate of a text file."""
    path = _main_file(path)
    if path.suffix.lower() in _TEXT:
        return read_headset(path, sfreq)
    units, rates = edf_header.inspect(path) if path.suffix.lower() in (".edf", ".bdf") else ({}, [])
    inst = _open(path)
    if isinstance(inst, mne.io.BaseRaw):
        if sfreq is not None and sfreq != inst.info["sfreq"]:
            raise ValueError(f"`sfreq` {sfreq:g} is for text files. {path} states its own {inst.info['sfreq']:g} Hz.")
        if ".fif" not in path.name.lower():
            _set_types(inst, units)
    if len(set(rates)) > 1:
        note = f"slower channels are interpolated to {inst.info['sfreq']:g} Hz"
        return Source(path, MixedRateRaw(inst, rates), units, [note])
    return Source(path, inst, units)


def _main_file(path: Path) -> Path:
    header = path.with_suffix({".eeg": ".vhdr", ".vmrk": ".vhdr", ".fdt": ".set"}.get(path.suffix.lower(), path.suffix))
    return header if header.exists() else path


def _open(path: Path) -> Any:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*naming conventions|Loading an EDF with mixed")
        warnings.filterwarnings("error", "Invalid tag with only")  # MNE would go on with the part that is left
        try:
            inst = _read_any_kind(path)
            if isinstance(inst, mne.io.BaseRaw):
                inst.get_data(start=inst.n_times - 1)
        except (ImportError, MemoryError, FileNotFoundError, PermissionError):
            raise
        except Exception as error:  # MNE's readers fail in many ways on a damaged file
            reason = str(error).strip().split("\n")[0] or type(error).__name__
            raise ValueError(f"{path} is damaged, cut short or not a recording that MNE reads: {reason}") from error
    return inst


def _read_any_kind(path: Path) -> Any:
    try:
        return mne.io.read_raw(path)
    except (ValueError, TypeError) as error:
        if path.suffix.lower() == ".set" and "number of trials" in str(error):
            return mne.read_epochs_eeglab(path)
        if "No raw data" not in str(error):
            raise
    if mne.what(path) == "epochs":
        return mne.read_epochs(path, proj=False)
    return mne.read_evokeds(path, proj=False)


def _set_types(raw: Any, units: dict[str, str]) -> None:
    types = {}
    for name, kind in zip(raw.ch_names, raw.get_channel_types(), strict=True):
        implied = type_by_name(name)  # EDF, BrainVision and EEGLAB files call every channel EEG
        if kind in ("eeg", "misc") and (implied or name in units):
            types[name] = implied or "misc"
    volts = {channel["ch_name"]: channel["unit"] for channel in raw.info["chs"] if channel["ch_name"] not in units}
    raw.set_channel_types(types, on_unit_change="ignore")
    for channel in raw.info["chs"]:
        if types.get(channel["ch_name"]) == "misc":  # still a voltage, unless the file says otherwise
            channel["unit"] = volts.get(channel["ch_name"], channel["unit"])
