"""EEGLAB's .set, a MAT file, with its samples inside or in a .fdt."""

import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from eeglabio.raw import export_set
from scipy.io import loadmat, savemat
from scipy.io.matlab import matfile_version

from denoise.io.recordings.samples import Layout, add_changes
from denoise.io.recordings.source import Added, Annotation, Source, changes, is_stim, marks, pieces, write_float32

_LISTS = ("event", "urevent", "epoch", "chanlocs", "urchanlocs")


def copy(source: Path, original: Any, cleaned: Any, added: Added, path: Path) -> list[str]:
    """Write the variables of `source` again, with new samples and the added events."""
    fields, is_nested, notes = _load(source)
    change, data = changes(cleaned, original), np.asarray(fields["data"])
    if data.dtype.kind == "U":
        samples = next(filter(Path.is_file, (source.with_name(data.item()), source.with_suffix(".fdt"))))
        layout = Layout.plain(samples, "<f4", count := original.info["nchan"])
        add_changes(
            replace(layout, path=Path(shutil.copyfile(samples, path.with_suffix(".fdt")))), change, [1e-6] * count
        )
        fields["data"] = fields["datfile"] = path.with_suffix(".fdt").name
    else:
        length = data.size // original.info["nchan"]
        fields["data"] = (data + 1e6 * change(0, length).reshape(data.shape, order="F")).astype(
            np.result_type(data, "f4")
        )
    fields |= {"filename": path.name} if "filename" in fields else {}
    if np.size(fields.get("icaact", [])):
        fields["icaact"] = np.empty((0, 0))
        notes.append("the stored ICA activations are left out; EEGLAB computes them from the weights and new samples")
    if events := added():
        fields["event"] = _with_events(fields.get("event", np.empty(0)), events, original.info["sfreq"])
    savemat(path, {"EEG": fields} if is_nested else fields, appendmat=False, long_field_names=True)
    return notes


def _load(path: Path) -> tuple[dict[str, Any], bool, list[str]]:
    """Return the dataset's fields, whether they lie in a variable called EEG, and notes."""
    if matfile_version(path, appendmat=False)[0] > 1:
        from pymatreader import read_mat

        fields = (variables := read_mat(path)).get("EEG", variables)
        for name in (name for name in _LISTS if isinstance(fields.get(name), dict)):
            columns = [value if isinstance(value, list) else [value] for value in fields[name].values()]
            fields[name] = np.array([list(zip(*columns, strict=True))], [(key, object) for key in fields[name]])
        return _storable(fields), "EEG" in variables, ["the HDF5 file is written in MATLAB's version 5 format"]
    variables = loadmat(path, appendmat=False, mat_dtype=True)
    notes = ["MATLAB objects, such as tables and strings, are left out"] * ("__function_workspace__" in variables)
    if "EEG" in variables:
        return _storable({name: variables["EEG"][0, 0][name] for name in variables["EEG"].dtype.names}), True, notes
    return _storable({name: value for name, value in variables.items() if not name.startswith("__")}), False, notes


def _storable(value: Any) -> Any:
    """SciPy reads a structure without fields as None, and cannot write that."""
    if isinstance(value, dict):
        return {name: _storable(item) for name, item in value.items()}
    if isinstance(value, np.ndarray) and value.dtype.hasobject:
        if value.size == 1 and value.item() is None:
            return {}
        for column in (value[name] for name in value.dtype.names) if value.dtype.names else [value]:
            for index in np.ndindex(column.shape) if column.dtype == object else ():
                column[index] = _storable(column[index])
    return np.empty((0, 0)) if value is None else value


def _with_events(events: np.ndarray, added: list[Annotation], sfreq: float) -> np.ndarray:
    names = list(dict.fromkeys([*(events.dtype.names or ()), "type", "latency", "duration"]))
    rows: list[dict[str, Any]] = [
        {"duration": 0.0} | dict(zip(events.dtype.names or (), event, strict=True)) for event in events.ravel()
    ]
    for note in added:
        new = {"type": note.text, "latency": round(note.onset * sfreq) + 1.0, "duration": note.duration * sfreq}
        rows.insert(
            next((at for at, row in enumerate(rows) if np.any(row["latency"] > new["latency"])), len(rows)), new
        )
    table = [tuple(row.get(name, np.empty((0, 0))) for name in names) for row in rows]
    return np.array([table], [(name, object) for name in names])


def write(raw: Any, source: Source, added: Added, path: Path) -> list[str]:
    """Write `raw`, and return notes on what the format changed."""
    samples, sfreq = path.with_suffix(".fdt"), raw.info["sfreq"]
    write_float32((_in_millionths(piece, is_stim(raw)) for piece in pieces(raw, np.ones(1))), samples)
    right, front, up = np.array([channel["loc"][:3] for channel in raw.info["chs"]]).T
    positions = np.column_stack([front, -right, up])
    events = None
    if annotations := marks(raw) + added():
        onsets, durations, texts, _ = zip(*annotations, strict=True)
        events = [texts, np.array(onsets), np.array(durations)]
    export_set(
        str(path),
        np.zeros((len(positions), 1)),
        sfreq,
        raw.ch_names,
        ch_locs=positions if np.nan_to_num(positions).any() else None,
        annotations=events,
        ch_types=[kind.upper() for kind in raw.get_channel_types()],
    )
    fields = {name: value for name, value in loadmat(path, appendmat=False).items() if not name.startswith("__")}
    fields |= {
        "data": samples.name,
        "datfile": samples.name,
        "pnts": float(raw.n_times),
        "xmax": (raw.n_times - 1) / sfreq,
    }
    savemat(path, fields, appendmat=False)
    return []


def _in_millionths(piece: np.ndarray, stim: np.ndarray) -> np.ndarray:
    """MNE reads every channel as microvolts and truncates trigger codes, so those must never round down."""
    stored = (piece * 1e6).astype(np.float32)
    codes = stored[:, stim]
    stored[:, stim] = np.where(
        codes.astype(float) * 1e-6 < piece[:, stim], np.nextafter(codes, np.float32(np.inf)), codes
    )
    return stored
