"""Text exports of OpenBCI, muse-lsl and Mind Monitor, and plain tables with one column for each electrode."""

import re
from datetime import UTC, datetime
from pathlib import Path

import mne
import numpy as np

from denoise.io.recordings.source import Source
from denoise.io.tables import Column, Table, read_table
from denoise.io.tables.roles import is_clock, is_signal

_ELECTRODE = re.compile(r"exg channel \d+|(raw_)?(tp9|af7|af8|tp10)", re.IGNORECASE)
_AUXILIARY = re.compile(r"(right |left )?aux.*|(accel|gyro|analog|ppg).*", re.IGNORECASE)
_TRIGGER = re.compile(r"(markers?|trigger|stim|event|digital)([ _]?channel)?[ _]?\d*( \(.*\))?", re.IGNORECASE)
_USUAL_RATES = np.array([100, 125, 128, 160, 200, 220, 250, 256, 500, 512, 1000, 1024, 2000, 2048])
_LOWEST_RATE = 40
_GAP_SECONDS = 1.0  # wireless samples arrive in bursts, so shorter pauses in the timestamps mean nothing


def is_headset_export(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(4096).lower()
    return b"%openbci" in start or all(name in start for name in (b"timestamp", b"tp9", b"af7"))


def read_headset(path: Path, sfreq: float | None) -> Source:
    """Read a table of microvolts. The sampling rate is `sfreq`, the one in the header, or that of the timestamps."""
    table = read_table(path)
    electrodes = _electrodes(table)
    eeg = np.array([table.numbers(column) for column in electrodes])
    clock = _clock(table)
    logged = _logged_events(table)
    # Mind Monitor gives each event a row of its own, which is not a sample.
    is_sample = np.ones(eeg.shape[1], bool)
    is_sample[list(logged)] = ~np.isnan(eeg[:, list(logged)]).all(axis=0)
    clock = None if clock is None else clock[is_sample]
    rate = sfreq or _stated(table, "Sample Rate") or _rate_of(clock, path)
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
    raw = mne.io.RawArray(data[:, is_sample], mne.create_info(names, rate, types))

    samples_before = np.minimum(np.cumsum(is_sample) - is_sample, raw.n_times - 1)
    events = [(samples_before[row], text) for row, text in logged.items()]
    if clock is not None:
        gaps = np.flatnonzero(np.diff(clock) > _GAP_SECONDS) + 1
        events += [(gap, text) for gap in gaps for text in ("BAD boundary", "EDGE boundary")]
        if 1e8 < clock[0] < 4e9:
            raw.set_meas_date(datetime.fromtimestamp(clock[0], UTC))
    raw.set_annotations(mne.Annotations([sample / rate for sample, _ in events], 0, [text for _, text in events]))
    unit = "volts" if in_volts else "microvolts"
    return Source(path, raw, notes=[f"read as {len(electrodes)} EEG channels in {unit} at {rate:g} Hz"])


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


def _logged_events(table: Table) -> dict[int, str]:
    """Return the text of each row that has any in an event column."""
    columns = [c for c in table.columns if not c.is_numeric and (c.name == "Elements" or _TRIGGER.fullmatch(c.name))]
    return {row: text.strip() for column in columns for row, text in enumerate(table.texts(column)) if text.strip()}


def _clock(table: Table) -> np.ndarray | None:
    """Return each row's time in seconds."""
    column = next(filter(is_clock, table.columns), None)
    if column is None:
        return None
    if column.is_numeric:
        in_milliseconds = column.values[0] > 1e11 or re.search(r"(?<![a-z])ms\b|milli", column.name, re.IGNORECASE)
        seconds = column.values / (1000 if in_milliseconds else 1)
    else:
        import pandas as pd

        times = pd.to_datetime(pd.Series(table.texts(column)), format="ISO8601", errors="coerce", utc=True)
        seconds = (times - pd.Timestamp(0, tz="UTC")).dt.total_seconds().to_numpy()
    known = np.flatnonzero(np.isfinite(seconds))
    return np.interp(np.arange(len(seconds)), known, seconds[known]) if len(known) > 1 else None


def _rate_of(clock: np.ndarray | None, path: Path) -> float:
    steps = np.diff([] if clock is None else clock)
    if steps.size:
        steps = steps[np.abs(steps) <= max(_GAP_SECONDS, 3 * np.median(steps))]
    if steps.sum() <= 0:
        raise ValueError(f"{path} has no time column that gives its sampling rate. Pass `sfreq`.")
    rate = len(steps) / steps.sum()
    nearest = _USUAL_RATES[np.abs(_USUAL_RATES - rate).argmin()]
    return float(nearest if abs(rate / nearest - 1) < 0.005 else round(rate, 3))
