import pickle

import mne
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import signal

from benchmarks import eeg_simulation as sim
from denoise import eeg, snr

REPEATS, CHANNELS = 10, ["Fp1", "Fp2", "Fz", "C3", "C4", "O1"]


@pytest.fixture(scope="module")
def path(subject, tmp_path_factory):
    minute = subject.raw(subject.make(sim.blinks)).pick(CHANNELS)
    hum = 1e-5 * sim.hum(minute.info, REPEATS * subject.length, np.random.default_rng(0))
    path = tmp_path_factory.mktemp("long") / "long_raw.fif"
    raw = mne.io.RawArray(np.tile(minute.get_data(), REPEATS) + hum, minute.info, first_samp=321, verbose="error")
    raw.save(path, verbose="error")
    return path


def test_the_fit_reads_a_bounded_sample_from_all_over(path, monkeypatch):
    raw, reads = mne.io.read_raw(path), []
    read = raw.get_data
    monkeypatch.setattr(raw, "get_data", lambda picks, *span: reads.append(span) or read(picks, *span))
    eeg.Cleaner().fit(raw)
    assert sum(stop - start for start, stop in reads) <= 310 * 200
    assert reads[0][0] < 0.1 * raw.n_times and reads[-1][1] > 0.9 * raw.n_times
    assert not raw.preload


def test_pieces_join_without_seams_whatever_the_workers(path, subject):
    raw = mne.io.read_raw(path)
    cleaned = eeg.clean(raw, workers=1).get_data()
    assert not raw.preload
    assert_array_equal(cleaned, eeg.clean(raw.copy().load_data(), workers=3).get_data())
    truth = np.tile(subject.raw().get_data(CHANNELS), REPEATS)
    assert snr(truth, cleaned) > 14
    seams = np.arange(120, 600, 120) * 200
    assert np.abs(np.diff(cleaned - truth)[:, seams - 1]).max() < 0.3 * np.diff(truth).std()


@pytest.mark.parametrize("annotate", [True, False])
def test_a_lazy_result_saves_the_same_samples_and_summary(path, tmp_path, annotate):
    fractions = []
    cleaner = eeg.Cleaner(annotate=annotate, progress=fractions.append).fit(raw := mne.io.read_raw(path))
    whole, summary = cleaner.apply(raw).get_data(), str(cleaner.summary_)
    fractions.clear()
    lazy = cleaner.apply(raw, preload=False)
    assert not lazy.preload and bool(cleaner.summary_["line"].spans) == annotate
    lazy.save(tmp_path / "out_raw.fif", fmt="double")
    assert fractions == sorted(fractions) and fractions[-1] == 1
    assert_allclose(mne.io.read_raw(tmp_path / "out_raw.fif").get_data(), whole, rtol=1e-12)
    assert_array_equal(lazy.copy().pick(["C3"]).crop(100, 130).get_data()[0], whole[3, 20000:26001])
    assert str(cleaner.summary_) == summary


def test_a_lazy_result_takes_projectors_and_never_overwrites_its_source(path):
    raw = mne.io.read_raw(path).crop(0, 30).set_eeg_reference(projection=True)
    cleaner = eeg.Cleaner().fit(raw)
    lazy = cleaner.apply(raw, preload=False)
    with pytest.raises(ValueError, match="same file"):
        lazy.save(path, overwrite=True)
    assert_allclose(lazy.apply_proj().get_data(), cleaner.apply(raw).apply_proj().get_data(), atol=1e-15)


def test_a_lazy_result_pickles(path):
    raw = mne.io.read_raw(path).crop(0, 30)
    lazy = eeg.Cleaner(progress=lambda fraction: None).fit(raw).apply(raw, preload=False)
    assert_array_equal(pickle.loads(pickle.dumps(lazy)).get_data(), eeg.clean(raw).get_data())


def test_the_summary_counts_the_blinks_of_the_whole_recording(path, subject):
    lids = subject.make(sim.blinks)[0]
    cleaner = eeg.Cleaner().fit(raw := mne.io.read_raw(path))
    cleaner.apply(raw)
    count = REPEATS * len(signal.find_peaks(lids, height=lids.max() / 3)[0])
    assert cleaner.summary_["blinks"].counts["blink"] == count
    assert cleaner.summary_["blinks"].found.startswith(f"{count} blinks")
