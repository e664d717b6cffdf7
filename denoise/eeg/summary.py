"""The account of what cleaning found and changed."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

import mne

from denoise.eeg.steps.sensors import BAD, WHILE_CLEANING, Mark

STEPS = ("line", "channels", "pops", "muscle", "blinks", "heart", "movement", "sensor")
BURSTS = ("pops", "muscle", "movement")  # the steps that "bursts" names
_MOST_LISTED = 5
_COUNTED = {  # how the summary names one and several of each event
    "blink": ("blink", "blinks"),
    "eye movement": ("eye movement", "eye movements"),
    "heartbeat": ("heartbeat", "heartbeats"),
    "glitch": ("glitch", "glitches"),
    "pop": ("pop", "pops"),
    "muscle": ("burst of muscle", "bursts of muscle"),
    "movement": ("movement", "movements"),
}


class Span(NamedTuple):
    """Seconds from a Raw's first sample or, with `epoch` set, on the time axis of that epoch.

    A span that concerns one channel names it. A large event also has its size, as a multiple of the usual range.
    """

    label: str
    start: float
    stop: float
    epoch: int | None = None
    channel: str | None = None
    size: float | None = None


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
    counts : dict of str to int
        The number of events removed, by label.
    """

    found: str
    spans: tuple[Span, ...] = ()
    power_removed: float = 0.0
    samples_changed: float = 0.0
    counts: dict[str, int] = field(default_factory=dict)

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
        In the order in which they ran. ``summary["line"]`` is short for ``summary.steps["line"]``, and
        ``summary["bursts"]`` joins pops, muscle and movement.
    unusual : tuple of Span
        Large events that may be brain activity. They were left as they were, and are not marked.
    marked : tuple of Span
        Artifacts that could not be mended.
    bads : tuple of str
        Bad channels that could not be rebuilt.
    """

    steps: dict[str, StepSummary]
    unusual: tuple[Span, ...] = ()
    applied: bool = False
    _clock: "Clock" = field(default_factory=lambda: Clock())
    marked: tuple[Span, ...] = ()
    bads: tuple[str, ...] = ()
    _bursts: StepSummary | None = None

    def __getitem__(self, step: str) -> StepSummary:
        return self._bursts if step == "bursts" and self._bursts else self.steps[step]

    @property
    def annotations(self) -> mne.Annotations:
        """The spans, named ``denoise/blink`` or ``BAD_denoise``, for ``raw.set_annotations``. Epochs lie end to end."""
        spans = [*(span for step in self.steps.values() for span in step.spans), *self.unusual, *self.marked]
        return mne.Annotations(
            [self._clock.onset(span) for span in spans],
            [span.stop - span.start for span in spans],
            [BAD if span.label == BAD else f"denoise/{span.label}" for span in spans],
            orig_time=self._clock.date,
        )

    def __repr__(self) -> str:
        lines = [f"{name}: {step if self.applied else step.found}" for name, step in self.steps.items()]
        if self.marked:
            seconds = sum(span.stop - span.start for span in self.marked)
            lines.append(f"could not be mended, {seconds:.1f} s in all: {listed(self.marked)}")
        if self.unusual:
            lines.append(f"unusual, left as it was: {listed(self.unusual)}")
        return "\n".join(lines)


def listed(spans: Sequence[Span], most: int = _MOST_LISTED) -> str:
    """Say where the first few spans lie, each with its channel and size."""
    places = [
        f"{span.start:.1f} s"
        + ("" if span.epoch is None else f" of epoch {span.epoch}")
        + (f" ({span.channel}, {span.size:.0f} times the usual)" if span.size else "")
        for span in spans[:most]
    ]
    return ", ".join(places) + (f" and {len(spans) - most} more" if len(spans) > most else "")


@dataclass(frozen=True)
class Clock:
    """Turns marks into a recording's own times."""

    sfreq: float = 1.0
    date: datetime | None = None
    first_time: float = 0.0  # of a Raw, after `date`
    tmin: float = 0.0
    epoch_length: int | None = None
    names: Sequence[str] = ()  # of the channels that marks refer to

    def span(self, mark: Mark) -> Span:
        epoch, offset = divmod(mark.start, self.epoch_length) if self.epoch_length else (None, mark.start)
        start, stop = (self.tmin + sample / self.sfreq for sample in (offset, offset + mark.stop - mark.start))
        return Span(
            mark.label, start, stop, epoch, None if mark.channel is None else self.names[mark.channel], mark.size
        )

    def onset(self, span: Span) -> float:
        earlier = (span.epoch or 0) * (self.epoch_length or 0) / self.sfreq
        return span.start - self.tmin + earlier + (self.first_time if self.date else 0)

    def merged(self, marks: Iterable[Mark]) -> list[Mark]:
        """Join marks of one label that touch, but never across epochs. Without a size, the channel must agree too."""

        def kind(mark: Mark) -> tuple[str, int]:
            return mark.label, -1 if mark.channel is None or mark.size else mark.channel

        joined: list[Mark] = []
        for mark in sorted(marks, key=lambda mark: (kind(mark), mark.start)):
            last = joined[-1] if joined else mark
            new_epoch = self.epoch_length and mark.start % self.epoch_length == 0 and mark.start > last.start
            if joined and kind(last) == kind(mark) and mark.start <= last.stop and not new_epoch:
                larger = max(last, mark, key=lambda each: each.size or 0)
                joined[-1] = larger._replace(start=last.start, stop=max(mark.stop, last.stop))
            else:
                joined.append(mark)
        return sorted(joined, key=lambda mark: mark.start)

    def spans(self, marks: Iterable[Mark]) -> tuple[Span, ...]:
        return tuple(map(self.span, self.merged(marks)))

    def step(self, found: str, marks: list[Mark], power: float, length: int) -> StepSummary:
        """Sum up a step. Where it removed events, their numbers take the place of what its fit found."""
        changed = sum(mark.stop - mark.start for mark in self.merged(Mark("", each.start, each.stop) for each in marks))
        # A long burst is judged in parts, and counts once.
        single = [mark for mark in marks if mark.counts and mark.label not in BURSTS]
        events = single + self.merged(mark for mark in marks if mark.label in BURSTS)
        counts = dict(Counter(mark.label for mark in events if mark.label in _COUNTED).most_common())
        said = ", ".join(f"{count} {_COUNTED[label][count > 1]}" for label, count in counts.items())
        if mended := sorted({self.names[mark.channel or 0] for mark in events if mark.label == "bad channel"}):
            said = f"{', '.join(mended)} mended in places"
            said = said if found.startswith("no ") else f"{found}; {said}"
        elif "heartbeat" in counts:
            said = f"{said}; {found}"
        found = said or found.replace(WHILE_CLEANING, "none found")
        return StepSummary(found, self.spans(marks), min(power, 1.0), changed / max(length, 1), counts)
