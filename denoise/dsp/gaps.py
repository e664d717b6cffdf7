"""Samples that hold no measurement: NaN, or a channel stuck at one value."""

import numpy as np

from denoise.dsp.bands import runs

_STUCK = 0.2  # s


def find_missing(data: np.ndarray, sfreq: float) -> np.ndarray:
    """Return a mask of the samples that are NaN or stuck."""
    missing = np.isnan(data)
    length = max(round(_STUCK * sfreq), 8)
    # Any stuck run covers two neighbours on this grid, so most channels need no closer look.
    grid = data[:, :: length // 2]
    for channel in np.flatnonzero((grid[:, 1:] == grid[:, :-1]).any(axis=1)):
        repeats = np.flatnonzero(np.diff(data[channel], prepend=np.nan, append=np.nan))
        for index in np.flatnonzero(np.diff(repeats) >= length):
            missing[channel, repeats[index] : repeats[index + 1]] = True
    return missing


def live_parts(missing: np.ndarray, shortest: int) -> list[slice]:
    """Return the stretches between the gaps that nearly all channels share."""
    return [
        slice(start, stop)
        for start, stop in runs(np.count_nonzero(missing, axis=0) < 0.8 * len(missing))
        if stop - start >= shortest
    ]


def bridge(data: np.ndarray, missing: np.ndarray, precision: np.ndarray | None = None) -> None:
    """Fill the holes in place: with straight lines, plus what the other channels predict if `precision` is given."""
    time = np.arange(data.shape[1])

    def join(row: np.ndarray, holes: np.ndarray) -> np.ndarray:
        return np.zeros(len(row)) if holes.all() else np.interp(time, time[~holes], row[~holes])

    broken = np.flatnonzero(missing.any(axis=1))
    for channel in broken:
        data[channel] = join(data[channel], missing[channel])
    if precision is not None:
        for channel in broken:
            own = precision[channel] @ data / precision[channel, channel]
            data[channel] += join(own, missing[channel]) - own
