import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

from denoise.cli.app import expanded
from denoise.cli.batch import run_batch
from denoise.io.safe import whole_or_nothing
from denoise.jobs.batch import _attempt_once
from denoise.jobs.targets import has_suffix


def shout(source, target, progress, overwrite):
    with whole_or_nothing(target, overwrite=overwrite) as draft:
        draft.write_text(source.read_text().upper())
        if source.read_text() == "bad":
            raise ValueError("it is bad")
    progress(1)
    return "done"


def batch(*inputs, output="out", overwrite=False, **options):
    job, accepts = partial(shout, overwrite=overwrite), has_suffix(".txt", ".md")
    return run_batch(list(map(Path, inputs)), Path(output), job, accepts=accepts, overwrite=overwrite, **options)


def make(*names):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(Path(name).stem)


def found(folder="out"):
    return {path.relative_to(folder).as_posix(): path.read_text() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.fixture(autouse=True)
def work_in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_folder_is_mirrored_without_hidden_and_foreign_files(capsys):
    make("in/a.txt", "in/B.TXT", "in/sub/a.txt", "in/._a.txt", "in/.git/c.txt", "in/clip.mov")
    assert batch("in") == 0
    assert found() == {"a.txt": "A", "B.TXT": "B", "sub/a.txt": "A"}
    assert "clip.mov" in capsys.readouterr().err


@pytest.mark.parametrize("output, written", [("out/b.txt", "b.txt"), ("out", "a.txt")])
def test_one_file_goes_to_a_file_or_into_a_folder(output, written):
    make("a.txt")
    assert batch("a.txt", output=output) == 0
    assert found() == {written: "A"}


def test_bad_and_missing_files_are_named_and_the_rest_go_on(capsys):
    make("bad.txt", "good.txt")
    assert batch("bad.txt", "gone.txt", "good.txt") == 1
    assert found() == {"good.txt": "GOOD"}
    printed = capsys.readouterr()
    assert printed.err.splitlines() == ["error: gone.txt does not exist.", "error: bad.txt: it is bad"]
    assert printed.out.endswith("1 written, 2 failed.\n")


def test_a_second_run_skips_what_is_finished(capsys):
    make("in/a.txt", "in/b.txt", "out/a.txt")
    assert batch("in") == 0
    assert found() == {"a.txt": "a", "b.txt": "B"}
    assert "1 skipped" in capsys.readouterr().out
    assert batch("in", overwrite=True) == 0
    assert found() == {"a.txt": "A", "b.txt": "B"}


def test_an_output_folder_inside_the_input_is_not_read_again():
    make("a.txt")
    assert batch(".") == batch(".") == batch(".", output="again") == 0
    assert found() == found("again") == {"a.txt": "A", ".denoised": ""}


def test_a_looping_link_does_not_stop_the_rest(capsys):
    make("in/a.txt")
    Path("in/loop.txt").symlink_to("loop.txt")
    assert batch("in") == 1
    assert found() == {"a.txt": "A"} and "loop.txt" in capsys.readouterr().err


@pytest.mark.parametrize("mode, others", [(0o600, 0), (0o640, 0o040), (0o444, 0o044)])
def test_an_output_is_as_private_as_its_input(mode, others):
    make("a.txt")
    Path("a.txt").chmod(mode)
    assert batch("a.txt", output="b.txt") == 0
    Path("usual").touch()
    assert Path("b.txt").stat().st_mode & 0o644 == 0o600 | (others & Path("usual").stat().st_mode)


def test_a_task_that_dask_runs_again_keeps_its_finished_file():
    make("a.txt")
    task = partial(_attempt_once, partial(shout, overwrite=False), Path("a.txt"), Path("b.txt"), None)
    assert task() == (True, "done")
    assert task() == (True, "written by a worker that was lost afterwards")


def test_wildcards_are_expanded_for_windows():
    make("a[1].png", "b.png", "c.txt")
    assert expanded(["image", "*.png", "a[1].p?g", "*.tif"]) == ["image", "a[1].png", "b.png", "a[1].png", "*.tif"]


def test_inputs_of_one_name_keep_their_folders():
    make("study/one/a.txt", "study/two/a.txt")
    assert batch("study/one/a.txt", "study/two/a.txt", "./study/two/a.txt") == 0
    assert batch("study/one", "study/two", output="more") == 0
    assert set(found()) == set(found("more")) == {"one/a.txt", "two/a.txt"}


def test_two_inputs_never_share_an_output(capsys):
    make("in/a.txt", "in/A.md", "in/b.md")
    assert batch("in", rename=lambda source: f"{source.stem}.txt", overwrite=True) == 1
    assert found() == {"b.txt": "B"}
    assert capsys.readouterr().err.count("another input") == 2


def test_an_input_is_never_replaced():
    make("in/a.txt")
    Path("link.txt").symlink_to("in/a.txt")
    assert batch("in", output="in", overwrite=True) == 1
    for output in ("in/a.txt", "in/../in/a.txt", "link.txt"):
        with pytest.raises(ValueError, match="would replace the input"):
            batch("in/a.txt", output=output, overwrite=True)
    assert found("in") == {"a.txt": "a"}


def test_requests_that_make_no_sense_are_refused():
    make("a.txt", "b.txt", "videos/clip.mov")
    with pytest.raises(FileExistsError, match="`overwrite`"):
        batch("a.txt", output="b.txt")
    with pytest.raises(ValueError, match="Give a folder"):
        batch("a.txt", "b.txt", output="c.txt")
    with pytest.raises(ValueError, match="videos holds no file"):
        batch("videos")


STALLED_WRITE = """
import signal, sys, time
import denoise.jobs.images
from denoise.cli import main
from denoise.io.safe import whole_or_nothing

def stall(source, target, progress, **_):
    with whole_or_nothing(target, overwrite=True) as draft:
        draft.write_text("half")
        print("writing", flush=True)
        for _ in range(600):  # a signal that lands on another thread does not end a sleep
            time.sleep(0.1)

signal.signal(signal.SIGINT, signal.default_int_handler)
denoise.jobs.images.denoise_file = stall
sys.exit(main(["image", "a.png", "-o", "b.png", "--overwrite"]))
"""


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_ctrl_c_or_kill_leaves_everything_as_it_was(stop):
    make("a.png", "b.png")
    with subprocess.Popen([sys.executable, "-c", STALLED_WRITE], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as run:
        assert run.stdout.readline() == b"writing\n"
        run.send_signal(stop)
        assert b"Traceback" not in run.communicate()[1]
    assert run.returncode == 128 + stop
    assert sorted(path.name for path in Path().iterdir()) == ["a.png", "b.png"]
    assert found(".") == {"a.png": "a", "b.png": "b"}


def test_an_output_that_cannot_be_written_is_refused_before_any_work(monkeypatch):
    make("a.txt", "b.txt", "locked/c.txt")
    with pytest.raises(NotADirectoryError, match=r"b\.txt is not a folder"):
        batch("a.txt", output="b.txt/deeper/c.txt")
    monkeypatch.setattr("os.access", lambda path, _: Path(path).name != "locked")  # Root may write anywhere.
    with pytest.raises(PermissionError, match="locked cannot be written"):
        batch("a.txt", "b.txt", output="locked/new")
    with pytest.warns(UserWarning, match="locked is passed over"):
        assert batch(".") == 0
    assert set(found()) == {"a.txt", "b.txt", ".denoised"}
