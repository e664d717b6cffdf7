"""Unfiltered public recordings with their own blinks and hum."""

import mne
import numpy as np
import pytest

from benchmarks.eeg_real import blink_scores, hum_height, read_openbci
from denoise import eeg


@pytest.mark.parametrize("file", ["S001R03.edf", "eeglab_data.set"])
def test_blinks_go_while_alpha_and_the_evoked_response_stay(public_data, file):
    raw = mne.io.read_raw(public_data / "eeg" / file, preload=True)
    scores = blink_scores(raw, eeg.clean(raw))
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
