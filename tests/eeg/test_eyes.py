"""The eyes' activity goes whatever its shape and the montage, and the brain's stays."""

from itertools import pairwise

import mne
import numpy as np
import pytest

from benchmarks import eeg_simulation as sim
from denoise import eeg, snr
from denoise.eeg.steps.eyes.overlap import BlinkShape

TIME = np.arange(12000) / 200


def test_flutter_closure_and_a_slow_roll_go_once_blinks_have_shown_the_field(subject):
    field, blinks = 1e-4 * sim.eye_fields(subject.info, (0, 0.7, 0.7)).sum(axis=1), subject.make(sim.blinks)
    window = np.exp(-(((TIME - 30) / 1.5) ** 6))
    shapes = {
        "flutter": window * np.sin(np.pi * 4 * TIME) ** 2,
        "closure": (np.tanh((TIME - 29.5) / 0.06) - np.tanh((TIME - 30.7) / 0.1)) / 2,
        "roll": window * np.sin(np.pi * TIME),
    }
    without = eeg.clean(subject.raw(blinks)).get_data()
    for name, shape in shapes.items():
        added = np.outer(field, shape)
        assert sim.share_kept(added, eeg.clean(subject.raw(blinks + added)).get_data(), without) < 0.3, name


def test_blinks_go_from_a_recording_without_a_reference(subject, rng):
    shared = 1e-4 * sim.band_noise(rng, (subject.length,), 200, 0.3, 6)
    cleaned = eeg.clean(subject.raw(subject.make(sim.blinks) + shared + subject.make(sim.hum)[0] * 20)).get_data()
    truth, before, after = (x - x.mean(axis=0) for x in (subject.truth, subject.make(sim.blinks), cleaned))
    assert snr(truth, after) > snr(truth, truth + before) + 12


@pytest.mark.parametrize("named", [True, False])
def test_blinks_go_from_a_bipolar_montage(subject, named):
    chains = ("Fp1 F7 T7 P7 O1", "Fp2 F8 T8 P8 O2", "Fp1 F3 C3 P3 O1", "Fp2 F4 C4 P4 O2")
    pairs = [pair for chain in chains for pair in pairwise(chain.split())]
    mixing = np.array([np.isin(subject.info.ch_names, a) * 1.0 - np.isin(subject.info.ch_names, b) for a, b in pairs])
    truth, blinks = mixing @ subject.truth, mixing @ subject.make(sim.blinks)
    info = mne.create_info(["-".join(pair) for pair in pairs] if named else len(pairs), 200, "eeg")
    assert snr(truth, eeg.clean(mne.io.RawArray(truth + blinks, info)).get_data()) > snr(truth, truth + blinks) + 11


def test_blinks_go_from_a_headband_that_is_referenced_to_the_forehead(rng):
    info = sim.make_info(["TP9", "AF7", "AF8", "TP10", "Fpz"], 200)
    truth, blinks = (1e-5 * (x[:4] - x[4]) for x in (make(info, 12000, rng) for make in (sim.background, sim.blinks)))
    cleaned = eeg.clean(mne.io.RawArray(truth + 2 * blinks, mne.create_info(info.ch_names[:4], 200, "eeg"))).get_data()
    assert snr(truth, cleaned) > snr(truth, truth + 2 * blinks) + 10


@pytest.mark.parametrize("kind", ["frontal spike", "spike", "K-complex", "spindle", "evoked response"])
def test_a_brain_event_that_falls_on_a_blink_stays(subject, kind):
    blinks, (shape, site) = subject.make(sim.blinks), sim.BRAIN_EVENTS[kind]
    events = 8e-5 * np.outer(sim.site_field(subject.info, site), shape(TIME - TIME[blinks[0].argmax()]))
    cleaned, without = (eeg.clean(subject.raw(blinks + x)).get_data() for x in (events, 0))
    assert sim.share_kept(events, cleaned, without) > 0.7
    assert snr(subject.truth + events, cleaned) > 15


@pytest.mark.parametrize("kind", ["seizure", "periodic discharges"])
def test_a_lasting_rhythm_stays_even_if_its_field_is_the_eyes(subject, kind):
    field = 1e-4 * sim.eye_fields(subject.info, (0, 0.7, 0.7)).sum(axis=1)
    if kind == "seizure":
        course, blinks = np.sin(2 * np.pi * 3 * TIME) * (np.abs(TIME - 30) < 12), subject.make(sim.blinks)
    else:
        course, blinks = np.exp(-0.5 * ((TIME % 1.2 - 0.6) / 0.06) ** 2), 0
    events = np.outer(field, course)
    cleaned, without = (eeg.clean(subject.raw(blinks + x)).get_data() for x in (events, 0))
    assert sim.share_kept(events, cleaned, without) > 0.85


def test_blinks_are_found_among_larger_movements_with_the_same_field(subject, rng):
    blinks = 2 * subject.make(sim.blinks) * (TIME < 40)
    restless = 3e-4 * sim.band_noise(rng, TIME.shape, 200, 1, 6) * (TIME > 45)
    raw = subject.raw(blinks + restless).pick(["Fp1", "Fp2"])
    truth, before, after = (x.get_data(raw.ch_names)[:, :8000] for x in (subject.raw(), raw, eeg.clean(raw)))
    assert snr(truth, after) > snr(truth, before) + 4


def test_a_source_is_parted_from_the_blink_that_it_falls_on():
    time, taper = np.linspace(-1.2, 1.2, 241), np.hanning(77)[1:-1]
    blink, spike = (np.exp(-0.5 * ((time - at) / width) ** 2) for at, width in ((0, 0.08), (0.03, 0.02)))
    eyes, other = np.array([blink - 0.5 * spike, 0.7 * spike])[:, 83:158], np.array([spike, spike])[:, 83:158]
    overlap = BlinkShape(blink[None]).overlap(eyes, other, taper, 100)
    assert overlap.weights == pytest.approx([-0.5, 0.7], abs=0.03) and overlap.on_blink[0]
