"""Signals as instruments write them: rounded, counted, held, wrapped, marked, and at uneven times."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import chirp

from denoise import denoise_signal, estimate_signal_noise

TIME = np.arange(3000)
WAVE = 3 * np.sin(TIME / 110) + np.sin(TIME / 37)


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


@pytest.mark.parametrize("sigma", [0.3, 0.6])
def test_coarse_steps_lose_over_half_of_their_error(sigma, rng):
    noisy = np.round(WAVE + rng.normal(0, sigma, TIME.size)) / 16
    assert rms(denoise_signal(noisy) - WAVE / 16) < 0.45 * rms(noisy - WAVE / 16)


@pytest.mark.parametrize("floor", [0.01, 0.3, 30])
def test_counts_lose_over_half_of_their_error_and_keep_their_sum(floor, rng):
    truth = floor + 60 * np.exp(-(((TIME - 900) / 60) ** 2)) + 8 * np.exp(-(((TIME - 2000) / 150) ** 2))
    counts = rng.poisson(truth) * 1.0
    cleaned = denoise_signal(counts)
    assert rms(cleaned - truth) < 0.45 * rms(counts - truth) and cleaned.min() >= 0
    assert cleaned.sum() == pytest.approx(counts.sum(), rel=0.02)
    assert denoise_signal(counts.astype(np.uint16)).sum() == pytest.approx(cleaned.sum(), abs=1)
    assert estimate_signal_noise(counts) == pytest.approx(np.sqrt(truth.mean()), rel=0.05)


@pytest.mark.parametrize("held", [2, 2.5, 5, 40])
def test_held_readings_are_denoised_once_each(held, rng):
    which = (np.arange(int(1000 * held)) / held).astype(int)
    noisy = (WAVE + rng.normal(0, 0.5, TIME.size))[which]
    assert rms(denoise_signal(noisy) - WAVE[which]) < 0.45 * 0.5


def test_clean_steps_triggers_and_sweeps_stay(rng):
    levels, events = rng.normal(size=100).repeat(10), (rng.random(3000) < 0.03) * 1.0
    for clean in (levels, events, TIME // 7 % 2 * 5.0, np.round(WAVE * 4), chirp(np.arange(128), 0, 128, 0.5)):
        assert rms(denoise_signal(clean) - clean) < 0.01 * clean.std()


@pytest.mark.parametrize("lowest, turn", [(0, 360), (-180, 360), (-np.pi, 2 * np.pi)])
def test_angles_are_unwrapped_for_the_work(lowest, turn, rng):
    truth = lowest + WAVE * turn / 200
    cleaned = denoise_signal((truth + rng.normal(0, turn / 100, TIME.size) - lowest) % turn + lowest)
    assert rms((cleaned - truth + turn / 2) % turn - turn / 2) < 0.3 * turn / 100
    assert lowest <= cleaned.min() and cleaned.max() <= lowest + turn


@pytest.mark.parametrize("mark", [-999, 99999])
def test_a_mark_for_missing_data_stays_and_spreads_nowhere(mark, rng):
    missing = rng.random(TIME.size) < 0.02
    cleaned = denoise_signal(np.where(missing, mark, WAVE + rng.normal(0, 0.5, TIME.size)))
    assert_array_equal(cleaned == mark, missing)
    assert rms((cleaned - WAVE)[~missing]) < 0.15


@pytest.mark.parametrize("kept", ["scattered", "gaps"])
def test_uneven_times_come_from_an_argument_or_an_index_in_any_order(kept, rng):
    times = rng.permutation(TIME[rng.random(TIME.size) < 0.2] if kept == "scattered" else TIME[TIME % 400 < 300])
    noisy = WAVE[times] + rng.normal(0, 0.1, times.size)
    cleaned = denoise_signal(noisy, times=times)
    assert rms(cleaned - WAVE[times]) < 0.06
    assert_allclose(denoise_signal(pd.Series(noisy, pd.to_datetime(times, unit="s", utc=True))), cleaned, atol=1e-4)


def test_stamps_that_only_jitter_change_nothing(rng):
    noisy = 5 * np.sin(TIME / 3) + rng.normal(0, 0.5, TIME.size)
    assert_array_equal(denoise_signal(noisy, times=TIME + rng.uniform(0, 0.9, TIME.size)), denoise_signal(noisy))


@pytest.mark.parametrize("times", [np.arange(5), ["a"] * 3000, np.full(3000, np.nan)])
def test_times_that_do_not_fit_are_refused(times):
    with pytest.raises(ValueError, match="each of the 3000 samples"):
        denoise_signal(WAVE, times=times)


@pytest.mark.parametrize("shape", [(200, 20), (20, 200), (60, 100), (300, 3)])
def test_time_is_found_along_either_axis_and_a_given_axis_is_obeyed(shape, rng):
    clean = np.sin(np.arange(shape[0])[:, None] / 3 + rng.uniform(0, 6, shape[1])) * rng.uniform(1, 9, shape[1])
    noisy = clean + rng.normal(0, 0.1, shape) + 10 * np.arange(shape[1])
    expected = denoise_signal(noisy, axis=0)
    for found in (denoise_signal(noisy), denoise_signal(noisy.T).T, denoise_signal(pd.DataFrame(noisy))):
        assert_allclose(found, expected)
    assert_allclose(denoise_signal(pd.DataFrame(noisy.T), axis=-1).T, expected)
