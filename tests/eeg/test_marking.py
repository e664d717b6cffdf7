"""What cannot be mended is marked as bad; large brain activity is not."""

import mne
import numpy as np
import pytest

from benchmarks import eeg_simulation as sim
from denoise import eeg

FEW = ["F3", "F4", "C3", "C4", "O1"]


@pytest.fixture
def jolted(subject, rng):
    """Too few channels to rebuild, one of which swings wildly from 20.5 to 21.5 s."""
    added = np.zeros(subject.truth.shape)
    added[subject.info.ch_names.index("C3"), 4100:4300] = (
        6e-4 * sim.band_noise(rng, (200,), 200, 1, 6) * np.hanning(200)
    )
    return subject.raw(added, first_samp=1234).pick(FEW)


@pytest.mark.parametrize("dated", [True, False])
@pytest.mark.parametrize("preload", [True, False])
def test_epoching_rejects_what_could_not_be_mended(jolted, dated, preload):
    jolted.set_meas_date(1e9 if dated else None).set_annotations(mne.Annotations([5], [1], ["task"]))
    cleaner = eeg.Cleaner().fit(jolted)
    cleaned = cleaner.apply(jolted, preload=preload)
    assert list(cleaned.annotations.description) == ["task", "BAD_denoise"] and len(jolted.annotations) == 1
    log = mne.make_fixed_length_epochs(cleaned, 6, preload=True).drop_log
    assert [index for index, reasons in enumerate(log) if reasons] == [3]
    (span,) = cleaner.summary_.marked
    assert span.channel == "C3" and 19 < span.start < 20.7 and 21.3 < span.stop < 23
    assert "could not be mended" in str(cleaner.summary_)


def test_marking_can_be_turned_off_and_changes_no_sample(jolted):
    cleaner = eeg.Cleaner(annotate=False).fit(jolted)
    cleaned = cleaner.apply(jolted)
    assert not cleaned.annotations and cleaner.summary_.marked
    assert np.array_equal(cleaned.get_data(), eeg.clean(jolted).get_data())


def test_removing_only_hum_marks_nothing(jolted):
    assert not eeg.clean(jolted, steps="line").annotations


def test_epochs_are_all_kept_and_the_summary_names_the_spoilt_one(jolted):
    epochs = mne.make_fixed_length_epochs(jolted, 6, preload=True)
    cleaner = eeg.Cleaner().fit(epochs)
    assert len(cleaner.apply(epochs)) == len(epochs)
    assert [span.epoch for span in cleaner.summary_.marked] == [3]


def test_a_stuck_stretch_that_cannot_be_rebuilt_is_marked(subject):
    raw = subject.raw().pick(FEW)
    raw[2, 2000:2600] = 1e-3
    (note,) = eeg.clean(raw).annotations
    assert (note["onset"], note["duration"]) == pytest.approx((10, 3))


@pytest.mark.parametrize("is_general", [True, False])
@pytest.mark.parametrize("frequency", [3, 8, 18])
def test_a_large_seizure_is_listed_and_not_marked(subject, frequency, is_general):
    seizure = 25 * subject.make(sim.seizure, seed=2, is_general=is_general, frequency=frequency)
    cleaner = eeg.Cleaner().fit(raw := subject.raw(seizure))
    assert not cleaner.apply(raw).annotations
    peak = np.abs(seizure).max(axis=0).argmax() / 200
    assert any(span.start <= peak <= span.stop and span.size > 4 for span in cleaner.summary_.unusual)
