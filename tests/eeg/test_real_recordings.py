"""Unfiltered public recordings with their own blinks and hum."""

import mne
import numpy as np
import pytest

from benchmarks.eeg_real import blink_scores, hum_height, read_openbci
from denoise import eeg


@pytest.mark.parametrize("file", ["S001R03.edf", "eeglab_data.set"])
def test_blinks_go_while_alpha_and_the_evoked_response_stay(public_data, file):
    raw = mne.io.read_raw(public_data / "eeg" / file, preload=True)
    # S001R03 holds a heartbeat, which is a third of its power in the alpha band.
    scores = blink_scores(raw, eeg.clean(raw, steps=[step for step in eeg.STEPS if step != "heart"]))
    assert scores["blink peak"] < 0.15
    assert scores["alpha power"] == pytest.approx(1, abs=0.05)
    assert scores["evoked amplitude"] == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize(
    ("file", "read", "mains"),
    [("MB0400FU.EDF", mne.io.read_raw, 50), ("OpenBCI_GUI-v6-blinks-jawClench-alpha.txt", read_openbci, 60)],
)
def test_hum_ends_level_with_its_surroundings(public_data, file, read, mains):
    raw = read(public_data / "files" / "signals" / file)
    assert hum_height(raw, mains) > 25
    assert abs(hum_height(eeg.clean(raw), mains)) < 2


def test_a_short_meg_recording_changes_little(public_data):
    raw = mne.io.read_raw(public_data / "files" / "signals" / "141027_cropped_90Hz_raw.fif").crop(0.5)
    before, after = raw.get_data(), eeg.clean(raw).get_data()
    assert np.quantile((after - before).std(axis=1) / before.std(axis=1), 0.95) < 0.01


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("picks", [None, ["Fp1"], ["Fp1", "C3"], ["Fp1", "O1"]])
def test_slow_wave_sleep_is_not_taken_for_the_eyes(public_data, picks, sign):
    raw = mne.io.read_raw(public_data / "eeg/real/sleep3_raw.fif", preload=True).pick(picks)
    raw.apply_function(lambda values: sign * values)
    assert np.array_equal(eeg.clean(raw, steps="blinks").get_data(), raw.get_data())


def test_a_seizure_under_muscle_keeps_its_rhythm(public_data):
    raw = mne.io.read_raw(public_data / "eeg/real/seizure8_raw.fif", preload=True)
    before, after = (x.copy().filter(4, 8).get_data(tmin=208, tmax=230) for x in (raw, eeg.clean(raw)))
    assert np.sum(before * after) / np.sum(before**2) > 0.97
