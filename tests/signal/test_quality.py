"""How clean the blind method gets, and what it must leave alone."""

import numpy as np
import pandas as pd
import pytest
from pywt.data import demo_signal
from scipy import signal as filters

from denoise import denoise_signal, snr
from denoise.signal import estimate_signal_noise

TIME = np.arange(8192)
CLEAN = {name: demo_signal(name, TIME.size) for name in ("Doppler", "Bumps", "Blocks", "HeaviSine", "Piece-Regular")}
CLEAN |= {
    "tones": np.sin(0.07 * TIME) + 0.6 * np.sin(0.23 * TIME) + 0.4 * np.sin(2.9 * TIME),
    "chirp": np.sin(0.01 * TIME + 3e-5 * TIME**2),
    "pulses": np.exp(-0.5 * (((TIME + 30 * np.sin(TIME / 500)) % 250 - 125) / 5) ** 2),
}
CLEAN = {name: (values - values.mean()) / values.std() for name, values in CLEAN.items()}
FLOORS = {
    "Doppler": (22.5, 33),
    "Bumps": (21, 29.5),
    "Blocks": (25.5, 37),
    "HeaviSine": (26, 35.5),
    "Piece-Regular": (23, 32.5),
    "tones": (29, 39),
    "chirp": (20.5, 29),
    "pulses": (20, 29.5),
}


@pytest.mark.parametrize("name", CLEAN)
def test_output_snr_at_5_and_15_db(name, rng):
    for input_snr, floor in zip((5, 15), FLOORS[name], strict=True):
        noisy = CLEAN[name] + rng.normal(0, 10 ** (-input_snr / 20), TIME.size)
        assert snr(CLEAN[name], denoise_signal(noisy)) > floor


@pytest.mark.parametrize("name", CLEAN)
@pytest.mark.parametrize("sigma", [1, 0.1, 1e-4])
def test_noise_is_measured_within_8_percent(name, sigma, rng):
    assert estimate_signal_noise(CLEAN[name] + rng.normal(0, sigma, TIME.size)) == pytest.approx(sigma, rel=0.08)


def other_clean_signals():
    rng = np.random.default_rng(1)
    lowpass = filters.butter(8, 0.4, output="sos")
    return {
        "square": np.sign(np.sin(0.37 * TIME)),
        "sawtooth": TIME / 13.7 % 1,
        "random bits": rng.integers(0, 2, TIME.size).astype(float),
        "spike train": (rng.random(TIME.size) < 0.05) * rng.normal(size=TIME.size),
        "band-limited": filters.sosfilt(lowpass, rng.normal(size=TIME.size)),
        "burst in silence": rng.normal(size=TIME.size) * (abs(TIME - 4000) < 500),
        "muscle bursts": rng.normal(size=TIME.size) * (0.003 + (np.sin(TIME / 200) > -0.5)),
        "short": np.sin(np.arange(40) / 3),
    }


@pytest.mark.parametrize("name", [*CLEAN, *other_clean_signals()])
def test_a_clean_signal_comes_back_unharmed(name):
    clean = (CLEAN | other_clean_signals())[name]
    assert snr(clean - clean.mean(), denoise_signal(clean) - clean.mean()) > 50


def test_real_ecg_keeps_its_peaks_and_sheds_added_noise(public_data, rng):
    ecg = pd.read_csv(public_data / "files/signals/ecg_mitbih_100.csv")["MLII_mV"].to_numpy()
    ecg = ecg - np.median(ecg)
    cleaned, peaks = denoise_signal(ecg), filters.find_peaks(ecg, height=0.8, distance=100)[0]
    assert snr(ecg, cleaned) > 32
    np.testing.assert_allclose(cleaned[peaks], ecg[peaks], rtol=0.015)
    assert snr(ecg, denoise_signal(ecg + rng.normal(0, ecg.std() / 10**0.25, ecg.size))) > 17


def test_real_eeg_loses_under_one_percent_of_its_power(public_data):
    eeg = pd.read_csv(public_data / "files/signals/muse_p300.csv")[["TP9", "AF7", "AF8", "TP10"]]
    eeg -= eeg.mean()
    assert snr(eeg, denoise_signal(eeg), axis=0).min() > 20


def test_white_blurred_and_poisson_noise_each_improve(rng):
    clean = 60 + 10 * CLEAN["HeaviSine"]
    white = rng.normal(0, 5, clean.size)
    anti_aliased = filters.sosfilt(filters.butter(10, 0.8, output="sos"), white)
    for noisy in (clean + white, clean + anti_aliased, rng.poisson(clean).astype(float)):
        assert snr(clean, denoise_signal(noisy)) > snr(clean, noisy) + 8
    blurred = clean + filters.lfilter([1], [1, -0.3], white)
    assert snr(clean, denoise_signal(blurred)) > snr(clean, blurred) + 1


@pytest.mark.parametrize("stretch, gain", [(0.2, 11), (8, 19)])
def test_the_window_follows_the_time_scale(stretch, gain, rng):
    time = np.arange(20_000) / stretch
    clean = np.exp(-0.5 * (((time + 30 * np.sin(time / 500)) % 250 - 125) / 5) ** 2)
    noisy = clean + rng.normal(0, 0.1, clean.size)
    assert snr(clean, denoise_signal(noisy)) > snr(clean, noisy) + gain


def test_a_trend_and_an_offset_far_above_the_noise_cost_little(rng):
    trend = 1e6 + 3000 * (TIME / TIME.size) ** 2
    noisy = CLEAN["chirp"] + rng.normal(0, 0.3, TIME.size)
    plain = snr(CLEAN["chirp"], denoise_signal(noisy))
    assert snr(CLEAN["chirp"], denoise_signal(noisy + trend) - trend) > plain - 1


def test_a_huge_spike_stays_and_does_not_ring(rng):
    clean = CLEAN["HeaviSine"].copy()
    clean[3000] += 1e5
    error = denoise_signal(clean + rng.normal(0, 0.2, TIME.size)) - clean
    assert np.abs(error).max() < 0.8
    assert error.std() < 0.03


def test_a_quiet_stretch_keeps_detail_finer_than_the_noise_elsewhere(rng):
    noisy = rng.normal(size=TIME.size)
    noisy[3000:3600] = 0.1 * np.sin(TIME[:600] ** 1.5 / 100)
    noisy[6000:6500] = 2
    cleaned = denoise_signal(noisy)
    np.testing.assert_array_equal(cleaned[3070:3530], noisy[3070:3530])
    np.testing.assert_array_equal(cleaned[6000:6500], 2)
    assert cleaned[:2500].std() < 0.1


@pytest.mark.parametrize("name", ["tones", "Blocks", "chirp"])
@pytest.mark.parametrize("gaps", ["scattered", "long"])
def test_gaps_stay_and_cost_little(name, gaps, rng):
    noisy = CLEAN[name] + rng.normal(0, 0.3, TIME.size)
    missing = rng.random(TIME.size) < 0.05 if gaps == "scattered" else TIME % 2000 < 150
    cleaned = denoise_signal(np.where(missing, np.nan, noisy))
    np.testing.assert_array_equal(np.isnan(cleaned), missing)
    assert snr(CLEAN[name], cleaned) > snr(CLEAN[name], noisy) + 11


def test_clean_signals_with_gaps_are_unharmed(rng):
    for clean in CLEAN.values():
        assert snr(clean, denoise_signal(np.where(rng.random(TIME.size) < 0.1, np.nan, clean))) > 50


def test_unrelated_channels_in_other_units_are_cleaned_as_if_alone(rng):
    units = np.array([[1e-13], [1], [1e6]])
    clean = np.array([CLEAN["Blocks"], CLEAN["chirp"], CLEAN["Bumps"]])
    noisy = clean + rng.normal(size=clean.shape) * [[0.5], [0.1], [0.3]]
    alone = snr(clean, [denoise_signal(channel) for channel in noisy], axis=1)
    np.testing.assert_allclose(snr(clean, denoise_signal(noisy * units) / units, axis=1), alone, atol=0.2)


def test_channels_that_share_a_signal_help_each_other(rng):
    clean = rng.normal(size=(12, 2)) @ [CLEAN["Bumps"], CLEAN["chirp"]]
    noisy = clean + rng.normal(size=clean.shape) * rng.uniform(0.3, 1, (12, 1))
    assert snr(clean, denoise_signal(noisy)) > snr(clean, [denoise_signal(channel) for channel in noisy]) + 4


def test_a_copied_channel_is_still_cleaned(rng):
    noisy = CLEAN["HeaviSine"] + rng.normal(0, 0.5, TIME.size)
    np.testing.assert_allclose(denoise_signal([noisy, noisy]), [denoise_signal(noisy)] * 2, atol=0.01)


def test_dead_channels_stay_dead_and_the_others_are_cleaned(rng):
    noisy = CLEAN["HeaviSine"] + rng.normal(0, 0.5, (4, TIME.size))
    noisy[0], noisy[1], noisy[2, 4096:] = 0, np.nan, 0
    cleaned = denoise_signal(noisy)
    np.testing.assert_array_equal(cleaned[:2], noisy[:2])
    np.testing.assert_array_equal(cleaned[2, 4096:], 0)
    assert snr(CLEAN["HeaviSine"][:4096], cleaned[2, :4096]) > 22
    assert snr(CLEAN["HeaviSine"], cleaned[3]) > 24


def test_blocks_leave_no_seam(rng):
    clean = np.sin(np.arange(196_608) / 300)
    error = denoise_signal(clean + rng.normal(0, 0.5, clean.size)) - clean
    for cut in (65_536, 131_072):
        assert abs(error[cut] - error[cut - 1]) < 0.02
        assert error[cut - 200 : cut + 200].std() < 1.5 * error.std()
