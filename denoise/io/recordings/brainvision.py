"""BrainVision's header, markers and samples. They are written piece by piece; pybv needs them all in memory."""

import re
import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from denoise.eeg.channels import type_by_name
from denoise.io.recordings.edf_file import decoded
from denoise.io.recordings.samples import Layout, add_changes
from denoise.io.recordings.source import (
    Added,
    Annotation,
    Source,
    changes,
    in_volts,
    marks,
    pieces,
    rescaled,
    set_types,
    start_time,
    volts_in,
    write_float32,
)  # fmt: skip

_DTYPES = {"INT_16": "<i2", "INT_32": "<i4", "IEEE_FLOAT_32": "<f4"}
_NO_MARKERS = (
    "Brain Vision Data Exchange Marker File, Version 1.0\n\n"
    "[Common Infos]\nCodepage=UTF-8\nDataFile=\n\n[Marker Infos]\n"
)
_CHANNEL = r"(?im)^(Ch{}=[^,\r\n]*,[^,\r\n]*),?([^,\r\n]*),?([^,\r\n]*)"  # name and reference, resolution, unit


def read(path: Path, described: Any) -> Source:
    """Correct MNE's reading, which misses most spellings of microvolts and rescales what is no voltage."""
    header, names = _text(path), described.ch_names
    channels = header[header.index("[Channel Infos]") :]
    found = [re.search(_CHANNEL.format(row + 1), channels) for row in range(len(names))]
    units = [decoded((match[3] if match else "").encode("latin-1")).strip() or "µV" for match in found]
    volts = list(map(volts_in, units))
    # MNE makes a channel without a position misc, if others have one. It keeps that type.
    read_as = zip(described.get_channel_types(), described.info["chs"], volts, strict=True)
    known = ["misc" if not x else "eeg" if kind == "misc" and each["range"] != x else kind for kind, each, x in read_as]
    kinds = [type_by_name(name) or kind for name, kind in zip(names, known, strict=True)]
    factors = np.array([1 if kind == "stim" else factor or 1 for kind, factor in zip(kinds, volts, strict=True)])
    resolutions, ranges = np.array([(channel["cal"], channel["range"]) for channel in described.info["chs"]]).T
    set_types(described, kinds, list(map(bool, volts)))
    raw = rescaled(described, factors / ranges)
    stated = {name: unit for name, unit, factor in zip(names, units, volts, strict=True) if not factor}
    copy = partial(_copy, path, raw, resolutions * factors) if _setting(header, "DataFormat") == "BINARY" else None
    return Source(path, raw, stated, [], copy, "the header's comments, references and filter settings")


def _text(path: Path) -> str:
    return path.read_bytes().decode("latin-1")  # which gives every byte back, whatever the code page


def _setting(text: str, key: str) -> str:
    return found[1].strip() if (found := re.search(rf"(?im)^{key} *=(.*)", text)) else ""


def _naming(text: str, path: Path) -> str:
    """Point a header or a marker file to the files of `path`."""
    encoding = "cp1252" if _setting(text, "Codepage") == "ANSI" else "utf-8"
    for key, suffix in (("DataFile", ".eeg"), ("MarkerFile", ".vmrk")):
        name = path.with_suffix(suffix).name.encode(encoding).decode("latin-1")
        text = re.sub(rf"(?im)^({key} *=)[^\r\n]*", r"\g<1>" + name.replace("\\", r"\\"), text)
    return text


def _copy(source: Path, original: Any, steps: np.ndarray, cleaned: Any, added: Added, path: Path) -> list[str]:
    header, dtype = _text(source), _DTYPES[_setting(_text(source), "BinaryFormat")]
    multiplexed, scales = _setting(header, "DataOrientation") == "MULTIPLEXED", dict[int, float]()
    layout = Layout.plain(original.filenames[0], dtype, len(steps), multiplexed=multiplexed)
    layout = replace(layout, path=Path(shutil.copyfile(layout.path, path.with_suffix(".eeg"))))
    top = np.iinfo(dtype).max if "i" in dtype else np.inf

    def widen(row: int, low: float, high: float) -> tuple[float, float]:
        scales[row] = max(-low, high) / top
        return 1 / scales[row], 0

    add_changes(layout, changes(cleaned, original), steps.tolist(), [(-top - 1, top)] * len(steps), widen)
    head, title, rest = header.partition("[Channel Infos]")
    for row, scale in scales.items():
        if found := re.search(_CHANNEL.format(row + 1), rest):
            rest = (
                f"{rest[: found.start()]}{found[1]},{float(found[2] or 1) * scale:.9g},{found[3]}{rest[found.end() :]}"
            )
    if not re.search("(?im)^MarkerFile", head):
        head = re.sub(r"(?im)^DataFile", r"MarkerFile=\n\g<0>", head)
    path.write_bytes(_naming(head + title + rest, path).encode("latin-1"))
    named = source.parent / decoded(_setting(header, "MarkerFile").encode("latin-1"))
    markers = next(map(_text, filter(Path.is_file, (named, source.with_suffix(".vmrk")))), _NO_MARKERS)
    # MNE reads markers as UTF-8 whatever their code page. The format's "$b" stands for the file's own name.
    markers = _naming(markers, path if path.name.isascii() else Path("$b"))
    path.with_suffix(".vmrk").write_bytes(_with_markers(markers, added(), cleaned).encode("latin-1"))
    return []


def _with_markers(text: str, notes: list[Annotation], raw: Any) -> str:
    """Add markers after the last one."""
    sfreq, newline, entries = raw.info["sfreq"], "\r\n" if "\r\n" in text else "\n", ""
    last = list(re.finditer(r"(?im)^(?:Mk(\d+)=|\[Marker Infos\])[^\r\n]*", text))[-1] if notes else None
    for number, mark in enumerate(notes, int((last and last[1]) or 0) + 1):
        kind, label = map(_escaped, _kind_and_text(mark))
        position, size = min(round(mark.onset * sfreq) + 1, raw.n_times), round(mark.duration * sfreq)
        channel = raw.ch_names.index(mark.channels[0]) + 1 if len(mark.channels) == 1 else 0
        entries += f"{newline}Mk{number}={kind},{label},{position},{size},{channel}"
    return text[: last.end()] + entries + text[last.end() :] if last else text


def write(raw: Any, source: Source, added: Added, path: Path) -> list[str]:
    """Write `raw`, and return notes on what the format changed."""
    samples, markers = path.with_suffix(".eeg"), path.with_suffix(".vmrk")
    volts, sfreq = in_volts(raw), raw.info["sfreq"]
    write_float32(pieces(raw, np.where(volts, 1e6, 1)), samples)
    common = ["", "[Common Infos]", "Codepage=UTF-8", f"DataFile={samples.name}"]

    header = ["Brain Vision Data Exchange Header File Version 1.0", *common, f"MarkerFile={markers.name}"]
    header += ["DataFormat=BINARY", "DataOrientation=MULTIPLEXED", f"NumberOfChannels={len(volts)}"]
    header += [f"SamplingInterval={1e6 / sfreq!r}", "", "[Binary Infos]", "BinaryFormat=IEEE_FLOAT_32"]
    header += ["", "[Channel Infos]"]
    for number, (name, is_volts) in enumerate(zip(raw.ch_names, volts, strict=True), 1):
        header.append(f"Ch{number}={_escaped(name)},,1,{'µV' if is_volts else _escaped(source.units.get(name, 'n/a'))}")
    path.write_text("\n".join([*header, "", "[Comment]", ""]), encoding="utf-8")

    start, annotations = start_time(raw), marks(raw) + added()
    first = "Mk1=New Segment,,1,1,0" + (f",{start:%Y%m%d%H%M%S%f}\n" if start else "\n")
    text = _with_markers(_NO_MARKERS.replace("DataFile=", common[-1]) + first, annotations, raw)
    markers.write_text(text, encoding="utf-8")
    untyped = next((mark for mark in annotations if "/" not in mark.text), None)
    return (
        [f"BrainVision markers have a type, so MNE reads {untyped.text!r} as {'/'.join(_kind_and_text(untyped))!r}"]
        if untyped
        else []
    )


def _kind_and_text(mark: Annotation) -> tuple[str, str]:
    """MNE reads a marker as "type/text", and goes by the start of that to reject epochs or to split filtering."""
    kind, slash, text = mark.text.partition("/")
    if slash:
        return kind, text
    lower = mark.text.lower()
    return "Bad Interval" if lower.startswith("bad") else "Edge" if lower.startswith("edge") else "Comment", mark.text


def _escaped(text: str) -> str:
    return re.sub(r"[\r\n]+", " ", text).replace(",", r"\1")
