"""Each artifact goes, whatever the recording's set-up."""

from functools import partial

import mne
import numpy as np
import pytest
from scipy import signal

from benchmarks import eeg_simulation as sim
from denoise import eeg, snr


def gain(subject, raw, **options):
    return snr(subject.truth, eeg.clean(raw, **options).get_data()) - snr(subject.truth, raw.get_data())


@pytest.mark.parametrize(
    ("artifact", "step", "label", "decibels"),
    [
        (sim.hum, "line", "hum", 30),
        (sim.blinks, "blinks", "blink", 13),
        (sim.saccades, "blinks", "eye movement", 8),
        (sim.muscle, "muscle", "muscle", 15),
        (sim.pops, "pops", "pop", 8),
        (sim.movement, "movement", "movement", 13),
        (partial(sim.heartbeat, size=6), "heart", "heartbeat", 15),
        (sim.sensor_noise, "sensor", "sensor noise", 5),
    ],
)
def test_an_artifact_is_removed_by_its_own_step_alone(subject, artifact, step, label, decibels):
    raw = subject.raw(subject.make(artifact))
    cleaner = eeg.Cleaner().fit(raw)
    cleaned = cleaner.apply(raw).get_data()
    assert snr(subject.truth, cleaned) > snr(subject.truth, raw.get_data()) + decibels
    assert [name for name, report in cleaner.summary_.steps.items() if report.spans] == [step]
    assert label in {span.label for span in cleaner.summary_[step].spans}


def test_all_artifacts_at_once(subject):
    assert gain(subject, subject.messy()) > 14


@pytest.mark.parametrize("mains", [50, 60])
def test_hum_leaves_neither_peak_nor_notch(subject, mains):
    cleaner = eeg.Cleaner().fit(raw := subject.raw(10 * subject.make(sim.hum, mains=mains)))
    frequencies, power = signal.welch(np.array([subject.truth, cleaner.apply(raw).get_data()]), 200, nperseg=400)
    change = 10 * np.log10(power[1].mean(axis=0) / power[0].mean(axis=0))
    assert np.abs(change[np.abs(frequencies - mains) < 3]).max() < 2
    assert f"hum at {mains} Hz" in cleaner.summary_["line"].found


def test_hum_that_folds_back_past_the_nyquist_frequency(subject):
    folded = 1e-5 * np.sin(2 * np.pi * 120 * np.arange(subject.length) / 200)
    assert gain(subject, subject.raw(subject.make(sim.hum, mains=60) + folded)) > 28


@pytest.mark.parametrize("names", [["Cz"], ["Fp1", "O1"], ["Fp1", "Fp2", "C3", "O2"]])
def test_few_channels(subject, names):
    truth = subject.raw().get_data(names)
    raw = subject.raw(subject.make(sim.hum, sim.blinks)).pick(names)
    assert snr(truth, eeg.clean(raw).get_data()) > snr(truth, raw.get_data()) + 7


@pytest.mark.parametrize("style", ["EEG {}-Ref", "{}..", "montage only", "nothing"])
def test_blinks_are_found_by_names_positions_or_time_course(subject, style):
    raw = subject.raw(subject.make(sim.blinks))
    if style != "montage only":
        raw.set_montage(None)
    raw.rename_channels(
        {old: style.format(old.upper()) if "{" in style else f"E{n}" for n, old in enumerate(raw.ch_names)}
    )
    assert gain(subject, raw) > 13


def test_blinks_from_an_inverting_amplifier(subject):
    assert gain(subject, subject.raw(-subject.make(sim.blinks))) > 13


def test_symmetrical_blinks_on_unnamed_channels_go_with_or_without_an_eog_channel(subject, rng):
    lids = np.exp(-0.5 * ((np.arange(subject.length) % 800 - 400) / 12) ** 2)
    added = 1.2e-4 * np.outer(sim.eye_fields(subject.info, (0, 0.7, 0.7)).sum(axis=1), lids)
    eog = 3e-4 * lids + 1e-5 * rng.normal(size=subject.length)
    raw = mne.io.RawArray(np.vstack([subject.truth + added, eog]), mne.create_info(33, 200, ["eeg"] * 32 + ["eog"]))
    assert snr(subject.truth, eeg.clean(raw).get_data("eeg")) > 20
    assert snr(subject.truth, eeg.clean(raw.copy().pick("eeg")).get_data()) > 20


@pytest.mark.parametrize(
    ("artifact", "phase", "decibels"),
    [(sim.blinks, "zero", 12), (sim.blinks, "forward", 9), (sim.saccades, "zero", 2.5)],
)
def test_eyes_after_a_high_pass_filter(subject, artifact, phase, decibels):
    design = {"order": 2, "ftype": "butter"}  # as in an amplifier
    added = mne.filter.filter_data(subject.make(artifact), 200, 1, None, method="iir", iir_params=design, phase=phase)
    assert gain(subject, subject.raw(added)) > decibels


def test_offsets_and_drift_stay_and_do_not_hinder(subject, rng):
    time = np.linspace(0, 1, subject.length)
    drift = rng.normal(0, 0.03, (32, 1)) + rng.normal(0, 2e-3, (32, 2)) @ [np.exp(-4 * time), np.sin(7 * time)]
    raw = subject.messy()
    drifting = eeg.clean(subject.raw(raw.get_data() - subject.truth + drift)).get_data()
    assert snr(subject.truth, drifting - drift) > snr(subject.truth, eeg.clean(raw).get_data()) - 0.5


def test_meg_types_are_scaled_apart_and_keep_their_joint_subspace(subject, rng):
    units = np.repeat([1e-8, 4e-7], 16)[:, None]
    axes = np.linalg.svd(subject.truth, full_matrices=False)[0][:, :24]
    truth, added = (axes @ axes.T @ x for x in (subject.truth, subject.make(sim.hum, sim.sensor_noise, sim.muscle)))
    raw = mne.io.RawArray(units * (truth + added), mne.create_info(32, 200, ["mag"] * 16 + ["grad"] * 16))
    cleaned = eeg.clean(raw).get_data() / units
    for rows in (slice(16), slice(16, 32)):
        assert snr(truth[rows], cleaned[rows]) > snr(truth[rows], (truth + added)[rows]) + 10
    np.testing.assert_allclose(axes @ axes.T @ cleaned, cleaned, atol=1e-12)


def test_epochs_are_cleaned_and_keep_their_baseline(subject):
    events = mne.make_fixed_length_events(subject.raw(), start=1, duration=1.5)

    def cut(raw):
        return mne.Epochs(raw, events, tmin=-0.3, tmax=1.1, preload=True)

    truth, noisy = cut(subject.raw()).get_data(), cut(subject.raw(subject.make(sim.hum, sim.blinks, sim.muscle)))
    cleaned = eeg.clean(noisy)
    assert snr(truth, cleaned.get_data()) > snr(truth, noisy.get_data()) + 12
    np.testing.assert_allclose(cleaned.copy().apply_baseline().get_data(), cleaned.get_data(), atol=1e-18)


def test_an_evoked_loses_its_hum(subject, rng):
    truth = 1e-5 * sim.evoked_trials(subject.info, 1, 200, rng)[0] + 0.1 * subject.truth[:, :200]
    evoked = mne.EvokedArray(truth + subject.make(sim.hum)[:, :200], subject.info, tmin=-0.2, nave=40, comment="tone")
    cleaned = eeg.clean(evoked)
    assert (type(cleaned), cleaned.nave, cleaned.comment, cleaned.tmin) == (type(evoked), 40, "tone", -0.2)
    assert snr(truth, cleaned.data) > 20


def test_bursts_names_its_three_steps(subject):
    raw = subject.raw(subject.make(sim.muscle, sim.pops, sim.movement))
    cleaner = eeg.Cleaner(steps="bursts").fit(raw)
    cleaned = cleaner.apply(raw).get_data()
    assert list(cleaner.summary_.steps) == ["pops", "muscle", "movement"]
    assert set(cleaner.summary_["bursts"].counts) == {"pop", "muscle", "movement"}
    assert np.array_equal(cleaned, eeg.clean(raw, steps=["movement", "pops", "muscle"]).get_data())


@pytest.mark.parametrize("stated", ["option", "info"])
def test_a_response_at_the_other_mains_frequency_stays(subject, stated):
    wave = np.sin(2 * np.pi * 60 * np.arange(subject.length) / 200)
    response = 1e-5 * np.outer(sim.site_field(subject.info, "occipital"), wave)
    raw = subject.raw(subject.make(sim.hum) + response)
    assert sim.share_kept(response, eeg.clean(raw).get_data(), subject.truth) < 0.1
    raw.info["line_freq"] = 50 if stated == "info" else 60
    cleaned = eeg.clean(raw, line_freq=50 if stated == "option" else None).get_data()
    assert snr(subject.truth + response, cleaned) > 25


def test_hum_at_exactly_50_hz_goes_from_data_of_low_rank(subject, rng):
    axes = np.linalg.svd(subject.truth, full_matrices=False)[0][:, :26]
    truth = axes @ axes.T @ subject.truth
    hum = rng.uniform(1e-5, 4e-5, (32, 1)) * np.sin(np.pi * np.arange(subject.length) / 2 + rng.uniform(0, 6, (32, 1)))
    left = eeg.clean(mne.io.RawArray(truth + hum, subject.info), steps="line").get_data() - truth
    assert np.max(left.std(axis=1) / hum.std(axis=1)) < 0.03


def test_the_low_pass_setting_of_a_slow_channel_switches_no_step_off(subject):
    raw = subject.raw(subject.make(sim.muscle, sim.sensor_noise))
    stated = raw.copy()
    with stated.info._unlock():
        stated.info["lowpass"] = 10.0
    assert np.array_equal(eeg.clean(stated).get_data(), eeg.clean(raw).get_data())
    assert "not checked" in eeg.Cleaner().fit(raw.filter(None, 20)).summary_["muscle"].found
