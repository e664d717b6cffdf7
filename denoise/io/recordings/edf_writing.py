"""Writing a recording of another format as EDF+ or BDF+, piece by piece and with exact trigger codes.

MNE's export and edfio need the whole recording in memory, and the former rescales trigger codes.
"""

import math
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np

from denoise.io.recordings import edf_file
from denoise.io.recordings.source import Added, Annotation, Source, in_volts, is_stim, marks, pieces, start_time

_MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
_COARSE_MICROVOLTS = 0.5
_RECORD_BYTES = 60_000  # with the annotations, what the standard recommends at most
_CHUNK_VALUES = 1 << 21


def check(raw: Any) -> None:
    for name in raw.ch_names:
        if len(name) > edf_file.SIGNAL_FIELDS["label"] or not (name.isascii() and name.isprintable()):
            raise ValueError(f"EDF and BDF hold channel names of up to 16 ASCII characters, not {name!r}. Write FIF.")


def write(raw: Any, source: Source, added: Added, path: Path) -> list[str]:
    """Write `raw`, and return notes on what the format changed."""
    family, width = ("BDF", 3) if path.suffix.lower() == ".bdf" else ("EDF", 2)
    volts, sfreq = in_volts(raw), raw.info["sfreq"]
    length, seconds = _record_size(raw.n_times, sfreq, _RECORD_BYTES // (width * len(volts)))
    n_records = -(-raw.n_times // length)
    notes, annotations = [], marks(raw)
    if padding := n_records * length - raw.n_times:
        annotations.append(Annotation(raw.n_times / sfreq, padding / sfreq, "BAD_ACQ_SKIP", ()))
        notes.append(f"{padding} samples of padding fill the last {family} record, marked BAD_ACQ_SKIP")
    identity, fraction = _identity(raw)
    if raw.info["meas_date"] and identity["recording"].startswith("Startdate X"):
        notes.append(f"{family} cannot hold a date outside 1985-2084, so it is left out")

    # The header needs each channel's range, so the samples wait on disk instead of being cleaned twice.
    with tempfile.TemporaryFile(dir=path.parent) as spool, path.open("wb") as file:
        lowest, highest, codes = _spool(raw, np.where(volts, 1e6, 1), spool)
        # Microvolts past 10 V, as on a DC input, need more than the header's 8 characters.
        scales = np.where(volts & (np.maximum(-lowest, highest) > 9e6), 1e-6, 1)
        units = [("uV" if scale == 1 else "V") * bool(is_volts) for scale, is_volts in zip(scales, volts, strict=True)]
        ranges = zip(raw.ch_names, units, lowest * scales, highest * scales, codes, strict=True)
        top = (1 << 8 * width - 1) - 1
        signals = [
            {"label": name, "record_samples": length, "digital_low": -top - 1, "digital_high": top}
            | (_code_range(name, low, high, top) if is_code else edf_file.physical_range(name, low, high))
            | {"unit": unit or source.units.get(name, ""), "filters": _filters(raw.info)}
            for name, unit, low, high, is_code in ranges
        ]
        lows, highs = (np.array([float(str(signal[end])) for signal in signals]) / scales for end in ("low", "high"))
        steps = (highs - lows) / (2 * top + 1)
        header = {"version": "0" if width == 2 else "\xffBIOSEMI"}
        file.write(edf_file.encode(header | identity | {"n_records": n_records, "record_seconds": seconds}, signals))

        for records in _records(spool, len(steps), length):
            digital = (np.rint((records - lows[:, None]) / steps[:, None]) - top - 1).clip(-top - 1, top)
            file.write(digital.astype("<i4", order="C")[..., None].view(np.uint8)[..., :width].tobytes())
    edf_file.EdfFile(path).annotate(annotations + added(), fraction)
    is_eeg = np.array(raw.get_channel_types()) == "eeg"
    if (step := steps[is_eeg].max(initial=0)) > _COARSE_MICROVOLTS:
        notes.append(f"{family} stores the widest-ranging channel in steps of {step:.2g} uV; FIF is finer")
    return notes


def _record_size(n_samples: int, sfreq: float, most: int) -> tuple[int, str]:
    """Return the samples and seconds of a record: true to the rate, needing no padding if possible, and near 1 s."""
    choices = []
    for length in range(max(1, min(round(sfreq / 20), most)), math.ceil(10 * sfreq) + 1):
        seconds = f"{length / sfreq:.7f}"[:8].rstrip("0").rstrip(".")
        drift = max(abs(float(seconds) * sfreq / length - 1), 1e-12)
        pads = n_samples % length > 0 or length > 2 * sfreq
        choices.append((drift, pads, length > most, abs(math.log(length / sfreq)), length, seconds))
    return min(choices)[4:]


def _spool(raw: Any, scales: np.ndarray, spool: IO[bytes]) -> tuple[np.ndarray, ...]:
    """Write the samples as float32. Return each channel's lowest and highest, and whether it holds trigger codes."""
    lows, highs, codes = np.full(len(scales), np.inf), np.full(len(scales), -np.inf), is_stim(raw)
    for piece in pieces(raw, scales):
        piece = piece.astype(np.float32, order="C")
        lows, highs = np.minimum(lows, piece.min(axis=0)), np.maximum(highs, piece.max(axis=0))
        if (missing := ~np.isfinite(lows + highs)).any():
            raise ValueError(
                f"{raw.ch_names[missing.argmax()]} has missing samples, which EDF and BDF cannot hold. Write FIF."
            )
        codes[codes] = (piece[:, codes] % 1 == 0).all(axis=0)
        spool.write(piece.data)
    return lows, highs, codes


def _records(spool: IO[bytes], n_channels: int, length: int) -> Iterator[np.ndarray]:
    """Yield (records, channels, samples), repeating the last sample to fill the last record."""
    spool.seek(0)
    n_values = n_channels * length * max(1, _CHUNK_VALUES // (n_channels * length))
    while chunk := spool.read(4 * n_values):
        samples = np.frombuffer(chunk, np.float32).reshape(-1, n_channels)
        yield np.pad(samples, ((0, -len(samples) % length), (0, 0)), "edge").reshape(-1, length, n_channels).mT


def _code_range(name: str, low: float, high: float, top: int) -> dict[str, object]:
    """Return a range with one digital step to a code."""
    shift = 0 if -top - 1 <= low and high <= top else int(low) + top + 1
    # MNE reads channels of these names as stored, whatever the header says.
    if shift and (high - low > 2 * top + 1 or high > 5e7 or name.lower() in ("status", "trigger")):
        raise ValueError(
            f"{name} has trigger codes up to {high:.0f}, past the {top} that this format holds. Write FIF or BDF."
        )
    return {"low": shift - top - 1, "high": shift + top}


def _filters(info: Any) -> str:
    return f"HP:{info['highpass']:g}Hz LP:{info['lowpass']:g}Hz"


def _identity(raw: Any) -> tuple[dict[str, Any], float]:
    """Return the patient, recording, date and time fields, and the fraction of a second that they leave out."""
    subject = raw.info["subject_info"] or {}
    name = "_".join(filter(None, (subject.get(part) for part in ("first_name", "middle_name", "last_name"))))
    sex = {1: "M", 2: "F"}.get(subject.get("sex", 0))
    parts = (subject.get("his_id"), sex, _day(subject.get("birthday")), name)
    patient = " ".join("_".join(str(part or "X").split()) for part in parts).encode("ascii", "replace").decode()
    start = start_time(raw)
    if start is None or not 1985 <= start.year <= 2084:
        return {"patient": patient, "recording": "Startdate X X X X", "date": "01.01.85", "time": "00.00.00"}, 0.0
    when = {"recording": f"Startdate {_day(start)} X X X", "date": f"{start:%d.%m.%y}", "time": f"{start:%H.%M.%S}"}
    return {"patient": patient} | when, start.microsecond / 1e6


def _day(date: Any) -> str | None:
    return date and f"{date.day:02}-{_MONTHS[date.month - 1]}-{date.year}"
