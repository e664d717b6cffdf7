"""From one recording to another, and to a page of what changed."""

import tempfile
from pathlib import Path
from typing import Any

import mne

from denoise.eeg import Cleaner
from denoise.io.recordings import Annotation, check_writable, is_fif, read_recording, write_recording
from denoise.io.safe import check_free
from denoise.jobs import bids
from denoise.jobs.targets import check_not_input
from denoise.progress import Report

_MOST_IN_MEMORY = 8_000_000  # samples


def _is_long(inst: Any) -> bool:
    """A long recording is cleaned as it is written."""
    return isinstance(inst, mne.io.BaseRaw) and inst.n_times * inst.info["nchan"] > _MOST_IN_MEMORY


def report_path(reports: Path, target: Path, folder: Path) -> Path:
    """Return the page of an output in a batch."""
    return reports / f"{target.absolute().relative_to(folder.absolute())}.html"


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
        report = report_path(report, target, folder)
        if target.exists() and not overwrite:  # only the page is missing, and the output must stay
            with tempfile.TemporaryDirectory(prefix=".", dir=target.parent) as scratch:
                settings: dict[str, Any] = {"options": options, "sfreq": sfreq, "folder": None, "overwrite": False}
                return clean_file(source, Path(scratch, target.name), progress, report=report, **settings)
    if report:
        check_not_input(report, source)
        check_free(report, overwrite=overwrite)
    with mne.use_log_level("warning"):
        recording = read_recording(source, sfreq=sfreq)
        check_not_input(target, recording.path)
        check_writable(recording, target, overwrite=overwrite)
        is_list = isinstance(recording.inst, list)
        originals = recording.inst if is_list else [recording.inst]
        bids.apply_sidecars(originals[0], recording.path)
        # Only FIF needs its annotations before its samples, which costs a long recording a second pass.
        marks_later = options["annotate"] and not is_fif(target) and isinstance(originals[0], mne.io.BaseRaw)
        options = options | {"annotate": options["annotate"] and not marks_later}
        cleaners = [Cleaner(**options, progress=progress).fit(inst) for inst in originals]
        cleaned = [
            cleaner.apply(inst, preload=not _is_long(inst)) for cleaner, inst in zip(cleaners, originals, strict=True)
        ]

        def added() -> list[Annotation]:
            spans = cleaners[0].summary_.marked if marks_later else ()
            return recording.filled + [Annotation(span.start, span.stop - span.start, span.label) for span in spans]

        notes = write_recording(cleaned if is_list else cleaned[0], recording, target, added=added, overwrite=overwrite)
        if folder:
            bids.write_channels(cleaned[0].info["bads"], recording.path, target, overwrite=overwrite)
        lines = [line for cleaner in cleaners for line in str(cleaner.summary_).split("\n")]
        lines += [f"note: {note}" for note in recording.notes + notes]
        if report:
            from denoise.report import eeg_report

            # Reading a Raw back is quicker than cleaning it a second time.
            after = read_recording(target).inst if _is_long(originals[0]) else cleaned[0]
            page = eeg_report(originals[0], after, summary=cleaners[0].summary_, title=source.name)
            page.save(report, overwrite=overwrite)
            lines.append(f"report: {report}")
    return "\n  ".join(["cleaned", *lines])
