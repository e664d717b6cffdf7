"""A batch as the user sees it: a line for each file, a bar, a count and an exit code."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from operator import attrgetter
from pathlib import Path

from denoise.cli.terminal import complain, note, progress_bar, say
from denoise.io.safe import check_free, check_writable
from denoise.jobs.batch import Job, connect, outcomes
from denoise.jobs.targets import check_not_input, is_single, mark_output, pair_up, plan


def run_batch(
    inputs: Sequence[Path],
    output: Path,
    job: Job,
    *,
    accepts: Callable[[Path], bool],
    overwrite: bool,
    rename: Callable[[Path], str] = attrgetter("name"),
    is_finished: Callable[[Path], bool] = Path.exists,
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
    is_finished
        Says of an output in a batch whether all that belongs to it has been written.
    scheduler
        Address of a Dask scheduler that is sent one task a file.
    spreads_itself
        Picks the sources whose job runs here and hands its own Dask graph to the cluster.
    """
    single = is_single(inputs, output, accepts)
    if single:
        targets, failed, finished = {inputs[0]: output}, 0, 0
        check_not_input(output, *inputs)
        check_free(output, overwrite=overwrite)
    else:
        paired, others = pair_up(inputs, output, accepts, rename)
        check_writable(output)
        if not paired:
            raise ValueError(f"{', '.join(map(str, inputs))} holds no file of a kind that this command reads.")
        if others:
            names = ", ".join(path.name for path in others[:3]) + (", ..." if len(others) > 3 else "")
            note(f"Passing over {len(others)} of another kind: {names}")
        targets, finished = plan(paired, lambda target: not overwrite and is_finished(target), complain)
        failed = len(paired) - len(targets) - finished

    written, label = 0, inputs[0].name if single else f"{len(targets)} files"
    with connect(scheduler) if scheduler else nullcontext() as client, progress_bar(label) as progress:
        if client and not client.nthreads():
            note(f"{scheduler} has no workers yet. Waiting for one: `dask worker {scheduler}`.")
        for source, (succeeded, text) in outcomes(job, targets, client, spreads_itself, progress):
            if succeeded:
                written += 1
                mark_output(output, inputs if written == 1 and not single else [])
                say(f"{source} -> {targets[source]}: {text}")
            else:
                failed += 1
                complain(text if source.name in text else f"{source}: {text}")
    if not single:
        skipped = f", {finished} skipped because the output exists (--overwrite redoes them)" if finished else ""
        say(f"{written} written{skipped}" + (f", {failed} failed." if failed else "."))
    return 1 if failed else 0
