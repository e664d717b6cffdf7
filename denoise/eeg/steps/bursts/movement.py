"""Movement: slow swings from several sources at once, with fields too ragged to come from inside the skull."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from denoise.blocks import cuts
from denoise.dsp.bands import Spectrum
from denoise.dsp.courses import runs, smooth
from denoise.eeg.steps.background import SLOW, Background, outliers
from denoise.eeg.steps.head import best_dipole
from denoise.eeg.steps.sensors import Mark, Sensors
from denoise.pca import NoiseBasis, fit_rows, orthonormal

_FEWEST = 8  # channels that it takes to judge a field
_DIPOLAR = 0.14  # the largest misfit of a field that still counts as a dipole's
_SPARSE = 28  # channels, below which two brain sources can look ragged too
_DENSE = 48  # channels, from which on no brain source shows on one electrode alone


class _Event(NamedTuple):
    span: tuple[int, int]
    run: int  # a long event is judged in parts, which share this
    fields: np.ndarray


def remove_movement(data: np.ndarray, sensors: Sensors, background: Background) -> list[Mark]:
    if sensors.rank < _FEWEST or background.seconds < sensors.rank / 4:  # or too little seen of ordinary fields
        return []
    noise = background.slow
    slow, step = Spectrum(data, sensors.sfreq).coarse_band(*SLOW)
    rate = sensors.sfreq / step
    novelty = smooth(np.sum((noise.unmixing @ slow) ** 2, axis=0), 0.3 * rate) / sensors.rank
    loudness = smooth((slow / noise.deviations[:, None]) ** 2, 0.3 * rate).max(axis=0)
    events = []
    for first, last in runs(novelty > 2.5):
        if novelty[first:last].max() < 5 or loudness[first:last].max() < 6:
            continue
        for left, right in pairwise(cuts(last - first, round(3 * rate))):
            basis = outliers(slow[:, first + left : first + right], noise, 8 * (right - left) / rate, 1.5)
            span = int((first + left) * step), min(int((first + right) * step), data.shape[1])
            events.append(_Event(span, first, basis.mixing * np.sqrt(basis.variances)))

    marks = []
    for event in events:
        fields, brain = _without_dipole(event.fields, sensors)
        if fields.shape[1] > 1 and _is_ragged(fields, noise, sensors):
            if sensors.count >= _SPARSE or not _recurs(event, events, noise):
                changed = background.subtract(data, sensors.confine(fields), *event.span, 0, 16, brain)
                marks.append(Mark("movement", *changed))
        elif fields.size and sensors.count >= _DENSE and _is_one_sensor(fields[:, 0]):
            alone = sensors.confine(np.eye(len(data))[:, [np.argmax(np.abs(fields[:, 0]))]])
            marks.append(Mark("pop", *background.subtract(data, alone, *event.span, 0, 16)))
    return marks


def _recurs(event: _Event, events: list[_Event], noise: NoiseBasis) -> bool:
    """Say whether the same two fields appear at another time. Discharges of the brain are that stereotyped."""
    own, *others = (
        orthonormal(noise.unmixing @ other.fields[:, :2])
        for other in (event, *events)
        if other is event or (other.run != event.run and other.fields.shape[1] > 1)
    )
    cosines = np.sqrt(2 * fit_rows(own.T @ np.array(others)).variances[:, -1])  # of the widest angle between the planes
    return bool(np.count_nonzero(cosines > 0.9) > 1)  # one is itself


def _without_dipole(fields: np.ndarray, sensors: Sensors) -> tuple[np.ndarray, np.ndarray | None]:
    """Set apart a brain event that falls within a movement. The fields' time courses are uncorrelated, and stay so."""
    fit = best_dipole(fields, sensors, 5) if fields.shape[1] > 2 else None
    if fit is None or fit[0] > _DIPOLAR:
        return fields, None
    rest = fields @ orthonormal(fit[1][:, None], complete=True)[:, 1:]
    return fit_rows(rest).score(rest), 10 * fields @ fit[1][:, None]


def _is_one_sensor(field: np.ndarray) -> bool:
    second, largest = np.sort(np.abs(field))[-2:]
    return bool(second < 0.1 * largest)


def _is_ragged(fields: np.ndarray, noise: NoiseBasis, sensors: Sensors) -> bool:
    """Say whether most channels, not just those near one focus, depart from what the other channels predict.

    The limits lie between simulated movements and simulated pairs of brain sources, on caps of 19 to 64 channels.
    """
    surprise = noise.precision @ fields / np.sqrt(np.diag(noise.precision))[:, None]  # in standard deviations
    unpredicted = np.linalg.norm(surprise, axis=1) / np.sqrt(np.diag(noise.precision))
    size = np.linalg.norm(fields - np.median(fields, axis=0), axis=1)
    typical = np.quantile(np.linalg.norm(surprise, axis=1), 0.35)
    if typical < 2.1 or np.median(size) < 0.17 * size.max():
        return False
    # Few electrodes sample a brain source so coarsely that it looks ragged too, but it still spares much of the head.
    is_focal = np.median(size) < 0.42 * size.max() and np.linalg.norm(size) < 2.4 * np.linalg.norm(noise.deviations)
    if sensors.count < _SPARSE and is_focal:
        return False
    is_rough = np.quantile(unpredicted, 0.35) > 0.1 * np.linalg.norm(fields) / np.sqrt(len(fields))
    lesser = np.median(np.linalg.norm(surprise[:, 1:], axis=1))
    if (fit := best_dipole(fields, sensors, 2)) is None:
        return bool(is_rough and lesser > 1.5)
    is_blatant = typical > 4 and fit[0] > 0.25
    return bool(is_blatant or (is_rough and lesser > 0.85 and fit[0] > _DIPOLAR))
