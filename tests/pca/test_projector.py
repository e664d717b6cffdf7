import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_iris
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from denoise import PCAProjector, snr


def low_rank(rng, n_rows, n_features, rank=3, sigma=0.5):
    clean = rng.normal(size=(n_rows, rank)) @ rng.normal(size=(rank, n_features))
    return clean, clean + rng.normal(scale=sigma, size=clean.shape)


@parametrize_with_checks([PCAProjector(), PCAProjector(2, standardize=True), PCAProjector(0.9)])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_iris_cumulative_variance():
    ratios = PCAProjector(4).fit(load_iris().data).explained_variance_ratio_
    assert_allclose(np.cumsum(ratios), [0.92461872, 0.97768521, 0.99478782, 1], atol=1e-8)


@pytest.mark.parametrize("shape", [(200, 12), (30, 60), (40, 600)])
@pytest.mark.parametrize("n_components", [1, 5, 0.9])
def test_top_k_equals_scikit_learn(shape, n_components, rng):
    rows = low_rank(rng, *shape, rank=6)[1] + 7
    ours, theirs = PCAProjector(n_components).fit(rows), PCA(n_components, svd_solver="full").fit(rows)
    for name in ("components_", "mean_", "singular_values_", "explained_variance_", "explained_variance_ratio_"):
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-9)
    assert_allclose(ours.transform(rows), theirs.transform(rows), atol=1e-9)
    assert_allclose(ours.reconstruct(rows), theirs.inverse_transform(theirs.transform(rows)), atol=1e-9)


def test_float32_with_a_large_offset(rng):
    rows = (low_rank(rng, 5000, 8)[1] + 3000).astype(np.float32)
    ours, theirs = PCAProjector(3).fit(rows), PCA(3, svd_solver="full").fit(rows.astype(float))
    assert_allclose(ours.explained_variance_, theirs.explained_variance_, rtol=1e-9)
    assert_allclose(ours.transform(rows), theirs.transform(rows.astype(float)), atol=1e-5)
    assert ours.reconstruct(rows).dtype == np.float32


@pytest.mark.parametrize("shape", [(100, 6), (20, 400)])
def test_standardizing_equals_a_scaler_then_pca(shape, rng):
    rows = low_rank(rng, *shape)[1] * rng.lognormal(0, 4, shape[1])
    rows[:, 0] = 0.1
    expected = PCA(2, svd_solver="full").fit_transform(StandardScaler().fit_transform(rows))
    assert_allclose(PCAProjector(2, standardize=True).fit_transform(rows), expected, atol=1e-8)


@pytest.mark.parametrize("shape", [(2000, 30), (200, 200), (40, 2000), (500, 6)])
@pytest.mark.parametrize("scale", [1e-15, 1, 1e9])
def test_rank_and_noise_are_found(shape, scale, rng):
    clean, noisy = low_rank(rng, *shape, sigma=0.2)
    projector = PCAProjector().fit(noisy * scale)
    assert projector.n_components_ == 3
    assert projector.sigma_ == pytest.approx(0.2 * scale, rel=0.05, abs=0)
    assert snr(clean, projector.reconstruct(noisy * scale) / scale) > snr(clean, noisy) + 2.5


def test_a_constant_or_dependent_feature_does_not_hide_the_noise(rng):
    noisy = low_rank(rng, 20000, 20)[1]
    noisy -= noisy.mean(axis=1, keepdims=True)
    projector = PCAProjector().fit(np.c_[noisy, np.ones(len(noisy))])
    assert (projector.n_components_, round(projector.sigma_, 1)) == (3, 0.5)


@pytest.mark.parametrize("shape", [(300, 20), (300, 4), (20, 500), (50, 1), (100, 20, 15)])
def test_rows_without_noise_come_back(shape, rng):
    clean = low_rank(rng, *shape)[0]
    assert_allclose(PCAProjector().fit(clean).reconstruct(clean), clean, atol=1e-8)


def test_optimal_shrinkage_beats_a_plain_cut(rng):
    clean, noisy = low_rank(rng, 200, 100, rank=10, sigma=5)
    shrunk, cut = (PCAProjector(shrinkage=rule).fit(noisy).reconstruct(noisy) for rule in ("auto", "none"))
    assert snr(clean, shrunk) > snr(clean, cut) + 0.2


def test_wide_data_keeps_orthonormal_components_at_full_rank(rng):
    components = PCAProjector(10).fit(rng.normal(size=(10, 300))).components_
    assert_allclose(components @ components.T, np.eye(10), atol=1e-10)


def test_batches_and_dask_equal_one_fit(rng):
    import dask.array

    rows = low_rank(rng, 500, 10)[1] + 1e6
    whole, batched = PCAProjector(4).fit(rows), PCAProjector(4)
    for batch in np.split(rows, [1, 3, 200]):
        batched.partial_fit(batch)
    lazy_rows = dask.array.from_array(rows, chunks=(70, 3))
    lazy = PCAProjector(4).fit(lazy_rows)
    assert_allclose(batched.components_, whole.components_, atol=1e-7)
    assert_allclose(lazy.components_, whole.components_, atol=1e-7)
    assert_allclose(lazy.reconstruct(lazy_rows).compute(), whole.reconstruct(rows))


def test_a_dataframe_keeps_its_labels(rng):
    frame = pd.DataFrame(low_rank(rng, 50, 5)[1], columns=list("abcde"), index=range(100, 150))
    projector = PCAProjector(2).set_output(transform="pandas").fit(frame)
    rebuilt = projector.reconstruct(frame)
    assert list(projector.feature_names_in_) == list(rebuilt.columns) == list("abcde")
    assert rebuilt.index.equals(frame.index)


def test_nan_stays_and_does_not_spread(rng):
    clean, noisy = low_rank(rng, 300, 20, sigma=0.1)
    noisy[5, 3] = noisy[9] = np.nan
    rebuilt = PCAProjector().fit(noisy).reconstruct(noisy)
    assert_array_equal(np.isnan(rebuilt), np.isnan(noisy))
    assert np.nanmax(np.abs(rebuilt - clean)[5]) < 0.2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_components": 9}, "n_components=9 exceeds the 4 feature"),
        ({"n_components": 0}, "n_components=0 is not valid"),
        ({"n_components": 1.5}, "n_components=1.5 is not valid"),
        ({"n_components": True}, "n_components=True is not valid"),
        ({"shrinkage": "soft"}, "shrinkage='soft'"),
        ({"shrinkage": "wiener"}, "Pass sigma"),
        ({"sigma": -1}, "sigma=-1"),
        ({"sigma": 1, "n_components": 2}, "no effect"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        PCAProjector(**options).fit(load_iris().data)


@pytest.mark.parametrize("shape", [(30, 4), (5, 300)])
def test_infinity_is_refused(shape, rng):
    rows = rng.normal(size=shape)
    fitted = PCAProjector(2).fit(rows)
    rows[2, 1] = np.inf
    for call in (PCAProjector().fit, fitted.transform):
        with pytest.raises(ValueError, match="infinite"):
            call(rows)
