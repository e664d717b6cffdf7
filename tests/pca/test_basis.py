import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import linalg

from denoise.pca import NoiseBasis, fit, fit_rows, regress
from denoise.pca.rules import above_noise


def draw(rng, shape, dtype):
    return rng.normal(size=shape) + (1j * rng.normal(size=shape) if dtype is complex else 0)


def covariance(rows):
    return rows.mT @ rows.conj() / rows.shape[-2]


@pytest.mark.parametrize("dtype", [float, complex])
@pytest.mark.parametrize("n_rows", [5, 50])
@pytest.mark.parametrize("coloured", [False, True])
def test_every_way_to_fit_solves_the_same_eigenproblem(dtype, n_rows, coloured, rng):
    rows, noise = draw(rng, (n_rows, 9), dtype), covariance(draw(rng, (30, 9), dtype)) if coloured else None
    variances, vectors = linalg.eigh(covariance(rows), noise)
    filters = vectors[:, -3:]
    expected = rows @ filters.conj() @ (noise @ filters if coloured else filters).T / 2
    options = {"noise": noise, "rule": lambda variances: np.full(3, 0.5)}
    for basis in fit(covariance(rows), **options), fit_rows(rows, **options), fit_rows(np.split(rows, 5), **options):
        assert_allclose(basis.variances, variances[:-4:-1])
        assert_allclose(covariance(basis.score(rows)), np.diag(basis.variances), atol=1e-10)
        assert_allclose(basis.shrink(rows), expected, atol=1e-10)


def test_a_batch_equals_its_members(rng):
    rows, noise = rng.normal(size=(3, 20, 4)), covariance(rng.normal(size=(3, 30, 4)))
    together = fit_rows(rows, noise=noise, rule=np.tanh).shrink(rows)
    for member, own, result in zip(rows, noise, together, strict=True):
        assert_allclose(fit_rows(member, noise=own, rule=np.tanh).shrink(member), result)


@pytest.mark.parametrize("shape", [(400, 20), (20, 400)])
def test_noise_alone_leaves_an_empty_basis(shape, rng):
    rows = rng.normal(size=shape)
    assert not fit_rows(rows, rule=above_noise(*shape)).shrink(rows).any()


def test_single_precision_stays_single(rng):
    rows = rng.normal(size=(20, 4)).astype(np.float32)
    assert fit_rows(rows).shrink(rows).dtype == np.float32


def test_noise_of_lower_rank_is_whitened_within_its_span(rng):
    span, noise = linalg.null_space(np.ones((1, 5))), np.diag(rng.uniform(1, 9, 5))
    basis = NoiseBasis(noise, span=span)
    assert_allclose(basis.unmixing @ noise @ basis.unmixing.T, np.eye(4), atol=1e-12)
    assert_allclose(basis.mixing @ basis.unmixing, span @ span.T, atol=1e-12)


def test_unmixing_is_generalised_least_squares(rng):
    noise, maps, others = covariance(rng.normal(size=(30, 6))), rng.normal(size=(6, 2)), rng.normal(size=(6, 1))
    filters, leak = NoiseBasis(noise).unmix(maps, others)
    weighted = maps.T @ np.linalg.inv(noise + others @ others.T)
    assert_allclose(filters, np.linalg.solve(weighted @ maps, weighted), atol=1e-8)
    assert_allclose(leak, filters @ noise @ filters.T)


def test_regression_weighs_each_value_by_its_noise(rng):
    rows, design, noise = rng.normal(size=(2, 9)), rng.normal(size=(3, 9)), rng.uniform(1, 9, (2, 9))
    assert_allclose(regress(rows, design)[0], np.linalg.lstsq(design.T, rows.T)[0].T)
    for row, spread, weights in zip(rows, np.sqrt(noise), regress(rows, design, noise=noise)[0], strict=True):
        assert_allclose(weights, np.linalg.lstsq((design / spread).T, row / spread)[0])
