"""Each fast piece against a plain statement of what it computes."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose
from sklearn.decomposition import PCA

from denoise import denoise_signal
from denoise.pca import fit
from denoise.pca.groups import shrink_groups, similar_groups
from denoise.pca.rules import threshold_gains, wiener_gains
from denoise.signal.pilot.piecewise import polynomials, steps
from denoise.signal.pilot.spectral import steady_tones, thresholded


@pytest.mark.parametrize("shape, window", [((1, 300), 20), ((3, 200), 16), ((60, 70), 30)])
@pytest.mark.parametrize("n_components", [3, 0.5])
def test_top_k_is_pca_of_the_windows(shape, window, n_components, rng):
    signal = rng.normal(size=shape).cumsum(axis=1)
    windows = sliding_window_view(signal, window, axis=1).transpose(1, 0, 2)
    pca = PCA(n_components, svd_solver="full")
    rebuilt = pca.inverse_transform(pca.fit_transform(windows.reshape(len(windows), -1))).reshape(windows.shape)
    total, count = np.zeros(shape), np.zeros(shape[1])
    for start, row in enumerate(rebuilt):
        total[:, start : start + window] += row
        count[start : start + window] += 1
    assert_allclose(denoise_signal(signal, n_components=n_components, window=window), total / count, atol=1e-8)


def test_the_group_filter_is_wiener_shrinkage_in_the_pca_basis(rng):
    pilots = rng.normal(size=(40, 3)) @ rng.normal(size=(3, 8)) + 5
    noisy = pilots + rng.normal(size=pilots.shape)
    basis = fit(np.cov(pilots.T, bias=True), rule=lambda variances: wiener_gains(variances, 1.5))
    expected = noisy.mean(axis=0) + basis.shrink(noisy - noisy.mean(axis=0))
    changes, kept = shrink_groups(pilots[None], (noisy - pilots)[None], 1.5)
    assert_allclose(pilots + changes[0], expected, atol=1e-9)
    assert kept[0] == pytest.approx(basis.gains.sum())


def test_groups_cover_every_row_and_keep_channels_and_kinds_apart(rng):
    kinds = rng.permutation(np.arange(128) % 4)
    rows = np.tile(10.0 * kinds[:, None] + rng.normal(size=(128, 5)), (2, 1))
    groups = similar_groups(rows, 2)
    assert sorted(groups.ravel()) == list(range(256))
    assert not np.ptp(groups // 128, axis=1).any()
    assert not np.ptp(kinds[groups % 128], axis=1).any()
    assert set(similar_groups(rows[:101], 1).ravel()) == set(range(101))


@pytest.mark.parametrize("estimate", [steps, polynomials, lambda x: thresholded(x, 32)])
def test_what_is_far_above_the_noise_passes_through(estimate, rng):
    signal = 1e6 * np.repeat(rng.normal(size=(2, 30)), 10, axis=1)
    assert_allclose(estimate(signal).values, signal, atol=10)


def test_steady_tones_are_fitted_to_the_very_ends():
    time = np.arange(5000)
    signal = 3 * np.sin(0.1234 * time + 1) + np.cos(2.1 * time)
    assert_allclose(steady_tones(signal[None]).values[0], signal, atol=0.01)


def test_threshold_gains():
    assert_allclose(threshold_gains(np.float32([0, 9, 18, 1e38]), 9), [0, 0.5, 16 / 17, 1], rtol=1e-6)
