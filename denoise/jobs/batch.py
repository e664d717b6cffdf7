"""Running one job for each input file, here or on a cluster, so that a bad file does not stop the rest."""

import os
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from denoise.io.safe import as_private_as
from denoise.progress import Report, ignore_progress, share_of

# Reads the first path, writes the second through `whole_or_nothing`, and returns what there is to say about it.
Job = Callable[[Path, Path, Report], str]
CONNECT_SECONDS = 10


def outcomes(
    job: Job, targets: dict[Path, Path], client: Any, spreads_itself: Callable[[Path], bool], progress: Report
) -> Iterator[tuple[Path, tuple[bool, str]]]:
    """Yield each source as it ends, with whether it succeeded and what to say."""
    sent = {
        client.submit(_attempt_once, job, source.absolute(), target.absolute(), _version(target), pure=False): source
        for source, target in targets.items()
        if client and not spreads_itself(source)
    }
    elsewhere = set(sent.values())
    here = [source for source in targets if source not in elsewhere]
    for done, source in enumerate(here):
        yield source, _attempt(job, source, targets[source], share_of(progress, done, len(targets)))
    if sent:
        from distributed import as_completed

        for done, future in enumerate(as_completed(sent), start=len(here) + 1):
            progress(done / len(targets))
            try:
                yield sent[future], future.result()
            except Exception as error:  # The file took down every worker that tried it, or the cluster is gone.
                yield sent[future], (False, describe(error))


def _version(path: Path) -> int | None:
    return path.stat().st_mtime_ns if path.exists() else None


def _attempt_once(job: Job, source: Path, target: Path, before: int | None) -> tuple[bool, str]:
    """Dask runs a finished task again when the worker that held its result dies."""
    if _version(target) != before:
        return True, "written by a worker that was lost afterwards"
    return _attempt(job, source, target, ignore_progress)


def _attempt(job: Job, source: Path, target: Path, progress: Report) -> tuple[bool, str]:
    try:
        if not source.exists():
            raise FileNotFoundError(f"{source} does not exist.")
        with as_private_as(source):
            return True, job(source, target, progress)
    except Exception as error:
        return False, describe(error)


def connect(address: str) -> Any:
    """Open a client, which Dask then uses for every computation."""
    try:
        from distributed import Client
    except ImportError:
        raise ImportError("--scheduler needs Dask: pip install 'pca-denoise[dask]'") from None
    try:
        return Client(address, timeout=CONNECT_SECONDS)
    except OSError as error:
        raise OSError(f"No Dask scheduler answers at {address}. Start one with `dask scheduler`.") from error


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
