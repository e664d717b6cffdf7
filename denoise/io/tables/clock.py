"""The times in a table, and the sampling rate that they give."""

import re

import numpy as np

from denoise.io.tables.roles import is_clock
from denoise.io.tables.table import Table

PAUSE = 1.0  # s. Wireless samples may be stamped in bursts, so only a longer step is surely a pause.
_USUAL_RATES = np.array([100, 125, 128, 160, 200, 220, 250, 256, 500, 512, 1000, 1024, 2000, 2048])
_UNEVEN = 1.5  # usual steps, by which a step must be longer to count as a loss


def seconds_of(table: Table) -> np.ndarray | None:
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
