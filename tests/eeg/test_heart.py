"""The heartbeat goes, timed from an ECG channel or from the data."""

import mne
import numpy as np
import pytest

from benchmarks import eeg_simulation as sim
from denoise import eeg, snr


def with_ecg(raw, ecg, name="ECG", kind="ecg"):
    return raw.add_channels([mne.io.RawArray(ecg[:1], mne.create_info([name], 200, kind))], force_update_info=True)


def fall(truth, beats, cleaned):
    return snr(truth, cleaned) - snr(truth, truth + beats)


@pytest.mark.parametrize(("name", "kind", "sign"), [("ECG", "ecg", 1), ("EKG1", "eeg", -1)])
def test_an_ecg_channel_times_the_beats_and_stays_as_it_is(subject, name, kind, sign):
    beats, ecg = subject.make(sim.heartbeat, size=5), 100 * sign * subject.make(sim.electrocardiogram)
    cleaner = eeg.Cleaner().fit(raw := with_ecg(subject.raw(beats), ecg, name, kind))
    cleaned = cleaner.apply(raw).get_data()
    assert fall(subject.truth, beats, cleaned[:32]) > 15
    assert np.array_equal(cleaned[32], ecg[0])
    assert "timed from the ECG" in cleaner.summary_["heart"].found
    assert cleaner.summary_["heart"].counts["heartbeat"] == np.sum(np.diff(1 * (sign * ecg[0] > 5e-4)) == 1)
    with pytest.raises(ValueError, match=f"lacks .*{name}"):
        cleaner.apply(raw.drop_channels(name))


@pytest.mark.parametrize("ecg", ["flat", "noise", "missing"])
def test_a_useless_ecg_channel_is_passed_over(subject, ecg, rng):
    beats = subject.make(sim.heartbeat, size=6)
    values = rng.normal(size=(1, subject.length)) * {"flat": 0, "noise": 1e-4, "missing": np.nan}[ecg]
    assert fall(subject.truth, beats, eeg.clean(with_ecg(subject.raw(beats), values)).get_data("eeg")) > 15


def test_the_heartbeat_goes_from_meg(subject):
    beats = subject.make(sim.heartbeat, size=6)
    raw = mne.io.RawArray(1e-8 * (subject.truth + beats), mne.create_info(32, 200, "mag"))
    assert fall(subject.truth, beats, 1e8 * eeg.clean(raw).get_data()) > 15


def test_periodic_discharges_stay_while_the_heartbeat_goes(subject):
    discharges, beats = 8 * subject.make(sim.periodic_discharges, seed=3), subject.make(sim.heartbeat, size=6)
    raw = with_ecg(subject.raw(discharges + beats), 100 * subject.make(sim.electrocardiogram))
    cleaned = eeg.clean(raw).get_data("eeg")
    assert sim.share_kept(discharges, cleaned, subject.truth) > 0.97
    assert sim.share_kept(beats, cleaned, subject.truth + discharges) < 0.15


def test_an_ecg_that_does_not_show_in_the_eeg_changes_nothing(subject):
    raw = with_ecg(subject.raw(), 100 * subject.make(sim.electrocardiogram))
    assert np.array_equal(eeg.clean(raw).get_data(), raw.get_data())
