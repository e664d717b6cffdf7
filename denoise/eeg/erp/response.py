"""The evoked response in trials of shape (trials, channels, samples): a few fields, each with its time course."""

from functools import partial

import numpy as np
from scipy import fft, ndimage

from denoise.eeg.erp.differences import coefficients_below, differing_band
from denoise.pca import Basis, NoiseBasis, fit, fit_rows, orthonormal, regress
from denoise.pca.rules import excess_gains, optimal_gains

FEWEST_TRIALS = 8
_MOST_COMPONENTS = 8
_NULL_DRAWS = 30
_SURE = 3.5  # standard deviations above the null, for a component
# Hz. Conditions can differ by too little to stand out in one recording, so with several of them the response's fields
# keep everything this slow.
_SLOW = 20.0
_RIDGE = 3.0  # A difference's field is never quite the response's, and a sharply tuned filter would lose it.


class Response:
    """The map that rebuilds a trial from the response's components. The same one serves every condition."""

    def __init__(self, trials: np.ndarray, conditions: np.ndarray, sfreq: float) -> None:
        count, self.centre = len(trials), trials.mean(axis=0)
        self.shrinkage: Basis | None = None
        # How many cosine coefficients keep their variation from trial to trial: in the fields, and in all channels.
        self.slow = self.spared = 0
        variation = sum(np.sum((trial - self.centre) ** 2, axis=0) for trial in trials) / count
        # Ongoing activity would show at all times.
        self.is_noisy = np.quantile(variation, 0.15) > 0.01 * np.mean(variation) + 1e-20
        self.stands_out = not self.is_noisy
        if not self.is_noisy:
            return

        # Measured on the trials as they are, the noise is the same under any change of signs, so this test is exact.
        spectra = fft.dct(trials, norm="ortho")
        first_axes, noise = _turn_to_principal_axes(spectra)
        mean = spectra.mean(axis=0)
        self.stands_out = _excess(_strongest(mean * np.sqrt(count / noise))[0], _null(spectra, noise)).max() > _SURE
        if not self.stands_out:
            return
        spectra -= mean
        axes, noise = _turn_to_principal_axes(spectra)
        fields, courses = _components(np.sqrt(count) * axes @ mean, noise, _null(spectra, noise))
        del spectra
        # Any field may go with any time course, and a slope stands for a shift in latency.
        courses = np.vstack([courses, fft.dct(np.gradient(fft.idct(courses, norm="ortho"), axis=1), norm="ortho")])
        self.filters, self.shapes = _projection(fields, courses, axes @ first_axes, noise)
        self.average = np.tensordot(_scores(self.centre[None], self.filters)[0], self.shapes, 1)
        if len(set(conditions)) == 1:
            scores = _scores(trials, self.filters)
            self.shrinkage = _towards_mean(scores - scores.mean(axis=0), _noise_scores(trials, self.filters))
            return
        self.slow = coefficients_below(_SLOW, trials.shape[2], sfreq)
        ongoing = noise[:, : self.slow].mean(axis=1)
        filters = NoiseBasis(np.diag(ongoing + _RIDGE * ongoing.mean())).unmix(fields := orthonormal(fields))[0]
        self.in_fields = (axes @ first_axes).T @ fields @ filters @ axes @ first_axes
        self.spared = differing_band(trials - self.rebuild(trials), conditions, sfreq)

    def rebuild(self, trials: np.ndarray) -> np.ndarray:
        """Return the denoised average plus what is kept of each trial's departure from the plain one."""
        if not (self.is_noisy and self.stands_out):
            return trials
        scores = _scores(trials, self.filters) - _scores(self.centre[None], self.filters)
        kept = np.tensordot(self.shrinkage.shrink(scores) if self.shrinkage else scores, self.shapes, 1)
        for trial, rebuilt in zip(trials, kept, strict=True) if self.slow else ():
            rest = fft.dct(trial - self.centre - rebuilt, norm="ortho")[:, : max(self.slow, self.spared)]
            rest[:, self.spared :] = self.in_fields @ rest[:, self.spared :]
            rebuilt += fft.idct(rest, n=trial.shape[1], norm="ortho")
        kept += self.average
        return kept


def _projection(
    fields: np.ndarray, courses: np.ndarray, axes: np.ndarray, noise: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the filters that score every field with every time course with the least noise, and what scores add."""
    spread = np.sqrt(noise)
    rows = np.array([(np.outer(field, course) / spread).ravel() for field in fields.T for course in courses])
    rows /= np.linalg.norm(rows, axis=1, keepdims=True) + 1e-300
    span = fit_rows(rows, rule=lambda variances: np.ones(np.count_nonzero(variances > 1e-8 * variances[0])))
    basis = span.unmixing.reshape(-1, *noise.shape)
    return fft.idct(axes.T @ (basis / spread), norm="ortho"), fft.idct(axes.T @ (basis * spread), norm="ortho")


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


def _components(mean: np.ndarray, noise: np.ndarray, null: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Add components to the fit for as long as what it leaves holds more than random signs produce."""
    fields, courses = np.empty((len(mean), 0)), np.empty((0, mean.shape[1]))
    while len(courses) < min(_MOST_COMPONENTS, *mean.shape):
        white = (mean - fields @ courses) / np.sqrt(noise)
        values, candidates = _strongest(white)
        excess = _excess(values, null)
        if len(courses) and excess.max() < _SURE:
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


def _towards_mean(departures: np.ndarray, null: np.ndarray) -> Basis:
    """Return the basis that draws trials towards their mean, in the directions where they differ only by noise."""
    noise = NoiseBasis(null.T @ null / len(null), ridge=0.02)
    # Some of the response's variation is left in the shifted residuals, so they overstate the noise a little.
    rule = partial(optimal_gains, n_rows=len(departures) - 1, n_features=departures.shape[1], sigma=0.9)
    return fit_rows(departures, noise=noise, rule=rule, ddof=1)
