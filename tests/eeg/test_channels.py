"""Bad electrodes are found, and rebuilt or listed."""

import mne
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import signal

from benchmarks import eeg_simulation as sim
from denoise import eeg, snr
from denoise.dsp.bands import Spectrum

ROW, NAME = 7, "C3"


def spoilt(subject, fault, span=slice(None), added=0.0):
    data = subject.truth + added
    course = data[ROW, span] / 1e-5
    data[ROW, span] = 1e-5 * sim.FAULTS[fault](course, np.random.default_rng(0).normal(size=len(course)), 200)
    return mne.io.RawArray(data, subject.info)


@pytest.mark.parametrize("fault", sim.FAULTS)
def test_a_channel_that_never_works_is_rebuilt_and_named(subject, fault):
    cleaner = eeg.Cleaner().fit(raw := spoilt(subject, fault))
    cleaned = cleaner.apply(raw)
    assert cleaner.summary_["channels"].found.startswith(f"{NAME} (") and not cleaned.info["bads"]
    assert snr(subject.truth[ROW], cleaned.get_data()[ROW]) > 10
    assert_array_equal(*(np.delete(x, ROW, axis=0) for x in (cleaned.get_data(), subject.truth)))


@pytest.mark.parametrize("fault", sim.FAULTS)
def test_a_channel_that_fails_for_a_while_is_rebuilt_only_there(subject, fault):
    cleaner = eeg.Cleaner(steps="channels").fit(raw := spoilt(subject, fault, slice(4000, 7000)))
    cleaned = cleaner.apply(raw).get_data()
    inside = slice(4200 if fault == "railed" else 4000, 7000)  # its way to the rail is a jolt, not a failure
    assert snr(*(Spectrum(signal.detrend(x[ROW, inside]), 200).band(0.5) for x in (subject.truth, cleaned))) > 7
    (span,) = cleaner.summary_["channels"].spans
    assert span.channel == NAME and 17 < span.start <= inside.start / 200 and 35 <= span.stop < 38
    assert_array_equal(cleaned[:, :3400], subject.truth[:, :3400])


@pytest.mark.parametrize("fault", ["flat", "noisy"])
@pytest.mark.parametrize("why", ["few channels", "no positions"])
def test_a_channel_that_cannot_be_rebuilt_joins_the_bad_ones(subject, fault, why):
    raw = spoilt(subject, fault)
    if why == "few channels":
        raw.pick(["F3", "Fz", NAME, "Cz", "C4", "Pz"])
    else:
        raw.set_montage(None).rename_channels(lambda name: f"E{subject.info.ch_names.index(name)}")
    cleaner = eeg.Cleaner().fit(raw)
    name = NAME if why == "few channels" else f"E{ROW}"
    for preload in (True, False):
        cleaned = cleaner.apply(raw, preload=preload)
        assert cleaned.info["bads"] == [name] and not cleaned.annotations
    assert cleaner.summary_.bads == (name,) and f"{name} ({fault}) listed as bad" in str(cleaner.summary_)
    assert not raw.info["bads"]


def test_the_reference_electrode_is_no_flat_channel(subject):
    raw = subject.raw().set_eeg_reference(["Cz"])
    cleaned = eeg.clean(raw)
    assert_array_equal(cleaned.get_data(), raw.get_data())
    assert not cleaned.info["bads"]


def test_a_bad_channel_is_also_taken_out_of_an_average_reference(subject):
    cleaned = eeg.clean(spoilt(subject, "noisy").set_eeg_reference(), steps="channels").get_data()
    assert_allclose(cleaned.mean(axis=0), 0, atol=1e-12)
    assert snr(subject.raw().set_eeg_reference().get_data(), cleaned) > 25


def test_a_rebuilt_channel_is_as_clean_as_the_others(subject):
    cleaned = eeg.clean(spoilt(subject, "loose", added=subject.make(sim.hum, sim.blinks))).get_data()
    assert snr(subject.truth[ROW], cleaned[ROW]) > 10


def test_on_a_headband_a_stretch_of_poor_contact_loses_its_hiss_and_is_marked(subject):
    raw = spoilt(subject, "noisy", slice(4000, 8000)).pick(["F3", NAME, "C4", "Pz"])
    cleaned = eeg.clean(raw, steps="channels")
    (note,) = cleaned.annotations
    assert (note["onset"], note["duration"]) == pytest.approx((20, 20), abs=3.1) and not cleaned.info["bads"]
    before, after = (Spectrum(x.get_data()[1, 4200:7800], 200).band(25).std() for x in (raw, cleaned))
    assert after < 0.2 * before
    assert_array_equal(*(x.get_data([0, 2, 3]) for x in (cleaned, raw)))
