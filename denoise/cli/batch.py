"""Running one job for each input file, here or on a cluster, so that a bad file does not stop the rest."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from operator import attrgetter
from pathlib import Path
from typing import Any

from denoise.cli.terminal import Progress, complain, describe, ignore_progress, progress_bar, say
from denoise.io.safe import check_free, check_writable
from denoise.jobs.targets import check_not_input, is_single, pair_up

# Reads the first path, writes the second through `whole_or_nothing`, and returns what there is to say about it.
Job = Callable[[Path, Path, Progress], str]
CONNECT_SECONDS = 10


def has_suffix(*suffixes: str) -> Callable[[Path], bool]:
    """Make a test for names that end in one of the lower-case suffixes, in any letter case."""
    return lambda path: path.name.lower().endswith(suffixes)


def run_batch(
    inputs: Sequence[Path],
    output: Path,
    job: Job,
    *,
    accepts: Callable[[Path], bool],
    overwrite: bool,
    rename: Callable[[Path], str] = attrgetter("name"),
    scheduler: str | None = None,
    spreads_itself: Callable[[Path], bool] = lambda _: False,
) -> int:
    """Run `job` on every input and return the exit code.

    Parameters
    ----------
    inputs, output
        One file and the file to write, or any files and folders and the folder to fill.
    job
        Called with the source, the target and a progress function. It must pickle to run on a cluster.
    accepts
        Picks the files in a folder. A folder that it accepts counts as a file.
    overwrite
        Whether to redo existing outputs. Otherwise they are an error for one file, and skipped in a batch.
    rename
        Gives the name of a source's output in a folder.
    scheduler
        Address of a Dask scheduler that is sent one task a file.
    spreads_itself
        Picks the sources whose job runs here and hands its own Dask graph to the cluster.
    """
    single = is_single(inputs, output, accepts)
    if single:
        targets, refused, finished = {inputs[0]: output}, 0, 0
        check_not_input(output, *inputs)
        check_free(output, overwrite=overwrite)
    else:
        targets, refused, finished = _plan(inputs, output, accepts, rename, overwrite)

    written, failed = 0, refused
    label = inputs[0].name if single else f"{len(targets)} files"
    with _connect(scheduler) if scheduler else nullcontext() as client, progress_bar(label) as progress:
        for source, (succeeded, text) in _outcomes(job, targets, client, spreads_itself, progress):
            if succeeded:
                written += 1
                say(f"{source} -> {targets[source]}: {text}")
            else:
                failed += 1
                complain(text if source.name in text else f"{source}: {text}")
    if not single:
        skipped = f", {finished} skipped because the output exists (--overwrite redoes them)" if finished else ""
        say(f"{written} written{skipped}" + (f", {failed} failed." if failed else "."))
    return 1 if failed else 0


def _plan(
    inputs: Sequence[Path],
    folder: Path,
    accepts: Callable[[Path], bool],
    rename: Callable[[Path], str],
    overwrite: bool,
) -> tuple[dict[Path, Path], int, int]:
    """Give the outputs to write, the number of inputs refused and the number already finished."""
    targets, others = pair_up(inputs, folder, accepts, rename)
    check_writable(folder)
    if not targets:
        raise ValueError(f"{', '.join(map(str, inputs))} holds no file of a kind that this command reads.")
    if others:
        names = ", ".join(path.name for path in others[:3]) + (", ..." if len(others) > 3 else "")
        complain(f"Passing over {len(others)} of another kind: {names}", kind="note")
    sources = {source.resolve() for source in targets}
    claims = Counter(str(target).casefold() for target in targets.values())  # Many disks ignore letter case.
    pending, finished = {}, 0
    for source, target in targets.items():
        if not source.exists():
            complain(f"{source} does not exist.")
        elif target.resolve() in sources:
            complain(f"{source}: its output {target} would replace an input. Choose another folder.")
        elif claims[str(target).casefold()] > 1:
            complain(f"{source}: another input would also be written to {target}. Rename one, or run them apart.")
        elif target.exists() and not overwrite:
            finished += 1
        else:
            pending[source] = target
    return pending, len(targets) - len(pending) - finished, finished


def _outcomes(
    job: Job, targets: dict[Path, Path], client: Any, spreads_itself: Callable[[Path], bool], progress: Progress
) -> Iterator[tuple[Path, tuple[bool, str]]]:
    """Yield each source as it ends, with whether it succeeded and what to say."""
    from denoise.blocks import share_of

    sent = {
        client.submit(_attempt, job, source.absolute(), target.absolute(), ignore_progress, pure=False): source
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


def _attempt(job: Job, source: Path, target: Path, progress: Progress) -> tuple[bool, str]:
    try:
        if not source.exists():
            raise FileNotFoundError(f"{source} does not exist.")
        return True, job(source, target, progress)
    except Exception as error:
        return False, describe(error)


def _connect(address: str) -> Any:
    """Open a client, which Dask then uses for every computation."""
    try:
        from distributed import Client
    except ImportError:
        raise ImportError("--scheduler needs Dask: pip install 'pca-denoise[dask]'") from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS)
    except OSError as error:
        raise OSError(f"No Dask scheduler answers at {address}. Start one with `dask scheduler`.") from error
    if not client.nthreads():
        complain(f"{address} has no workers yet. Waiting for one: `dask worker {address}`.", kind="note")
    return client
