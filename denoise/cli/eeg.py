"""`denoise eeg`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from denoise.cli.batch import run_batch
from denoise.cli.options import Components, Inputs, Output, Overwrite, Scheduler
from denoise.jobs.targets import is_single

Step = Literal["line", "channels", "pops", "muscle", "blinks", "heart", "movement", "sensor", "bursts"]
Names = Annotated[list[str] | None, Parameter(consume_multiple=True)]


def run(
    inputs: Inputs,
    /,
    *,
    output: Output,
    report: Path | None = None,
    steps: Annotated[list[Step] | None, Parameter(consume_multiple=True)] = None,
    picks: Names = None,
    n_components: Components = None,
    line_freq: float | None = None,
    no_annotate: bool = False,
    sfreq: float | None = None,
    format: Literal["fif", "edf", "bdf", "vhdr", "set"] | None = None,
    workers: int | None = None,
    scheduler: Scheduler = None,
    overwrite: Overwrite = False,
) -> int:
    """Clean EEG and MEG recordings of mains hum, bad channels, eye activity, heartbeat, bursts and sensor noise.

    Parameters
    ----------
    report
        An HTML page to write, showing what changed. For several inputs, a folder to fill with such pages.
    steps
        The steps to try. By default, all. "bursts" names pops, muscle and movement.
    picks
        The channels to clean, by name or by type. By default, EEG and MEG.
    n_components
        Use textbook PCA across channels with this many components, or this share of the variance.
    line_freq
        The mains frequency in Hz. By default the one that the file states, or else both 50 and 60 Hz are tried.
    no_annotate
        Do not mark the artifacts that cannot be mended as BAD_denoise, which makes epoching reject them.
    sfreq
        The sampling rate in Hz of a text file. By default it comes from the header or the timestamps.
    format
        The format of the outputs in a folder. By default each keeps its own, or becomes FIF.
    workers
        Number of threads. By default, one a core.
    """
    from denoise.blocks import worker_count
    from denoise.io.recordings import is_recording, output_name
    from denoise.jobs import bids
    from denoise.jobs.recordings import clean_file, report_path

    worker_count(workers)
    if sfreq is not None and not 0 < sfreq < float("inf"):
        raise ValueError(f"--sfreq {sfreq:g} is not valid. Pass the sampling rate in Hz, such as 250.")
    dataset = inputs[0] if len(inputs) == 1 and bids.is_dataset(inputs[0]) else None

    def accepts(path: Path) -> bool:
        if dataset:
            return bids.is_raw_data(path, dataset) and is_recording(path)
        return is_recording(path, any_table=sfreq is not None)

    single = is_single(inputs, output, accepts)
    if single and format and f".{format}" not in output.name.lower():
        raise ValueError(f"--format {format} contradicts the name {output}. Leave it out.")
    if report and single != (report.suffix.lower() == ".html"):
        advice = "end in .html" if single else "name a folder, as the output does"
        raise ValueError(f"--report {report} must {advice}.")
    job = partial(
        clean_file,
        options={
            "steps": steps or "auto",
            "picks": picks,
            "n_components": n_components,
            "line_freq": line_freq,
            "annotate": not no_annotate,
            "workers": workers,
        },
        sfreq=sfreq,
        report=report and (report.absolute() if scheduler else report),
        folder=None if single else output.absolute(),
        overwrite=overwrite,
    )
    rename = partial(output_name, suffix=format)

    def is_finished(target: Path) -> bool:
        return target.exists() and (not report or report_path(report, target, output).exists())

    code = run_batch(
        inputs,
        output,
        job,
        accepts=accepts,
        overwrite=overwrite,
        rename=rename,
        is_finished=is_finished,
        scheduler=scheduler,
    )
    if dataset:
        bids.write_derivative(dataset, output, overwrite=overwrite)
    return code
