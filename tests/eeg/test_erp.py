import mne
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from benchmarks import eeg_simulation as sim
from denoise import eeg, snr

COUNT = 75


@pytest.fixture(scope="module")
def ongoing(subject):
    return subject.truth.reshape(32, COUNT, -1).swapaxes(0, 1)


@pytest.fixture(scope="module")
def response(subject, ongoing):
    trials = sim.evoked_trials(subject.info, COUNT, ongoing.shape[2], np.random.default_rng(0))
    return trials * 0.4 * ongoing.std() / trials.std()


def epochs_of(subject, trials, codes=1):
    events = np.column_stack(
        [np.arange(len(trials)) * 200, np.zeros(len(trials), int), np.broadcast_to(codes, len(trials))]
    )
    return mne.EpochsArray(trials.copy(), subject.info, events, tmin=-0.2)


def test_single_trials_and_their_average_improve(subject, ongoing, response):
    epochs = epochs_of(subject, ongoing + response)
    denoised = eeg.denoise_erp(epochs).get_data()
    assert_array_equal(epochs.get_data(), ongoing + response)
    assert snr(response, denoised) > 7
    assert snr(response.mean(axis=0), denoised.mean(axis=0)) > snr(response.mean(axis=0), epochs.average().data) + 4


@pytest.mark.parametrize("second", [-1, 0, 0.5])
def test_conditions_are_not_blended(subject, ongoing, response, second):
    odd = np.arange(COUNT) % 2 == 1
    truth = 2 * response * np.where(odd, second, 1)[:, None, None]
    denoised = eeg.denoise_erp(epochs_of(subject, ongoing + truth, 1 + odd)).get_data()
    effect, found = (x[odd].mean(axis=0) - x[~odd].mean(axis=0) for x in (truth, denoised))
    assert np.sum(effect * found) / np.sum(effect**2) == pytest.approx(1, abs=0.15)


def test_shuffled_labels_keep_the_false_positive_rate(subject, ongoing, response, rng):
    rates = []
    for _ in range(60):
        second = rng.permutation(COUNT) < 30
        denoised = eeg.denoise_erp(epochs_of(subject, ongoing + response, 1 + second), picks=range(0, 32, 4)).get_data()
        rates.append(np.mean(stats.ttest_ind(denoised[second, ::4], denoised[~second, ::4]).pvalue < 0.05))
    assert 0.03 < np.mean(rates) < 0.07


def test_no_response_is_made_out_of_noise(subject, ongoing):
    with pytest.warns(RuntimeWarning, match="No evoked response"):
        assert_array_equal(eeg.denoise_erp(epochs_of(subject, ongoing)).get_data(), ongoing)


def test_reference_baseline_bad_channels_and_nan_are_respected(subject, ongoing, response):
    epochs = epochs_of(subject, ongoing + response)
    epochs.info["bads"] = ["Cz"]
    epochs.set_eeg_reference().apply_baseline().get_data(copy=False)[3, 2, 100] = np.nan
    denoised = eeg.denoise_erp(epochs)
    assert_array_equal(denoised.get_data("Cz"), epochs.get_data("Cz"))
    assert_array_equal(denoised.get_data()[3], epochs.get_data()[3])
    assert_allclose(denoised.get_data()[4:, :31].sum(axis=1), 0, atol=1e-12)
    assert_allclose(denoised.get_data()[4:, :, :41].mean(axis=2), 0, atol=1e-18)


def test_trials_without_noise_come_back(subject, response):
    assert snr(response, eeg.denoise_erp(epochs_of(subject, response)).get_data()) > 18


def test_it_needs_enough_trials(subject, ongoing):
    with pytest.raises(ValueError, match=r"5 epochs.*needs 8"):
        eeg.denoise_erp(epochs_of(subject, ongoing[:5]))
    with pytest.raises(TypeError, match="must be MNE Epochs"):
        eeg.denoise_erp(epochs_of(subject, ongoing).average())
