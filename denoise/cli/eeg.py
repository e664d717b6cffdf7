"""`denoise eeg`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from denoise.cli.batch import run_batch
from denoise.cli.options import Components, Inputs, Output, Overwrite, Scheduler
from denoise.cli.terminal import Progress
from denoise.jobs.targets import check_not_input, is_single

Step = Literal["line", "blinks", "bursts", "sensor"]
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
    sfreq: float | None = None,
    format: Literal["fif", "edf", "bdf", "vhdr", "set"] | None = None,
    workers: int | None = None,
    scheduler: Scheduler = None,
    overwrite: Overwrite = False,
) -> int:
    """Clean EEG and MEG recordings of mains hum, blinks, bursts and sensor noise.

    Parameters
    ----------
    report
        An HTML page to write, showing what changed. For several inputs, a folder to fill with such pages.
    steps
        The steps to try. By default, all.
    picks
        The channels to clean, by name or by type. By default, EEG and MEG.
    n_components
        Use textbook PCA across channels with this many components, or this share of the variance.
    sfreq
        The sampling rate in Hz of a text file. By default it comes from the header or the timestamps.
    format
        The format of the outputs in a folder. By default each keeps its own, or becomes FIF.
    workers
        Number of threads. By default, one a core.
    """
    from denoise.blocks import worker_count
    from denoise.io.recordings import is_recording, output_name

    worker_count(workers)
    if sfreq is not None and not 0 < sfreq < float("inf"):
        raise ValueError(f"--sfreq {sfreq:g} is not valid. Pass the sampling rate in Hz, such as 250.")
    accepts = partial(is_recording, any_table=sfreq is not None)
    single = is_single(inputs, output, accepts)
    if single and format and f".{format}" not in output.name.lower():
        raise ValueError(f"--format {format} contradicts the name {output}. Leave it out.")
    if report and single != (report.suffix.lower() == ".html"):
        advice = "end in .html" if single else "name a folder, as the output does"
        raise ValueError(f"--report {report} must {advice}.")
    job = partial(
        _job,
        options={"steps": steps or "auto", "picks": picks, "n_components": n_components, "workers": workers},
        sfreq=sfreq,
        report=report and (report.absolute() if scheduler else report),
        folder=None if single else output.absolute(),
        overwrite=overwrite,
    )
    rename = partial(output_name, suffix=format)
    return run_batch(inputs, output, job, accepts=accepts, overwrite=overwrite, rename=rename, scheduler=scheduler)


def _job(
    source: Path,
    target: Path,
    progress: Progress,
    *,
    options: dict[str, Any],
    sfreq: float | None,
    report: Path | None,
    folder: Path | None,
    overwrite: bool,
) -> str:
    import mne

    from denoise.eeg import Cleaner
    from denoise.io.recordings import check_writable, read_recording, write_recording
    from denoise.io.safe import check_free

    if report and folder:
        report = report / f"{target.absolute().relative_to(folder)}.html"
    if report:
        check_not_input(report, source)
        check_free(report, overwrite=overwrite)
    with mne.use_log_level("warning"):
        recording = read_recording(source, sfreq=sfreq)
        check_not_input(target, recording.path)
        check_writable(recording, target, overwrite=overwrite)
        is_list = isinstance(recording.inst, list)
        originals = recording.inst if is_list else [recording.inst]
        cleaners = [Cleaner(**options, progress=progress).fit(inst) for inst in originals]
        cleaned = [
            cleaner.apply(inst, preload=not isinstance(inst, mne.io.BaseRaw))
            for cleaner, inst in zip(cleaners, originals, strict=True)
        ]
        notes = write_recording(cleaned if is_list else cleaned[0], recording, target, overwrite=overwrite)
        lines = [line for cleaner in cleaners for line in str(cleaner.summary_).split("\n")]
        lines += [f"note: {note}" for note in recording.notes + notes]
        if report:
            from denoise.report import eeg_report

            # Reading a Raw back is quicker than cleaning it a second time.
            after = read_recording(target).inst if isinstance(cleaned[0], mne.io.BaseRaw) else cleaned[0]
            page = eeg_report(originals[0], after, summary=cleaners[0].summary_, title=source.name)
            page.save(report, overwrite=overwrite)
            lines.append(f"report: {report}")
    return "\n  ".join(["cleaned", *lines])
