"""EDF and BDF files whose channels have different sampling rates, as most sleep recordings do.

MNE resamples each piece that it reads on its own, which shifts and bends the slower channels. Here each rate is read
apart and interpolated, so that any piece agrees with the whole, and the recorded samples keep their values.
"""

import math
from collections.abc import Sequence
from typing import Any

import mne
import numpy as np
from scipy.ndimage import map_coordinates

_MARGIN = 32  # a cubic spline forgets its ends within this many samples
_ORDERS = {"stim": 0, "eeg": 3}  # other kinds are joined by straight lines, which never overshoot


class MixedRateRaw(mne.io.BaseRaw):
    """`raw` at its highest rate. `rates` tells, in any unit, which of its channels share one."""

    def __init__(self, raw: Any, rates: Sequence[int]) -> None:
        parts = []
        for rate in sorted(set(rates)):
            rows = np.flatnonzero(np.equal(rates, rate))
            names = [raw.ch_names[row] for row in rows]
            part = mne.io.read_raw(raw.filenames[0], include=names, exclude_after_unique=True, verbose="error")
            parts.append((rows, part))
        orders = [_ORDERS.get(kind, 1) for kind in raw.get_channel_types()]
        extras = {"parts": parts, "orders": orders, "n_times": raw.n_times}
        super().__init__(raw.info, last_samps=[raw.last_samp], filenames=raw.filenames, raw_extras=[extras])
        self.set_annotations(raw.annotations)

    def _read_segment_file(
        self, data: np.ndarray, idx: Any, fi: int, start: int, stop: int, cals: Any, mult: np.ndarray | None
    ) -> None:
        """The hook that MNE documents for readers. An EDF has no projectors, and a calibration of 1."""
        extras = self._raw_extras[fi]
        samples = np.empty((len(extras["orders"]), stop - start))
        for rows, part in extras["parts"]:
            if part.n_times == extras["n_times"]:
                samples[rows] = part.get_data(start=start, stop=stop)
                continue
            places = np.arange(start, stop) * part.n_times / extras["n_times"]
            first, last = max(int(places[0]) - _MARGIN, 0), min(math.ceil(places[-1]) + _MARGIN, part.n_times)
            for row, values in zip(rows, part.get_data(start=first, stop=last), strict=True):
                order = extras["orders"][row]
                where = (places if order else np.floor(places)) - first
                samples[row] = map_coordinates(values, [where], order=order, mode="nearest")
        data[:] = samples[idx] if mult is None else mult @ samples[idx]
