from pathlib import Path

import mne
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from benchmarks.eeg_simulation import band_noise
from denoise import eeg
from denoise.cli import main

SAMPLE = Path(__file__).parents[2] / "sample_data/simulated_eeg_noisy_raw.fif"


@pytest.fixture(autouse=True)
def quiet():
    with mne.use_log_level("error"):
        yield


@pytest.fixture(scope="module")
def cleaned():
    return eeg.clean(mne.io.read_raw(SAMPLE, verbose="error"))


def run(*arguments):
    return main(["eeg", *map(str, arguments)])


@pytest.mark.parametrize("name", ["out.fif", "out.edf", "out.bdf", "out.vhdr", "out.set"])
def test_each_format_holds_what_the_function_gives(name, cleaned, tmp_path, capsys):
    assert run(SAMPLE, "-o", tmp_path / name) == 0
    printed = capsys.readouterr()
    assert "hum at 50" in printed.out
    assert printed.err == ""
    back = mne.io.read_raw(tmp_path / name)
    assert_allclose(back.get_data(), cleaned.get_data(), atol=1e-8)
    assert_array_equal(mne.find_events(back, "STI 014"), mne.find_events(cleaned))


def test_a_trigger_channel_that_edf_calls_eeg_is_not_cleaned(cleaned, tmp_path):
    assert run(SAMPLE, "-o", tmp_path / "a.edf", "--steps", "line") == 0
    assert run(tmp_path / "a.edf", "-o", tmp_path / "b.fif", "--n-components", "3") == 0
    assert_array_equal(mne.io.read_raw(tmp_path / "b.fif").get_data("stim"), cleaned.get_data("stim"))


def test_epochs_and_averages_stay_what_they_are(tmp_path):
    raw = mne.io.read_raw(SAMPLE)
    epochs = mne.Epochs(raw, mne.find_events(raw), tmax=1, preload=True)
    (tmp_path / "in").mkdir()
    epochs.save(tmp_path / "in/a-epo.fif")
    epochs.export(tmp_path / "in/a.set")
    mne.write_evokeds(tmp_path / "in/a-ave.fif", [epochs[:9].average(), epochs[9:].average()])
    assert run(tmp_path / "in", "-o", tmp_path / "out") == 0
    back = mne.read_epochs(tmp_path / "out/a-epo.fif")
    assert_array_equal(back.events, epochs.events)
    assert_allclose(back.get_data(), eeg.clean(mne.read_epochs(tmp_path / "in/a-epo.fif")).get_data(), atol=1e-9)
    assert len(mne.read_epochs_eeglab(tmp_path / "out/a.set")) == len(epochs)
    assert [evoked.nave for evoked in mne.read_evokeds(tmp_path / "out/a-ave.fif")] == [9, len(epochs) - 9]


def test_a_report_for_one_file_or_for_each(tmp_path):
    assert run(SAMPLE, "-o", tmp_path / "a.fif", "--report", tmp_path / "a.html") == 0
    assert SAMPLE.name in (tmp_path / "a.html").read_text()
    assert run(SAMPLE, "-o", tmp_path / "b.fif", "--report", tmp_path / "a.html") == 1
    assert not (tmp_path / "b.fif").exists()
    assert run(SAMPLE, "-o", tmp_path / "out", "--format", "edf", "--report", tmp_path / "pages") == 0
    assert (tmp_path / "pages/simulated_eeg_noisy_raw.edf.html").exists()


def test_the_samples_of_the_input_are_never_replaced(tmp_path, capsys):
    assert run(SAMPLE, "-o", tmp_path / "a.vhdr", "--steps", "line") == 0
    (tmp_path / "a.vhdr").rename(tmp_path / "renamed.vhdr")
    samples = (tmp_path / "a.eeg").read_bytes()
    assert run(tmp_path / "renamed.vhdr", "-o", tmp_path / "a.vhdr", "--overwrite") == 1
    assert "would replace the samples" in capsys.readouterr().err
    assert (tmp_path / "a.eeg").read_bytes() == samples


@pytest.mark.parametrize(
    "options, message",
    [
        (["--sfreq", "100"], "states its own 250 Hz"),
        (["--sfreq", "0"], "--sfreq 0"),
        (["--format", "edf"], "contradicts"),
        (["--report", "page.pdf"], ".html"),
        (["--steps", "line", "--n-components", "3"], "does not apply"),
    ],
)
def test_an_option_that_does_not_apply(options, message, tmp_path, capsys):
    assert run(SAMPLE, "-o", tmp_path / "out.fif", *options) == 1
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_real_recordings(public_data, tmp_path, capsys):
    folder = public_data / "files/signals"
    assert run(folder, "-o", tmp_path) == 1
    printed = capsys.readouterr()
    assert "9 written, 3 failed" in printed.out
    errors = [line for line in printed.err.splitlines() if line.startswith("error")]
    causes = ("at least 2 s", "Could not find the .fdt data file", "at least 2 s")
    assert [cause in line for cause, line in zip(causes, errors, strict=True)] == [True] * 3
    rebuilt = "".join(line for line in printed.out.splitlines() if "rebuilt" in line)
    for name in ("MB0400FU.EDF", "S001R03_20s.set", "S001R03_20s.vhdr", "S001R03_20s_raw.fif", "test.vhdr"):
        before, after = mne.io.read_raw(folder / name), mne.io.read_raw(tmp_path / name)
        assert (after.ch_names, after.n_times) == (before.ch_names, before.n_times)
        assert after.info["meas_date"] == before.info["meas_date"]
        after.annotations.delete(
            [index for index, note in enumerate(after.annotations) if "BAD_denoise" in note["description"]]
        )
        assert list(after.annotations.description) == list(before.annotations.description)
        assert_allclose(after.annotations.onset, before.annotations.onset, atol=1e-6)
        assert_allclose(after.annotations.duration, before.annotations.duration, atol=1e-6)
        whole = [channel for channel in before.ch_names if channel not in rebuilt]
        assert_allclose(after.get_data(whole).mean(axis=1), before.get_data(whole).mean(axis=1), atol=5e-5, rtol=1e-4)
    markers = np.loadtxt(folder / "muse_p300.csv", delimiter=",", skiprows=1)[:, -1]
    assert_array_equal(mne.io.read_raw(tmp_path / "muse_p300_raw.fif").get_data("stim")[0], markers)


@pytest.mark.parametrize("name", ["out.fif", "out.edf", "out.vhdr", "out.set"])
@pytest.mark.parametrize("in_memory", [0, 10**9])
def test_what_cannot_be_mended_is_marked_in_each_format(name, in_memory, tmp_path, monkeypatch):
    monkeypatch.setattr("denoise.jobs.recordings._MOST_IN_MEMORY", in_memory)
    raw = mne.io.read_raw(SAMPLE).pick(["C3", "C4", "O1", "O2"]).load_data()
    swings = band_noise(np.random.default_rng(0), (4, 250), 250, 1, 6)
    raw[:, 5000:5250] = raw.get_data()[:, 5000:5250] + 1e-3 * np.hanning(250) * swings
    raw.save(tmp_path / "in_raw.fif")
    assert run(tmp_path / "in_raw.fif", "-o", tmp_path / name, "--line-freq", 50) == 0
    assert 10 not in mne.make_fixed_length_epochs(mne.io.read_raw(tmp_path / name), 2, preload=True).selection
    assert run(tmp_path / "in_raw.fif", "-o", tmp_path / name, "--no-annotate", "--overwrite") == 0
    assert len(mne.make_fixed_length_epochs(mne.io.read_raw(tmp_path / name), 2, preload=True)) == 20


def test_resuming_with_reports_writes_the_missing_pages_and_keeps_the_outputs(tmp_path):
    (tmp_path / "in").mkdir()
    mne.io.read_raw(SAMPLE).crop(0, 8).save(tmp_path / "in/a_raw.fif")
    assert run(tmp_path / "in", "-o", tmp_path / "out") == 0
    written = (tmp_path / "out/a_raw.fif").stat().st_mtime_ns
    assert run(tmp_path / "in", "-o", tmp_path / "out", "--report", tmp_path / "pages") == 0
    assert (tmp_path / "pages/a_raw.fif.html").exists()
    assert [(path.name, path.stat().st_mtime_ns) for path in (tmp_path / "out").iterdir()] == [("a_raw.fif", written)]
