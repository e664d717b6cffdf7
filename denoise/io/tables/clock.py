"""The times in a table, and the sampling rate that they give."""

import re
import warnings

import numpy as np

from denoise.io.tables.roles import is_clock
from denoise.io.tables.table import Column, Table

_DAY = 86_400
PAUSE = 1.0  # s. Wireless samples may be stamped in bursts, so only a longer step is surely a pause.
_USUAL_RATES = np.array([100, 125, 128, 160, 200, 220, 250, 256, 500, 512, 1000, 1024, 2000, 2048])
_UNEVEN = 1.5  # usual steps, by which a step must be longer to count as a loss


def times_of(table: Table) -> np.ndarray | None:
    """Return each row's time, in seconds if the table says so. A date and a time of day in two columns are joined."""
    clocks = [x for x in table.columns if is_clock(x) or any(table.layout.is_stamp[x.place : x.place + 1])]
    readable = ((column, times) for column in clocks if np.isfinite(times := _seconds(table, column)).mean() > 0.5)
    column, seconds = next(readable, (None, np.empty(0)))
    if column is None or len(known := np.flatnonzero(np.isfinite(seconds))) < 2:
        return None
    if not column.is_numeric and not np.any(seconds[known] % _DAY):
        seconds = seconds + next((times % _DAY for other, times in readable if not other.is_numeric), 0)
        known = np.flatnonzero(np.isfinite(seconds))
    return np.interp(np.arange(len(seconds)), known, seconds[known])


def _seconds(table: Table, column: Column) -> np.ndarray:
    is_date = column.is_numeric and np.all(
        (column.values > 18_000_000) & (column.values < 22_000_000)
    )  # as in 20240131
    if column.is_numeric and (column.has_fractions or not is_date):
        in_milliseconds = column.values[0] > 1e11 or re.search(r"(?<![a-z])ms\b|milli", column.name, re.IGNORECASE)
        return column.values / (1000 if in_milliseconds else 1)
    import pandas as pd

    texts, readings = pd.Series(table.texts(column)).str.strip(), []
    for spelling in ({"format": "ISO8601"}, {"dayfirst": True}, {"dayfirst": False}):
        with warnings.catch_warnings(action="ignore"):
            dates = pd.to_datetime(texts, errors="coerce", utc=True, **spelling)
        readings.append((dates - pd.Timestamp(0, tz="UTC")).dt.total_seconds().to_numpy())
        if np.isfinite(readings[0]).mean() > 0.5:
            break

    def misfit(seconds: np.ndarray) -> tuple[int, float]:
        """Day and month the wrong way round leave dates unread, or scatter them over the year."""
        return int(np.isnan(seconds).sum()), float(np.ptp(seconds[~np.isnan(seconds)])) if np.isfinite(
            seconds
        ).any() else 0

    return min(readings, key=misfit)


def lost_rows(seconds: np.ndarray) -> np.ndarray:
    """Return the time that is missing after each row: a long step that later steps do not make up for."""
    steps = np.diff(seconds)
    usual = np.median(steps)
    steps[steps < -PAUSE] = usual  # the clock was set back
    # Times that jitter fall short of the usual step as far as they exceed it.
    slack = _UNEVEN * usual + np.max(usual - steps)
    even = steps[np.abs(steps - usual) <= slack]
    if not len(even) or even.sum() < np.clip(steps, -PAUSE, PAUSE).sum() / 2:  # stamped in bursts
        return np.where(steps > max(PAUSE, usual + slack), steps, 0)
    late = np.r_[0, np.cumsum(steps - even.mean())]
    lasting = np.diff(np.minimum.accumulate(late[::-1])[::-1])
    return np.where(lasting > slack, steps - even.mean(), 0)


def rate_of(seconds: np.ndarray | None) -> float | None:
    """Return the rate of the usual step. Within 0.5% of a usual rate, it is that one."""
    if seconds is None:
        return None
    if (steps := np.diff(seconds)[(lost_rows(seconds) == 0) & (np.diff(seconds) > -PAUSE)]).sum() <= 0:
        return None
    rate = len(steps) / steps.sum()
    nearest = _USUAL_RATES[np.abs(_USUAL_RATES - rate).argmin()]
    return float(nearest if abs(rate / nearest - 1) < 0.005 else f"{rate:.6g}")
