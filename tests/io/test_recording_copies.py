"""In its own format, a recording comes out as the original with new samples. Other libraries read both."""

import datetime
import shutil

import edfio
import mne
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import loadmat, savemat

from denoise.cli import main
from denoise.io.recordings import Annotation, is_recording, read_recording, write_recording
from denoise.jobs.bids import write_channels

MARK = Annotation(1.0, 0.5, "BAD_denoise")
UNITS = {"uV": 1e-6, "uv": 1e-6, "µV": 1e-6, "mV": 1e-3, "nV": 1e-9}
SEEDS = range(12)


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr("denoise.io.recordings.samples._PIECE_VALUES", 2000)
    with mne.use_log_level("error"):
        yield


def copied(path, size, marks):
    """Write `path` again with a wave of `size` volts added to its first channel. Return the output and the wave."""
    source, target = read_recording(path), path.with_name(f"out é{path.suffix}")
    cleaned = source.inst.copy().load_data()
    wave = size * np.sin(2 * np.pi * cleaned.times)
    cleaned.apply_function(lambda values: values + wave, picks=[0])
    write_recording(cleaned, source, target, added=lambda: marks)
    return target, wave


def words(rng, most=12):
    return "".join(rng.choice(list("abcXYZ-:.09"), rng.integers(1, most)))


def random_edf(rng, path):
    signal, file = (edfio.EdfSignal, edfio.Edf) if path.suffix == ".edf" else (edfio.BdfSignal, edfio.Bdf)
    rate, unit, seconds = rng.choice([100, 250, 256]), rng.choice(list(UNITS)), rng.integers(4, 9)
    channels = [("Cz", rng.choice([rate, rate // 2]), "unit"), ("T8-P8", rate, "uV"), ("T8-P8", rate, "mV")]
    channels += [("CQnula", 10, "l/min"), ("Hypnogram", 1, ""), ("Status", rate, "Boolean")]
    signals = []
    for name, own, stated in channels:
        values = rng.normal(0, 2e-5 / UNITS[unit] if name == "Cz" else 20, own * seconds)
        texts = {"transducer_type": words(rng), "prefiltering": f"HP:0.1Hz N:50Hz {words(rng)}"}
        ends = np.array([values.min(), values.max()]) * rng.choice([1, 40])
        signals.append(signal(values, own, label=name, physical_dimension=stated, physical_range=tuple(ends), **texts))
    is_plus = rng.random() < 0.7
    notes = [edfio.EdfAnnotation(rng.uniform(0, 3), rng.choice([None, 0.25]), f"grQn {words(rng)}") for _ in range(3)]
    start = datetime.time(1, 2, 3, int(rng.choice([0, 250_000])) * is_plus)
    recording = edfio.Recording(startdate=datetime.date(2020, 1, 2), equipment_code=words(rng))
    file(signals, recording=recording, starttime=start, annotations=notes if is_plus else None).write(path)
    stored = path.read_bytes().replace(b"CQnula", b"C\xe2nula").replace(b"unit    ", unit.encode("latin-1").ljust(8))
    path.write_bytes(stored.replace(b"grQn", b"gr\xfcn") if rng.random() < 0.5 else stored)
    return UNITS[unit]


def described(signal):
    names = ("label", "transducer_type", "physical_dimension", "prefiltering", "sampling_frequency", "digital_range")
    return [getattr(signal, name) for name in names]


@pytest.mark.parametrize("suffix, read", [(".edf", edfio.read_edf), (".bdf", edfio.read_bdf)])
@pytest.mark.parametrize("seed", SEEDS)
def test_edf_and_bdf(seed, suffix, read, tmp_path):
    rng, path = np.random.default_rng(seed), tmp_path / f"in{suffix}"
    volts, size, marks = random_edf(rng, path), rng.choice([1e-6, 2e-4]), [MARK] * (seed % 2)
    same, _ = copied(path, 0, [])
    assert same.read_bytes() == path.read_bytes()
    same.unlink()
    target, wave = copied(path, size, marks)
    assert target.read_bytes()[:184] == path.read_bytes()[:184]
    before, after = (read(each, header_encoding="latin-1") for each in (path, target))
    assert list(map(described, after.signals)) == list(map(described, before.signals))
    for old, new in zip(before.signals[1:], after.signals[1:], strict=True):
        assert_array_equal(new.digital, old.digital)
        assert new.physical_range == old.physical_range
    old, new = before.signals[0], after.signals[0]
    wanted = old.data + wave[:: len(wave) // len(old.data)] / volts
    assert_allclose(new.data, wanted, atol=1.01 * np.ptp(new.physical_range) / np.ptp(new.digital_range))
    fits = old.physical_min <= wanted.min() and wanted.max() <= old.physical_max
    assert new.physical_range == old.physical_range or not fits
    old, new = (mne.io.read_raw(each, encoding="latin1").annotations for each in (path, target))
    listed = [[(x["onset"], x["duration"], x["description"]) for x in notes] for notes in (old, new)]
    assert listed[1] == sorted(listed[0] + [mark[:3] for mark in marks])


@pytest.mark.parametrize("seed", SEEDS)
def test_brainvision(seed, tmp_path):
    rng, path = np.random.default_rng(seed), tmp_path / "in.vhdr"
    name, dtype = [("INT_16", "<i2"), ("INT_32", "<i4"), ("IEEE_FLOAT_32", "<f4")][seed % 3]
    order, page, encoding = rng.choice(["MULTIPLEXED", "VECTORIZED"]), *[("UTF-8",) * 2, ("ANSI", "cp1252")][seed % 2]
    stored = rng.normal(0, 5000, (900, 3)).astype(dtype)
    (stored if order == "MULTIPLEXED" else stored.T.copy()).tofile(tmp_path / "in.eeg")
    common = f"[Common Infos]\nCodepage={page}\nDataFile=in.eeg\n"
    header = (
        f"Brain Vision Data Exchange Header File Version 1.0\n{common}MarkerFile=in.vmrk\nDataFormat=BINARY\n"
        f"DataOrientation={order}\nNumberOfChannels=3\nDataPoints=900\nSamplingInterval=4000\n[Binary Infos]\n"
        f"BinaryFormat={name}\n[Channel Infos]\nCh1=Cz,A1,0.01,µV\nCh2=Oz,,0.5,nV\nCh3=Skin,,0.1,µS\n"
        f"[Comment]\ngrün {words(rng)}\n"
    )
    markers = f"Brain Vision Data Exchange Marker File, Version 1.0\n{common}[Marker Infos]\nMk1=Note,a\\1b,9,1,2\n"
    for each, text in ((path, header), (tmp_path / "in.vmrk", markers)):
        each.write_text(text, encoding, newline="\r\n")
    size = rng.choice([1e-6, 5e-4])
    target, wave = copied(path, size, [MARK])
    lines = (each.read_text(encoding).replace("out é", "in").splitlines() for each in (path, target))
    widened = [old for old, new in zip(*lines, strict=True) if old != new]
    assert widened == ["Ch1=Cz,A1,0.01,µV"] * bool(name == "INT_16" and size > 1e-4)
    added = "Mk2=Bad Interval,BAD_denoise,251,125,0\n"
    assert target.with_suffix(".vmrk").read_text(encoding).replace("$b", "in") == markers + added
    before, after = (mne.io.read_raw(each).get_data() for each in (path, target))
    assert_array_equal(after[1:], before[1:])
    assert_allclose(after[0], before[0] + wave, atol=3e-8)


def records(fields, rows):
    return np.array(rows, [(name, object) for name in fields])


@pytest.mark.parametrize("seed", SEEDS)
def test_eeglab(seed, tmp_path):
    rng, path = np.random.default_rng(seed), tmp_path / "in.set"
    is_nested, is_inside, trials = seed % 2, seed % 3 == 0, 3 if seed % 4 == 3 else 1
    data = rng.normal(0, 20, (3, 600, trials)).astype("<f4").squeeze()
    data.ravel("F").tofile(tmp_path / "in.fdt")
    events = [(words(rng), 1.0 + 600 * (at % trials) + 100 * at, 1.0 + at % trials, words(rng)) for at in range(6)]
    fields = {"data": data if is_inside else "in.fdt", "nbchan": 3.0, "pnts": 600.0, "trials": trials * 1.0}
    fields |= {"srate": 200.0, "xmin": 0.0, "xmax": 599 / 200, "history": words(rng, 99), "etc": {}}
    fields |= {"icaweights": rng.normal(size=(3, 3)), "chanlocs": records(["labels"], [("Cz",), ("Pz",), ("Oz",)])}
    fields["event"] = records(["type", "latency", "epoch", "side"], sorted(events, key=lambda event: event[1]))
    if trials > 1:
        fields["epoch"] = records(["event", "eventtype"], [(1.0 + 2 * trial, "x") for trial in range(trials)])
    savemat(path, {"EEG": fields} if is_nested else fields, appendmat=False)
    target, wave = copied(path, 1e-5, [MARK] * (trials == 1))
    before, after = (loadmat(each, simplify_cells=True, appendmat=False) for each in (path, target))
    before, after = (each["EEG"] if is_nested else each for each in (before, after))
    stored = after["data"] if is_inside else np.fromfile(tmp_path / after["data"], "<f4").reshape(data.shape, order="F")
    assert_array_equal(stored[1:], data[1:])
    assert_allclose(stored[0].T, data[0].T + wave * 1e6, atol=1e-4)
    kept = [{key: x[key] for key in before["event"][0]} for x in after["event"] if x["type"] != MARK.text]
    assert kept == before["event"]
    if trials == 1:
        assert (1, 0.5, MARK.text) in [tuple(note.values())[:3] for note in mne.io.read_raw(target).annotations]
    np.testing.assert_equal(*({k: x[k] for k in fields if k not in ("data", "event")} for x in (after, before)))


def test_every_public_recording_is_copied_whole(public_data, tmp_path):
    files = [x for folder in ("files/signals", "eeg") for x in (public_data / folder).iterdir() if is_recording(x)]
    for path in (path for path in files if path.suffix.lower() in (".edf", ".bdf", ".vhdr", ".set")):
        if path.name == "test_raw_h5.set":  # its samples are not among the files
            np.ones((32, 30504), "<f4").tofile(tmp_path / "test_raw.fdt")
            path = tmp_path / shutil.copyfile(path, tmp_path / path.name)
        source, target = read_recording(path), tmp_path / "out" / path.name
        write_recording(source.inst, source, target)
        if path.suffix != ".set":
            assert all(x.read_bytes() == (path.parent / x.name).read_bytes() for x in target.parent.iterdir())
        before, after = map(mne.io.read_raw, (path, target))
        assert_array_equal(after.get_data(), before.get_data())
        assert list(after.annotations.description) == list(before.annotations.description)
        assert mne.utils.object_diff(after.info["chs"], before.info["chs"]) == ""
        shutil.rmtree(target.parent)


def test_a_bids_folder_becomes_a_derivative(tmp_path, rng):
    folder = tmp_path / "study/sub-01/eeg"
    folder.mkdir(parents=True)
    hum = 30 * np.sin(2 * np.pi * 50 * np.arange(2500) / 250)
    rows = {name: rng.normal(size=2500).cumsum() + hum for name in ("Fz", "Cz", "Pz", "X1")} | {"Oz": 0 * hum}
    file = edfio.Edf([edfio.EdfSignal(x, 250, label=name, physical_dimension="uV") for name, x in rows.items()])
    (tmp_path / "study/derivatives/old").mkdir(parents=True)
    for place in (folder, tmp_path / "study/derivatives/old"):
        file.write(place / "sub-01_task-rest_run-1_eeg.edf")
    table = "name\ttype\tstatus\nFz\tEEG\tgood\nCz\tEEG\tgood\nPz\tEEG\tbad\nX1\tEMG\tn/a\nOz\tEEG\tgood\n"
    sidecars = {"sub-01/eeg/sub-01_task-rest_channels.tsv": table, "task-rest_eeg.json": '{"PowerLineFrequency": 50}'}
    for name, text in (sidecars | {"dataset_description.json": '{"Name": "Rest"}'}).items():
        (tmp_path / "study" / name).write_text(text)
    output = tmp_path / "study/derivatives/denoise"
    assert main(["eeg", str(tmp_path / "study"), "-o", str(output)]) == 0
    assert all((output / name).read_text() == text for name, text in sidecars.items())
    assert '"DatasetType": "derivative"' in (output / "dataset_description.json").read_text()
    (cleaned,) = output.rglob("*.edf")
    same = [
        np.array_equal(a.digital, b.digital) for a, b in zip(edfio.read_edf(cleaned).signals, file.signals, strict=True)
    ]
    assert same == [False, False, True, True, True]
    own = cleaned.with_name("sub-01_task-rest_run-1_channels.tsv").read_text()
    assert own == table.replace("Oz\tEEG\tgood", "Oz\tEEG\tbad")


@pytest.mark.parametrize(("folder", "overwrite"), [("raw", True), ("cleaned", False)])
def test_a_users_table_of_channels_is_not_replaced(tmp_path, folder, overwrite):
    tables = {"raw": "name\tstatus\nCz\tgood\n", "cleaned": "name\tstatus\nCz\tchecked\n"}
    for name, table in tables.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "sub-01_channels.tsv").write_text(table)
    write_channels(["Cz"], tmp_path / "raw/sub-01_eeg.edf", tmp_path / folder / "sub-01_eeg.fif", overwrite=overwrite)
    assert (tmp_path / folder / "sub-01_channels.tsv").read_text() == tables[folder]
