"""Choosing a recording's format by its name, and saying what that format cannot hold."""

import warnings
from pathlib import Path
from typing import Any

import mne
import numpy as np

from denoise.io.recordings import brainvision, edf_writing, eeglab
from denoise.io.recordings.source import Added, Source
from denoise.io.safe import check_free, whole_or_nothing

_WRITERS = {".edf": edf_writing.write, ".bdf": edf_writing.write, ".vhdr": brainvision.write, ".set": eeglab.write}
_COMPANIONS = {".vhdr": (".eeg", ".vmrk"), ".set": (".fdt",)}
_FIF = (".fif", ".fif.gz")


def output_name(path: Path, suffix: str | None = None) -> str:
    """Name a recording's output in a folder: in the format `suffix`, else its own if that can be written, else FIF."""
    if suffix is None and (is_fif(path) or path.suffix.lower() in _WRITERS):
        return path.name
    stem = Path(path.name.removesuffix(".gz")).stem
    if suffix in (None, "fif"):
        return f"{stem}.fif" if is_fif(path) or stem.endswith(("raw", "_eeg", "_meg")) else f"{stem}_raw.fif"
    return f"{stem}.{suffix}"


def check_writable(source: Source, path: Path, *, overwrite: bool) -> None:
    """Raise before any work is done if `source` cannot go to `path`."""
    inst, suffix = source.inst, path.suffix.lower()
    if is_fif(path):
        return
    if suffix not in _WRITERS:
        raise ValueError(f"{path} is not in a format that can be written. End it in .fif, {', '.join(_WRITERS)}.")
    if not (isinstance(inst, mne.io.BaseRaw) or (suffix == ".set" and isinstance(inst, mne.BaseEpochs))):
        raise ValueError(f"{source.path} holds epochs or averages, which {suffix} cannot. Write FIF.")
    if {"mag", "grad"} & set(inst.get_channel_types()):
        raise ValueError(f"{source.path} holds MEG, whose sensors {suffix} cannot describe. Write FIF.")
    if suffix in (".edf", ".bdf") and not _is_copied(source, path):
        edf_writing.check(inst)
    for companion in map(path.with_suffix, _COMPANIONS.get(suffix, ())):
        if companion.exists() and any(name and companion.samefile(name) for name in getattr(inst, "filenames", ())):
            raise ValueError(f"{companion} would replace the samples of {source.path}. Choose another output.")
        check_free(companion, overwrite=overwrite)


def write_recording(
    inst: Any, source: Source, path: Path, *, added: Added = list, overwrite: bool = False
) -> list[str]:
    """Write `inst`, a cleaned `source`, whole or not at all. Return notes on what the format changed or left out.

    In the source's own format, the file is copied and only the changed samples are replaced. Its annotations are then
    the file's own and the `added` ones, which are asked for after the samples, except in FIF.
    """
    check_writable(source, path, overwrite=overwrite)
    with whole_or_nothing(path, overwrite=overwrite) as draft:
        if source.copy and _is_copied(source, path):
            bads = [name for name in inst.info["bads"] if name not in source.inst.info["bads"]]
            notes = [f"{path.suffix} has no list of bad channels, for {', '.join(bads)}; FIF has"] * bool(bads)
            return source.copy(inst, added, draft) + notes
        notes = [f"only a copy in its own format keeps {source.only_in_a_copy}"] * bool(source.only_in_a_copy)
        if is_fif(path):
            for note in added():
                inst.annotations.append(inst.first_time + note.onset, note.duration, note.text)
            _write_fif(inst, source, draft)
            return notes
        if isinstance(inst, mne.BaseEpochs):
            inst.export(draft, "eeglab")
            return _losses(inst, path)
        return _WRITERS[path.suffix.lower()](inst, source, added, draft) + notes + _losses(inst, path)


def _is_copied(source: Source, path: Path) -> bool:
    return source.copy is not None and path.suffix.lower() == source.path.suffix.lower()


def is_fif(path: Path) -> bool:
    return path.name.lower().endswith(_FIF)


def _write_fif(inst: Any, source: Source, path: Path) -> None:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*naming conventions")
        if isinstance(inst, list):
            mne.write_evokeds(path, inst)
        elif isinstance(inst, mne.BaseEpochs):
            inst.save(path)
        else:
            is_double = is_fif(source.path) and source.inst.orig_format == "double"
            inst.save(path, fmt="double" if is_double else "single", buffer_size_sec=10)


def _losses(inst: Any, path: Path) -> list[str]:
    info, suffix = inst.info, path.suffix.lower()
    has_positions = any(np.nan_to_num(channel["loc"][:3]).any() for channel in info["chs"])
    lost = {
        f"the list of bad channels ({', '.join(info['bads'])})": info["bads"],
        "the projectors": info["projs"],
        "the electrode positions": has_positions and suffix != ".set",
        "the date": info["meas_date"] and suffix == ".set",
    }
    names = [name for name, is_lost in lost.items() if is_lost]
    return [f"{suffix} leaves out {', '.join(names)}; FIF keeps everything"] if names else []
