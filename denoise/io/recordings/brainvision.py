"""Writing BrainVision (header, markers and samples) piece by piece; pybv needs the whole recording in memory."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from denoise.io.recordings.source import Annotation, Source, in_volts, marks, pieces, start_time, write_float32


def write(raw: Any, source: Source, path: Path) -> list[str]:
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

    start, annotations = start_time(raw), marks(raw)
    entries = ["New Segment,,1,1,0" + (f",{start:%Y%m%d%H%M%S%f}" if start else "")]
    for mark in annotations:
        kind, text = _kind_and_text(mark)
        position, size = min(round(mark.onset * sfreq) + 1, raw.n_times), round(mark.duration * sfreq)
        channel = raw.ch_names.index(mark.channels[0]) + 1 if len(mark.channels) == 1 else 0
        entries.append(f"{_escaped(kind)},{_escaped(text)},{position},{size},{channel}")
    lines = ["Brain Vision Data Exchange Marker File, Version 1.0", *common, "", "[Marker Infos]"]
    lines += [f"Mk{number}={entry}" for number, entry in enumerate(entries, 1)]
    markers.write_text("\n".join([*lines, ""]), encoding="utf-8")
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
