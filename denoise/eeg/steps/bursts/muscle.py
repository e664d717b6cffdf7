"""Muscle: activity that lasts, and is spread evenly over the frequencies above 20 Hz."""

from itertools import pairwise

import numpy as np
from scipy import ndimage, signal

from denoise.blocks import cuts
from denoise.dsp.bands import Spectrum
from denoise.dsp.courses import block_power, runs, smooth
from denoise.dsp.stft import stft
from denoise.eeg.steps.background import FAST, Background, outliers
from denoise.eeg.steps.sensors import UNUSUAL, Mark, Sensors
from denoise.extract import Frames

_BLOCK = 0.04  # s
_STRONG, _RAISED = 14.0, 3.5  # times a channel's usual power
_LASTING = 6  # blocks: longer than any spike


def remove_muscle(data: np.ndarray, sensors: Sensors, background: Background) -> list[Mark]:
    top = min(0.9 * sensors.lowpass, 0.45 * sensors.sfreq, 80)
    size = sensors.samples(_BLOCK)
    if top < 34 or data.shape[1] < _LASTING * size:
        return []
    fast = Spectrum(data, sensors.sfreq).band(*FAST)
    power = block_power(fast, size) / background.fast.deviations[:, None] ** 2
    level = smooth(power, 3).max(axis=0)
    lasting = ndimage.minimum_filter1d(power.max(axis=0), _LASTING) > _RAISED
    marks = []
    for first, last in runs(level > _RAISED):
        if not (lasting[first:last] & (level[first:last] > _STRONG)).any():
            continue
        for left, right in pairwise(cuts(last - first, round(2.5 / _BLOCK))):
            start, stop = (first + left) * size, (first + right) * size
            n_rows = 2 * (top - FAST[0]) * (stop - start) / sensors.sfreq
            basis = outliers(fast[:, start:stop], background.fast, n_rows, 1.5)
            variances, maps = basis.variances, sensors.confine(basis.mixing)
            if not maps.size:
                continue
            courses = background.fast.unmix(maps)[0] @ data[:, start:stop]
            slow, *bands = _densities(courses, sensors.sfreq, [8, 16, *np.linspace(22, top, 5)])
            broad = np.sort(bands[1:], axis=0)[1] > 0.04 * np.max(bands, axis=0)
            if not broad[0]:
                marks.append(Mark(UNUSUAL, start, stop))  # a rhythm, such as a gamma burst
            if broad.any() and variances[broad].max() > 0.01 * variances[0]:
                low = 8 if slow[broad][0] < np.max(bands, axis=0)[broad][0] else 16
                changed = background.subtract(data, maps[:, broad], start, stop, low, np.inf)
                marks.append(Mark("muscle", *changed))
    return marks


def _densities(courses: np.ndarray, sfreq: float, edges: list[float]) -> list[np.ndarray]:
    """Return each time course's mean power per frequency between each pair of edges."""
    length, size = courses.shape[1], max(courses.shape[1], round(sfreq))
    power = np.abs(stft(signal.detrend(courses), Frames(length, length), np.hanning(length), size=size)[:, 0]) ** 2
    return [
        power[:, round(low * size / sfreq) : round(high * size / sfreq)].mean(axis=1) for low, high in pairwise(edges)
    ]
