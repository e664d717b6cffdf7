"""What the commands print: results on standard output; errors and the progress bar on standard error."""

import re
import sys
import unicodedata
from contextlib import AbstractContextManager

from denoise.progress import Report, reporting

_ARGUMENT = re.compile("`(channel_axis|columns|decimal|overwrite|sfreq)`")


def say(text: str) -> None:
    """Print a result."""
    text, encoding = "\n".join(map(_printable, text.split("\n"))), sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding), flush=True)


def complain(text: str, *, kind: str = "error") -> None:
    """Print an error, a warning or a note on one line, with the arguments that it names spelled as flags."""
    text = _ARGUMENT.sub(lambda found: f"--{found[1].replace('_', '-')}", text)
    print(f"{kind}: {_printable(' '.join(map(str.strip, text.splitlines())))}", file=sys.stderr, flush=True)


def note(text: str) -> None:
    complain(text, kind="note")


def progress_bar(label: str) -> AbstractContextManager[Report]:
    """Give a function that takes the finished fraction, and draws it if standard error is a terminal."""
    return reporting(sys.stderr.isatty(), _printable(label))


def _printable(text: str) -> str:
    """Spell out control characters, so that a file's name or contents cannot steer the terminal."""
    return "".join(ascii(letter)[1:-1] if unicodedata.category(letter)[0] == "C" else letter for letter in text)
