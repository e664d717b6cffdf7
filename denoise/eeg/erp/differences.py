"""Whether what denoising would remove from the trials differs between their conditions."""

from functools import reduce

import numpy as np
from scipy import fft

from denoise.pca import NoiseBasis, mix

_SHUFFLES = 199
_RIDGE = 0.01
_TINY = 1e-30
_FEWEST = 3  # trials in a condition
# The top of each band in Hz, the smoothings at which it is searched, and the chance at which it is kept for nothing.
# Keeping a band costs only some denoising, so the level is lenient where most differences lie.
_BANDS = ((20.0, (3.0, 8.0, 20.0), 0.1), (np.inf, (45.0, np.inf), 0.01))


def coefficients_below(frequency: float, length: int, sfreq: float) -> int:
    return int(min(np.ceil(2 * frequency * length / sfreq) + 1, length))


def differing_band(removed: np.ndarray, conditions: np.ndarray, sfreq: float) -> int:
    """Return how many cosine coefficients of (trials, channels, samples) to spare, so that no difference goes.

    The labels decide only this one number. They shape no component, so they cannot leak into the trials.
    """
    labels, counts = np.unique(conditions, return_counts=True)
    members = np.array([conditions == label for label in labels[counts >= _FEWEST]], np.float32)
    members = members[: 1 if len(labels) == 2 else None]
    if not len(members):
        return 0
    members -= members.mean(axis=1, keepdims=True)
    members /= np.linalg.norm(members, axis=1, keepdims=True)
    rng, count = np.random.default_rng(0), len(conditions)
    orders = np.array([np.arange(count), *(rng.permutation(count) for _ in range(_SHUFFLES))])
    spectra, length = fft.dct(removed.astype(np.float32), norm="ortho"), removed.shape[2]
    spared = 0
    for top, smoothings, chance in _BANDS:
        sizes = sorted({coefficients_below(frequency, length, sfreq) for frequency in smoothings})
        peaks = np.vstack([_peaks(spectra[..., :size], min(2 * size, length), members[:, orders]) for size in sizes])
        largest = np.max((peaks.T - peaks.mean(axis=1)) / (peaks.std(axis=1) + _TINY), axis=1)
        if np.mean(largest >= largest[0]) <= chance:
            spared = coefficients_below(top, length, sfreq)
        spectra[..., :spared] = 0
    return spared


def _peaks(spectra: np.ndarray, n_times: int, contrasts: np.ndarray) -> np.ndarray:
    """Return, for each order of the trials, the largest difference on one channel, and the largest over all at once."""
    courses = fft.idct(spectra - spectra.mean(axis=0), n=n_times)
    covariance = np.tensordot(courses, courses, ([0, 2], [0, 2])).astype(float)
    whitener = NoiseBasis(covariance + (_RIDGE * covariance.diagonal().mean() + _TINY) * np.eye(len(covariance)))

    def squares(values: np.ndarray) -> np.ndarray:
        return (contrasts @ (values / (values.std(axis=0) + _TINY))) ** 2

    single = reduce(np.maximum, (squares(values) for values in courses.swapaxes(0, 1)))
    joint = reduce(np.add, (squares(values) for values in mix(whitener.unmixing, courses).swapaxes(0, 1)))
    return np.array([np.max(each, axis=(0, 2)) for each in (single, joint)])
