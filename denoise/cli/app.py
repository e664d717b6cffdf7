"""Choosing the subcommand, and turning whatever ends it into a line and an exit code."""

import glob
import signal
import sys
import warnings
from collections.abc import Sequence
from types import FrameType

from cyclopts import App, CycloptsError, Parameter

from denoise import __version__
from denoise.cli.terminal import complain
from denoise.jobs.batch import describe

COMMANDS = {
    "image": "Denoise photos, scans and microscope stacks.",
    "signal": "Denoise the columns of a table or an array.",
    "eeg": "Clean EEG and MEG recordings.",
    "compare": "Run several denoisers on one input and write a report.",
    "explain": "Show what PCA finds in one input, component by component.",
}


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command line and return its exit code: 0 done, 1 failed, 2 misused, 130 interrupted."""
    # Under nohup, a hang-up is ignored, and must stay so.
    endings = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    previous = {each: signal.signal(each, _unwind) for each in endings if signal.getsignal(each) != signal.SIG_IGN}
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: complain(str(message), kind="warning")
            typed = expanded(sys.argv[1:]) if sys.platform == "win32" else sys.argv[1:]
            return _app()(typed if arguments is None else list(arguments)) or 0
    except CycloptsError as error:
        complain(str(error))
        return 2
    except KeyboardInterrupt:
        complain("Interrupted. Finished files are kept, and nothing else was written.")
        return 130
    except Exception as error:
        complain(describe(error))
        return 1
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def expanded(arguments: Sequence[str]) -> list[str]:
    """Expand wildcards, which Windows' shells leave to the program. Square brackets are part of a name there."""
    found = (sorted(glob.glob(each.replace("[", "[[]"))) if {"*", "?"} & set(each) else [] for each in arguments)  # noqa: PTH207
    return [name for each, names in zip(arguments, found, strict=True) for name in names or [each]]


def _app() -> App:
    app = App(
        name="denoise",
        help="Remove noise from images, signals and EEG by PCA reconstruction.",
        version=__version__,
        help_format="plaintext",
        default_parameter=Parameter(negative=()),
        result_action="return_value",
        print_error=False,
        exit_on_error=False,
        suppress_keyboard_interrupt=False,
    )
    for place, (name, summary) in enumerate(COMMANDS.items()):
        app.command(f"denoise.cli.{name}:run", name=name, help=summary, sort_key=place)
    return app


def _unwind(number: int, _frame: FrameType | None) -> None:
    """Leave by an exception on `kill` or a hang-up, so that drafts are removed on the way out."""
    raise SystemExit(128 + number)
