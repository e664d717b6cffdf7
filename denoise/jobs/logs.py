"""What the rows of a table are: their order in time, their sensors, and which columns follow a course."""

from dataclasses import dataclass
from unicodedata import normalize

import numpy as np

from denoise.io.tables import Column, Table
from denoise.io.tables.clock import times_of
from denoise.io.tables.roles import find_column, is_clock
from denoise.signal.api import FEWEST_SAMPLES
from denoise.signal.coding import Coding
from denoise.signal.noise import structure

_OUT_OF_ORDER = 0.05  # of the steps. Fewer that run backwards are restarts of the clock, as at midnight.
_SMOOTHER = 0.7  # times the steps from row to row, that splitting by a column must leave
_NO_ROUGHER = 1.1
_FAINTEST = 0.05  # of structure, above the bias of short series
_MOST_KEYS = 2  # such as site and quantity


@dataclass(frozen=True)
class Log:
    """Each series' rows in the order of time, the rows' times if known, and the columns that part the series."""

    series: list[np.ndarray]
    times: np.ndarray | None
    keys: list[Column]
    classes: list[list[np.ndarray]]  # without times, the rows of each value of any other label

    def times_of(self, rows: np.ndarray) -> np.ndarray | None:
        if self.times is None:
            return None
        steps = np.diff(self.times[rows])
        return np.r_[0, np.cumsum(np.abs(np.where(steps * np.median(steps) < 0, np.median(steps), steps)))]

    def follows_a_course(self, column: Column) -> bool:
        """Codes, serial numbers and unordered measurements do not, and would be flattened."""
        # Specimens that are sorted by their kind seem to follow one, but not within a kind.
        return all(_has_structure(column.values, parts) for parts in (self.series, *self.classes))


def _has_structure(values: np.ndarray, series: list[np.ndarray]) -> bool:
    parts = (values[rows] for rows in series if len(rows) >= FEWEST_SAMPLES)
    ranks = np.hstack([[], *(_centred_ranks(part[~np.isnan(part)]) for part in parts)])
    return len(ranks) > 3 and structure(ranks[None]) > _FAINTEST


def _centred_ranks(values: np.ndarray) -> np.ndarray:
    """Unlike the values, their ranks are not ruled by a few outliers."""
    ordered = np.sort(values)
    return (np.searchsorted(ordered, values) + np.searchsorted(ordered, values, side="right")) / max(len(values), 1) - 1


def read_log(table: Table, signals: list[Column], group_by: str | None) -> Log:
    """Find the series in a table, by the column `group_by` or else by those that make the signals smoother."""
    times, rows = times_of(table), np.arange(len(table.columns[0].values))
    plain = np.array([Coding(Coding.of(column.values).mark).plain(column.values) for column in signals])

    def split(labels: np.ndarray) -> list[np.ndarray]:
        order = np.argsort(labels, kind="stable")
        return [_in_order(part, times) for part in np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)]

    def roughness(series: list[np.ndarray]) -> np.ndarray:
        """Return each signal's mean step and, last, the share of rows whose time another row has."""
        steps = np.hstack([np.abs(np.diff(plain[:, part])) for part in series])
        repeats = 0 if times is None else 1 - sum(len(np.unique(times[part])) for part in series) / len(rows)
        return np.r_[np.nansum(steps, axis=1) / max(steps.shape[1], 1), repeats]

    if group_by:
        key = find_column(table, group_by)
        return Log(split(_labels(table, key)), times, [key], [])
    others = [column for column in table.columns if not (is_clock(column) or column.has_fractions)]
    labelled = [(column, _labels(table, column)) for column in others]
    labelled = [(column, each) for column, each in labelled if 0 < each.max() < len(rows) / FEWEST_SAMPLES]
    keys, labels, series = list[Column](), 0 * rows, split(0 * rows)
    while labelled and len(keys) < _MOST_KEYS:
        before, ratios = roughness(series), []
        for column, each in labelled:
            counts = np.r_[[signal is not column for signal in signals], True] & (before > 0)
            parts = split(labels * len(rows) + each)
            changes = np.where(counts, roughness(parts) / (before + 1e-300), 1)
            # Hours of the day make a date unique too, but they part samples that belong together.
            changes[-1] = changes[-1] if changes[:-1].max() < _NO_ROUGHER else 1
            ratios.append(changes.min() if len(parts) <= len(rows) / FEWEST_SAMPLES else 1)
        if min(ratios) > _SMOOTHER:
            break
        column, each = labelled.pop(int(np.argmin(ratios)))
        labels = np.unique(labels * len(rows) + each, return_inverse=True)[1]
        keys, series = [*keys, column], split(labels)
    named = (each for column, each in labelled if times is None and all(column is not x for x in signals))
    return Log(series, times, keys, [split(labels * len(rows) + each) for each in named])


def _labels(table: Table, column: Column) -> np.ndarray:
    cells = (
        column.values if column.is_numeric else [normalize("NFKC", x).strip().casefold() for x in table.texts(column)]
    )
    return np.unique(cells, return_inverse=True)[1]


def _in_order(rows: np.ndarray, times: np.ndarray | None) -> np.ndarray:
    if times is None:
        return rows
    steps = np.diff(times[rows])
    is_shuffled = min(np.sum(steps < 0), np.sum(steps > 0)) > _OUT_OF_ORDER * np.count_nonzero(steps)
    return rows[np.argsort(times[rows], kind="stable")] if is_shuffled else rows
