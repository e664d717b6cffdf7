import pickle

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


def wave_at(subject, site, latency):
    time = np.arange(subject.length // COUNT) / 200 - 0.2
    return np.outer(sim.site_field(subject.info, site), np.exp(-0.5 * ((time - latency) / 0.04) ** 2))


@pytest.mark.parametrize(("site", "size"), [("parietal", 0.6), ("temporal", 0.7), ("temporal", 3)])
def test_a_difference_that_the_plain_averages_show_stays(subject, ongoing, response, site, size):
    """A weak one in a field of the response, or one that stands out with a field and a latency of its own."""
    odd, effect = np.arange(COUNT) % 2 == 1, size * 1e-5 * wave_at(subject, site, 0.5)
    trials = ongoing + response + odd[:, None, None] * effect
    denoised = eeg.denoise_erp(epochs_of(subject, trials, 1 + odd)).get_data()
    plain, found = (np.sum((x[odd].mean(axis=0) - x[~odd].mean(axis=0)) * effect) for x in (trials, denoised))
    assert 0.85 * min(plain, np.sum(effect**2)) < found < 1.15 * max(plain, np.sum(effect**2))


def test_a_real_p300_stays_in_single_runs(public_data):
    raw = mne.io.read_raw(public_data / "eeg/real/muse_p300_1_raw.fif", preload=True).filter(1, 30)
    for start in range(0, 720, 120):
        run = raw.copy().crop(start, start + 119)
        events = mne.events_from_annotations(run, {"stimulus/standard": 1, "stimulus/target": 2})[0]
        epochs = mne.Epochs(run, events, tmin=-0.1, tmax=0.8, reject={"eeg": 150e-6}, preload=True)
        plain, found = (
            np.diff([x[code].get_data("TP10", tmin=0.3, tmax=0.38).mean() for code in "12"])
            for x in (epochs, eeg.denoise_erp(epochs))
        )
        assert found / plain > 0.85


def test_held_out_trials_are_denoised_one_by_one_without_their_labels(subject, ongoing, response):
    codes = 1 + np.arange(COUNT) % 2
    epochs = epochs_of(subject, ongoing + response, codes)
    denoiser = pickle.loads(pickle.dumps(eeg.ERPDenoiser().fit(epochs[:55])))
    denoised = denoiser.apply(epochs[55:]).get_data()
    assert snr(response[55:], denoised) > snr(response[55:], epochs[55:].get_data()) + 4
    assert_array_equal(denoiser.apply(epochs_of(subject, (ongoing + response)[55:], 7)).get_data(), denoised)
    assert_allclose(denoiser.apply(epochs[60]).get_data()[0], denoised[5], atol=1e-15)
    assert_array_equal(eeg.ERPDenoiser().fit(epochs).apply(epochs).get_data(), eeg.denoise_erp(epochs).get_data())


def test_trials_unlike_the_fitted_ones_are_refused(subject, ongoing, response):
    epochs = epochs_of(subject, ongoing + response)
    with pytest.raises(ValueError, match="Call fit"):
        eeg.ERPDenoiser().apply(epochs)
    denoiser = eeg.ERPDenoiser().fit(epochs)
    with pytest.raises(ValueError, match="Cut both alike"):
        denoiser.apply(epochs.copy().shift_time(0.1))
    with pytest.raises(ValueError, match="lacks the fitted channels"):
        denoiser.apply(epochs.copy().drop_channels("Cz"))
    with pytest.raises(ValueError, match="same reference"):
        denoiser.apply(epochs.copy().set_eeg_reference())
    epochs.info["bads"] = ["Cz"]
    with pytest.raises(ValueError, match="bad in these epochs"):
        denoiser.apply(epochs)
