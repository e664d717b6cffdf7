import csv

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from denoise import denoise_signal, snr
from denoise.cli import main

TIME = np.arange(300) / 100
CLEAN = 5 * np.sin(3 * TIME)
NOISY = np.round(CLEAN + np.random.default_rng(0).normal(0, 0.5, TIME.size), 4)
EXPECTED = denoise_signal(NOISY)
ROWS = [f"{time:.2f},{value:.4f}" for time, value in zip(TIME, NOISY, strict=True)]
PLAIN = "\n".join(["time,value", *ROWS, ""])


def european(text):
    return text.replace(",", ";").replace(".", ",")


@pytest.fixture
def denoised(tmp_path):
    """Run the command on a text, and give the text that it wrote, or None if it failed."""

    def run(text, *options, source="in.csv", target="out.csv"):
        (tmp_path / source).write_bytes(text if isinstance(text, bytes) else text.encode())
        if main(["signal", str(tmp_path / source), "-o", str(tmp_path / target), "--overwrite", *options]):
            assert not (tmp_path / target).exists()
            return None
        return (tmp_path / target).read_bytes().decode("latin-1" if isinstance(text, bytes) else "utf-8")

    return run


def last_numbers(text):
    return np.array([line.split(",")[-1] for line in text.splitlines()[1:]], float)


def test_a_table_gives_what_the_function_gives(denoised, capsys):
    assert_allclose(last_numbers(denoised(PLAIN)), EXPECTED, atol=1e-4)
    assert "in value; unchanged: time" in capsys.readouterr().out
    for count in (2, 0.99):
        top_k = denoised(PLAIN, "--n-components", str(count), "--window", "20")
        assert_allclose(last_numbers(top_k), denoise_signal(NOISY, n_components=count, window=20), atol=1e-4)


def insert(line, place):
    return lambda text: "\n".join([*text.split("\n")[:place], line, *text.split("\n")[place:]])


RESPELLINGS = {
    "semicolons": lambda text: text.replace(",", ";"),
    "tabs": lambda text: text.replace(",", "\t"),
    "spaces": lambda text: text.replace(",", " "),
    "pipes": lambda text: text.replace(",", "|"),
    "decimal commas": european,
    "tabs and decimal commas": lambda text: european(text).replace(";", "\t"),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "bom": lambda text: "\ufeff" + text,
    "no header": lambda text: text.split("\n", 1)[1],
    "bom and no header": lambda text: "\ufeff" + text.split("\n", 1)[1],
    "title": lambda text: "Run 7, second try\nRate,100\n2024\n\n" + text,
    "numpy comment": lambda text: "# " + text,
    "numbered columns": lambda text: text.replace("time,value", "0,1"),
    "units": insert("s,mV", 1),
    "blank row": insert("", 50),
    "empty row": insert(",", 50),
    "comment": insert("# paused", 200),
    "repeated header": insert("time,value", 100),
    "footer": lambda text: text + "\nExported by the logger\n",
    "total": lambda text: text + "Total,512.5\n",
    "trailing separator": lambda text: text.replace("\n", ",\n"),
    "one column": lambda text: "".join(line.split(",")[1] + "\n" for line in text.splitlines()),
    "one column of decimal commas": lambda text: european(RESPELLINGS["one column"](text)),
}


@pytest.mark.parametrize("name", RESPELLINGS)
def test_another_spelling_gives_the_same_result_in_that_spelling(name, denoised):
    respell = RESPELLINGS[name]
    assert denoised(respell(PLAIN)) == respell(denoised(PLAIN))


def test_a_windows_1252_header_passes_through(denoised):
    assert denoised(PLAIN.replace("value", "U in µV").encode("cp1252")).startswith("time,U in µV\n")


def test_thousands_separators(denoised):
    text = "time,value\n" + "".join(f'{t:.2f},"{1000 * v:,.1f}"\n' for t, v in zip(TIME, NOISY, strict=True))
    assert_allclose(last_numbers(denoised(text)), 1000 * EXPECTED, atol=0.1)


def test_other_columns_stay_as_written(denoised, rng):
    size = TIME.size
    others = {
        "": np.arange(size),
        "Timestamp": [f"{1.7e9 + time + rng.normal(0, 0.002):.6f}" for time in TIME],
        "when": pd.date_range("2024-01-01", periods=size, freq="s").astype(str),
        "packet": [f"{number % 256:03}" for number in range(size)],
        "Marker": rng.integers(0, 200, size),
        "key": rng.integers(1, 5, size),
        "note": rng.choice(["", "=1+1", 'a "b", c', "two\nlines"], size),
    }
    source = pd.DataFrame(others | {"sample A": NOISY}).to_csv(index=False)
    before, after = (list(csv.reader(text.splitlines(keepends=True))) for text in (source, denoised(source)))
    assert [row[:-1] for row in after] == [row[:-1] for row in before]
    assert_allclose([float(row[-1]) for row in after[1:]], EXPECTED, atol=1e-4)


@pytest.mark.parametrize("missing", ["", "NaN", "NA", "#N/A", "-"])
def test_a_missing_value_stays_as_written(missing, denoised):
    lines = denoised(PLAIN.replace(ROWS[0], f"0.00,{missing}").replace(ROWS[99], f"0.99,{missing}")).splitlines()
    assert (lines[1], lines[100]) == (f"0.00,{missing}", f"0.99,{missing}")
    gappy = np.where(np.isin(np.arange(300), [0, 99]), np.nan, NOISY)
    assert float(lines[101].split(",")[1]) == pytest.approx(denoise_signal(gappy)[100], abs=1e-4)


@pytest.mark.parametrize("scale, offset", [(1e-13, 0), (1, 1e8)])
def test_tiny_values_and_large_offsets_keep_their_digits(scale, offset, denoised):
    text = pd.DataFrame({"time": TIME, "value": NOISY * scale + offset}).to_csv(index=False)
    assert_allclose((last_numbers(denoised(text)) - offset) / scale, EXPECTED, atol=1e-3)


def test_whole_numbers_stay_whole(denoised):
    counts = np.rint(100 * NOISY).astype(int)
    text = denoised("counts\n" + "\n".join(map(str, counts)))
    assert_array_equal(list(map(int, text.split()[1:])), denoise_signal(counts))


def test_a_clean_table_is_copied_and_says_so(denoised, capsys):
    text = "time,level\n" + "".join(f"{time:.2f},{1.5 * (time % 0.2 < 0.1):.2f}\n" for time in TIME)
    assert denoised(text) == text
    assert "nothing was removed" in capsys.readouterr().out


def test_a_table_with_a_channel_in_each_row_needs_its_axis(denoised, capsys, rng):
    noisy = CLEAN + rng.normal(0, 0.5, (20, CLEAN.size))
    text = pd.DataFrame(noisy).to_csv()
    assert denoised(text) is None
    assert "--axis 1" in capsys.readouterr().err
    lines = denoised(text, "--axis", "1").splitlines()
    assert lines[0] == text.splitlines()[0]
    assert_allclose(np.loadtxt(lines[1:], delimiter=","), np.c_[np.arange(20), denoise_signal(noisy)], atol=1e-4)


def test_columns_by_name_or_number_and_a_change_of_format(denoised):
    text = pd.DataFrame({"a": NOISY, "B": NOISY, "c": NOISY}).to_csv(index=False)
    lines = denoised(text, "--columns", "b", "3", target="out.tsv").splitlines()
    assert lines[0] == "a\tB\tc"
    assert_allclose(np.loadtxt(lines[1:]).T, [NOISY, EXPECTED, EXPECTED], atol=1e-3)


@pytest.mark.parametrize(
    "text, options, message",
    [
        ("", [], "no column of numbers"),
        ("a,b\nx,y\n", [], "no column of numbers"),
        ("\n".join(PLAIN.split("\n")[:9]), [], "8 rows of data. At least 16"),
        (PLAIN.replace(ROWS[70], "0.70,oops"), [], "line 72: 'oops' in column 'value'"),
        (PLAIN.replace(ROWS[0], "0.00,#DIV/0!"), [], "line 2: '#DIV/0!'"),
        (PLAIN.replace(ROWS[70], "0.70,inf"), [], "line 72: 'inf'"),
        (PLAIN.replace(ROWS[70], '0.70,"1.5'), [], "quotes"),
        (PLAIN.replace(".", ","), [], "2 names in its header but 4 cells"),
        (PLAIN.encode("utf-16"), [], "not UTF-8"),
        ("\n".join(["value", *map(str, np.random.default_rng(0).permutation(NOISY))]), [], "resemble its neighbours"),
        ("a\tb\n" + "".join(f"{n}\t{n % 7 + 1},{n % 5}25\n" for n in range(50)), [], "--decimal"),
        ("".join(f"{n % 7},{n % 5 + 1}\n" for n in range(50)), [], "one number or two"),
        ("time\n" + "\n".join(map(str, TIME)), [], "--columns"),
        (PLAIN, ["--columns", "volts"], "no column 'volts'. It has time, value"),
        (PLAIN, ["--window", "9"], "window=9"),
        (PLAIN, ["--axis", "2"], "--axis=2"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 50 else "",
)
def test_an_unclear_table_gets_one_line_that_names_the_cause(text, options, message, denoised, capsys):
    assert denoised(text, *options) is None
    error = capsys.readouterr().err
    assert message in error
    assert error.count("\n") == 1


@pytest.mark.parametrize("shape, axis", [((300,), -1), ((2, 300), -1), ((300, 2), 0)])
def test_npy_keeps_its_shape_and_dtype(shape, axis, tmp_path, rng):
    noisy = rng.normal(0, 50, shape).astype(">i2")
    np.save(tmp_path / "in.npy", noisy)
    assert main(["signal", str(tmp_path / "in.npy"), "-o", str(tmp_path / "out.npy")]) == 0
    assert_array_equal(np.load(tmp_path / "out.npy"), denoise_signal(noisy, axis=axis), strict=True)


def test_a_truncated_or_pickled_npy_is_refused(tmp_path, capsys):
    np.save(tmp_path / "pickled.npy", np.array([{}] * 30))
    np.save(tmp_path / "short.npy", NOISY)
    (tmp_path / "short.npy").write_bytes((tmp_path / "short.npy").read_bytes()[:900])
    assert main(["signal", str(tmp_path), "-o", str(tmp_path / "out")]) == 1
    assert capsys.readouterr().err.count("not a whole NPY file") == 2


@pytest.mark.parametrize("zarr_format", [2, 3])
@pytest.mark.parametrize("target", ["out.zarr", "out.npy"])
def test_zarr_goes_block_by_block(zarr_format, target, tmp_path, rng, monkeypatch):
    zarr = pytest.importorskip("zarr")
    monkeypatch.setattr("denoise.io.images.lazy.LARGE_BYTES", 0)
    noisy = rng.normal(size=(70_000, 2)).astype(np.float32)
    zarr.create_array(tmp_path / "in.zarr", data=noisy, chunks=(7000, 1), attributes={"fs": 9}, zarr_format=zarr_format)
    assert main(["signal", str(tmp_path / "in.zarr"), "-o", str(tmp_path / target)]) == 0
    result = np.load(tmp_path / target) if target == "out.npy" else zarr.open_array(tmp_path / target)
    assert_array_equal(result[...], denoise_signal(noisy, axis=0))
    if target == "out.zarr":
        assert (result.chunks, dict(result.attrs)) == ((7000, 1), {"fs": 9})


def test_a_cluster_takes_one_array_or_a_batch(tmp_path, rng):
    distributed, zarr = pytest.importorskip("distributed"), pytest.importorskip("zarr")
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.csv").write_text(PLAIN)
    np.save(tmp_path / "in/b.npy", noisy := rng.normal(size=70_000))
    with distributed.LocalCluster(
        n_workers=1, host="127.0.0.1", protocol="tcp", processes=False, dashboard_address=None
    ) as cluster:
        scheduler = ["--scheduler", cluster.scheduler_address]
        assert main(["signal", str(tmp_path / "in/b.npy"), "-o", str(tmp_path / "b.zarr"), *scheduler]) == 0
        assert main(["signal", str(tmp_path / "in"), "-o", str(tmp_path / "out"), *scheduler]) == 0
    assert_array_equal(zarr.open_array(tmp_path / "b.zarr")[...], denoise_signal(noisy))
    assert_array_equal(np.load(tmp_path / "out/b.npy"), denoise_signal(noisy))
    assert snr(CLEAN, last_numbers((tmp_path / "out/a.csv").read_text())) > 25


def test_real_tables(public_data, tmp_path):
    folder = public_data / "files/signals"
    kept = {
        "ecg_mitbih_100.csv": ["time_s"],
        "muse_p300.csv": ["timestamps", "Marker"],
        "testmusemonitor.csv": ["TimeStamp", "HeadBandOn", "Elements"],
        "OpenBCI_GUI-v6-blinks-jawClench-alpha.txt": ["Sample Index", " Timestamp", " Timestamp (Formatted)"],
    }
    assert main(["signal", *(str(folder / name) for name in kept), "-o", str(tmp_path)]) == 0
    for name, columns in kept.items():
        before, after = (pd.read_csv(place / name, comment="%", dtype=str) for place in (folder, tmp_path))
        pd.testing.assert_frame_equal(after[columns], before[columns])
        assert list(after) == list(before)
        assert not after.equals(before)
