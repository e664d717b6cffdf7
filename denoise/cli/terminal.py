"""What the commands print: results on standard output; errors and the progress bar on standard error."""

import os
import sys
import traceback
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Progress = Callable[[float], None]


def say(text: str) -> None:
    """Print a result."""
    text, encoding = "\n".join(map(_printable, text.split("\n"))), sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding), flush=True)


def complain(text: str, *, kind: str = "error") -> None:
    """Print an error, a warning or a note on one line."""
    print(f"{kind}: {_printable(' '.join(map(str.strip, text.splitlines())))}", file=sys.stderr, flush=True)


def describe(error: BaseException) -> str:
    """Word an exception for a user. With DENOISE_TRACEBACK set, also print where it came from."""
    if os.environ.get("DENOISE_TRACEBACK"):
        traceback.print_exception(error)
    if isinstance(error, OSError) and error.strerror and error.filename:
        return f"{error.filename}: {error.strerror}."
    if isinstance(error, MemoryError):
        return f"Out of memory. {error}"
    if isinstance(error, ValueError | TypeError | OSError | ImportError) and str(error):
        return str(error)
    return f"{type(error).__name__}: {error}"


@contextmanager
def progress_bar(label: str) -> Iterator[Progress]:
    """Give a function that takes the finished fraction, and draws it if standard error is a terminal."""
    if not sys.stderr.isatty():
        yield ignore_progress
        return
    from rich import progress
    from rich.console import Console

    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True, soft_wrap=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
    ) as bar:
        task = bar.add_task(_printable(label), total=1)
        yield lambda fraction: bar.update(task, completed=fraction)


def ignore_progress(_fraction: float) -> None:
    """Stand in for the bar where nobody is watching."""


def _printable(text: str) -> str:
    """Spell out control characters, so that a file's name or contents cannot steer the terminal."""
    return "".join(ascii(letter)[1:-1] if unicodedata.category(letter)[0] == "C" else letter for letter in text)
