"""The evoked response in trials of shape (trials, channels, samples): a few fields, each with its time course."""

from functools import partial

import numpy as np
from scipy import fft, ndimage

from denoise.pca import NoiseBasis, fit, fit_rows, orthonormal, regress
from denoise.pca.rules import excess_gains, optimal_gains

FEWEST_TRIALS = 8
_MOST_COMPONENTS = 8
_NULL_DRAWS = 30
# Standard deviations above the null: for a first component of the mean, of a difference, and for any further one.
_RESPONSE, _DIFFERENCE, _FURTHER = 3.5, 5.0, 3.5


def rebuild_trials(trials: np.ndarray, conditions: np.ndarray) -> np.ndarray | None:
    """Project every trial on the response's components; return None if no response stands out.

    Trials of a single condition are also drawn towards their mean, in the directions where they differ only by noise.
    """
    count, centre = len(trials), trials.mean(axis=0)
    variation = sum(np.sum((trial - centre) ** 2, axis=0) for trial in trials) / count
    if np.quantile(variation, 0.15) <= 0.01 * np.mean(variation) + 1e-20:
        return trials  # ongoing activity would show at all times, so there is none

    # Measured on the trials as they are, the noise is the same under any change of signs, so this test is exact.
    spectra = fft.dct(trials, norm="ortho")
    first_axes, noise = _turn_to_principal_axes(spectra)
    mean = spectra.mean(axis=0)
    has_mean = _excess(_strongest(mean * np.sqrt(count / noise))[0], _null(spectra, noise)).max() > _RESPONSE

    spectra -= mean
    axes, noise = _turn_to_principal_axes(spectra)
    mean, axes, spread, null = axes @ mean, axes @ first_axes, np.sqrt(noise), _null(spectra, noise)
    patterns = []
    for index, weights in enumerate(_contrasts(conditions)):
        needed = _DIFFERENCE if index else -np.inf if has_mean else np.inf
        fields, courses = _components(np.tensordot(weights, spectra, 1) + weights.sum() * mean, noise, null, needed)
        # Any field may go with any time course, and a slope stands for a shift in latency.
        slopes = fft.dct(np.gradient(fft.idct(courses, norm="ortho"), axis=1), norm="ortho")
        patterns += [(np.outer(field, course) / spread).ravel() for field in fields.T for course in (*courses, *slopes)]
    if not patterns:
        return None
    del spectra
    rows = np.array([pattern / (np.linalg.norm(pattern) + 1e-300) for pattern in patterns])
    span = fit_rows(rows, rule=lambda variances: np.ones(np.count_nonzero(variances > 1e-8 * variances[0])))
    basis = span.unmixing.reshape(-1, *mean.shape)
    filters, shapes = (fft.idct(axes.T @ x, norm="ortho") for x in (basis / spread, basis * spread))
    scores = _scores(trials, filters)
    if len(set(conditions)) == 1:
        scores = _towards_mean(scores, _noise_scores(trials, filters))
    return np.tensordot(scores, shapes, 1)


def _scores(trials: np.ndarray, filters: np.ndarray) -> np.ndarray:
    return trials.reshape(len(trials), -1) @ filters.reshape(len(filters), -1).T


def _turn_to_principal_axes(spectra: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rotate the channels in place, so that the coefficients are nearly independent. Return axes and variances."""
    axes = fit_rows(trial.T for trial in spectra).unmixing
    for trial in spectra:
        trial[:] = axes @ trial
    noise = np.einsum("nck,nck->ck", spectra, spectra) / len(spectra)
    noise[:, 1:] = ndimage.uniform_filter1d(noise[:, 1:], max(3, 150 // len(spectra)) | 1)
    return axes, noise + 1e-4 * noise.mean(axis=0) + 1e-6 * noise.mean() + 1e-30


def _null(spectra: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """Return what `_strongest` finds in sums of the trials with random signs."""
    signs = np.random.default_rng(0).choice([-1.0, 1.0], (_NULL_DRAWS, len(spectra))) / np.sqrt(len(spectra))
    return np.array([_strongest(total / np.sqrt(noise))[0] for total in np.tensordot(signs, spectra, 1)])


def _excess(values: np.ndarray, null: np.ndarray) -> np.ndarray:
    return (values - null.mean(axis=0)) / (null.std(axis=0) + 1e-12)


def _contrasts(conditions: np.ndarray) -> list[np.ndarray]:
    """Return unit-length weights over the trials: for their mean, and for each condition against the rest."""
    labels, sizes = np.unique(conditions, return_counts=True)
    large = labels[np.minimum(sizes, len(conditions) - sizes) >= FEWEST_TRIALS]
    members = [conditions == label for label in (large[:1] if len(labels) == 2 else large)]
    return [
        weights / np.linalg.norm(weights) for weights in (np.ones(len(conditions)), *(m - m.mean() for m in members))
    ]


def _strongest(white: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
    """Return the top singular value and time course of whitened cosine coefficients, up to each of several cut-offs.

    A slow wave stands out sooner when the noise of the high frequencies is left out.
    """
    length = white.shape[1]
    values, courses = [], []
    for kept in sorted({min(length, size) for size in (8, 16, 32, 64, 256, length)}):
        basis = fit_rows(white[:, :kept].T, rule=lambda variances: np.ones(1))
        values.append(np.sqrt(basis.variances[0] * kept))
        courses.append(np.r_[basis.unmixing[0] @ white[:, :kept], np.zeros(length - kept)])
    return np.array(values), courses


def _components(mean: np.ndarray, noise: np.ndarray, null: np.ndarray, first: float) -> tuple[np.ndarray, np.ndarray]:
    """Add components to the fit for as long as what it leaves holds more than random signs produce."""
    fields, courses = np.empty((len(mean), 0)), np.empty((0, mean.shape[1]))
    while len(courses) < min(_MOST_COMPONENTS, *mean.shape):
        white = (mean - fields @ courses) / np.sqrt(noise)
        values, candidates = _strongest(white)
        excess = _excess(values, null)
        if excess.max() < (_FURTHER if len(courses) else first):
            break
        candidate = candidates[np.argmax(excess)]
        start = candidate * np.sqrt((white @ candidate) ** 2 @ noise)
        fields, courses = _fit(mean, noise, np.vstack([courses, start]))
    return fields, courses


def _fit(mean: np.ndarray, noise: np.ndarray, courses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Refine a low-rank fit by alternating least squares, with each entry weighted by its own noise."""
    for _ in range(3):
        fields = regress(mean, orthonormal(courses.T).T, noise=noise)[0]
        courses = _shrunk(*regress(mean.T, orthonormal(fields).T, noise=noise.T)).T
    return regress(mean, courses, noise=noise)[0], courses


def _shrunk(courses: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """Wiener-filter cosine coefficients, as (frequencies, components), by the covariance of their neighbours."""
    noise = NoiseBasis(errors)
    white = noise.score(courses[:, None])
    basis = fit(ndimage.uniform_filter1d(white.mT * white, 13, axis=0), rule=partial(excess_gains, noise=2))
    return noise.rebuild(basis.shrink(white))[:, 0]


def _noise_scores(trials: np.ndarray, filters: np.ndarray) -> np.ndarray:
    """Score the trials' residuals with filters shifted in time, which meet the same noise but not the response."""
    length = trials.shape[2]
    shifts = (np.linspace(0.15, 0.85, 20) * length).astype(int)
    # What is shifted past the end folds back, as if the trials were mirrored there.
    shifted = (np.pad(filters, [(0, 0), (0, 0), (shift, length - shift)]) for shift in shifts)
    folded = np.vstack([x[..., :length] + x[..., : length - 1 : -1] for x in shifted])
    scores = _scores(trials, folded).reshape(len(trials), len(shifts), -1).swapaxes(0, 1)
    scores -= scores.mean(axis=1, keepdims=True)
    # At some shifts one wave lands on another. Those score highest, and are left out.
    return np.vstack(list(scores[np.argsort(np.sum(scores**2, axis=(1, 2)))[: len(shifts) // 2]]))


def _towards_mean(scores: np.ndarray, null: np.ndarray) -> np.ndarray:
    noise, mean = NoiseBasis(null.T @ null / len(null), ridge=0.02), scores.mean(axis=0)
    # Some of the response's variation is left in the shifted residuals, so they overstate the noise a little.
    rule = partial(optimal_gains, n_rows=len(scores) - 1, n_features=scores.shape[1], sigma=0.9)
    return mean + fit_rows(scores - mean, noise=noise, rule=rule, ddof=1).shrink(scores - mean)
