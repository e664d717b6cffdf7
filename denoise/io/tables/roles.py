"""Telling a table's signals from its time, index and marker columns."""

import re
from collections.abc import Sequence

import numpy as np

from denoise.io.tables.table import Column, Table

_CLOCK_WORDS = {"time", "times", "timestamp", "timestamps", "datetime", "date", "seconds", "secs", "millis", "zeit"}
_CLOCK_NAMES = {"sec", "ms", "t s", "t ms"}
_INDEX_WORDS = {"index", "idx", "id", "counter"}
_MARKER_WORDS = {
    *("marker", "markers", "trigger", "triggers", "trig", "event", "events", "stim", "sti", "status", "annotation"),
    *("label", "labels", "class", "code", "flag", "condition", "trial", "epoch", "subject", "sample", "frame"),
}
_FEW_LEVELS = 12


def signal_columns(table: Table, wanted: Sequence[str] | None = None) -> list[Column]:
    """Return the columns that `wanted` names, or numbers from 1; by default, all that hold a measured signal."""
    if wanted:
        columns = list({column.place: column for column in (find_column(table, name) for name in wanted)}.values())
    else:
        columns = [column for column in table.columns if is_signal(column)]
    if not columns:
        raise ValueError(
            f"{table.path} has only time, index, marker or text columns ({_names(table)}). "
            "Name a signal with `columns`."
        )
    return columns


def sample_columns(table: Table) -> list[Column]:
    """Return the columns of a table that has a channel in each row: all numeric ones but markers and a row count."""
    numeric = (column for column in table.columns if column.is_numeric and not is_marker(column))
    return [column for column in numeric if column.place or len(column.values) < 2 or any(np.diff(column.values) != 1)]


def is_signal(column: Column) -> bool:
    return column.is_numeric and not (is_clock(column) or is_marker(column) or _never_turns(column) or _is_code(column))


def is_clock(column: Column) -> bool:
    words = _words(column)
    return bool(_CLOCK_WORDS.intersection(words)) or " ".join(words) in _CLOCK_NAMES


def is_marker(column: Column) -> bool:
    """A marker's name alone is not enough: "sample A" or "refractive index" can head measurements."""
    return bool((_MARKER_WORDS | _INDEX_WORDS).intersection(_words(column))) and not np.any(_present(column) % 1)


def _words(column: Column) -> list[str]:
    return re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", column.name).lower())


def _present(column: Column) -> np.ndarray:
    return column.values[np.isfinite(column.values)]


def _never_turns(column: Column) -> bool:
    """True of an axis or a counter, even one that starts again now and then."""
    steps = np.diff(_present(column))
    return bool(min(np.count_nonzero(steps < 0), np.count_nonzero(steps > 0)) <= 0.02 * len(steps))


def _is_code(column: Column) -> bool:
    values = _present(column)
    return not np.any(values % 1) and len(np.unique(values)) <= min(_FEW_LEVELS, len(values) // 4)


def find_column(table: Table, name: str) -> Column:
    for fold in (str, str.casefold):
        matches = [column for column in table.columns if fold(column.name) == fold(name.strip())]
        if len(matches) > 1:
            raise ValueError(f"{table.path} has {len(matches)} columns named {name!r}. Give their numbers, from 1.")
        if matches:
            return matches[0]
    if name.isdecimal() and 1 <= int(name) <= len(table.columns):
        return table.columns[int(name) - 1]
    raise ValueError(f"{table.path} has no column {name!r}. It has {_names(table)}.")


def _names(table: Table) -> str:
    return ", ".join(column.name for column in table.columns[:20]) + ", ..." * (len(table.columns) > 20)
