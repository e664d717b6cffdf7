"""Reading EDF and BDF, and copying them with new samples.

MNE describes the recording. It does not read the samples: it takes unknown units for volts, resamples each piece of a
slow channel on its own, and passes over pauses.
"""

import shutil
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any

import mne
import numpy as np
from scipy.ndimage import map_coordinates

from denoise.eeg.channels import is_electrode, type_by_name
from denoise.io.recordings.edf_file import EdfFile
from denoise.io.recordings.samples import Layout, add_changes
from denoise.io.recordings.source import Added, Annotation, ComputedRaw, Source, changes, set_types, volts_in

_MARGIN = 32  # a cubic spline forgets its ends within this many samples
_ORDERS = {"stim": 0, "eeg": 3}  # other kinds are joined by straight lines, which never overshoot
_STATUS_BITS = (1 << 17) - 1  # as in MNE; the higher bits of BioSemi's Status describe the amplifier
_USUAL_VOLTS, _GUESSES = 2e-5, {"V": 1.0, "mV": 1e-3, "uV": 1e-6}


def read(path: Path) -> Source:
    file = EdfFile(path)
    described = mne.io.read_raw(path, encoding="latin1", verbose="error").set_annotations(None)
    labels, units = ([file.signals[index][key].strip(" \0") for index in file.rows] for key in ("label", "unit"))
    volts, notes = list(map(volts_in, units)), []
    if blank := [row for row, unit in enumerate(units) if not unit and is_electrode(labels[row])]:
        guess = _likely_unit(file, blank)
        volts = [_GUESSES[guess] if row in blank else factor for row, factor in enumerate(volts)]
        notes.append(f"{len(blank)} electrodes state no unit, and are taken by their size to be in {guess}")
    kinds = [type_by_name(label) or ("eeg" if x else "misc") for label, x in zip(labels, volts, strict=True)]
    set_types(described, kinds, list(map(bool, volts)))
    factors = [1 if kind == "stim" else factor or 1 for kind, factor in zip(kinds, volts, strict=True)]
    scalings = np.array([file.scaling(row) for row in range(len(labels))]) * np.c_[factors]
    is_status = [file.width == 3 and label.lower() == "status" for label in labels]
    raw = ComputedRaw(described, partial(_samples, file.layout, scalings, kinds, is_status))
    lost = ["the header's descriptions of each channel", *_set_timeline(raw, file)]
    lost += ["the slower channels' own rates"] * (len(set(file.layout.counts)) > 1)
    stated = {name: unit for name, unit, factor in zip(raw.ch_names, units, volts, strict=True) if not factor}
    return Source(path, raw, stated, notes, partial(_copy, path, raw, scalings[:, 0]), ", ".join(lost))


def _likely_unit(file: EdfFile, rows: list[int]) -> str:
    views = file.layout.views(next(file.layout.pieces()))
    size = np.median([np.std(file.layout.decode(views[row])) * abs(file.scaling(row)[0]) for row in rows])
    return min(_GUESSES, key=lambda unit: abs(np.log((size or 1) * _GUESSES[unit] / _USUAL_VOLTS)))


def _samples(
    layout: Layout, scalings: np.ndarray, kinds: list[str], is_status: list[bool], start: int, stop: int
) -> np.ndarray:
    """Slower channels are interpolated so that any piece agrees with the whole, and their own samples stay."""
    fastest, margin = max(layout.counts), -(-_MARGIN // min(layout.counts)) * (len(set(layout.counts)) > 1)
    records = slice(max(start // fastest - margin, 0), -(-stop // fastest) + margin)
    start, stop = start - records.start * fastest, stop - records.start * fastest
    samples = np.empty((len(kinds), stop - start))
    for row, (view, (step, zero)) in enumerate(zip(layout.views(records), scalings, strict=True)):
        stored = layout.decode(view)
        values = stored & _STATUS_BITS if is_status[row] else stored * step + zero
        if kinds[row] == "stim":  # a code is stored to within half a step
            values = np.where(np.abs(values - np.rint(values)) <= abs(step), np.rint(values), values)
        if layout.counts[row] == fastest:
            samples[row] = values[start:stop]
        else:
            places, order = np.arange(start, stop) * layout.counts[row] / fastest, _ORDERS.get(kinds[row], 1)
            samples[row] = map_coordinates(values, [places if order else places // 1], order=order, mode="nearest")
    return samples


def _set_timeline(raw: Any, file: EdfFile) -> list[str]:
    """Close up any pauses, as joins, and move each annotation with its samples."""
    starts, notes = file.timeline()
    closed = np.arange(len(starts)) * file.seconds

    def moved(time: float) -> float:
        record = max(int(np.searchsorted(starts, time, side="right")) - 1, 0)
        return closed[record] + min(time - starts[record], file.seconds)

    notes = [x._replace(onset=moved(x.onset), duration=moved(x.onset + x.duration) - moved(x.onset)) for x in notes]
    pauses = closed[1:][np.abs(np.diff(starts) - file.seconds) > 0.5 / raw.info["sfreq"]]
    notes += [Annotation(at, 0, text) for at in pauses for text in ("BAD boundary", "EDGE boundary")]
    if raw.info["meas_date"]:
        raw.set_meas_date(raw.info["meas_date"] + timedelta(seconds=starts[0]))
    channels: dict[tuple, list[str]] = {}
    for place, (onset, duration, text, _) in enumerate(notes):
        label, _, channel = text.rpartition("@@")  # MNE's mark for one channel
        key = (onset, duration, label, -1) if channel in raw.ch_names and label else (onset, duration, text, place)
        channels.setdefault(key, []).extend([channel] * (key[3] < 0))
    onsets, durations, texts = ([key[part] for key in channels] for part in range(3))
    raw.set_annotations(mne.Annotations(onsets, durations, texts, ch_names=list(channels.values())))
    return ["the lengths of the pauses, which become boundary marks"] * bool(len(pauses))


def _copy(source: Path, original: Any, steps: np.ndarray, cleaned: Any, added: Added, path: Path) -> list[str]:
    file = EdfFile(Path(shutil.copyfile(source, path)))
    limits = list(map(file.limits, range(len(steps))))
    add_changes(file.layout, changes(cleaned, original), steps.tolist(), limits, file.widen)
    if notes := added():
        file.annotate(notes)
    return []
