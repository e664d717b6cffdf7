import errno
import os
import subprocess
import sys
from pathlib import Path

import pytest

from denoise.io.safe import whole_or_nothing


def contents(folder):
    return {str(path.relative_to(folder)): path.is_dir() or path.read_text() for path in folder.rglob("*")}


def test_nothing_shows_until_the_end(tmp_path):
    with whole_or_nothing(tmp_path / "new" / "a.txt") as draft:
        draft.write_text("whole")
        assert draft.name == "a.txt"
        assert not (tmp_path / "new" / "a.txt").exists()
    assert contents(tmp_path) == {"new": True, "new/a.txt": "whole"}


@pytest.mark.parametrize("error", [ValueError, KeyboardInterrupt, SystemExit])
def test_a_failure_leaves_the_old_file(tmp_path, error):
    (tmp_path / "a.txt").write_text("old")
    with pytest.raises(error), whole_or_nothing(tmp_path / "a.txt", overwrite=True) as draft:
        draft.write_text("half")
        raise error
    assert contents(tmp_path) == {"a.txt": "old"}


def test_a_full_disk_is_reported_under_the_real_name(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError) as caught, whole_or_nothing(tmp_path / "a.txt") as draft:
        draft.write_text("half")
    assert caught.value.filename == str(tmp_path / "a.txt")
    assert contents(tmp_path) == {}


@pytest.mark.parametrize("taken", ["a.vhdr", "a.eeg"])
def test_no_file_of_a_set_is_replaced_unasked(tmp_path, taken):
    with pytest.raises(FileExistsError, match="`overwrite`"), whole_or_nothing(tmp_path / "a.vhdr") as draft:
        for name in ("a.vhdr", "a.eeg", "a.vmrk"):
            draft.with_name(name).write_text("new")
        (tmp_path / taken).write_text("old")
    assert contents(tmp_path) == {taken: "old"}


@pytest.mark.parametrize("fails", [False, True])
def test_a_set_is_replaced_as_one(tmp_path, monkeypatch, fails):
    names, replace = ("a.eeg", "a.vhdr", "a.vmrk"), Path.replace
    for name in names:
        (tmp_path / name).write_text("old")

    def failing_replace(source, target):
        if fails and source.parts[-2:] == ("new", "a.vhdr"):
            raise OSError("broken")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", failing_replace)
    try:
        with whole_or_nothing(tmp_path / "a.vhdr", overwrite=True) as draft:
            for name in names:
                draft.with_name(name).write_text("new")
    except OSError:
        assert fails
    assert contents(tmp_path) == dict.fromkeys(names, "old" if fails else "new")


def test_a_folder_replaces_a_folder_but_a_file_does_not(tmp_path):
    (tmp_path / "a.zarr").mkdir()
    (tmp_path / "a.zarr" / "old").write_text("old")
    with pytest.raises(IsADirectoryError), whole_or_nothing(tmp_path / "a.zarr", overwrite=True) as draft:
        draft.write_text("file")
    with whole_or_nothing(tmp_path / "a.zarr", overwrite=True) as draft:
        draft.mkdir()
        (draft / "new").write_text("new")
    assert contents(tmp_path) == {"a.zarr": True, "a.zarr/new": "new"}


def test_the_next_run_clears_up_after_a_process_that_died(tmp_path):
    script = (
        "import os, sys\nfrom denoise.io.safe import whole_or_nothing\n"
        "with whole_or_nothing(sys.argv[1]) as draft:\n    draft.write_text('half')\n    os._exit(9)"
    )
    target = tmp_path / ("long" * 60 + ".txt")
    assert subprocess.run([sys.executable, "-c", script, target]).returncode == 9
    assert [path.name[0] for path in tmp_path.iterdir()] == ["."]
    with whole_or_nothing(target) as draft:
        draft.write_text("whole")
    assert contents(tmp_path) == {target.name: "whole"}
