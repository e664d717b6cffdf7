import inspect
import io
import subprocess
import sys
import warnings
from importlib import import_module
from pathlib import Path

import pytest

from denoise.cli import main
from denoise.cli.app import COMMANDS
from denoise.cli.terminal import progress_bar, say

HEAVY = {"numba", "sklearn", "mne", "matplotlib", "pandas", "dask", "scipy"}


def test_help_lists_every_command_and_loads_nothing_heavy():
    script = "import sys; from denoise.cli import main; main(['--help']); print(*sys.modules, file=sys.stderr)"
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert all(name in result.stdout for name in COMMANDS)
    assert not (HEAVY | {"numpy"}) & set(result.stderr.split())


def test_each_command_has_help_that_loads_nothing_heavy():
    calls = "; ".join(f"main([{name!r}, '--help'])" for name in COMMANDS)
    script = f"import sys; from denoise.cli import main; {calls}; print(*sys.modules, file=sys.stderr)"
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert all(f"Usage: denoise {name}" in result.stdout for name in COMMANDS)
    assert not HEAVY & set(result.stderr.split())


def test_the_module_runs_and_passes_on_the_exit_code(tmp_path):
    command = [sys.executable, "-m", "denoise", "image", "gone.png", "-o", "out.png"]
    result = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert (result.returncode, result.stderr) == (1, "error: gone.png does not exist.\n")


@pytest.mark.parametrize(
    "arguments, words",
    [
        (["imag"], "imag"),
        (["image", "a.png"], "--output"),
        (["image", "a.png", "-o", "b.png", "--quality", "top"], "balanced"),
        (["image", "a.png", "-o", "b.png", "--sigma", "much"], "much"),
    ],
)
def test_misuse_is_one_line(arguments, words, capsys):
    assert main(arguments) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert words in line


@pytest.mark.parametrize(
    "error, code, line",
    [
        (ValueError("two\nlines"), 1, "error: two lines"),
        (PermissionError(13, "Permission denied", "a.png"), 1, "error: a.png: Permission denied."),
        (KeyError("x"), 1, "error: KeyError: 'x'"),
        (KeyboardInterrupt(), 130, "error: Interrupted. Finished files are kept, and nothing else was written."),
    ],
)
@pytest.mark.filterwarnings("default")
def test_errors_and_warnings_are_one_line_each(error, code, line, monkeypatch, capsys):
    def fail(*_, **__):
        warnings.warn("mind this", stacklevel=1)
        raise error

    monkeypatch.setattr("denoise.cli.image.run_batch", fail)
    assert main(["image", "a.png", "-o", "b.png"]) == code
    assert capsys.readouterr().err.splitlines() == ["warning: mind this", line]


def test_a_file_name_cannot_steer_the_terminal(capsys):
    say("é\x1b[2J\udcff.png")
    assert capsys.readouterr().out == "é\\x1b[2J\\udcff.png\n"


@pytest.mark.parametrize("terminal", [False, True])
def test_the_bar_shows_on_a_terminal_only(terminal, monkeypatch):
    screen = io.StringIO()
    screen.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setenv("TERM", "xterm")
    with progress_bar("[red]a.png") as progress:
        progress(0.5)
    assert ("[red]a.png" in screen.getvalue() and "50%" in screen.getvalue()) if terminal else not screen.getvalue()


@pytest.mark.parametrize("name", COMMANDS)
def test_the_manual_names_every_option(name):
    manual = (Path(__file__).parents[2] / "docs" / "commands.md").read_text()
    parameters = inspect.signature(import_module(f"denoise.cli.{name}").run).parameters.values()
    options = {f"--{each.name.replace('_', '-')}" for each in parameters if each.kind == each.KEYWORD_ONLY}
    assert {option for option in options if f"`{option}" not in manual} == {"--output"}
