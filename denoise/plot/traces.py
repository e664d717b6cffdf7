"""Signals and recordings before and after: traces, spectra, and where the change fell."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from denoise.plot import style
from denoise.plot.pictures import Shown
from denoise.plot.scalp import Scalp
from denoise.subjects.kinds import RecordingSubject, TraceSubject
from denoise.subjects.survey import Span, TraceSurvey

_MOST_LANES = 12
_MOST_BARS = 24


def method_by_method(figure: Figure, survey: TraceSurvey, results: Sequence[Shown], featured: int) -> Figure:
    """Draw each result and what it removed, on the channel and span that the featured one changed most."""
    subject, channel = survey.subject, int(survey.results[featured].removed_by_channel.argmax())
    span = survey.busiest(survey.results[featured], survey.screenful)[0]
    times, noisy = _times(subject, span), survey.input.read(*span)[channel]
    unit = subject.units[channel]
    figure.set_size_inches(11, 3.6 + 1.15 * len(results))
    upper, lower = figure.subfigures(2, height_ratios=(0.8 + 1.15 * len(results), 2.8), squeeze=False).flat
    grid = upper.subplots(len(results), 2, sharex=True, sharey="col", squeeze=False)
    for (left, right), shown, version in zip(grid, results, survey.results, strict=True):
        values = version.read(*span)[channel]
        lines = {"Noisy input": style.axes(left).plot(times, noisy, color=style.FAINT, linewidth=0.6)[0]}
        if survey.reference:
            lines["Reference"] = left.plot(times, survey.reference.read(*span)[channel], color=style.INK, lw=0.7)[0]
        lines["Result"] = left.plot(times, values, color=style.ACCENT, linewidth=0.9)[0]
        style.axes(right).plot(times, noisy - values, color=style.REMOVED, linewidth=0.6)
        left.set_title(
            f"{style.shortened(shown.label, 40)}: {shown.caption}", loc="left", size=10, pad=3, **style.LITERAL
        )
        right.set_title("Removed", loc="left", size=10, pad=3, color=style.SOFT)
    # Both columns share one scale, unless what was removed is too slight to see on it.
    half, needed = np.ptp(grid[0, 0].get_ylim()) / 2, np.abs(grid[0, 1].get_ylim()).max()
    reach = half if half / 5 < needed < half else needed
    grid[0, 1].set(ylim=(-reach, reach), xlim=times[[0, -1]])
    for ax in grid[-1]:
        ax.set_xlabel(subject.time_label)
    upper.legend(lines.values(), lines, loc="outside upper right", ncols=3, frameon=False, fontsize=9)
    name = style.shortened(subject.names[channel], 40)
    upper.supylabel(name if unit in name else f"{name} ({unit})", size=10, **style.LITERAL)
    spectra(lower.add_subplot(), survey, [shown.label for shown in results], unit)
    return figure


def spectra(ax: Axes, survey: TraceSurvey, labels: Sequence[str], unit: str) -> Figure:
    """Draw the spectrum of each version, averaged over the channels that are in `unit`."""
    ax = style.axes(ax)
    channels = np.array(survey.subject.units) == unit
    curves = [(survey.input, "Input", style.FAINT, 2.5)]
    curves += [(survey.reference, "Reference", style.INK, 1.0)] if survey.reference else []
    for index, (version, label) in enumerate(zip(survey.results, labels, strict=True)):
        curves.append((version, style.shortened(label, 24), style.PALETTE[index % len(style.PALETTE)], 1.0))
    lines = []
    for version, _, colour, width in curves:
        level = 10 * np.log10(np.mean(10 ** (version.spectrum[channels] / 10), axis=0))
        lines += ax.plot(survey.frequencies, level, color=colour, linewidth=width)
    # A filter's stop band can fall without end; it must not squash the rest.
    ax.set_ylim(bottom=max(ax.get_ylim()[0], np.min(lines[0].get_ydata()) - 40))
    ax.set(xlabel=survey.subject.frequency_label, ylabel=f"Power (dB re 1 {unit}²/Hz)" if unit else "Power (dB)")
    ax.set_xmargin(0)
    style.legend(ax, lines, [curve[1] for curve in curves], loc="upper left", bbox_to_anchor=(1, 1))
    return style.figure_of(ax)


def before_and_after(figure: Figure, survey: TraceSurvey, channels: np.ndarray, spans: Sequence[Span]) -> Figure:
    """Draw channels of one unit over the span that changed most, beside what was removed from them."""
    subject, (result,) = survey.subject, survey.results
    most_changed = channels[result.removed_by_channel[channels].argmax()]
    shown = np.union1d(channels[:: -(len(channels) // -_MOST_LANES)], [most_changed])
    span = survey.busiest(result, survey.screenful)[0]
    times, before, after = _times(subject, span), survey.input.read(*span)[shown], result.read(*span)[shown]
    pitch = float(f"{np.nanmedian(np.ptp(before, axis=1)) or 1:.1g}")
    lanes = -pitch * np.arange(len(shown))
    offsets = lanes[:, None] - np.nanmean(before, axis=1, keepdims=True)
    figure.set_size_inches(11, 1.6 + 0.36 * len(shown))
    left, right = map(style.axes, figure.subplots(1, 2, sharex=True, sharey=True))
    handles = [
        left.plot(times, (values + offsets).T, color=colour, linewidth=0.6)[0]
        for values, colour in ((before, style.FAINT), (after, style.ACCENT))
    ]
    right.plot(times, (before - after).T + lanes, color=style.REMOVED, linewidth=0.6)
    for ax, title in ((left, "Before and after"), (right, "Removed; shading marks the artifacts")):
        for start, stop in spans:
            if start < span[1] and stop > span[0]:
                ax.axvspan(*_times(subject, (start, stop + 1))[[0, -1]], color=style.SPAN, linewidth=0)
        ax.set(xlabel=subject.time_label, xlim=times[[0, -1]])
        ax.set_title(title, loc="left", size=10)
    left.set_yticks(lanes, [style.shortened(subject.names[index], 16) for index in shown], **style.LITERAL)
    left.set_ylabel(f"Channels, {pitch:g} {subject.units[shown[0]]} apart")
    style.legend(left, handles, ["Before", "After"], loc="lower right", bbox_to_anchor=(1, 0.99), ncols=2)
    return figure


def removed_by_channel(ax: Axes, survey: TraceSurvey, recording: RecordingSubject, channels: np.ndarray) -> Figure:
    """Draw the amount removed from channels of one type: on the head if they have positions, and otherwise as bars."""
    import mne

    levels = np.sqrt(survey.results[0].removed_by_channel[channels])
    label = style.with_unit("Removed, RMS", recording.units[channels[0]])
    info = mne.pick_info(recording.data.info, recording.picks[channels])
    if scalp := Scalp.of(info):
        ax.figure.colorbar(
            scalp.draw(ax, levels, cmap="Oranges", vlim=(0, levels.max() or 1)), ax=ax, label=label, shrink=0.8
        )
    else:
        largest = np.argsort(levels)[-_MOST_BARS:]
        style.axes(ax).barh(range(len(largest)), levels[largest], color=style.REMOVED)
        names = [style.shortened(info["ch_names"][index], 16) for index in largest]
        ax.set_yticks(range(len(largest)), names, fontsize=8, **style.LITERAL)
        ax.set(xlabel=label, ymargin=0.01)
        if len(largest) < len(levels):
            ax.set_ylabel(f"The {len(largest)} most changed of {len(levels)} channels")
    return style.figure_of(ax)


def _times(subject: TraceSubject, span: Span) -> np.ndarray:
    return subject.start + np.arange(*span) / (subject.sfreq or 1)
