import mne
import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.decomposition import PCA

from denoise import eeg


def top_k(rows, n_components):
    pca = PCA(n_components, svd_solver="full").fit(rows)
    return pca.inverse_transform(pca.transform(rows))


@pytest.mark.parametrize("n_components", [1, 6, 0.95])
def test_raw_epochs_and_evoked_equal_scikit_learn(subject, n_components):
    data = subject.truth + 1e-3
    expected = top_k(data.T, n_components).T
    trials = data.reshape(32, 60, 200).swapaxes(0, 1)
    for inst in (subject.raw(1e-3), mne.EpochsArray(trials, subject.info), mne.EvokedArray(data, subject.info)):
        result = eeg.clean(inst, n_components=n_components)
        assert type(result) is type(inst)
        assert_allclose(np.hstack(result.get_data().reshape(-1, 32, len(inst.times))), expected, atol=1e-13)


def test_sensor_types_weigh_alike(subject):
    units = np.repeat([1, 1e-8], 16)[:, None]
    raw = mne.io.RawArray(subject.truth * units, mne.create_info(32, 200, ["eeg"] * 16 + ["mag"] * 16))
    levels = np.repeat([np.sqrt(half.var(axis=1).mean()) for half in np.split(subject.truth, 2)], 16)
    expected = (top_k(subject.truth.T / levels, 5) * levels).T
    assert_allclose(eeg.clean(raw, n_components=5).get_data() / units, expected, atol=1e-13)


def test_the_summary_gives_the_variance_kept(subject):
    cleaner = eeg.Cleaner(n_components=4).fit(raw := subject.raw())
    cleaner.apply(raw)
    share = PCA(4).fit(subject.truth.T).explained_variance_ratio_.sum()
    assert cleaner.summary_["top-k"].found == f"kept 4 of 32 components, with {share:.1%} of the variance"
    assert cleaner.summary_["top-k"].power_removed == pytest.approx(1 - share)
