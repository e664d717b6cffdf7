import json

import imageio.v3 as iio
import numpy as np
import pytest
import tifffile
from skimage.metrics import peak_signal_noise_ratio

from denoise.cli import main


def run(*arguments):
    return main([str(argument) for argument in arguments])


@pytest.fixture
def files(photos, tmp_path):
    paths = tmp_path / "noisy.png", tmp_path / "clean.png"
    for path, photo in zip(paths, photos, strict=True):
        iio.imwrite(path, photo)
    return paths


def test_compare_writes_every_output_and_prints_the_table(files, photos, tmp_path, capsys):
    outputs = ["-o", tmp_path / "report.html", "-o", tmp_path / "scores.json"]
    assert run("compare", files[0], "--reference", files[1], "--methods", "tv,gaussian", "median", *outputs) == 0
    scores = json.loads((tmp_path / "scores.json").read_text())
    assert [row["name"] for row in scores["rows"]] == ["tv", "gaussian", "median"]
    assert scores["input"]["psnr"] == pytest.approx(peak_signal_noise_ratio(photos[1], photos[0]))
    assert f"{scores['rows'][0]['psnr']:.2f}" in capsys.readouterr().out
    assert "<h1>noisy.png</h1>" in (tmp_path / "report.html").read_text()


def test_a_stack_is_compared_as_a_stack_and_the_part_is_named(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    clean = np.full((20, 2, 32, 40), 500, np.uint16)
    noisy = np.random.default_rng(0).poisson(clean).astype(np.uint16)
    for name, stack in {"noisy.tif": noisy, "clean.tif": clean, "short.tif": clean[:16]}.items():
        tifffile.imwrite(name, stack, imagej=True, metadata={"axes": "ZCYX"})
    assert run("compare", "noisy.tif", "--reference", "clean.tif", "--methods", "gaussian", "-o", "scores.json") == 0
    scores = json.loads((tmp_path / "scores.json").read_text())
    assert scores["title"] == "noisy.tif (planes 5 to 16 of 20, channel 1 of 2)"
    assert scores["input"]["psnr"] == pytest.approx(peak_signal_noise_ratio(clean[4:16, 0], noisy[4:16, 0]))
    notes = capsys.readouterr().err
    assert "planes 5 to 16 of 20" in notes
    assert "flatters PSNR" in notes
    assert run("explain", "noisy.tif", "--reference", "clean.tif", "-o", "page.html") == 0
    assert run("compare", "noisy.tif", "--reference", "short.tif", "-o", "other.json") == 1
    assert "differ in shape" in capsys.readouterr().err


def test_a_table_gives_its_sampling_rate_however_it_is_saved(samples, tmp_path):
    european = tmp_path / "signal.CSV"
    european.write_text(
        "Bench test\n\n" + (samples / "signal_clean.csv").read_text().replace(",", ";").replace(".", ",")
    )
    documents = []
    for source in (samples / "signal_clean.csv", european):
        output = tmp_path / f"{source.stem}.json"
        assert run("compare", source, "--add-noise", 0.1, "--methods", "low-pass", "-o", output) == 0
        documents.append(json.loads(output.read_text()))
    assert [document["data"] for document in documents] == ["1 channel, 16 s at 250 Hz"] * 2
    assert documents[0]["rows"][0]["snr"] == documents[1]["rows"][0]["snr"]


def test_time_is_the_longer_axis_of_an_array(waves, tmp_path):
    np.save(tmp_path / "tall.npy", waves[0].T)
    assert run("explain", tmp_path / "tall.npy", "-o", tmp_path / "page.html") == 0
    assert "2 channels, 3,000 samples" in (tmp_path / "page.html").read_text()


def test_the_command_fails_if_every_method_does(recordings, tmp_path, capsys):
    recordings[0].copy().crop(0, 0.5).save(tmp_path / "short_raw.fif", verbose="error")
    assert run("compare", tmp_path / "short_raw.fif", "--methods", "pca", "-o", tmp_path / "page.html") == 1
    assert "at least 2 s" in capsys.readouterr().out
    assert not (tmp_path / "page.html").exists()


def test_explain_marks_the_count_asked_for(files, tmp_path):
    page = tmp_path / "page.html"
    assert run("explain", files[0], "--reference", files[1], "--n-components", 13, "--patch-size", 4, "-o", page) == 0
    for words in ("k = 13", "4x4 pixels", "Noise by brightness", "Noise by frequency"):
        assert words in page.read_text()


@pytest.mark.parametrize(
    "arguments, message",
    [
        ("compare noisy.png -o noisy.png --overwrite", "would replace the input"),
        ("compare noisy.png --reference clean.png -o clean.png --overwrite", "would replace the input"),
        ("compare noisy.png -o clean.png", "already exists"),
        ("compare noisy.png -o report.txt", ".html"),
        ("compare absent.png -o report.html", "absent.png"),
        ("compare noisy.png --methods nlm -o report.html", "nl-means"),
        ("compare noisy.png --crop 0 0 500 500 -o report.html", "not inside"),
        ("compare clean.png --add-noise 0.1 -o report.html", "rounded away"),
        ("compare noisy.png --columns a -o report.html", "not a table"),
        ("compare noisy.png --sfreq 100 -o report.html", "does not apply"),
        ("explain noisy.png --window 9 -o report.html", "does not apply"),
        ("explain noisy.png --n-components 999 -o report.html", "exceeds"),
    ],
)
def test_a_mistake_gets_one_line_and_harms_nothing(arguments, message, files, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("DENOISE_TRACEBACK", raising=False)
    before = {path: path.read_bytes() for path in files}
    assert run(*arguments.split()) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
