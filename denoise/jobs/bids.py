"""BIDS: what a recording's sidecars say of it, and a cleaned dataset as a derivative."""

import filecmp
import json
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from denoise import __version__
from denoise.io.safe import as_private_as, whole_or_nothing

_DESCRIPTION = "dataset_description.json"
_SIDECARS = (".json", ".tsv", ".tsv.gz", "README", "README.md", "CHANGES", "LICENSE")
_TYPES = {"EEG": "eeg", "TRIG": "stim", "ECG": "ecg", "EMG": "emg", "SEEG": "seeg", "ECOG": "ecog", "DBS": "dbs"}
_TYPES |= dict.fromkeys(("EOG", "HEOG", "VEOG"), "eog")


def is_dataset(folder: Path) -> bool:
    return (folder / _DESCRIPTION).is_file()


def is_raw_data(path: Path, dataset: Path) -> bool:
    """Derivatives, source data, stimuli and code lie in folders of their own."""
    return any(folder.parent == dataset and folder.name.startswith("sub-") for folder in path.parents)


def _sidecars(recording: Path, ending: str) -> Iterator[Path]:
    """Give the files that apply to a recording, the nearest first: those whose name has no entity that its lacks."""
    entities = set(recording.name.split("_")[:-1])
    for folder in list(recording.absolute().parents)[:4] if recording.name.startswith("sub-") else ():
        named = (path for path in folder.glob(f"*{ending}") if entities >= set(path.name.split("_")[:-1]))
        yield from sorted(named, key=lambda path: -len(path.name))
        if is_dataset(folder):
            return


def _channels(path: Path) -> Any:
    import pandas as pd

    table = pd.read_csv(path, sep="\t", dtype=str, keep_default_na=False, encoding="utf-8-sig")
    if "name" not in table:
        raise ValueError(f"{path} has no column called name. Separate its columns with tabs.")
    return table


def apply_sidecars(inst: Any, recording: Path) -> None:
    """Set the channels' types, the bad channels and the mains frequency."""
    if table := next(_sidecars(recording, "channels.tsv"), None):
        kinds = dict(zip(inst.ch_names, inst.get_channel_types(), strict=True))
        for row in (row for row in _channels(table).to_dict("records") if row["name"] in kinds):
            name, stated = row["name"], row.get("type", "n/a").strip().upper()
            if kinds[name] == "eeg" and stated not in ("", "N/A"):
                inst.set_channel_types({name: _TYPES.get(stated, "misc")}, on_unit_change="ignore")
            if row.get("status", "").strip().lower() == "bad" and name not in inst.info["bads"]:
                inst.info["bads"] += [name]
    own = _sidecars(recording, recording.name.rpartition("_")[2].partition(".")[0] + ".json")
    stated = (json.loads(path.read_bytes()).get("PowerLineFrequency") for path in own)
    inst.info["line_freq"] = next((hertz for hertz in stated if isinstance(hertz, int | float)), inst.info["line_freq"])


def write_channels(bads: list[str], recording: Path, target: Path, *, overwrite: bool) -> None:
    """Give a cleaned recording a table of channels of its own, which lists the newly found bad ones too."""
    if path := next(_sidecars(recording, "channels.tsv"), None):
        own = target.with_name(f"{recording.name.rpartition('_')[0]}_channels.tsv")
        # A plain copy, which an unfinished run leaves, holds nothing that could be lost.
        is_free = overwrite or not own.exists() or filecmp.cmp(path, own, shallow=False)
        if not is_free or target.parent.samefile(recording.parent):
            return
        table = _channels(path)
        if bads:
            table["status"] = table.get("status", "good")
            table.loc[table["name"].isin(bads), "status"] = "bad"
        with whole_or_nothing(own, overwrite=True) as draft:
            table.to_csv(draft, sep="\t", index=False, lineterminator="\n")


def write_derivative(dataset: Path, output: Path, *, overwrite: bool) -> None:
    """Copy the sidecars, and describe the dataset as derived."""
    if not output.exists() or output.samefile(dataset):  # nothing was cleaned
        return
    description = json.loads((dataset / _DESCRIPTION).read_bytes()) | {"DatasetType": "derivative"}
    description["GeneratedBy"] = [{"Name": "pca-denoise", "Version": __version__}, *description.get("GeneratedBy", [])]
    for path in [*dataset.iterdir(), *dataset.glob("sub-*/**/*")]:
        target = output / path.relative_to(dataset)
        is_done = target.exists() and (not overwrite or path.name.endswith("_channels.tsv"))
        if path.is_file() and path.name.endswith(_SIDECARS) and not is_done:
            with as_private_as(path), whole_or_nothing(target, overwrite=overwrite) as draft:
                if path.name == _DESCRIPTION:
                    draft.write_text(json.dumps(description, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
                else:
                    shutil.copyfile(path, draft)
