"""Movement: slow swings from several sources at once, with fields too ragged to come from inside the skull."""

from itertools import pairwise

import numpy as np
from scipy.linalg import null_space

from ..blocks import cuts
from ..pca.basis import principal_axes
from .background import SLOW, Background, Metric
from .bands import Spectrum, runs, smooth
from .head import best_dipole
from .sensors import Mark, Sensors

_FEWEST = 8  # channels that it takes to judge a field
_DIPOLAR = 0.14  # the largest misfit of a field that still counts as a dipole's
_DENSE = 48  # channels, from which on no brain source shows on one electrode alone


def remove_movement(data: np.ndarray, sensors: Sensors, background: Background) -> list[Mark]:
    if sensors.rank < _FEWEST or background.seconds < sensors.rank / 4:  # or too little seen of ordinary fields
        return []
    metric = background.slow
    slow, step = Spectrum(data, sensors.sfreq).coarse_band(*SLOW)
    rate = sensors.sfreq / step
    novelty = smooth(np.sum((metric.whiten @ slow) ** 2, axis=0), 0.3 * rate) / sensors.rank
    loudness = smooth((slow / metric.levels[:, None]) ** 2, 0.3 * rate).max(axis=0)
    marks = []
    for first, last in runs(novelty > 2.5):
        if novelty[first:last].max() < 5 or loudness[first:last].max() < 6:
            continue
        for left, right in pairwise(cuts(last - first, round(3 * rate))):
            part = slow[:, first + left : first + right]
            start, stop = int((first + left) * step), min(int((first + right) * step), data.shape[1])
            variances, maps = metric.outliers(part, 8 * part.shape[1] / rate, 1.5)
            fields, brain = _without_dipole(maps * np.sqrt(variances), sensors)
            if fields.shape[1] > 1 and _is_ragged(fields, metric, sensors):
                changed = background.subtract(data, sensors.confine(fields), start, stop, 0, 16, brain)
                marks.append(Mark("movement", *changed))
            elif len(variances) and sensors.count >= _DENSE and _is_one_sensor(fields[:, 0]):
                alone = sensors.confine(np.eye(len(data))[:, [np.argmax(np.abs(fields[:, 0]))]])
                marks.append(Mark("pop", *background.subtract(data, alone, start, stop, 0, 16)))
    return marks


def _without_dipole(fields: np.ndarray, sensors: Sensors) -> tuple[np.ndarray, np.ndarray | None]:
    """Set apart a brain event that falls within a movement. The fields' time courses are uncorrelated, and stay so."""
    fit = best_dipole(fields, sensors, 5) if fields.shape[1] > 2 else None
    if fit is None or fit[0] > _DIPOLAR:
        return fields, None
    rest = fields @ null_space(fit[1][None])
    return rest @ principal_axes(rest.T @ rest)[1].T, 10 * fields @ fit[1][:, None]


def _is_one_sensor(field: np.ndarray) -> bool:
    second, largest = np.sort(np.abs(field))[-2:]
    return bool(second < 0.1 * largest)


def _is_ragged(fields: np.ndarray, metric: Metric, sensors: Sensors) -> bool:
    """Say whether most channels, not just those near one focus, depart from what the other channels predict.

    The limits lie between simulated movements and simulated pairs of brain sources, on caps of 19 to 64 channels.
    """
    surprise = metric.precision @ fields / np.sqrt(np.diag(metric.precision))[:, None]  # in standard deviations
    unpredicted = np.linalg.norm(surprise, axis=1) / np.sqrt(np.diag(metric.precision))
    size = np.linalg.norm(fields - np.median(fields, axis=0), axis=1)
    if not (
        np.quantile(np.linalg.norm(surprise, axis=1), 0.35) > 2.1
        and np.quantile(unpredicted, 0.35) > 0.1 * np.linalg.norm(fields) / np.sqrt(len(fields))
        and np.median(size) > 0.17 * size.max()
    ):
        return False
    lesser = np.median(np.linalg.norm(surprise[:, 1:], axis=1))
    fit = best_dipole(fields, sensors, 2)
    return bool(lesser > 1.5 if fit is None else lesser > 0.85 and fit[0] > _DIPOLAR)
