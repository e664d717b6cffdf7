"""Tables that are not one sensor in the order of time."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris

from denoise.cli import main

ROWS = np.arange(600)
WAVE = np.sin(ROWS / 30)


@pytest.fixture
def denoised(tmp_path):
    def run(frame, *options):
        frame.to_csv(tmp_path / "in.csv", index=False)
        assert main(["signal", str(tmp_path / "in.csv"), "-o", str(tmp_path / "out.csv"), *options]) == 0
        return pd.read_csv(tmp_path / "out.csv")

    return run


@pytest.mark.parametrize("options", [[], ["--group-by", "Sensor"]])
@pytest.mark.parametrize("names", [["fridge", "room", "boiler"], [7, 11, 13]])
@pytest.mark.parametrize("order", ["by time", "by sensor", "shuffled"])
@pytest.mark.parametrize("levels", [(5, 21, 60), (20, 20, 20)])
def test_a_long_table_is_split_by_its_sensors(levels, order, names, options, denoised, rng, capsys):
    which, times = np.tile([0, 1, 2], 600), ROWS.repeat(3)
    truth = np.take(levels, which) + WAVE[times] * (1 + which / 10)
    frame = pd.DataFrame({"time": times, "sensor": np.take(names, which), "value": truth + rng.normal(0, 0.1, 1800)})
    rows = {"by time": np.arange(1800), "by sensor": np.argsort(which, kind="stable")}.get(order, rng.permutation(1800))
    result = denoised(frame.iloc[rows], *options)
    assert list(result["sensor"]) == list(frame["sensor"][rows]) and list(result["time"]) == list(times[rows])
    assert np.std(result["value"] - truth[rows]) < 0.04
    assert "3 series by sensor" in capsys.readouterr().out


@pytest.mark.parametrize(
    "spelling", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%d %b %Y", "%b %d, %Y", "%Y%m%d"]
)
def test_rows_are_put_in_order_of_their_dates_for_the_work(spelling, denoised, rng):
    rows = rng.permutation(600)
    dates = pd.date_range("2020", periods=600)[rows].strftime(spelling)
    result = denoised(pd.DataFrame({"date": dates, "value": (WAVE + rng.normal(0, 0.1, 600))[rows]}))
    assert np.std(result["value"] - WAVE[rows]) < 0.05


def test_a_date_and_a_time_of_day_in_two_columns(denoised, rng):
    stamps = pd.date_range("2020", periods=600, freq="10min")[rows := rng.permutation(600)]
    columns = {"Date": stamps.strftime("%d/%m/%Y"), "Time": stamps.strftime("%H:%M")}
    result = denoised(pd.DataFrame(columns | {"value": (WAVE + rng.normal(0, 0.1, 600))[rows]}))
    assert np.std(result["value"] - WAVE[rows]) < 0.05


def test_codes_and_prices_stay(denoised, rng, capsys):
    codes = {"station": rng.integers(1000, 1030, 600), "zip": rng.integers(10000, 99999, 600)}
    codes["price"] = rng.lognormal(3, 1, 600).round(2)
    result = denoised(pd.DataFrame({"time": ROWS, **codes, "value": WAVE + rng.normal(0, 0.1, 600)}))
    assert all(np.array_equal(result[name], values) for name, values in codes.items())
    assert np.std(result["value"] - WAVE) < 0.04 and "unchanged: time, station, zip, price" in capsys.readouterr().out


def test_a_clean_table_is_said_to_have_lost_next_to_nothing(denoised, capsys):
    denoised(pd.DataFrame({"value": WAVE}))
    assert "next to nothing was removed" in capsys.readouterr().out


def test_the_hour_of_the_day_is_no_sensor(denoised, rng, capsys):
    stamps = pd.date_range("2020", periods=600, freq="h")
    denoised(pd.DataFrame({"date": stamps.date, "hour": stamps.hour, "value": WAVE + rng.normal(0, 0.1, 600)}))
    assert "series by" not in capsys.readouterr().out


def test_specimens_that_are_sorted_by_kind_are_no_signal(tmp_path, capsys):
    load_iris(as_frame=True).frame.to_csv(tmp_path / "iris.csv", index=False)
    assert main(["signal", str(tmp_path / "iris.csv"), "-o", str(tmp_path / "out.csv")]) == 1
    assert "resemble its neighbours" in capsys.readouterr().err


def test_a_column_of_few_counts_stays_whole_and_keeps_its_sum(denoised, rng):
    counts = rng.poisson(0.3 + 40 * np.exp(-(((ROWS - 200) / 9) ** 2)))
    result = denoised(pd.DataFrame({"energy": ROWS, "counts": counts}))["counts"]
    assert result.dtype.kind == "i" and result[300:].sum() == pytest.approx(counts[300:].sum(), rel=0.1)
    assert not np.array_equal(result, counts)
