"""The account of what cleaning found and changed."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

import mne

STEPS = ("line", "bursts", "blinks", "sensor")


class Span(NamedTuple):
    """Seconds from a Raw's first sample or, with `epoch` set, on the time axis of that epoch."""

    label: str
    start: float
    stop: float
    epoch: int | None = None


@dataclass(frozen=True)
class StepSummary:
    """One step's findings.

    Attributes
    ----------
    found : str
        What the step recognised, or why it did nothing.
    spans : tuple of Span
        Where it changed the data. It changed nothing elsewhere.
    power_removed : float
        The power of what it subtracted, as a share of the input's power without drift.
    samples_changed : float
        The share of the time that the spans cover.
    """

    found: str
    spans: tuple[Span, ...] = ()
    power_removed: float = 0.0
    samples_changed: float = 0.0

    def __str__(self) -> str:
        if not self.spans:
            return f"{self.found}; nothing removed"
        return f"{self.found}; removed {self.power_removed:.1%} of the power, in {self.samples_changed:.0%} of the time"


@dataclass(frozen=True, repr=False)
class Summary:
    """What each step found and changed. Print it for a plain account.

    Attributes
    ----------
    steps : dict of str to StepSummary
        In the order in which they ran. ``summary["line"]`` is short for ``summary.steps["line"]``.
    unusual : tuple of Span
        Large events that no step recognised as an artifact. They were left as they were.
    """

    steps: dict[str, StepSummary]
    unusual: tuple[Span, ...] = ()
    applied: bool = False
    _clock: "Clock" = field(default_factory=lambda: Clock())

    def __getitem__(self, step: str) -> StepSummary:
        return self.steps[step]

    @property
    def annotations(self) -> mne.Annotations:
        """The spans, named ``denoise/blink`` and so on, for ``raw.set_annotations``. Epochs lie end to end."""
        spans = [*(span for step in self.steps.values() for span in step.spans), *self.unusual]
        return mne.Annotations(
            [self._clock.onset(span) for span in spans],
            [span.stop - span.start for span in spans],
            [f"denoise/{span.label}" for span in spans],
            orig_time=self._clock.date,
        )

    def __repr__(self) -> str:
        lines = [f"{name}: {step if self.applied else step.found}" for name, step in self.steps.items()]
        if self.unusual:
            places = [f"{span.start:.1f} s" if span.epoch is None else f"epoch {span.epoch}" for span in self.unusual]
            more = f" and {len(places) - 5} more" if len(places) > 5 else ""
            lines.append(f"unusual, left as it was: {', '.join(places[:5])}{more}")
        return "\n".join(lines)


@dataclass(frozen=True)
class Clock:
    """Turns sample numbers into a recording's own times."""

    sfreq: float = 1.0
    date: datetime | None = None
    first_time: float = 0.0  # of a Raw, after `date`
    tmin: float = 0.0
    epoch_length: int | None = None

    def span(self, label: str, start: int, stop: int) -> Span:
        epoch, offset = divmod(start, self.epoch_length) if self.epoch_length else (None, start)
        return Span(label, self.tmin + offset / self.sfreq, self.tmin + (offset + stop - start) / self.sfreq, epoch)

    def onset(self, span: Span) -> float:
        earlier = (span.epoch or 0) * (self.epoch_length or 0) / self.sfreq
        return span.start - self.tmin + earlier + (self.first_time if self.date else 0)

    def merged(self, marks: Iterable[tuple[str, int, int]]) -> list[tuple[str, int, int]]:
        """Join marks of one label that touch, but never across epochs."""
        joined: list[tuple[str, int, int]] = []
        for label, start, stop in sorted(marks):
            new_epoch = self.epoch_length and start % self.epoch_length == 0 and joined and start > joined[-1][1]
            if joined and joined[-1][0] == label and start <= joined[-1][2] and not new_epoch:
                joined[-1] = (label, joined[-1][1], max(stop, joined[-1][2]))
            else:
                joined.append((label, start, stop))
        return sorted(joined, key=lambda mark: mark[1])

    def step(self, found: str, marks: list[tuple[str, int, int]], power: float, length: int) -> StepSummary:
        spans = tuple(self.span(*mark) for mark in self.merged(marks))
        changed = sum(stop - start for _, start, stop in self.merged(("", start, stop) for _, start, stop in marks))
        return StepSummary(found, spans, min(power, 1.0), changed / max(length, 1))


def count_labels(spans: Iterable[Span]) -> str:
    return ", ".join(f"{count} {label}" for label, count in Counter(span.label for span in spans).most_common())
