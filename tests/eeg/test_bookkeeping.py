"""Everything about a recording but its artifacts stays as it was."""

import pickle

import mne
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from benchmarks import eeg_simulation as sim
from denoise import eeg, snr


@pytest.fixture
def full(subject, rng):
    """A cropped recording with other channel types, a bad channel, a projector and annotations."""
    raw = subject.messy()
    other = mne.create_info(
        ["STI", "EOG", "ECG", "AUX", "EKG1", "Accel X"], 200, ["stim", "eog", "ecg", "misc", "eeg", "eeg"]
    )
    raw.add_channels([mne.io.RawArray(raw.get_data()[:6] * 2, other)], force_update_info=True)
    raw.info["bads"] = ["P3"]
    raw.set_annotations(mne.Annotations([12, 30], [1, 0], ["task", "tone"], ch_names=[["Cz"], []]))
    return raw.set_eeg_reference(projection=True).crop(7)


@pytest.mark.parametrize("dated", [True, False])
@pytest.mark.parametrize("options", [{}, {"n_components": 5}])
@pytest.mark.parametrize("preload", [True, False])
def test_a_raw_keeps_everything_else(full, dated, options, preload):
    if dated:
        full.set_meas_date(1e9)
    before = full.copy()
    cleaned = eeg.Cleaner(**options).fit(full).apply(full, preload=preload)
    for raw in (cleaned, full):
        assert mne.utils.object_diff(raw.info, before.info) == ""
        assert raw.first_samp == before.first_samp == 1400
        assert list(raw.annotations) == list(before.annotations)
    untouched = ["STI", "EOG", "ECG", "AUX", "EKG1", "Accel X", "P3"]
    assert_array_equal(cleaned.get_data(untouched), before.get_data(untouched))
    assert_array_equal(full.get_data(), before.get_data())
    assert not np.array_equal(cleaned.get_data("Cz"), before.get_data("Cz"))


@pytest.mark.parametrize("function", [eeg.clean, lambda epochs: eeg.clean(epochs, n_components=4)])
def test_epochs_keep_everything_else(full, function):
    events = mne.make_fixed_length_events(full, duration=2)
    metadata = pd.DataFrame({"trial": range(len(events))})
    epochs = mne.Epochs(full, events, {"tone": 1}, tmax=1, metadata=metadata)
    cleaned = function(epochs)
    assert not epochs.preload and len(epochs.events) == len(events)
    epochs.load_data()
    assert_array_equal(cleaned.events, epochs.events)
    assert (cleaned.event_id, cleaned.drop_log, cleaned.baseline) == (epochs.event_id, epochs.drop_log, epochs.baseline)
    assert cleaned.metadata.equals(epochs.metadata)
    assert_array_equal(cleaned.get_data(["STI", "P3"]), epochs.get_data(["STI", "P3"]))
    assert not np.array_equal(cleaned.get_data("Cz"), epochs.get_data("Cz"))


def test_picks_limit_the_change(subject):
    raw = subject.messy()
    changed = (eeg.clean(raw, picks=["Cz", "Fp1"]).get_data() != raw.get_data()).any(axis=1)
    assert {name for name, flag in zip(raw.ch_names, changed, strict=True) if flag} == {"Cz", "Fp1"}


@pytest.mark.parametrize("saved", [False, True])
def test_low_rank_data_stays_in_its_subspace(subject, saved, tmp_path):
    def reduced(raw):
        raw.info["bads"] = ["C3"]
        return raw.interpolate_bads(origin=sim.CENTRE).set_eeg_reference()

    raw, truth = reduced(subject.messy()), reduced(subject.raw()).get_data()
    null = np.linalg.svd(truth, full_matrices=False)[0][:, -2:]
    if saved:
        raw.save(tmp_path / "low_raw.fif")
        raw = mne.io.read_raw(tmp_path / "low_raw.fif")
    cleaner = eeg.Cleaner().fit(raw)
    cleaned = cleaner.apply(raw).get_data()
    assert np.abs(null.T @ cleaned).max() < 1e-9
    assert snr(truth, cleaned) > snr(truth, raw.get_data()) + 13
    assert {name for name, step in cleaner.summary_.steps.items() if not step.spans} == {"channels", "heart"}
    assert_allclose(eeg.clean(raw, n_components=30).get_data(), raw.get_data(), atol=1e-9)


def test_without_the_channels_step_dead_channels_stay_flat_and_the_others_are_cleaned(subject):
    data = subject.messy().get_data()
    data[3], data[20, 6000:] = 0, 4e-5
    steps = ["line", "bursts", "blinks", "sensor"]
    cleaned = eeg.clean(mne.io.RawArray(data, subject.info), steps=steps).get_data()
    assert not cleaned[3].any() and (cleaned[20, 6000:] == 4e-5).all()
    others = np.delete(np.arange(32), [3, 20])
    assert snr(subject.truth[others], cleaned[others]) > snr(subject.truth[others], data[others]) + 13


@pytest.mark.parametrize("options", [{}, {"n_components": 8}])
def test_nan_stays_where_it_is(subject, options):
    data = subject.messy().get_data()
    whole = eeg.clean(mne.io.RawArray(data, subject.info), **options).get_data()
    data[5, 100], data[7, 3000:3500], data[:, 8000:8100] = np.nan, np.nan, np.nan
    cleaned = eeg.clean(mne.io.RawArray(data, subject.info), **options).get_data()
    assert_array_equal(np.isnan(cleaned), np.isnan(data))
    assert snr(whole[~np.isnan(data)], cleaned[~np.isnan(data)]) > 14


@pytest.mark.parametrize("mark", ["EDGE boundary", "boundary", "New Segment/", "Comment/BAD boundary"])
def test_nothing_crosses_a_join(subject, mark, rng):
    raw = subject.messy().set_annotations(mne.Annotations([30], [0], [mark]))
    shift = rng.normal(0, 0.01, (32, 1)) * (raw.times >= 30)
    shifted = mne.io.RawArray(raw.get_data() + shift, raw.info).set_annotations(raw.annotations)
    assert_allclose(eeg.clean(shifted).get_data() - shift, eeg.clean(raw).get_data(), atol=1e-8)


@pytest.mark.parametrize("options", [{}, {"n_components": 5}])
def test_a_bad_span_does_not_affect_the_rest(subject, options, rng):
    raw = subject.messy().set_annotations(mne.Annotations([20, 50], [5, 1], ["bad_cable", "BAD_ACQ_SKIP"]))
    wrecked = raw.copy()
    wrecked[:, 4000:5000] = rng.normal(size=(32, 1000))
    outside = np.r_[:4000, 5000:12000]
    cleaned = eeg.clean(wrecked, **options).get_data()
    assert_array_equal(cleaned[:, outside], eeg.clean(raw, **options).get_data()[:, outside])
    assert_array_equal(cleaned[:, 10000:10200], raw.get_data()[:, 10000:10200])


@pytest.mark.parametrize("scale", [1e-9, 1e6])
def test_units_do_not_matter(subject, scale):
    raw = subject.messy()
    scaled = eeg.clean(mne.io.RawArray(raw.get_data() * scale, raw.info))
    assert_allclose(scaled.get_data() / scale, eeg.clean(raw).get_data(), atol=1e-9)


def test_fit_on_one_recording_and_apply_to_another_by_name(subject):
    raw = subject.raw(subject.make(sim.hum, sim.blinks, sim.sensor_noise))
    cleaner = pickle.loads(pickle.dumps(eeg.Cleaner().fit(raw.copy().crop(0, 40))))
    later = raw.copy().crop(40)
    cleaned = cleaner.apply(later).get_data()
    assert snr(subject.truth[:, 8000:], cleaned) > snr(subject.truth[:, 8000:], later.get_data()) + 12
    assert_array_equal(cleaner.apply(later.copy().reorder_channels(raw.ch_names[::-1])).get_data(raw.ch_names), cleaned)
    assert_array_equal(cleaner.apply(mne.EpochsArray(later.get_data()[None], raw.info)).get_data()[0], cleaned)


def test_a_channel_that_went_bad_after_the_fit_is_neither_used_nor_changed(subject, rng):
    cleaner = eeg.Cleaner().fit(raw := subject.messy())
    raw[4, :] = rng.normal(size=subject.length)
    raw.info["bads"] = [raw.ch_names[4]]
    cleaned = cleaner.apply(raw).get_data()
    assert_array_equal(cleaned[4], raw.get_data()[4])
    assert snr(subject.truth[5:], cleaned[5:]) > 9


def test_projectors_must_be_applied_in_both_or_neither(full):
    cleaner = eeg.Cleaner().fit(full)
    events = mne.make_fixed_length_events(full, duration=2)
    with pytest.raises(ValueError, match="proj=False"):
        cleaner.apply(mne.Epochs(full, events))
    assert not cleaner.apply(mne.Epochs(full, events, proj=False)).proj


@pytest.mark.parametrize("dated", [True, False])
def test_only_the_listed_spans_change(subject, dated):
    raw = subject.raw(subject.make(sim.muscle, sim.pops, sim.blinks, sim.saccades), first_samp=777)
    raw.set_meas_date(1e9 if dated else None)
    cleaner = eeg.Cleaner(steps=["blinks", "bursts"]).fit(raw)
    cleaned = cleaner.apply(raw).set_annotations(cleaner.summary_.annotations)
    listed = np.zeros(subject.length, bool)
    for note in cleaned.annotations:
        start = round((note["onset"] - cleaned.first_time) * 200)
        listed[start : start + round(note["duration"] * 200)] = True
    changed = (cleaned.get_data() != raw.get_data()).any(axis=0)
    assert changed.any() and not listed.all() and not (changed & ~listed).any()
    assert {"denoise/muscle", "denoise/pop", "denoise/blink"} <= set(cleaned.annotations.description)


def test_the_summary_counts_the_power_removed(subject):
    cleaner = eeg.Cleaner().fit(raw := subject.raw(subject.make(sim.hum)))
    assert "removed" not in str(cleaner.summary_)
    cleaner.apply(raw)
    assert cleaner.summary_["line"].power_removed == pytest.approx(0.5, abs=0.02)
    assert cleaner.summary_["line"].spans == (eeg.Span("hum", 0, 60),)


def test_spans_of_epochs_name_their_epoch(subject):
    trials = subject.truth.reshape(32, 30, 400).swapaxes(0, 1).copy()
    trials[7, 3, 200:] += 3e-4 * np.exp(-np.arange(200) / 40)
    cleaner = eeg.Cleaner().fit(epochs := mne.EpochsArray(trials, subject.info, tmin=-1))
    cleaner.apply(epochs)
    (span,) = cleaner.summary_["bursts"].spans
    assert (span.label, span.epoch) == ("pop", 7) and -1 <= span.start < 0 < span.stop <= 1


def test_one_call_gives_what_fit_and_apply_give(subject):
    raw = subject.messy().set_annotations(mne.Annotations([30], [0], ["boundary"]))
    assert_array_equal(eeg.clean(raw).get_data(), eeg.Cleaner().fit(raw).apply(raw).get_data())


def test_another_compensation_grade_is_refused(subject):
    def at_grade(grade):
        raw = mne.io.RawArray(1e-8 * subject.truth[:, :2000], mne.create_info(32, 200, "mag"))
        for channel in raw.info["chs"]:
            channel["coil_type"] = mne.io.constants.FIFF.FIFFV_COIL_CTF_GRAD + (grade << 16)
        return raw

    cleaner = eeg.Cleaner().fit(at_grade(3))
    assert cleaner.apply(at_grade(3)).compensation_grade == 3
    with pytest.raises(ValueError, match="compensation grade 0, but the fit had 3"):
        cleaner.apply(at_grade(0))
