"""Glitches and huge pulses, which are set aside first because any filter or fit would spread them."""

from typing import NamedTuple

import numpy as np

from denoise.dsp.courses import around, robust_scale, runs, smooth
from denoise.dsp.gaps import fill_gaps
from denoise.pca import regress

_JUMP = 12.0  # times a channel's usual change from sample to sample: worth a closer look
_SUDDEN = 6.0  # times the mean change nearby, which no burst of muscle reaches
_CONTEXT = 0.25  # s on either side, which give the level and spread that a pulse is measured against
_FOOT = 0.08  # of a pulse's height: where it begins and ends
_CALM = 4.0  # spreads, within which a sample belongs to no pulse
# The sharpest discharges of the brain last 20 ms, and the largest reach some 30 times the activity around them.
_BRIEF, _BRIEF_HEIGHT = 0.0101, 10.0  # s and spreads
_HUGE, _HUGE_HEIGHT = 0.05, 80.0
_LONGEST = 0.25  # s. A huge pulse up to this long is set aside but not mended.
_WIDESPREAD = 0.5  # of the channels. A huge pulse on more is taken to be on all.
_HUM = (50, 60, 100, 120, 150, 180)  # Hz
_HUM_CUTOFF = 0.03  # of the design's largest component


class Pulse(NamedTuple):
    start: int
    stop: int
    channels: np.ndarray
    is_glitch: bool  # surely not physiology, and short enough to bridge


def set_aside(data: np.ndarray, sfreq: float) -> list[tuple[Pulse, np.ndarray]]:
    """Bridge each pulse in place. Return the pulses, each with what was taken from its channels."""
    jumps = np.abs(np.diff(data))
    sparse = jumps[:, :: max(1, jumps.shape[1] // 1000)]
    usual = np.maximum(robust_scale(sparse), sparse.mean(axis=1) / 2)  # in coarse steps, most changes are 0
    suspect = jumps > _JUMP * usual[:, None]
    rows = np.flatnonzero(suspect.any(axis=1))
    suspect[rows] &= jumps[rows] > _SUDDEN * smooth(jumps[rows], 2 * _CONTEXT * sfreq)
    taken, done = [], 0
    for start, stop in runs(suspect.any(axis=0)):
        if stop > done and (pulse := _pulse(data, start, stop, suspect[:, start:stop].any(axis=1), sfreq)):
            taken.append((pulse, bridge(data, pulse, sfreq)))
            done = pulse.stop
    return taken


def _pulse(data: np.ndarray, start: int, stop: int, suspects: np.ndarray, sfreq: float) -> Pulse | None:
    near = around(start, stop + 1, round(2 * _CONTEXT * sfreq), data.shape[1])
    inside = slice(start - near.start, stop + 1 - near.start)

    def heights(rows: np.ndarray | slice) -> np.ndarray:
        deviations = np.abs(data[rows, near] - np.median(data[rows, near], axis=1, keepdims=True))
        return deviations / np.maximum(robust_scale(deviations), 1e-6 * deviations.max(axis=1) + 1e-30)[:, None]

    suspected = heights(suspects)
    course = suspected[suspected[:, inside].max(axis=1).argmax()]
    peak = inside.start + int(course[inside].argmax())
    if course[peak] < _BRIEF_HEIGHT:
        return None
    # The foot of a huge pulse is still far above the EEG, so it is followed further down.
    foot = _CALM if course[peak] > _HUGE_HEIGHT else max(_CALM, _FOOT * course[peak])
    raised, gap = np.flatnonzero(course > foot), max(2, round(_BRIEF * sfreq))
    group = next(part for part in np.split(raised, np.flatnonzero(np.diff(raised) > gap) + 1) if part[-1] >= peak)
    first, last = int(group[0]), int(group[-1]) + 1
    seconds, is_huge = (last - first) / sfreq, course[peak] > _HUGE_HEIGHT
    if seconds > (_LONGEST if is_huge else _BRIEF) and not (is_huge and last - first == 1):
        return None
    # Among others like it, a brief peak is part of a burst of muscle or of spikes.
    if not is_huge and np.delete(course, slice(max(first - 1, 0), last + 1)).max(initial=0) > course[peak] / 2:
        return None
    touched = suspects | (heights(slice(None))[:, first:last].max(axis=1) > _CALM)
    channels = np.flatnonzero(touched | (is_huge and suspects.mean() > _WIDESPREAD))
    return Pulse(near.start + first, near.start + last, channels, seconds <= _HUGE or last - first == 1)


def bridge(data: np.ndarray, pulse: Pulse, sfreq: float) -> np.ndarray:
    """Carry any hum on through the pulse, since a hole in it would spread too, and join the rest by a line."""
    near = around(pulse.start, pulse.stop, round(_CONTEXT * sfreq), data.shape[1])
    values, hole = data[pulse.channels, near], np.zeros(near.stop - near.start, bool)
    hole[pulse.start - near.start : pulse.stop - near.start] = True
    time = np.arange(len(hole)) / sfreq
    phases = 2 * np.pi * np.outer([frequency for frequency in _HUM if frequency < sfreq / 2], time)
    waves = np.vstack([np.cos(phases), np.sin(phases)])
    design = np.vstack([waves, np.vander(np.linspace(-1, 1, len(hole)), 3).T])[:, ~hole]
    known = values[:, ~hole] - values[:, ~hole].mean(axis=1, keepdims=True)
    hum = regress(known, design, cutoff=_HUM_CUTOFF)[0][:, : len(waves)] @ waves
    bridged = (fill_gaps(values - hum, missing=np.broadcast_to(hole, values.shape), linear=True) + hum)[:, hole]
    data[pulse.channels, pulse.start : pulse.stop] = bridged
    return values[:, hole] - bridged
