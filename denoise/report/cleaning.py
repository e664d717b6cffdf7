"""What cleaning did to one recording, as a page or as part of an `mne.Report`."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from denoise.eeg.summary import BURSTS, listed
from denoise.plot import style, traces
from denoise.report.pages.page import Exhibit, Page, render
from denoise.report.pages.table import Heading, ScoreTable
from denoise.report.pages.trace_view import trace_view
from denoise.subjects.kinds import RecordingSubject, subject_of
from denoise.subjects.survey import Span, TraceSurvey


def eeg_report(before: Any, after: Any, *, summary: Any = None, title: str | None = None) -> "CleaningReport":
    """Show what cleaning changed: traces, spectra, the spans touched and the channels that lost most.

    Parameters
    ----------
    before, after : Raw, Epochs or Evoked
        The same recording. A Raw need not be preloaded, and is read piece by piece.
    summary : optional
        The `summary_` of the `eeg.Cleaner` that made `after`. It adds each step's findings and marks their spans.
    title : str, optional

    Examples
    --------
    >>> import mne
    >>> noise = np.random.default_rng(0).normal(scale=1e-5, size=(4, 2000))
    >>> raw = mne.io.RawArray(noise, mne.create_info(4, 200, "eeg"), verbose="error")
    >>> report = eeg_report(raw, raw.copy().filter(None, 40, verbose="error"))
    >>> [exhibit.title for exhibit in report.figures()]
    ['Before and after', 'Spectrum', 'Removed from each channel']
    """
    recording = subject_of(before)
    if not isinstance(recording, RecordingSubject):
        raise ValueError(f"before is a {type(before).__name__}. Pass a Raw, Epochs or Evoked, or use compare.")
    return CleaningReport(recording, after, summary, title or "Cleaning report")


class CleaningReport:
    """The result of `eeg_report`. `save` writes a page, `add_to` joins an `mne.Report`, and a notebook shows it."""

    def __init__(self, recording: RecordingSubject, after: Any, summary: Any, title: str) -> None:
        self.recording, self.summary, self.title = recording, summary, title
        self.survey = TraceSurvey(recording, [after])

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> Path:
        """Write the page, whole or not at all. An existing file is replaced only with `overwrite`."""
        viewer = trace_view(self.survey, ["Cleaned"], 0, spans=self._spans())
        figures = [self._by_channel(*group) for group in self._groups()]
        page = Page(self.title, f"{self.recording.describe()}.", viewer, self._table(), None, figures, self._notes())
        return page.save(path, overwrite=overwrite)

    def figures(self) -> list[Exhibit]:
        """Return three figures for each sensor type. Each has a `title`, a `caption` and its matplotlib `figure`."""
        spans = self._spans()
        spans = self.survey.spans(self.survey.results[0]) if spans is None else spans
        exhibits = []
        for suffix, channels in self._groups():
            lanes = traces.before_and_after(style.unlisted_figure(), self.survey, channels, spans)
            unit = self.recording.units[channels[0]]
            spectra = traces.spectra(style.unlisted_figure().add_subplot(), self.survey, ["Cleaned"], unit)
            exhibits += [
                Exhibit(f"Before and after{suffix}", "The span that changed most.", lanes),
                Exhibit(f"Spectrum{suffix}", "The mean over the channels.", spectra),
                self._by_channel(suffix, channels),
            ]
        return exhibits

    def add_to(self, report: Any, *, section: str = "Denoising", tags: tuple[str, ...] = ("denoise",)) -> None:
        """Add the steps' findings and the figures to an `mne.Report`."""
        if table := self._table():
            report.add_html(render("notebook.html", table=table, figures=[]), table.title, section=section, tags=tags)
        for exhibit in self.figures():
            report.add_figure(exhibit.figure, exhibit.title, caption=exhibit.caption, section=section, tags=tags)

    def _repr_html_(self) -> str:
        return render("notebook.html", table=self._table(), figures=self.figures())

    def _groups(self) -> list[tuple[str, np.ndarray]]:
        """Return each sensor type's channels, with the words that tell its figures apart."""
        kinds, types = list(dict.fromkeys(self.recording.types)), np.array(self.recording.types)
        return [(f" ({kind})" if len(kinds) > 1 else "", np.flatnonzero(types == kind)) for kind in kinds]

    def _by_channel(self, suffix: str, channels: np.ndarray) -> Exhibit:
        figure = traces.removed_by_channel(style.unlisted_figure().add_subplot(), self.survey, self.recording, channels)
        caption = "Blinks show at the front, muscle at the rim, and a poor electrode as a single spot."
        return Exhibit(f"Removed from each channel{suffix}", caption, figure)

    def _spans(self) -> list[Span] | None:
        """Return the samples in which a step acted, leaving out steps that act throughout."""
        if self.summary is None:
            return None
        recording = self.recording
        per_epoch = len(recording.data.times) if recording.is_epochs else 0
        origin = 0 if recording.is_raw else recording.data.tmin

        def sample(seconds: float, epoch: int | None) -> int:
            return per_epoch * (epoch or 0) + round((seconds - origin) * recording.sfreq)

        steps = [step for name, step in self.summary.steps.items() if name in ("blinks", *BURSTS)]
        return [(sample(s.start, s.epoch), sample(s.stop, s.epoch)) for step in steps for s in step.spans]

    def _table(self) -> ScoreTable | None:
        if self.summary is None:
            return None
        shares = [Heading("Power removed", ".2%"), Heading("Samples changed", ".1%")]
        table = ScoreTable("What each step did", [Heading("Step"), *shares, Heading("Finding")])
        for name, step in self.summary.steps.items():
            table.add([name, step.power_removed, step.samples_changed, step.found])
        return table

    def _notes(self) -> dict[str, str]:
        notes = {
            "Removed": "Input minus result. It should hold hum, blinks, muscle and hiss, and no rhythm or response.",
            "Channels": "Good EEG and MEG channels are shown. Bad, trigger and other channels stay as they were.",
        }
        if self.summary is not None and self.summary.marked:
            notes["Could not be mended"] = f"Artifacts that are still large, at {listed(self.summary.marked, 20)}."
        if self.summary is not None and (unusual := self.summary.unusual):
            notes["Unusual, and left alone"] = f"Large events that may be the brain's, at {listed(unusual, 20)}."
        return notes
