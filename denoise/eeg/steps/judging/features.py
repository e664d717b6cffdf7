"""What is measured of a source: its field, and the spectrum, rhythm and shape of its time course.

No feature depends on the data's unit. The numbers here only say how to measure; no decision rests on one of them.
"""

from itertools import pairwise

import numpy as np
from scipy import fft

from denoise.eeg.steps.sensors import TINY, Sensors
from denoise.pca import NoiseBasis

Features = dict[str, np.ndarray | float]

_BAND_EDGES = (0.5, 2, 4, 8, 14, 22, 32, 45, 65, 100)  # Hz
_FAINTEST = 1e-5  # of the total: a smaller share of the power counts as none
_SHORTEST_PERIOD = 0.04  # s
_FRONT = 0.7  # head radii from an eye
_BEST_FIT = 1e-3  # a smaller misfit says nothing more, since no model of the head is that good


def log(values: np.ndarray | float) -> np.ndarray:
    return np.log(np.maximum(values, TINY))


def field_features(fields: np.ndarray, sensors: Sensors, usual: NoiseBasis) -> Features:
    """Describe each column of `fields`, against the fields of ordinary activity and of sources in the head."""
    count, head = len(fields), sensors.head
    fields = sensors.referenced(fields)
    fields = fields / np.sqrt(np.sum(fields**2, axis=0) + TINY)
    # Measured from the middle channel, a field is the same under any reference.
    level = np.sort(fields, axis=0)[(count - 1) // 2 : count // 2 + 1].mean(axis=0) if count > 2 else 0
    heights = np.abs(fields - level)
    ranked = np.sort(heights, axis=0) / (heights.max(axis=0) + TINY)
    pull = usual.precision @ fields
    surprise = np.sort(np.abs(pull) / np.sqrt(usual.precision.diagonal())[:, None], axis=0) + TINY
    variance = np.trace(sensors.referenced(sensors.referenced(usual.covariance).T)) / count
    features: Features = {
        "channels": np.log(sensors.rank),
        "meg": float(head.is_meg),
        "placed": float(head.is_placed),
        "mapped": float(head.is_mapped),
        "bipolar": float(head.is_mapped and head.has_references),
        "shared by all": np.abs(fields.sum(axis=0)) / np.sqrt(count),
        "second channel": ranked[max(count - 2, 0)],
        "third channel": ranked[max(count - 3, 0)],
        "middle channel": ranked[count // 2],
        "unlike background": log(np.sum(pull * fields, axis=0) * variance),
        "background's roughness": log(usual.precision.diagonal().mean() * variance),
        "ragged": _raggedness(pull, usual),
        "surprise at second": surprise[max(count - 2, 0)] / surprise[-1],
        "surprise at middle": surprise[count // 2] / surprise[-1],
    }
    return features | _place_features(heights, sensors) | _source_features(fields, sensors)


def _place_features(heights: np.ndarray, sensors: Sensors) -> Features:
    head = sensors.head
    if not head.is_placed:
        return dict.fromkeys(("peak to eyes", "peak's elevation", "peak to neighbour", "front", "nearest to eyes"), 0.0)
    power, to_eyes = heights[head.placed] ** 2, head.to_eyes[head.placed]
    peak = power.argmax(axis=0)
    return {
        "peak to eyes": to_eyes[peak],
        "peak's elevation": head.directions[head.placed, 2][peak],
        "peak to neighbour": head.to_neighbour[head.placed][peak],
        "front": power[to_eyes < _FRONT].sum(axis=0) / (power.sum(axis=0) + TINY),
        "nearest to eyes": to_eyes.min(),
    }


def _source_features(fields: np.ndarray, sensors: Sensors) -> Features:
    head = sensors.head
    if not head.is_mapped:
        return dict.fromkeys(
            ("dipole misfit", "blink misfit", "glance misfit", "far source misfit", "rough", "rough all over"), 0.0
        )
    fields = head.without_reference(fields[head.placed])
    fields = fields / np.sqrt(np.sum(fields**2, axis=0) + TINY)
    overlaps = (head.dipoles.reshape(-1, len(fields)) @ fields).reshape(len(head.dipoles), -1, fields.shape[1])
    blink, glance = head.eyes[:2] @ fields
    fits = {
        "dipole misfit": np.einsum("pdf,pdf->pf", overlaps, overlaps).max(axis=0),
        "blink misfit": blink**2,
        "glance misfit": glance**2,
        "far source misfit": np.sum((head.slopes @ fields) ** 2, axis=0),
    }
    pull = head.brain.precision @ fields
    return {name: np.log(np.maximum(1 - fit, _BEST_FIT)) for name, fit in fits.items()} | {
        "rough": log(np.sum(pull * fields, axis=0) + _BEST_FIT),
        "rough all over": _raggedness(pull, head.brain),
    }


def _raggedness(pull: np.ndarray, basis: NoiseBasis) -> np.ndarray:
    """Return how far most channels of a unit field, not just those near one focus, depart from what others predict."""
    departures = np.sort(np.abs(pull) / basis.precision.diagonal()[:, None], axis=0)
    return log(departures[: (2 * len(pull) + 2) // 3].mean(axis=0) * np.sqrt(len(pull)) + _BEST_FIT)


def course_features(courses: np.ndarray, sfreq: float) -> Features:
    """Describe each row of `courses`, which holds no drift."""
    length = courses.shape[1]
    courses = courses - courses.mean(axis=1, keepdims=True)
    size = fft.next_fast_len(2 * length, real=True)
    ramp = np.minimum(np.minimum(np.arange(length), np.arange(length)[::-1]) * 8 / length + 1 / length, 1)
    power = np.abs(fft.rfft(courses * ramp, size)) ** 2 + TINY
    frequencies = fft.rfftfreq(size, 1 / sfreq)
    running = np.cumsum(power, axis=1)[:, np.searchsorted(frequencies, _BAND_EDGES).clip(1, len(frequencies)) - 1]
    shares = np.log(np.diff(running) / (running[:, -1:] + TINY) + _FAINTEST)
    features: Features = {f"{low}-{high} Hz": shares[:, i] for i, (low, high) in enumerate(pairwise(_BAND_EDGES))}

    # Weighted by frequency, a fast rhythm shows beside larger slow waves.
    spectra = np.array([power, power * np.minimum(frequencies, _BAND_EDGES[-3]) ** 2 + TINY])
    echoes = fft.irfft(spectra, size)[..., : max(length * 2 // 3, 2)]
    echoes = echoes / echoes[..., :1]
    later = np.logical_or.accumulate(echoes < 0, axis=2) & (np.arange(echoes.shape[2]) >= _SHORTEST_PERIOD * sfreq)
    echoes = echoes * later
    rhythm, period = echoes.max(axis=2), np.log((echoes.argmax(axis=2) + 1) / sfreq)
    width = np.log(spectra.sum(axis=2) ** 2 / np.sum(spectra**2, axis=2) * sfreq / size)
    for index, (name, values) in enumerate((("", courses), ("slope's ", np.diff(courses)))):
        scaled = values / np.sqrt(np.mean(values**2, axis=1, keepdims=True) + TINY)
        squares = scaled * scaled
        features |= {
            f"{name}rhythm": rhythm[index],
            f"{name}period": period[index],
            f"{name}bandwidth": width[index],
            f"{name}skew": np.arcsinh(np.abs(np.mean(squares * scaled, axis=1))),
            f"{name}kurtosis": log(np.mean(squares * squares, axis=1)),
        }
    return features
