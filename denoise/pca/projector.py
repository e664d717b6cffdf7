"""The PCA projector, as a scikit-learn estimator."""

from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from denoise.arrays import as_real, check_amount, is_lazy, reject_infinity, rewrap, to_dtype
from denoise.pca import rules
from denoise.pca.basis import components_from_scores, fix_signs, principal_axes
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
        variances, components = principal_axes(moments.covariance / np.outer(self.scale_, self.scale_))
        self._apply_rules(variances)
        self.components_ = fix_signs(components[: self.n_components_])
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
        loadings = (self.gains_[:, None] * self.components_ * self.scale_).astype(scores.dtype)
        # Feature by feature in memory, which is the order in which extractors merge.
        rows = (loadings.T @ scores.T).T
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
        check_components(self.n_components, n_features, f"the {n_features} feature(s) of X")
        if n_rows is not None:
            check_components(self.n_components, n_rows, f"the {n_rows} sample(s) of X")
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
        variances, unit_scores = principal_axes(centred @ centred.T / freedom)
        self._apply_rules(variances)
        self.components_ = fix_signs(components_from_scores(centred, unit_scores[: self.n_components_]))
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

    def _apply_rules(self, variances: np.ndarray) -> None:
        n_rows, n_features = max(self.n_samples_seen_ - 1, 1), self.n_features_in_
        if self.sigma is None:
            rank, self.sigma_ = _rank_and_noise_in_span(variances, n_rows, n_features)
        else:
            self.sigma_ = float(self.sigma)
            rank = int(rules.rank_above_noise(variances, n_rows, n_features, self.sigma_))
        if isinstance(self.n_components, Integral):
            rank = int(self.n_components)
        elif not isinstance(self.n_components, str):
            rank = int(rules.rank_for_share(variances, self.n_components))
        self.n_components_ = self._n_features_out = max(rank, 1)
        self.spectrum_ = variances[: self.n_samples_seen_]
        self.noise_floor_ = float(self.sigma_**2 * rules.noise_edge(n_rows, n_features) / n_rows)
        self.explained_variance_ = kept = variances[: self.n_components_]
        self.explained_variance_ratio_ = kept / (variances.sum() or 1)
        self.singular_values_ = np.sqrt(kept * n_rows)
        if self.shrinkage == "wiener":
            self.gains_ = rules.wiener_gains(kept, self.sigma_**2)
        elif self.shrinkage == "optimal" or (self.shrinkage == self.n_components == "auto"):
            self.gains_ = rules.optimal_gains(kept, n_rows, n_features, self.sigma_)
        else:
            self.gains_ = np.ones(len(kept))

    def _scores(self, rows: np.ndarray) -> np.ndarray:
        rounded_mean = self.mean_.astype(rows.dtype)
        centred = rows - rounded_mean
        weights = self.components_ / self.scale_
        with np.errstate(invalid="ignore"):
            scores = (weights.astype(rows.dtype) @ centred.T).T
        scores -= (weights @ (self.mean_ - rounded_mean)).astype(rows.dtype)
        for row in np.flatnonzero(~np.isfinite(scores[:, 0])):
            known = ~np.isnan(reject_infinity(rows[row], "X"))
            values = (rows[row] - self.mean_)[known] / self.scale_[known]
            # Directions that the known values barely see would amplify their noise.
            scores[row] = np.linalg.lstsq(self.components_[:, known].T, values, rcond=1e-2)[0]
        return scores

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def check_components(n_components: Any, most: int, limit: str) -> None:
    """Refuse anything but "auto", a share, or a count up to `most`; `limit` says in words what sets that bound."""
    if isinstance(n_components, Integral) and not isinstance(n_components, bool) and int(n_components) > 0:
        if int(n_components) > most:
            raise ValueError(f"n_components={n_components} exceeds {limit}. Pass {most} or fewer.")
    elif not (n_components == "auto" or (isinstance(n_components, Real) and 0 < float(n_components) < 1)):
        raise ValueError(
            f'n_components={n_components!r} is not valid. Pass a count from 1 up, a share between 0 and 1, or "auto".'
        )


def _finite_moments(rows: np.ndarray) -> Moments:
    with np.errstate(invalid="ignore"):
        moments = Moments.of(rows)
    if moments.count < len(rows) or not np.isfinite(moments.mean).all():
        reject_infinity(rows, "X")
    return moments


def _rank_and_noise_in_span(variances: np.ndarray, n_rows: int, n_features: int) -> tuple[int, float]:
    """Estimate within the space that the data spans: constant or dependent features would hide the noise floor."""
    spanned = int(np.count_nonzero(variances > 1e-13 * variances[0]))
    full = min(n_rows, n_features)
    if spanned < full:
        if 2 * spanned <= full or full - spanned > 2 + full // 8:  # more than a few: low-rank data without noise
            return spanned, 0.0
        n_rows, n_features = (n_rows, spanned) if n_features <= n_rows else (spanned, n_features)
        variances = variances * full / spanned if n_rows == spanned else variances
    rank, sigma = rules.rank_and_noise(variances, n_rows, n_features)
    # One component alone cannot show that it is noise when others are exactly zero, or when there are no others.
    if rank == spanned - 1 and (spanned < full or spanned == 1):
        return spanned, 0.0
    return int(rank), float(sigma)
