"""From one recording to another, and to a page of what changed."""

from pathlib import Path
from typing import Any

import mne

from denoise.eeg import Cleaner
from denoise.io.recordings import check_writable, read_recording, write_recording
from denoise.io.safe import check_free
from denoise.jobs.targets import check_not_input
from denoise.progress import Report


def clean_file(
    source: Path,
    target: Path,
    progress: Report,
    *,
    options: dict[str, Any],
    sfreq: float | None,
    report: Path | None,
    folder: Path | None,
    overwrite: bool,
) -> str:
    """Read, clean and write one recording, and say what each step did."""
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
