"""Text exports of OpenBCI, muse-lsl and Mind Monitor, and plain tables with one column for each electrode."""

import re
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path

import mne
import numpy as np

from denoise.eeg.steps.glitches import Pulse, bridge
from denoise.io.recordings.source import Annotation, Source
from denoise.io.tables import Column, Table, read_table
from denoise.io.tables.clock import PAUSE, lost_rows, rate_of, times_of
from denoise.io.tables.roles import is_clock, is_signal

_ELECTRODE = re.compile(r"exg channel \d+|(raw_)?(tp9|af7|af8|tp10)", re.IGNORECASE)
_AUXILIARY = re.compile(r"(right |left )?aux.*|(accel|gyro|analog|ppg).*", re.IGNORECASE)
_TRIGGER = re.compile(
    r"(markers?|trigger|stim|event|label|class|condition|digital)([ _]?(channel|id|code))?[ _]?\d*( \(.*\))?",
    re.IGNORECASE,
)
_LOWEST_RATE = 40


def is_headset_export(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(4096).lower()
    return b"%openbci" in start or all(name in start for name in (b"timestamp", b"tp9", b"af7"))


def read_headset(path: Path, sfreq: float | None) -> Source:
    """Read a table of microvolts. The sampling rate is `sfreq`, the one in the header, or that of the timestamps."""
    table = read_table(path)
    electrodes = _electrodes(table)
    eeg = np.array([table.numbers(column) for column in electrodes])
    clock = times_of(table)
    logged = _logged_events(table)
    # Mind Monitor gives each event a row of its own, which is not a sample.
    is_sample = np.ones(eeg.shape[1], bool)
    is_sample[list(logged)] = ~np.isnan(eeg[:, list(logged)]).all(axis=0)
    clock = None if clock is None else clock[is_sample]
    rate = sfreq or _stated(table, "Sample Rate") or rate_of(clock)
    if not rate:
        flaw = next((f" ({column.flaw})" for column in table.columns if is_clock(column) and column.flaw), "")
        raise ValueError(f"{path} has no time column that gives its sampling rate{flaw}. Pass `sfreq`.")
    if rate < _LOWEST_RATE:
        raise ValueError(
            f"{path} has {is_sample.sum()} samples at {rate:.3g} Hz. Cleaning needs at least 2 s at {_LOWEST_RATE} Hz "
            "or more: record every sample (in Mind Monitor, set the interval to Constant), or correct `sfreq`."
        )

    others = [column for column in table.columns if column.is_numeric and all(column is not e for e in electrodes)]
    triggers = [column for column in others if _TRIGGER.fullmatch(column.name) and np.nan_to_num(column.values).any()]
    triggers.sort(key=lambda column: column.name.lower().startswith("digital"))  # MNE looks for events in the first
    auxiliary = [
        column for column in others if _AUXILIARY.fullmatch(column.name) and np.nan_to_num(column.values).any()
    ]
    in_volts = np.nanmedian(np.abs(np.diff(eeg))) < 1e-3 and np.nanmax(np.abs(eeg)) < 1
    data = np.vstack(
        [eeg * (1 if in_volts else 1e-6), *(np.nan_to_num(c.values) for c in triggers), *(c.values for c in auxiliary)]
    )
    names = [_short_name(column.name) for column in (*electrodes, *triggers, *auxiliary)]
    types = ["eeg"] * len(electrodes) + ["stim"] * len(triggers) + ["misc"] * len(auxiliary)
    lost = _lost_samples(table, clock, is_sample, rate)
    is_pause = lost > PAUSE * rate
    places = np.r_[0, np.cumsum(1 + lost * ~is_pause)]
    data = data[:, is_sample].repeat(np.diff(places, append=places[-1] + 1), axis=1)
    holes = [(start + 1, stop) for start, stop in pairwise(places) if stop > start + 1]
    finite = np.flatnonzero(np.isfinite(eeg[:, is_sample]).all(axis=1))
    for start, stop in holes:  # filling them keeps later events, and the phase of the hum, where they belong
        bridge(data, Pulse(start, stop, finite, True), rate)
    raw = mne.io.RawArray(data, mne.create_info(names, rate, types))

    samples_before = places[np.minimum(np.cumsum(is_sample) - is_sample, len(places) - 1)]
    events = [(samples_before[row], text) for row, text in logged.items()]
    events += [(gap, text) for gap in places[1:][is_pause] for text in ("BAD boundary", "EDGE boundary")]
    if clock is not None and 1e8 < clock[0] < 4e9:
        raw.set_meas_date(datetime.fromtimestamp(clock[0], UTC))
    raw.set_annotations(mne.Annotations([sample / rate for sample, _ in events], 0, [text for _, text in events]))
    notes = [f"read as {len(electrodes)} EEG channels in {'volts' if in_volts else 'microvolts'} at {rate:g} Hz"]
    notes += [f"{len(holes)} runs of lost samples are bridged, and marked BAD_lost"] * bool(holes)
    kept = {column.place for column in (*electrodes, *triggers, *auxiliary, *_event_columns(table))}
    if left := [column.name for column in table.columns if column.place not in kept and not is_clock(column)]:
        notes.append(f"these columns are left out: {', '.join(left)}")
    filled = [Annotation(start / rate, (stop - start) / rate, "BAD_lost") for start, stop in holes]
    return Source(path, raw, notes=notes, filled=filled)


def _electrodes(table: Table) -> list[Column]:
    named = [column for column in table.columns if _ELECTRODE.fullmatch(column.name)]
    if count := int(_stated(table, "Number of channels") or 0):
        return named or table.columns[1 : 1 + count]  # early OpenBCI files have no header row
    if any(column.name.lower().startswith("raw_") for column in named):
        return named  # the rest are band powers
    found = [column for column in table.columns if is_signal(column) and not _AUXILIARY.fullmatch(column.name)]
    if not (found := sorted({c.place: c for c in named + found}.values(), key=lambda column: column.place)):
        raise ValueError(f"{table.path} has no column of EEG samples.")
    return found


def _short_name(name: str) -> str:
    """Fit OpenBCI's names into EDF's 16 characters, and give Mind Monitor's electrodes their standard ones."""
    return re.sub(r"^raw_|(?<=^digital) channel| \(d\d+\)$", "", name, flags=re.IGNORECASE)


def _stated(table: Table, key: str) -> float | None:
    found = re.search(rf"%\s*{key}\s*=\s*(\d+(\.\d+)?)", "".join(table.layout.preamble), re.IGNORECASE)
    return float(found[1]) if found else None


def _event_columns(table: Table) -> list[Column]:
    return [c for c in table.columns if not c.is_numeric and (c.name == "Elements" or _TRIGGER.fullmatch(c.name))]


def _logged_events(table: Table) -> dict[int, str]:
    """Return the text of each row that has any in an event column, unless it goes on from the row before."""
    return {
        row: text.strip()
        for column in _event_columns(table)
        for row, (before, text) in enumerate(pairwise(["", *table.texts(column)]))
        if text.strip() and (text != before or column.name == "Elements")
    }


def _lost_samples(table: Table, clock: np.ndarray | None, is_sample: np.ndarray, rate: float) -> np.ndarray:
    """Return the samples lost after each but the last, by the times and by OpenBCI's counter."""
    lost = np.zeros(is_sample.sum() - 1) if clock is None else lost_rows(clock) * rate
    if _stated(table, "Sample Rate") and (counter := table.columns[0].values[is_sample]).max() <= 255:
        steps = np.diff(counter) % (counter.max() + 1)
        lost = np.where(lost > PAUSE * rate, lost, np.maximum(steps / max(np.median(steps), 1) - 1, 0))
    return np.rint(lost).astype(int)
