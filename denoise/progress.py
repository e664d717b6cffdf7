"""Reporting the finished fraction of a job."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Report = Callable[[float], None]
Progress = bool | Report  # as users pass it: True is a bar


@contextmanager
def reporting(progress: Progress, label: str = "Denoising") -> Iterator[Report]:
    """Give a callable that takes the finished fraction: the caller's own, a bar on stderr, or one that does nothing."""
    if callable(progress) or not progress:
        yield progress or ignore_progress
        return
    from rich import progress as bars
    from rich.console import Console

    columns = bars.TextColumn("{task.description}", markup=False), *bars.Progress.get_default_columns()[1:]
    console = Console(stderr=True, soft_wrap=True)
    with bars.Progress(
        *columns, console=console, transient=console.is_terminal, redirect_stdout=sys.stdout.isatty()
    ) as bar:
        task = bar.add_task(label, total=1)
        yield lambda fraction: bar.update(task, completed=fraction)


def ignore_progress(fraction: float) -> None:
    """Stand in for the bar where nobody is watching."""


def share_of(report: Report, index: int, count: int) -> Report:
    """Return the progress callable for one of `count` equal stages."""
    return lambda fraction: report((index + fraction) / count)
