"""What the page's trace viewer needs, at a size that opens quickly whatever the recording's length."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from denoise.report.pages.packing import pack
from denoise.subjects.survey import Span, TraceSurvey, Version

_VALUES = 5_000_000  # in all versions together: about 7 MB of page
_MOST_EXCERPTS = 12


def trace_view(
    survey: TraceSurvey, labels: Sequence[str], featured: int, *, spans: Sequence[Span] | None = None
) -> dict[str, Any]:
    """Return every sample of each version or, for a long recording, its outline and excerpts in full.

    `spans` are those that the featured method itself reports; by default they are found from what was removed.
    """
    subject, lead = survey.subject, survey.results[featured]
    versions = [survey.input, *([survey.reference] if survey.reference else []), *survey.results]
    stretches, opening = _stretches(survey, lead, _VALUES // (len(versions) * len(subject.names)))
    whole = stretches == [(0, subject.length)]
    samples = {version: [version.read(*stretch) for stretch in stretches] for version in versions}
    # Far finer than the wiggle from one sample to the next, in the input or in a result that has lost a strong hum.
    wiggles = [np.nan_to_num(np.abs(np.diff(samples[version][0]))).mean(axis=1) for version in (survey.input, lead)]
    step = np.minimum(wiggles[0], 4 * np.where(wiggles[1], wiggles[1], np.inf)) / 32

    def layer(version: Version, label: str) -> dict[str, Any]:
        return {
            "label": label,
            "stretches": [pack(values, step, (1,)) for values in samples[version]],
            "outlines": {} if whole else {part: pack(version.outline(part), 4 * step, (1,)) for part in version.bounds},
            "spectrum": pack(version.spectrum, 0.05, (1,)),
        }

    def method(version: Version, label: str) -> dict[str, Any]:
        activity = np.sqrt(survey.activity(version, survey.bin))
        return layer(version, label) | {
            "spans": spans if spans is not None and version is lead else survey.spans(version),
            "activity": np.round(activity / (activity.max() or 1), 2).tolist(),
        }

    excerpted = (
        "To keep the page small, it holds every sample of the excerpts (black marks) and the outline of the rest."
    )
    return {
        "kind": "traces",
        "length": subject.length,
        "rate": subject.sfreq or 1,
        "start": subject.start,
        "bin": survey.bin,
        "channels": [{"name": name, "unit": unit} for name, unit in zip(subject.names, subject.units, strict=True)],
        "firstChannel": int(lead.removed_by_channel.argmax()),
        "stretches": stretches,
        "opening": (opening[0], opening[1] - 1),
        "input": layer(survey.input, "Input"),
        "reference": survey.reference and layer(survey.reference, "Reference"),
        "methods": [method(*pair) for pair in zip(survey.results, labels, strict=True)],
        "featured": featured,
        "frequencies": survey.frequencies.tolist(),
        "timeLabel": subject.time_label,
        "frequencyLabel": subject.frequency_label,
        "spanLabel": "Changed most" if spans is None else "Changed for a blink or burst",
        "note": "" if whole else excerpted,
    }


def _stretches(survey: TraceSurvey, lead: Version, budget: int) -> tuple[list[Span], Span]:
    """Return the spans to hold in full, and the one to open on: half the most changed, and half spread evenly."""
    if survey.subject.length <= max(budget, 256):
        return [(0, survey.subject.length)], survey.busiest(lead, survey.screenful)[0]
    count = int(np.clip(budget // survey.screenful, 2, _MOST_EXCERPTS))
    ranked = survey.busiest(lead, max(min(budget // count, 3 * survey.screenful), 64))
    rest = sorted(ranked[count // 2 :])
    spread = [rest[index] for index in np.linspace(0, len(rest) - 1, count - count // 2).astype(int)] if rest else []
    return sorted({*ranked[: count // 2], *spread}), ranked[0]
