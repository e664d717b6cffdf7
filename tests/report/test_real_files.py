import json

import pytest

from denoise.cli import main


@pytest.mark.parametrize(
    "name, method, described",
    [
        ("images/pngsuite/basn6a16.png", "tv", "colour, uint16"),
        ("images/tiff/z-series.ome.tif", "median", "grey"),
        ("signals/ecg_mitbih_100.csv", "wavelet", "2 channels, 60 s at 360 Hz"),
        ("signals/muse_p300.csv", "notch", "4 channels"),
    ],
)
def test_compare_reads_what_users_have(name, method, described, public_data, tmp_path):
    scores = tmp_path / "scores.json"
    assert main(["compare", str(public_data / "files" / name), "--methods", method, "-o", str(scores)]) == 0
    document = json.loads(scores.read_text())
    assert described in document["data"]
    assert document["rows"][0]["error"] is None
