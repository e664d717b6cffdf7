"""`--scheduler` on a real cluster: two worker processes on loopback."""

import os
import socket
from pathlib import Path

import numpy as np
import pytest
import tifffile
import zarr
from distributed import Client, LocalCluster, WorkerPlugin
from numpy.testing import assert_array_equal
from PIL import Image

from denoise import denoise_image
from denoise.cli import main
from tests.samples import noisy, scene


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        yield cluster


@pytest.fixture
def run(cluster, tmp_path, monkeypatch):
    """Run the command with relative paths, which the workers would resolve differently."""
    monkeypatch.chdir(tmp_path)
    return lambda *words: main(["image", *words, "--quality", "fast", "--scheduler", cluster.scheduler_address])


@pytest.fixture
def stack(rng, run):
    pixels = noisy(np.stack([scene(40, 1400, 1)] * 4), rng)
    zarr.create_array("in.zarr", data=pixels, chunks=(1, 40, 300))
    tifffile.imwrite("in.tif", pixels, compression="zlib", photometric="minisblack")
    return pixels


def tasks_done(cluster):
    return sum(prefix.state_counts["memory"] for prefix in cluster.scheduler.task_prefixes.values())


def test_a_batch_is_spread_and_a_bad_file_is_named(cluster, run, rng, capsys):
    Path("in").mkdir()
    photos = {name: noisy(scene(), rng) for name in ("a.png", "b.png", "c.png")}
    for name, pixels in photos.items():
        Image.fromarray(pixels).save(f"in/{name}")
    Path("in/bad.png").write_text("no picture")
    before = tasks_done(cluster)
    assert run("in", "-o", "out") == 1
    assert tasks_done(cluster) == before + 4
    assert "bad.png is not an image" in capsys.readouterr().err
    for name, pixels in photos.items():
        assert_array_equal(Image.open(f"out/{name}"), denoise_image(pixels, quality="fast"))


def test_one_array_is_spread_and_equals_the_result_in_memory(cluster, run, stack):
    before = tasks_done(cluster)
    assert run("in.tif", "-o", "out.tif") == 0
    assert tasks_done(cluster) > before + 4
    assert_array_equal(tifffile.imread("out.tif"), denoise_image(stack, quality="fast"))


def test_an_error_on_a_worker_is_reported_and_leaves_nothing(run, stack, capsys):
    Path("in.zarr/c/3/0/4").write_bytes(b"damaged")
    assert run("in.zarr", "-o", "out.zarr", "--sigma", "12") == 1
    assert "in.zarr" in capsys.readouterr().err
    assert sorted(path.name for path in Path().iterdir()) == ["in.tif", "in.zarr"]


class DieOnce(WorkerPlugin):
    """The first worker to finish storing a chunk ends its own process."""

    def __init__(self, marker):
        self.marker = marker

    def transition(self, key, start, finish, **_):
        if finish == "memory" and "store" in str(key) and not self.marker.exists():
            self.marker.touch()
            os._exit(1)


def test_a_worker_that_dies_midway_changes_nothing(cluster, run, stack, tmp_path):
    with Client(cluster, set_as_default=False) as client:
        client.register_plugin(DieOnce(tmp_path / "died"), name="die")
        assert run("in.zarr", "-o", "out.zarr") == 0
        client.unregister_worker_plugin("die")
    assert (tmp_path / "died").exists()
    assert_array_equal(zarr.open("out.zarr")[...], denoise_image(stack, quality="fast"))


def test_a_scheduler_that_does_not_answer_is_one_line(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("denoise.jobs.batch.CONNECT_SECONDS", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        assert main(["image", "a.png", "-o", str(tmp_path / "b.png"), "--scheduler", address]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert f"No Dask scheduler answers at {address}" in line
