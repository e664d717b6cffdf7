import csv
import json
from pathlib import Path

import mne
import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.text import Text

from denoise import compare, eeg
from denoise.report import eeg_report, explain

LABELS = ["<b>bold</b></script>", r"$\notacommand$", "=1+1", "_hidden"]


@pytest.fixture(params=["photos", "waves"])
def result(request):
    noisy, clean = request.getfixturevalue(request.param)
    return compare(noisy, dict.fromkeys(LABELS, np.copy) | {"perfect": lambda _: clean}, reference=clean)


def test_scores_are_the_same_in_every_form(result, tmp_path):
    with result.save(tmp_path / "scores.csv").open(newline="") as file:
        saved = list(csv.DictReader(file))
    document = json.loads(result.save(tmp_path / "scores.json").read_text(), parse_constant=pytest.fail)
    expected = [row.psnr for row in result.rows]
    assert [float(row["psnr"]) for row in saved] == expected
    assert [float(row["psnr"]) for row in document["rows"]] == expected
    assert result.to_dataframe()["psnr"].tolist() == expected
    assert f"{expected[0]:.2f}" in str(result)
    assert [row["name"] for row in saved[:4]] == [LABELS[0], LABELS[1], "'=1+1", "_hidden"]
    assert [row["name"] for row in document["rows"][:4]] == LABELS


def test_labels_stay_text_in_figures_and_notebooks(result):
    texts = [text for text in result.plot().findobj(Text) if any(label in text.get_text() for label in LABELS)]
    assert len(texts) >= len(LABELS)
    assert not any(text.get_parse_math() for text in texts)
    shown = result._repr_html_()
    assert "&lt;b&gt;bold" in shown
    assert "<b>" not in shown
    assert "data:image/png" in shown


@pytest.mark.parametrize("name, start", [("figure.PNG", b"\x89PNG"), ("figure.pdf", b"%PDF")])
def test_figures_are_saved_without_pyplot(name, start, photos, tmp_path):
    assert compare(photos[0], [np.copy]).save(tmp_path / name).read_bytes().startswith(start)
    assert not pyplot.get_fignums()


def test_removed_panels_are_signed_and_share_one_scale(photos):
    noisy = np.clip(photos[0][..., 0], 10, 240)
    methods = {"darker": lambda image: image - 2, "lighter": lambda image: image + 4}
    figure = compare(noisy, methods).plot(crop=(3, 5, 20, 10))
    darker, lighter = (ax.images[0].get_array() - 0.5 for ax in figure.axes if ax.get_xlabel() == "Removed")
    assert darker.shape == (10, 20)
    assert darker.min() > 0
    assert np.allclose(lighter, -2 * darker)


def test_nothing_is_replaced_or_half_written(photos, tmp_path):
    result, path = compare(photos[0], [np.copy]), tmp_path / "report.html"
    path.write_text("mine")
    with pytest.raises(FileExistsError):
        result.save(path)
    with pytest.raises(ValueError, match="not inside the 112x96 picture"):
        result.save(path, crop=(100, 0, 50, 50), overwrite=True)
    with pytest.raises(ValueError, match=r"\.csv"):
        result.save(tmp_path / "report.docx")
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "mine"


@pytest.mark.parametrize("data", [np.zeros((9, 9)), np.full((12, 20, 3), 7, np.uint8), np.ones(8), np.zeros((2, 300))])
def test_tiny_and_constant_data(data, tmp_path):
    result = compare(data, reference=data)
    assert any(row.error is None for row in result.rows)
    for page in (result, explain(data)):
        assert (
            "NaN"
            not in page.save(tmp_path / "page.html", overwrite=True)
            .read_text()
            .split('id="data">')[1]
            .split('"bytes"')[0]
        )


def test_the_figures_join_an_mne_report(recordings, tmp_path):
    cleaner = eeg.Cleaner().fit(recordings[0])
    cleaned = cleaner.apply(recordings[0])
    report = mne.Report(verbose="error")
    eeg_report(recordings[0], cleaned, summary=cleaner.summary_).add_to(report)
    saved = Path(report.save(tmp_path / "report.html", open_browser=False)).read_text()
    for words in (cleaner.summary_["line"].found, "Before and after", "Spectrum", "Removed from each channel"):
        assert words in saved


def test_a_report_refuses_another_recording(recordings):
    noisy = recordings[0]
    with pytest.raises(ValueError, match="lacks the channels"):
        eeg_report(noisy, noisy.copy().drop_channels(noisy.ch_names[0]))
    with pytest.raises(ValueError, match="samples"):
        eeg_report(noisy, noisy.copy().crop(0, 5))
