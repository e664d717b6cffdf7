import sys
from datetime import UTC, date, datetime
from pathlib import Path

import edfio
import mne
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from denoise.io.recordings import Annotation, Source, is_recording, output_name, read_recording, write_recording
from denoise.io.tables import read_table
from denoise.io.tables.clock import lost_rows, rate_of

SUFFIXES = [".fif", ".edf", ".bdf", ".vhdr", ".set"]
DATE = datetime(2021, 3, 4, 5, 6, 7, tzinfo=UTC)
TEXTS = ["BAD_blink", "Stimulus/S  5", "große, Pause", "EDGE boundary"]


@pytest.fixture(autouse=True)
def quiet():
    with mne.use_log_level("warning"):
        yield


def make_raw(*, n_times=2600, sfreq=250, meas_date=DATE, stim="STI 014", codes=(5, 200, 33)):
    """A cropped recording with a 1 V spike on its first channel."""
    data = np.random.default_rng(0).normal(0, 2e-5, (5, n_times + 325))
    data[0, 900], data[4] = 1, 0
    data[4, [500, 1000, 1500]] = codes
    info = mne.create_info(["Fp1", "Cz", "Oz", "EOG1", stim], sfreq, ["eeg"] * 3 + ["eog", "stim"])
    raw = mne.io.RawArray(data, info).set_meas_date(meas_date)
    raw.set_annotations(
        mne.Annotations(np.array([500, 750, 750, 1500]) / sfreq, np.array([125, 0, 25, 0]) / sfreq, TEXTS)
    )
    return raw.crop(325 / sfreq)


def written(raw, path):
    return write_recording(raw, Source(Path("in.fif"), raw), path)


def relative_events(raw):
    return mne.find_events(raw, shortest_event=1) - [raw.first_samp, 0, 0]


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("meas_date", [DATE, None])
def test_samples_events_and_annotations_come_back(suffix, meas_date, tmp_path, monkeypatch):
    monkeypatch.setattr("denoise.io.recordings.source._PIECE_VALUES", 3333)
    monkeypatch.setattr("denoise.io.recordings.edf_writing._CHUNK_VALUES", 3333)
    raw, path = make_raw(meas_date=meas_date), tmp_path / f"out_raw{suffix}"
    written(raw, path)
    back = mne.io.read_raw(path)
    assert (back.ch_names, back.n_times, back.info["sfreq"]) == (raw.ch_names, 2600, 250)
    assert_allclose(back.get_data([1, 2, 3]), raw.get_data([1, 2, 3]), atol=2e-9)
    assert_allclose(back.get_data([0]), raw.get_data([0]), atol=1e-5)
    assert_array_equal(back.get_data([4]).astype(int), raw.get_data([4]))
    assert_array_equal(relative_events(read_recording(path).inst), relative_events(raw))
    assert_allclose(back.annotations.onset - back.first_time, [0.7, 1.7, 1.7, 4.7], atol=1e-6)
    assert_allclose(back.annotations.duration, [0.5, 0, 0.1, 0], atol=1e-6)
    typed = ["Bad Interval/BAD_blink", TEXTS[1], "Comment/große, Pause", "Edge/EDGE boundary"]
    assert list(back.annotations.description) == (typed if suffix == ".vhdr" else TEXTS)
    assert len(mne.Epochs(back, [[back.first_samp + 200, 0, 1], [back.first_samp + 2000, 0, 1]], preload=True)) == 1


@pytest.mark.parametrize("suffix, read", [(".edf", edfio.read_edf), (".bdf", edfio.read_bdf)])
def test_another_library_reads_the_edf(suffix, read, tmp_path):
    raw = make_raw()
    raw.info["subject_info"] = {"his_id": "P 7", "sex": 2, "birthday": date(1990, 5, 2)}
    written(raw, tmp_path / f"out{suffix}")
    edf = read(tmp_path / f"out{suffix}")
    assert edf.is_continuous
    assert datetime.combine(edf.startdate, edf.starttime) == datetime(2021, 3, 4, 5, 6, 8, 300_000)
    assert (edf.patient.code, edf.patient.sex, edf.patient.birthdate) == ("P_7", "F", date(1990, 5, 2))
    assert [note.onset for note in edf.annotations] == pytest.approx([0.7, 1.7, 1.7, 4.7])
    assert_allclose(edf.get_signal("Cz").data, raw.get_data("Cz", units="uV")[0], atol=0.002)


@pytest.mark.parametrize("n_times, sfreq", [(2591, 250), (2600, 250.5), (2600, 600.614990234375)])
def test_edf_padding_is_marked_and_reported(n_times, sfreq, tmp_path):
    raw = make_raw(n_times=n_times, sfreq=sfreq)
    notes = written(raw, tmp_path / "out.edf")
    back = mne.io.read_raw(tmp_path / "out.edf")
    assert f"{back.n_times - n_times} samples of padding" in notes[0]
    assert back.info["sfreq"] == pytest.approx(sfreq, rel=1e-8)
    assert back.annotations.description[-1] == "BAD_ACQ_SKIP"
    assert back.annotations.onset[-1] == pytest.approx(n_times / sfreq, abs=1e-6)
    assert "steps of 15 uV" in notes[1]


@pytest.mark.parametrize(
    "name, suffix, top", [("Status", ".bdf", 130_000), ("Status", ".edf", 32_767), ("STI101", ".edf", 65_535)]
)
def test_large_trigger_codes_are_exact(name, suffix, top, tmp_path):
    raw = make_raw(stim=name, codes=(5, top, 33))
    written(raw, tmp_path / f"out{suffix}")
    assert_array_equal(mne.io.read_raw(tmp_path / f"out{suffix}").get_data(name), raw.get_data(name))


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_every_trigger_code_survives(suffix, tmp_path):
    raw = mne.io.RawArray([np.arange(30_000)] * 2, mne.create_info(["Cz", "STI 014"], 250, ["misc", "stim"]))
    written(raw, tmp_path / f"out_raw{suffix}")
    assert_array_equal(mne.io.read_raw(tmp_path / f"out_raw{suffix}").get_data(1).astype(int)[0], np.arange(30_000))


def with_nan(raw):
    return raw.apply_function(lambda values: np.where(values > 0.5, np.nan, values), picks=0)


@pytest.mark.parametrize(
    "raw, name, message",
    [
        (lambda: make_raw(codes=(5, 70_000, 1)), "out.edf", "trigger codes up to 70000"),
        (lambda: with_nan(make_raw()), "out.bdf", "Fp1 has missing samples"),
        (lambda: make_raw(stim="seventeen letters"), "out.edf", "16 ASCII"),
        (lambda: make_raw().set_channel_types({"Cz": "mag"}, on_unit_change="ignore"), "out.vhdr", "MEG"),
        (lambda: mne.make_fixed_length_epochs(make_raw()), "out.edf", "epochs"),
        (make_raw, "out.csv", "not in a format"),
    ],
)
def test_what_a_format_cannot_hold_is_refused_and_leaves_nothing(raw, name, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        written(raw(), tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_losses_are_named_and_eeglab_keeps_the_positions(tmp_path):
    raw = make_raw().set_montage("biosemi32").set_eeg_reference(projection=True)
    raw.info["bads"] = ["Oz"]
    assert "bad channels (Oz), the projectors, the electrode positions" in written(raw, tmp_path / "a.vhdr")[-1]
    assert "the date" in written(raw, tmp_path / "a.set")[-1]
    back = mne.io.read_raw(tmp_path / "a.set", verbose="error")
    assert back.get_channel_types() == raw.get_channel_types()
    assert_allclose(back.info["chs"][0]["loc"][:3], raw.info["chs"][0]["loc"][:3], atol=1e-6)


def test_a_clinical_edf_keeps_its_other_signals(tmp_path, rng):
    channels = {"EEG Cz": ("uV", 50), "SpO2": ("%", 90), "POL DC03": ("mV", 12_000), "Flow": ("l/s", 1)}
    signals = [
        edfio.EdfSignal(rng.random(400) * top, 100, label=name, physical_dimension=unit)
        for name, (unit, top) in channels.items()
    ]
    edfio.Edf(signals).write(tmp_path / "in.edf")
    source = read_recording(tmp_path / "in.edf")
    assert source.inst.get_channel_types() == ["eeg", "misc", "misc", "misc"]
    write_recording(source.inst, source, tmp_path / "out.bdf")
    assert [x.physical_dimension for x in edfio.read_bdf(tmp_path / "out.bdf").signals] == ["uV", "%", "V", "l/s"]
    tops = source.inst.get_data().max(axis=1, keepdims=True)
    assert_allclose(mne.io.read_raw(tmp_path / "out.bdf").get_data() / tops, source.inst.get_data() / tops, atol=1e-5)


@pytest.mark.parametrize("suffix", [".fif", ".edf", ".bdf", ".set"])
@pytest.mark.parametrize("share", [0, 0.6])
def test_a_truncated_file_is_refused(suffix, share, tmp_path):
    path = tmp_path / f"cut{suffix}"
    written(make_raw(), path)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(ValueError, match=r"cut\.\w+ (is|does not)"):
        read_recording(path)


def test_slow_channels_keep_their_samples_however_they_are_read(tmp_path, rng):
    rates = {"Cz": 200, "Oz": 100, "SpO2": 1, "Trigger": 10}
    signals = [
        edfio.EdfSignal(
            rng.integers(0, 99, 90 * rate) * 1.0,
            rate,
            label=name,
            physical_range=(-32768, 32767),
            physical_dimension="V",
        )
        for name, rate in rates.items()
    ]
    edfio.Edf(signals, annotations=[edfio.EdfAnnotation(30, 30, "N2")]).write(tmp_path / "in.edf")
    raw = read_recording(tmp_path / "in.edf").inst
    whole = raw.get_data()
    for row, signal in zip(whole, signals, strict=True):
        assert_allclose(row[:: round(200 / signal.sampling_frequency)], signal.data, atol=1e-9)
    assert_array_equal(whole[3], np.repeat(signals[3].data, 20))
    assert_allclose(raw.get_data([1, 2], start=7777, stop=9001), whole[1:3, 7777:9001], atol=1e-9)
    assert [(note["onset"], note["description"]) for note in raw.annotations] == [(30, "N2")]


def test_pauses_become_joins_and_events_move_with_their_samples(tmp_path):
    signal = edfio.EdfSignal(np.arange(600.0), 100, label="Cz", physical_dimension="uV")
    edfio.Edf([signal], annotations=[edfio.EdfAnnotation(5.5, None, "tone")]).write(path := tmp_path / "in.edf")
    stored = path.read_bytes().replace(b"EDF+C", b"EDF+D").replace(b"+5\x14", b"+9\x14").replace(b"+5.5", b"+9.5")
    path.write_bytes(stored.replace(b"+4\x14", b"+8\x14"))
    source = read_recording(path)
    notes = [(note["onset"], note["description"]) for note in source.inst.annotations]
    assert notes == [(4, "BAD boundary"), (4, "EDGE boundary"), (5.5, "tone")]
    assert "pauses" in write_recording(source.inst, source, tmp_path / "out_raw.fif")[0]
    write_recording(source.inst, source, tmp_path / "out.edf", added=lambda: [Annotation(4.25, 0.5, "BAD_denoise")])
    copy = edfio.read_edf(tmp_path / "out.edf")
    assert copy.reserved == "EDF+D" and [(x.onset, x.text) for x in copy.annotations] == [
        (8.25, "BAD_denoise"),
        (9.5, "tone"),
    ]


@pytest.mark.parametrize(
    "unit, size", [("uv", 1), ("UV", 1), ("µV", 1), ("microV", 1), ("mv", 1e-3), ("nV", 1e3), ("", 1), ("", 1e-3)]
)
@pytest.mark.parametrize("suffix", [".edf", ".vhdr"])
def test_every_spelling_of_a_voltage_is_scaled_and_nothing_else_is(suffix, unit, size, tmp_path, rng):
    values, path = rng.normal(0, 20, 500), tmp_path / f"in{suffix}"
    if suffix == ".edf":
        rows = {"Cz": (values * size, "unit"), "Stage": (values, ""), "Skin": (values, "uS")}
        edfio.Edf([edfio.EdfSignal(x, 100, label=name, physical_dimension=u) for name, (x, u) in rows.items()]).write(
            path
        )
        path.write_bytes(path.read_bytes().replace(b"unit    ", unit.encode("latin-1").ljust(8)))
    else:
        written(mne.io.RawArray([values * 1e-6] * 3, mne.create_info(["Cz", "Stage", "Skin"], 100, "eeg")), path)
        header = path.read_text("utf-8").replace("Cz,,1,µV", f"Cz,,{size if unit else 1},{unit}")
        path.write_text(header.replace("ge,,1,µV", "ge,,1,ARU").replace("in,,1,µV", "in,,1,µS"), "utf-8")
    source = read_recording(path)
    assert source.inst.get_channel_types() == ["eeg", "misc", "misc"]
    assert_allclose(source.inst.get_data() * [[1e6], [1], [1]], [values] * 3, atol=0.01)
    assert any("no unit" in note for note in source.notes) == (suffix == ".edf" and not unit)


def test_eeglab_trigger_codes_stay_whole(tmp_path):
    raw = make_raw().apply_function(lambda codes: codes * 1e-6, picks="stim").set_annotations(None)
    written(raw, tmp_path / "in.set")
    assert_array_equal(relative_events(read_recording(tmp_path / "in.set").inst), relative_events(make_raw()))


def test_only_a_true_part_of_a_split_fif_is_passed_over(tmp_path):
    raw = mne.io.RawArray(np.zeros((4, 200_000)), mne.create_info(4, 1000, "eeg"))
    raw.save(tmp_path / "long_raw.fif", split_size="3MB")
    for name in ("rest_raw.fif", "rest_raw-1.fif"):
        make_raw().save(tmp_path / name, verbose="error")
    assert {path.name for path in tmp_path.iterdir() if not is_recording(path)} == {"long_raw-1.fif"}


def test_maxshield_data_is_read(tmp_path):
    raw = make_raw()
    with raw.info._unlock():
        raw.info["maxshield"] = True
    raw.save(tmp_path / "in_raw.fif")
    assert read_recording(tmp_path / "in_raw.fif").inst.info["maxshield"]


def test_a_format_that_needs_a_package_names_it(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "defusedxml", None)
    (tmp_path / "in.nedf").write_bytes(b"<nedf>\0")
    with pytest.raises(ImportError, match="pip install defusedxml"):
        read_recording(tmp_path / "in.nedf")


def table(path, header, rows):
    path.write_text(header + "\n" + "".join(",".join(map(str, row)) + "\n" for row in rows))
    return path


@pytest.mark.parametrize("names", ["\nSample Index, EXG Channel 0, EXG Channel 1, Accel Channel 0, Timestamp", ""])
def test_openbci(names, tmp_path, rng):
    values = rng.normal(60_000, 20, (600, 2)).round(2)
    header = "%OpenBCI Raw EXG Data\n%Number of channels = 2\n%Sample Rate = 200 Hz" + names
    rows = ([row % 256, *values[row], 0.04, 1557936053329 + row // 8 * 40] for row in range(600))
    assert is_recording(table(tmp_path / "in.txt", header, rows))
    raw = read_recording(tmp_path / "in.txt").inst
    assert raw.info["sfreq"] == 200
    assert_allclose(raw.get_data("eeg"), values.T * 1e-6)


def test_muse_lsl_with_markers_and_a_dropout(tmp_path, rng):
    times = (1486223115.483 + np.arange(900) / 256 + 5 * (np.arange(900) >= 512)).round(3)
    rows = ([time, *rng.normal(0, 30, 5).round(3), 2 * (row == 100)] for row, time in enumerate(times))
    raw = read_recording(table(tmp_path / "in.csv", "timestamps,TP9,AF7,AF8,TP10,Right AUX,Marker0", rows)).inst
    assert (raw.info["sfreq"], raw.info["meas_date"].year) == (256, 2017)
    assert raw.get_channel_types() == ["eeg"] * 4 + ["stim", "misc"]
    assert_array_equal(mne.find_events(raw), [[100, 0, 2]])
    assert {(note["onset"], note["description"]) for note in raw.annotations} == {
        (2, "BAD boundary"),
        (2, "EDGE boundary"),
    }


@pytest.mark.parametrize("counted", [False, True])
def test_lost_packets_leave_the_rate_and_later_samples_where_they_were(counted, tmp_path, rng):
    kept = np.r_[[True] * 12, np.repeat(rng.random(299) > 0.05, 12), [True] * 12]
    times = np.arange(len(kept)) / 256
    values = 20 * np.sin(2 * np.pi * 50 * times) + rng.normal(0, 1, (2, len(kept)))
    if counted:
        header = (
            "%OpenBCI\n%Number of channels = 2\n%Sample Rate = 256 Hz\nSample Index,EXG Channel 0,EXG Channel 1,Other"
        )
    else:
        header = "timestamps,TP9,AF7,Other"
    first = np.arange(len(kept)) % 256 if counted else (1.7e9 + times).round(3)
    source = read_recording(table(tmp_path / "in.csv", header, np.c_[first, values.T, 0 * times][kept]))
    assert source.inst.info["sfreq"] == 256 and source.notes[-1].endswith("Other")
    assert_allclose(source.inst.get_data()[:, kept], values[:, kept] * 1e-6)
    assert np.std(source.inst.get_data()[:, ~kept] * 1e6 - values[:, ~kept]) < 5
    assert sum(note.duration for note in source.filled) * 256 == pytest.approx(np.sum(~kept))


def test_mind_monitor_events_are_not_samples(tmp_path, rng):
    rows = [[f"2017-11-02 12:33:{row / 256:06.3f}", *rng.normal(800, 30, 5).round(3)] for row in range(900)]
    rows.insert(256, [rows[256][0], *[""] * 5, "/muse/elements/blink"])
    header = "TimeStamp,Delta_TP9,RAW_TP9,RAW_AF7,RAW_AF8,RAW_TP10,Elements"
    raw = read_recording(table(tmp_path / "in.csv", header, rows)).inst
    assert (raw.ch_names, raw.n_times, raw.info["sfreq"]) == (["TP9", "AF7", "AF8", "TP10"], 900, 256)
    assert [(note["onset"], note["description"]) for note in raw.annotations] == [(1, "/muse/elements/blink")]
    with pytest.raises(ValueError, match="at least 2 s at 40 Hz"):
        read_recording(table(tmp_path / "slow.csv", header, rows[::100]))


@pytest.mark.parametrize("unit", [1, 1e-6])
def test_a_plain_table_needs_a_rate_and_may_be_in_volts(unit, tmp_path, rng):
    values = rng.normal(0, 30, (500, 2))
    path = table(tmp_path / "in.csv", "Fz,Cz", values * unit)
    with pytest.raises(ValueError, match="`sfreq`"):
        read_recording(path)
    assert_allclose(read_recording(path, sfreq=128).inst.get_data(), values.T * 1e-6)


def test_which_files_of_a_folder_are_recordings(tmp_path):
    main = ["a.vhdr", "b.set", "c_raw.fif", "D.EDF", "nihon.eeg", "s_split-01_meg.fif"]
    for name in [*main, "a.eeg", "a.vmrk", "b.fdt", "c-trans.fif", "s_split-02_meg.fif", "events.tsv"]:
        (tmp_path / name).touch()
    assert {path.name for path in tmp_path.iterdir() if is_recording(path)} == set(main)
    assert [output_name(Path(name)) for name in ("a.vhdr", "b.gdf", "c.fif.gz")] == ["a.vhdr", "b_raw.fif", "c.fif.gz"]
    assert output_name(Path("c.fif.gz"), "edf") == "c.edf"


@pytest.mark.parametrize("first", ["2024-01-01,NaN", "2024-01-01,n/a", "NaN,NaN"])
def test_a_missing_first_value_is_no_header(first, tmp_path):
    path = table(tmp_path / "in.csv", f"date,temp\n{first}", ([f"2024-02-{day:02}", day % 7] for day in range(1, 29)))
    assert [(column.name, len(column.values)) for column in read_table(path).columns][1] == ("temp", 29)


@pytest.mark.parametrize("loss", [0, 0.05])
@pytest.mark.parametrize("stamping", ["exact", "rounded", "jittered", "delayed", "restarted"])
def test_the_clock_tells_lost_packets_from_uneven_stamps(stamping, loss, rng):
    times, kept = np.arange(15360) / 256, np.repeat(np.r_[True, rng.random(1278) >= loss, True], 12)
    stamps = {
        "exact": times,
        "rounded": times.round(3),
        "jittered": times + rng.normal(0, 0.003, 1280).repeat(12),
        "delayed": np.maximum.accumulate(times + rng.exponential(0.002, 1280).repeat(12)),
        "restarted": times - 100 * (times >= 30),
    }[stamping][kept]
    assert rate_of(stamps) == 256
    assert lost_rows(stamps).sum() * 256 == pytest.approx(np.sum(~kept), rel=0.05, abs=5)
