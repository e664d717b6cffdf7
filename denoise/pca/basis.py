"""Fitting principal components, and using them. Rows may be real or complex, and leading axes are a batch."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .rules import Rule


@dataclass(eq=False)
class Basis:
    """Components, the largest first, and how much of each to keep."""

    unmixing: np.ndarray  # (components, features): a row's scores are its products with these
    mixing: np.ndarray  # (features, components): what each score adds to the row
    spectrum: np.ndarray  # the variance of every component's scores, kept or not
    gains: np.ndarray

    @property
    def variances(self) -> np.ndarray:
        """The variances of the components that are kept."""
        return self.spectrum[..., : self.gains.shape[-1]]

    @cached_property
    def precision(self) -> np.ndarray:
        """The inverse covariance of the noise against which the basis was fitted."""
        return self.unmixing.conj().mT @ self.unmixing

    def score(self, rows: np.ndarray) -> np.ndarray:
        """Return the scores of centred rows."""
        return mix(self.unmixing, rows.mT).mT

    def rebuild(self, scores: np.ndarray) -> np.ndarray:
        """Return the rows that have these scores, each scaled by its gain."""
        return mix(self.mixing * self.gains[..., None, :], scores.mT).mT

    def shrink(self, rows: np.ndarray) -> np.ndarray:
        """Return centred rows with only the share of each component that the rule keeps."""
        return self.rebuild(self.score(rows))

    def unmix(self, maps: np.ndarray, others: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Return the filters that pass each column of `maps` whole with the least noise, and that noise's covariance.

        The columns of `others` count as further noise of variance 1.
        """
        weighted = maps.T @ self.precision
        if others is not None:  # Woodbury's identity adds them to the covariance
            shared = others.T @ self.precision
            weighted = weighted - weighted @ others @ np.linalg.solve(np.eye(len(shared)) + shared @ others, shared)
        gram = weighted @ maps
        filters = np.linalg.solve(gram + np.diag(1e-10 * gram.diagonal() + 1e-100), weighted)
        leak = filters @ self.mixing
        return filters, leak @ leak.T


class NoiseBasis(Basis):
    """Components in which noise of this covariance is white, of variance 1. One serves any number of fits.

    `ridge` adds that share of each feature's variance. `span` holds orthonormal columns, for data of lower rank.
    """

    def __init__(self, covariance: np.ndarray, ridge: float = 0.0, span: np.ndarray | None = None) -> None:
        self.covariance, self.ridge = covariance, ridge
        covariance = covariance if span is None else span.T @ covariance @ span
        power = np.diagonal(covariance, axis1=-2, axis2=-1).real
        self.deviations = np.sqrt(np.maximum(power, 1e-12 * power.max(axis=-1, keepdims=True) + 1e-30))
        scale = self.deviations[..., None]
        root = np.linalg.cholesky(covariance / scale / scale.mT + ridge * np.eye(power.shape[-1]))
        unmixing, mixing, ones = np.linalg.inv(root) / scale.mT, scale * root, np.ones(power.shape)
        super().__init__(*((unmixing, mixing) if span is None else (unmixing @ span.T, span @ mixing)), ones, ones)


def fit(covariance: np.ndarray, *, noise: np.ndarray | Basis | None = None, rule: Rule | None = None) -> Basis:
    """Return the principal components of a covariance; without a `rule`, all of them, whole.

    With `noise`, a covariance or its `NoiseBasis`, they are ranked against that, and scores are in its units.
    """
    noise = NoiseBasis(noise) if isinstance(noise, np.ndarray) else noise
    white = covariance if noise is None else noise.unmixing @ covariance @ noise.unmixing.conj().mT
    return _coloured(*_principal_axes(white, rule), noise)


def fit_rows(
    rows: np.ndarray | Iterable[np.ndarray],
    *,
    noise: np.ndarray | Basis | None = None,
    rule: Rule | None = None,
    ddof: int = 0,
) -> Basis:
    """Do as `fit` for rows that count as centred, in one array or in several. `Moments` centres rows that are not."""
    noise = NoiseBasis(noise) if isinstance(noise, np.ndarray) else noise
    scatter, count = np.float64(0), -ddof
    for part in [rows] if isinstance(rows, np.ndarray) else rows:
        white = part.mT if noise is None else noise.unmixing @ part.mT
        count += white.shape[-1]
        if rule and part is rows and white.ndim == 2 and white.shape[1] < len(white):
            # The rows' Gram matrix is the smaller one, and has the same variances.
            scores, spectrum, gains = _principal_axes(white.conj().T @ white / np.float64(max(count, 1)), rule)
            axes = (scores.T @ white.T).T
            lengths = np.linalg.norm(axes, axis=0)
            # Components with next to no variance are rounding noise here, and need making orthogonal.
            exact = np.all(lengths[-1:] > 1e-4 * lengths[:1])
            return _coloured(axes / lengths if exact else orthonormal(axes), spectrum, gains, noise)
        scatter = scatter + white @ white.conj().mT
    return _coloured(*_principal_axes(np.asarray(scatter / max(count, 1)), rule), noise)


def _principal_axes(covariance: np.ndarray, rule: Rule | None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    variances, vectors = np.linalg.eigh(covariance)
    spectrum = np.maximum(variances[..., ::-1], 0)
    gains = rule(spectrum) if rule else np.ones(spectrum.shape)
    return vectors[..., ::-1][..., : gains.shape[-1]].copy(), spectrum, gains


def _coloured(axes: np.ndarray, spectrum: np.ndarray, gains: np.ndarray, noise: Basis | None) -> Basis:
    if noise is None:
        return Basis(axes.conj().mT, axes, spectrum, gains)
    return Basis(axes.conj().mT @ noise.unmixing, noise.mixing @ axes, spectrum, gains)


def mix(matrix: np.ndarray, data: np.ndarray) -> np.ndarray:
    """Multiply in the data's precision. Long data is single precision, and converting it would cost the most."""
    return matrix.astype(np.result_type(data, matrix.dtype.type(0).item()), copy=False) @ data


def orthonormal(columns: np.ndarray, *, complete: bool = False) -> np.ndarray:
    """Return orthonormal columns that span the first one, two and so on; if `complete`, then also all that is left."""
    return np.linalg.qr(columns, mode="complete" if complete else "reduced")[0]


def regress(
    rows: np.ndarray, design: np.ndarray, *, noise: np.ndarray | None = None, ridge: float = 0.0, cutoff: float = 3e-8
) -> tuple[np.ndarray, np.ndarray]:
    """Fit each row as a mix of the design's rows. Return the weights, and their error covariances under unit noise.

    `noise` is each value's variance. Components of the design under `cutoff` times the largest take no part.
    """
    weighted = design if noise is None else design / noise[..., None, :]
    errors = np.linalg.pinv(weighted @ design.T + ridge * np.eye(len(design)), cutoff**2, hermitian=True)
    if noise is None:
        return rows @ design.T @ errors, errors
    return (errors @ (weighted @ rows[..., None]))[..., 0], errors


def penalised(values: np.ndarray, weights: np.ndarray, penalty: np.ndarray) -> np.ndarray:
    """Return the weighted least-squares fit to `values` under a banded `penalty`, whose last row is its diagonal."""
    from scipy.linalg import solveh_banded

    return solveh_banded(np.vstack([penalty[:-1], penalty[-1] + weights + 1e-9]), weights * values)
