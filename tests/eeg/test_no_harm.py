"""Brain activity stays, however large or rare."""

import mne
import numpy as np
import pytest

from benchmarks import eeg_quality, eeg_safety
from benchmarks import eeg_simulation as sim
from denoise import eeg


def kept(subject, events, added=0.0, info=None):
    with_events, without = (eeg.clean(subject.raw(added + x, info)).get_data() for x in (events, 0))
    return sim.share_kept(events, with_events, without)


def test_clean_eeg_comes_back_bit_for_bit_and_the_summary_says_so(subject):
    cleaner = eeg.Cleaner().fit(raw := subject.raw())
    assert np.array_equal(cleaner.apply(raw).get_data(), subject.truth)
    assert str(cleaner.summary_).count("nothing removed") == len(eeg.STEPS)
    assert all(step.power_removed == step.samples_changed == 0 for step in cleaner.summary_.steps.values())


@pytest.mark.parametrize("kind", sim.BRAIN_EVENTS)
@pytest.mark.parametrize("named", [True, False])
def test_brain_events_stay(subject, kind, named):
    info = None if named else mne.create_info(32, 200, "eeg")
    assert kept(subject, 10 * subject.make(sim.brain_events, kind=kind), info=info) > 0.97


@pytest.mark.parametrize("kind", sim.BRAIN_EVENTS)
def test_brain_events_stay_while_hum_blinks_and_noise_go(subject, kind):
    added = subject.make(sim.hum, sim.blinks, sim.sensor_noise, seed=5)
    assert kept(subject, 6 * subject.make(sim.brain_events, kind=kind), added) > 0.9


def test_a_spike_and_its_slow_wave_from_different_places_are_not_movement(subject):
    spikes = subject.make(sim.brain_events, kind="spike")
    waves = np.roll(subject.make(sim.brain_events, kind="K-complex"), 30, axis=1)
    assert kept(subject, 10 * (spikes + waves)) > 0.97


def two_source_complexes(info, time, rng):
    """Four K-complexes in a minute, each with its two waves from a new pair of places."""
    outwards = sim.unit(np.abs(rng.normal(size=(8, 3))) * np.c_[rng.choice([-1, 1], (8, 2)), np.ones(8)])
    fields = sim.dipole_fields(info, 0.07 * outwards, outwards + rng.normal(0, 0.5, (8, 3)))
    waves = [
        size * np.exp(-0.5 * ((time - onset - delay) / width) ** 2)
        for onset in (8, 22, 36, 50)
        for size, delay, width in ((-1, 0, 0.11), (0.7, 0.4, 0.2))
    ]
    return fields @ waves


@pytest.mark.usefixtures("public_data")
def test_one_off_events_with_two_sources_are_not_movement_on_19_channels(rng):
    raw = eeg_quality.load("eegmat_Subject00_1.edf")
    without = eeg.clean(raw).get_data()
    for _ in range(12):
        events = 10 * raw.get_data().std() * two_source_complexes(raw.info, raw.times, rng)
        assert sim.share_kept(events, eeg.clean(eeg_quality.with_added(raw, events)).get_data(), without) > 0.97


def test_the_rebound_of_a_k_complex_at_the_forehead_is_not_a_blink(subject):
    time = np.arange(subject.length) / 200 - 30
    blinks = subject.make(sim.blinks) * (1 - np.exp(-((time / 3.5) ** 8)))
    field = sim.eye_fields(subject.info, (0, 0.7, 0.7)).sum(axis=1)
    wave = -np.exp(-0.5 * (time / 0.11) ** 2) + 0.6 * np.exp(-0.5 * ((time - 0.35) / 0.12) ** 2)
    assert kept(subject, 10 * subject.truth.std() * np.outer(field, wave), blinks) > 0.9


def test_a_positive_wave_just_behind_the_forehead_is_not_a_blink(subject):
    positions = sim.electrodes(subject.info)
    field = np.exp(
        -0.5 * (np.linalg.norm(positions - positions[subject.info.ch_names.index("F3")], axis=1) / 0.04) ** 2
    )
    assert kept(subject, 10 * subject.make(sim.brain_events, kind="evoked response", field=field)) > 0.97


def test_what_is_large_but_unrecognised_is_listed(subject):
    events = 15 * subject.make(sim.brain_events, kind="spindle")
    cleaner = eeg.Cleaner().fit(raw := subject.raw(events))
    assert np.array_equal(cleaner.apply(raw).get_data(), raw.get_data())
    peak = np.abs(events).max(axis=0).argmax() / 200
    assert any(span.start < peak < span.stop for span in cleaner.summary_.unusual)
    largest = max(cleaner.summary_.unusual, key=lambda span: span.size)
    assert largest.channel == raw.ch_names[np.abs(events).max(axis=1).argmax()] and 4 < largest.size < 10
    assert f"({largest.channel}, " in str(cleaner.summary_) and not cleaner.summary_.marked


@pytest.mark.parametrize("cutoff", [20, 30, 45])
def test_the_flat_top_of_low_passed_eeg_is_not_sensor_noise(subject, cutoff):
    raw = subject.raw().filter(None, cutoff)
    assert np.array_equal(eeg.clean(raw).get_data(), raw.get_data())


@pytest.mark.parametrize("n_channels", [1, 8])
def test_independent_channels_with_a_falling_spectrum_are_not_sensor_noise(n_channels, rng):
    pink = np.fft.irfft(np.fft.rfft(rng.normal(size=(n_channels, 15000))) / np.sqrt(np.arange(1, 7502)))
    assert np.array_equal(eeg.clean(mne.io.RawArray(pink, mne.create_info(n_channels, 250, "eeg"))).get_data(), pink)


def test_depth_electrodes_only_lose_hum(subject):
    pops = subject.make(sim.pops)
    raw = subject.raw(pops + subject.make(sim.hum), mne.create_info(32, 200, "seeg"))
    assert sim.share_kept(pops, eeg.clean(raw, picks="seeg").get_data(), subject.truth) > 0.99


@pytest.mark.parametrize("beside", eeg_safety.BESIDE)
@pytest.mark.parametrize("names", [["Fp1", "Fp2", "C3", "O2"], sim.TEN_TWENTY, None], ids=["4", "19", "32"])
@pytest.mark.parametrize("kind", eeg_safety.DISCHARGES)
def test_seizures_and_discharges_stay(subject, kind, names, beside):
    events = 12 * subject.make(eeg_safety.DISCHARGES[kind], seed=len(kind))
    others = subject.make(*eeg_safety.BESIDE[beside])
    cleaned, without = (eeg.clean(subject.raw(others + x).pick(names)) for x in (events, 0))
    events = mne.io.RawArray(events, subject.info).get_data(names)
    assert sim.share_kept(events, cleaned.get_data(), without.get_data()) > 0.95
    assert not cleaned.info["bads"]
