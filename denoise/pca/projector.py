"""The PCA projector, as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from denoise.arrays import as_real, check_amount, is_lazy, reject_infinity, rewrap, to_dtype
from denoise.pca import rules
from denoise.pca.basis import Basis, fit, fit_rows, regress
from denoise.pca.moments import Moments

_SHRINKAGES = ("auto", "none", "optimal", "wiener")
_FLOATS = (np.float64, np.float32)
# Past this many features, data with fewer rows is decomposed through the rows' Gram matrix, which is smaller.
_WIDE = 256


class PCAProjector(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Project rows onto the principal components that carry signal, and rebuild them from there.

    Parameters
    ----------
    n_components : int, float or "auto"
        A count, a share of the variance between 0 and 1, or "auto": the components above the noise floor, and
        at least one. "auto" takes the noise to be independent and equally strong in every feature.
    standardize : bool
        Scale each feature to unit variance first. Use it when features have different units.
    shrinkage : {"auto", "none", "optimal", "wiener"}
        How `inverse_transform` scales each score. "optimal" gives the least squared error on the noisy rows
        that were fitted (Gavish and Donoho, 2017). "wiener" is for a projector fitted on clean rows and applied
        to rows with noise of level `sigma`. "auto" is "optimal" for ``n_components="auto"`` and otherwise "none",
        which is textbook PCA.
    sigma : float, optional
        The noise's standard deviation, in the data's units (in standard deviations with `standardize`).
        By default it is estimated.

    Attributes
    ----------
    components_ : (n_components_, n_features) array
        Orthonormal rows, largest variance first.
    explained_variance_, explained_variance_ratio_, singular_values_, gains_ : (n_components_,) arrays
    spectrum_ : array
        The variance of every component, kept or not.
    mean_, scale_ : (n_features,) arrays
    n_components_, n_samples_seen_ : int
    sigma_ : float
        The noise level, given or estimated.
    noise_floor_ : float
        The largest variance that this noise alone would give a component.

    Notes
    -----
    Rows with a NaN stay out of the fit. They are scored from their other values, and `reconstruct` leaves the
    NaN where it was.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> clean = rng.normal(size=(500, 3)) @ rng.normal(size=(3, 40))
    >>> projector = PCAProjector().fit(clean + rng.normal(scale=0.5, size=clean.shape))
    >>> projector.n_components_, round(projector.sigma_, 1)
    (3, 0.5)
    """

    def __init__(
        self,
        n_components: int | float | str = "auto",
        *,
        standardize: bool = False,
        shrinkage: str = "auto",
        sigma: float | None = None,
    ) -> None:
        self.n_components = n_components
        self.standardize = standardize
        self.shrinkage = shrinkage
        self.sigma = sigma

    def fit(self, X: Any, y: object = None) -> Self:
        """Find the components of `X`: an array, DataFrame or Dask array of shape (n_rows, n_features)."""
        if is_lazy(X):
            self._validate(np.zeros((1, *X.shape[1:]), X.dtype), reset=True)
            moments = Moments.of_pieces(Moments.of, as_real(X, "X").rechunk({1: -1}).to_delayed().ravel())
            self._check_options(moments.count, X.shape[1])
            return self.fit_moments(moments)
        rows = self._validate(X, reset=True)
        self._check_options(*rows.shape)
        if rows.shape[1] > max(len(rows), _WIDE):
            return self._fit_wide(reject_infinity(rows, "X"))
        return self.fit_moments(_finite_moments(rows))

    def partial_fit(self, X: Any, y: object = None) -> Self:
        """Add a batch of rows. The result equals one `fit` on all batches together."""
        fitted = hasattr(self, "components_")
        if fitted and self._moments is None:
            raise ValueError("A fit on wide data keeps no moments to add to. Use partial_fit for every batch.")
        moments = _finite_moments(self._validate(X, reset=not fitted))
        return self.fit_moments(self._moments + moments if fitted and self._moments else moments)

    def fit_moments(self, moments: Moments) -> Self:
        """Find the components from the merged moments of any number of batches."""
        self.n_features_in_ = len(moments.mean)
        self._check_options(None, self.n_features_in_)
        self._set_centre(moments.count, moments.mean, np.diag(moments.covariance))
        self._keep(fit(moments.covariance / np.outer(self.scale_, self.scale_), rule=self._rule))
        self._moments: Moments | None = moments
        return self

    def transform(self, X: Any) -> Any:
        """Return the scores of `X`, of shape (n_rows, n_components_)."""
        check_is_fitted(self)
        return self._scores(self._validate(X, reset=False))

    def inverse_transform(self, X: Any) -> np.ndarray:
        """Rebuild rows from their scores, each scaled by its entry in `gains_`."""
        check_is_fitted(self)
        scores = check_array(X, dtype=_FLOATS, ensure_all_finite=False, input_name="X")
        if scores.shape[1] != self.n_components_:
            raise ValueError(f"X has {scores.shape[1]} columns. Pass {self.n_components_}, one per component.")
        rows = self._basis.rebuild(scores)
        rows += self.mean_.astype(scores.dtype)
        return rows

    def reconstruct(self, X: Any) -> Any:
        """Return `X` rebuilt from its scores, in its own dtype and container."""
        check_is_fitted(self)
        if is_lazy(X):
            return X.rechunk({1: -1}).map_blocks(self.reconstruct, meta=X)
        rows = self._validate(X, reset=False)
        rebuilt = self.inverse_transform(self._scores(rows))
        rebuilt[np.isnan(rows)] = np.nan
        return rewrap(to_dtype(rebuilt, X.dtype) if type(X) is np.ndarray else rebuilt, X)

    def _validate(self, X: Any, *, reset: bool) -> np.ndarray:
        if isinstance(X, np.ma.MaskedArray):
            X = as_real(X, "X")
        # Infinities are caught in the sums that follow, which saves a pass over the data.
        return validate_data(self, X, reset=reset, dtype=_FLOATS, ensure_all_finite=False)

    def _check_options(self, n_rows: int | None, n_features: int) -> None:
        rules.check_components(self.n_components, n_features, f"the {n_features} feature(s) of X")
        if n_rows is not None:
            rules.check_components(self.n_components, n_rows, f"the {n_rows} sample(s) of X")
        if self.shrinkage not in _SHRINKAGES:
            raise ValueError(f"shrinkage={self.shrinkage!r} is not known. Pass one of {_SHRINKAGES}.")
        if self.sigma is not None:
            check_amount(self.sigma, "sigma")
            if self.n_components != "auto" and self.shrinkage in ("auto", "none"):
                raise ValueError(
                    f"sigma={self.sigma!r} has no effect with n_components={self.n_components!r}. "
                    'Leave one out, or pass shrinkage="optimal".'
                )
        elif self.shrinkage == "wiener":
            raise ValueError('shrinkage="wiener" needs the noise level of the rows to be cleaned. Pass sigma.')

    def _fit_wide(self, rows: np.ndarray) -> Self:
        if np.isnan(rows.sum()):
            rows = rows[~np.isnan(rows).any(axis=1)]
            self._check_options(len(rows), rows.shape[1])
        mean = rows.sum(axis=0, dtype=np.float64) / max(len(rows), 1)
        centred, freedom = rows - mean, max(len(rows) - 1, 1)
        self._set_centre(len(rows), mean, np.einsum("ij,ij->j", centred, centred) / freedom)
        if self.standardize:
            centred /= self.scale_
        self._keep(fit_rows(centred, rule=self._rule, ddof=1))
        self._moments = None
        return self

    def _set_centre(self, count: int, mean: np.ndarray, variances: np.ndarray) -> None:
        if count == 0:
            raise ValueError("Every row of X holds a NaN. Fill the gaps, or drop the features that have the most.")
        self.n_samples_seen_, self.mean_, self.scale_ = count, mean, np.ones(len(mean))
        if self.standardize:
            deviations = np.sqrt(np.maximum(variances, 0) * (count - 1) / count)
            varies = deviations > 1e-14 * np.abs(mean)
            self.scale_[varies] = deviations[varies]

    @property
    def _size(self) -> tuple[int, int]:
        return max(self.n_samples_seen_ - 1, 1), self.n_features_in_

    @property
    def _rule(self) -> rules.Rule:
        return rules.textbook(self.n_components, *self._size, self.shrinkage, self.sigma)

    @property
    def _basis(self) -> Basis:
        return Basis(self.components_ / self.scale_, (self.components_ * self.scale_).T, self.spectrum_, self.gains_)

    def _keep(self, basis: Basis) -> None:
        # With each largest loading positive, the signs do not depend on the LAPACK build.
        largest = np.take_along_axis(basis.unmixing, np.abs(basis.unmixing).argmax(axis=1, keepdims=True), axis=1)
        self.components_ = np.ascontiguousarray(basis.unmixing * np.where(largest < 0, -1, 1))
        self.gains_, self.spectrum_ = basis.gains, basis.spectrum[: self.n_samples_seen_]
        self.n_components_ = self._n_features_out = len(basis.gains)
        measured = rules.rank_and_noise_in_span(basis.spectrum, *self._size)[1]
        self.sigma_ = measured if self.sigma is None else float(self.sigma)
        self.noise_floor_ = float(self.sigma_**2 * rules.noise_edge(*self._size) / self._size[0])
        self.explained_variance_ = basis.variances
        self.explained_variance_ratio_ = basis.variances / (basis.spectrum.sum() or 1)
        self.singular_values_ = np.sqrt(basis.variances * self._size[0])

    def _scores(self, rows: np.ndarray) -> np.ndarray:
        basis, rounded_mean = self._basis, self.mean_.astype(rows.dtype)
        with np.errstate(invalid="ignore"):
            scores = basis.score(rows - rounded_mean)
        scores -= basis.score(self.mean_[None] - rounded_mean).astype(rows.dtype)
        for row in np.flatnonzero(~np.isfinite(scores[:, 0])):
            known = ~np.isnan(reject_infinity(rows[row], "X"))
            values = (rows[row] - self.mean_)[known] / self.scale_[known]
            # Directions that the known values barely see would amplify their noise.
            scores[row] = regress(values, self.components_[:, known], cutoff=1e-2)[0]
        return scores

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _finite_moments(rows: np.ndarray) -> Moments:
    with np.errstate(invalid="ignore"):
        moments = Moments.of(rows)
    if moments.count < len(rows) or not np.isfinite(moments.mean).all():
        reject_infinity(rows, "X")
    return moments
