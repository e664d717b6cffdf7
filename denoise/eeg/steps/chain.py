"""The steps in order, for one group of channels, on plain arrays."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from denoise.dsp.courses import runs
from denoise.dsp.gaps import fill_gaps
from denoise.eeg.channels import Group
from denoise.eeg.steps.background import Background
from denoise.eeg.steps.bursts.leftovers import Leftovers
from denoise.eeg.steps.bursts.movement import Movement
from denoise.eeg.steps.bursts.muscle import Muscle
from denoise.eeg.steps.bursts.pops import Pops
from denoise.eeg.steps.electrodes import MOSTLY, Electrodes, can_rebuild, interpolation, is_reference
from denoise.eeg.steps.eyes import Eyes
from denoise.eeg.steps.heart import Heart
from denoise.eeg.steps.line import Line
from denoise.eeg.steps.preparing import Bridged, Preparation, bridged_parts, missing_samples, usual_changes
from denoise.eeg.steps.sensor_noise import SensorNoise
from denoise.eeg.steps.sensors import BAD, CleaningLog, Mark, Sensors, Step, Stretch
from denoise.eeg.summary import BURSTS

_DRIFT_BLOCK = 4.0  # s
_MARKING = {"channels", *BURSTS}  # with any of these steps, what they leave is marked


class _Passage:
    """One stretch on its way through the steps, with what each has done to its `inner` samples."""

    def __init__(self, stretch: Stretch, inner: slice, sensors: Sensors, is_logged: bool = True) -> None:
        self.stretch, self.inner = stretch, inner
        self.marks: list[tuple[str, Mark]] = []
        self.removed: dict[str, float] = {}
        self.energy = _energy_without_drift(stretch.data[:, inner], sensors) if is_logged else 0.0
        self.original = self._before = stretch.data.copy() if is_logged else stretch.data[:0]

    def advance(self, name: str, steps: dict[str, Step]) -> None:
        marks = steps[name].remove(self.stretch) if steps[name].active else []
        self.marks += [(name, mark) for mark in marks]
        if marks and len(self.original):
            energy = _energy(self._before[:, self.inner] - self.stretch.data[:, self.inner])
            self.removed[name], self._before = self.removed.get(name, 0) + energy, self.stretch.data.copy()
        # A jump in huge hum splashes over the spectrum, and hum is only cut down to the floor around it. Once the
        # splash has gone as muscle, there is more to cut.
        if marks and name == "muscle" and isinstance(line := steps.get("line"), Line) and line.is_huge:
            self.advance("line", steps)


class Chain:
    """Fits each step on what the steps before it leave. It empties `sample`, to free the memory early.

    With `remember`, it keeps what fitting has cleaned on the way, so that the same samples need not be cleaned again.
    """

    def __init__(
        self, sample: list[Stretch], group: Group, steps: Sequence[str], mains: float | None, remember: bool
    ) -> None:
        self.group, self.names, self.mains = group, steps, mains
        self.steps: dict[str, Step] = {}
        self.leftovers: Leftovers | None = None
        self.done: dict[int, list[tuple[Bridged, _Passage]]] = {}  # by the number of the stretch in the sample
        self.faults: dict[int, str] = {}  # the channels that are bad throughout, and how
        self.rebuilt = np.zeros(len(group.names), bool)
        masks = [missing_samples(stretch.data, group.sfreq) for stretch in sample]
        absent = np.hstack([np.zeros((len(group.names), 0), bool), *masks])
        absent = absent[:, ~absent.all(axis=0)]
        self.live = absent.sum(axis=1) < MOSTLY * absent.shape[1]
        parts = self._parts(sample, masks)
        self.seconds = sum(part.values.shape[1] for _, part in parts) / group.sfreq
        if not parts:
            return
        stretches = self._prepare(sample, parts)
        if "channels" in steps:
            stretches = self._check_channels(sample, parts, stretches)
        remember = remember and len(parts[0][1].values) == self.sensors.count
        under_way = [
            _Passage(stretch, slice(0, stretch.data.shape[1]), self.sensors, remember) for stretch in stretches
        ]
        for (index, part), run in zip(parts, under_way, strict=True) if remember else ():
            self.done.setdefault(index, []).append((part, run))
        sample.clear()
        del parts, masks
        self._fit_steps(under_way, remember)

    def _parts(self, sample: list[Stretch], masks: list[np.ndarray]) -> list[tuple[int, Bridged]]:
        rows = slice(None) if self.live.all() else self.live  # a slice saves a copy
        return [
            (index, part)
            for index, (stretch, mask) in enumerate(zip(sample, masks, strict=True))
            for part in (bridged_parts(stretch.data[rows], mask[rows], self.group.sfreq) if self.live.any() else [])
        ]

    def _prepare(self, sample: list[Stretch], parts: list[tuple[int, Bridged]]) -> list[Stretch]:
        self.preparation = Preparation([part for _, part in parts], self.group.of(self.live))
        self.sensors = self.preparation.sensors
        return [self._stretch(sample[index], part) for index, part in parts]

    def _stretch(self, whole: Stretch, part: Bridged) -> Stretch:
        return Stretch(self.preparation.prepared(part), whole.eog[:, part.span], whole.ecg[:, part.span])

    def _check_channels(
        self, sample: list[Stretch], parts: list[tuple[int, Bridged]], stretches: list[Stretch]
    ) -> list[Stretch]:
        """Find the channels that never work. Those that can be rebuilt take no part in the other steps."""
        self.steps["channels"] = electrodes = Electrodes([stretch.data for stretch in stretches], self.sensors)
        rows, head = np.flatnonzero(self.live), self.group.head
        for channel in np.flatnonzero(~self.live).tolist():
            values = np.concatenate([stretch.data[channel] for stretch in sample])
            if np.isnan(values).mean() < MOSTLY:
                self.faults[channel] = "flat" if np.nanmin(values) == np.nanmax(values) else "railed"
        self.faults |= {
            int(rows[index]): electrodes.survey.fault(int(index))
            for index in np.flatnonzero(electrodes.failing >= MOSTLY)
        }
        if not (self.faults and head.is_mapped):
            return stretches
        self.is_averaged = self.preparation.is_averaged
        zero = np.array(
            [not any(stretch.data[channel].any() for stretch in sample) for channel in range(len(self.live))]
        )
        if zero.sum() == 1 and not self.is_averaged:
            changes = usual_changes([part for _, part in parts], self.group.sfreq)
            for channel in np.flatnonzero(zero & is_reference(head, ~self.live, changes)).tolist():
                del self.faults[channel]
        bad = np.isin(np.arange(len(self.live)), list(self.faults))
        n_unknown = int(np.sum((bad | ~self.live) & head.placed))
        self.rebuilt = bad & head.is_on_scalp & can_rebuild(n_unknown, int(head.placed.sum()))
        if not (self.rebuilt & self.live).any():
            return stretches
        keep, self.live = ~self.rebuilt[self.live], self.live & ~self.rebuilt
        parts = [(index, replace(part, values=part.values[keep], holes=part.holes[keep])) for index, part in parts]
        stretches = self._prepare(sample, parts)
        self.steps["channels"] = Electrodes([stretch.data for stretch in stretches], self.sensors)
        return stretches

    @property
    def bads(self) -> list[str]:
        """The channels that are bad throughout and cannot be rebuilt."""
        return [self.group.names[channel] for channel in sorted(self.faults) if not self.rebuilt[channel]]

    def found(self, name: str) -> str:
        if name == "channels" and self.faults:
            fates = {"rebuilt": self.rebuilt, "listed as bad": ~self.rebuilt}
            named = {
                fate: ", ".join(
                    f"{self.group.names[row]} ({how})" for row, how in sorted(self.faults.items()) if rows[row]
                )
                for fate, rows in fates.items()
            }
            return "; ".join(f"{names} {fate}" for fate, names in named.items() if names)
        return self.steps[name].found if name in self.steps else "does not apply"

    def _fit_steps(self, under_way: list[_Passage], remember: bool) -> None:
        stretches = [run.stretch for run in under_way]
        arrays, background = [stretch.data for stretch in stretches], None
        names = [name for name in self.names if name != "sensor"]
        is_marking = bool(_MARKING & set(names))
        for name in names:
            if name == "line":
                self.steps[name] = Line(arrays, self.sensors, self.mains)
            elif name != "channels":
                background = background or Background(arrays, self.sensors)
                self.steps[name] = _fitted(name, stretches, background)
            for run in under_way if remember or is_marking or name != self.names[-1] else ():
                run.advance(name, self.steps)
        if is_marking:
            trusted = ~np.isin(np.flatnonzero(self.live), list(self.faults))
            self.leftovers = Leftovers(stretches, background or Background(arrays, self.sensors), trusted)
        if "sensor" in self.names:
            self.steps["sensor"] = SensorNoise(arrays, self.sensors, remember)

    def clean(
        self, stretch: Stretch, ignored: np.ndarray, core: slice, names: Sequence[str], number: int | None
    ) -> CleaningLog:
        """Clean one stretch in place. Rows marked `ignored` are neither used nor changed; only `core` is logged.

        `number` is the stretch's place in the sample, if it is one of those.
        """
        log, data, rows = CleaningLog(), stretch.data, np.flatnonzero(self.live)
        names = [name for name in self.names if name in names and name in self.steps]
        if not names:
            return log
        stored = data[rows]
        stuck = missing_samples(stored, self.group.sfreq)
        missing = stuck | ignored[rows, None]
        stuck &= ~(np.isnan(stored) | ignored[rows, None])
        done = self.done.pop(number, []) if number is not None else []
        for part, run in done or ((part, None) for part in bridged_parts(stored, missing, self.group.sfreq)):
            inner = slice(
                *(
                    int(np.clip(end, part.span.start, part.span.stop)) - part.span.start
                    for end in (core.start, core.stop)
                )
            )
            if run is None:
                run = _Passage(self._stretch(stretch, part), inner, self.sensors)
                for name in (name for name in names if name != "sensor"):
                    run.advance(name, self.steps)
            marks = self._finish(run, part, names, log)
            kept = part.holes.copy()
            if "channels" in names and kept.any():
                mended = stuck[:, part.span] & can_rebuild(kept.sum(axis=0), self.sensors.rank)
                kept &= ~mended
                stuck[:, part.span] &= ~mended
                for row in np.flatnonzero(mended.any(axis=1)).tolist():
                    marks += [("channels", Mark("bad channel", *span, row)) for span in runs(mended[row])]
            data[rows, part.span] = np.where(kept, data[rows, part.span], part.values) if kept.any() else part.values
            log.marks += [(name, mark.moved(part.span.start)) for name, mark in marks]
        if self.leftovers and "channels" in names:
            log.marks += [("", Mark(BAD, *span)) for span in runs(stuck[self.leftovers.trusted].any(axis=0))]
        log = log.renumbered(rows)
        if "channels" in names and (self.rebuilt & ~ignored).any():
            self._rebuild(data, ignored, core, log)
        return log

    def _finish(self, run: _Passage, part: Bridged, names: Sequence[str], log: CleaningLog) -> list[tuple[str, Mark]]:
        """Mark what is left, remove sensor noise, and take all that the steps removed from the part's own values."""
        log.energy += run.energy
        leftovers = self.leftovers if _MARKING & set(names) else None
        marks = [("", mark) for mark in leftovers.marks(run.stretch.data)] if leftovers else []
        if "sensor" in names:
            run.advance("sensor", self.steps)
        if run.marks:
            run.original -= run.stretch.data
            part.values -= self.sensors.confine(run.original) * self.preparation.scales
        marks += run.marks
        for name, energy in run.removed.items():
            log.removed[name] = log.removed.get(name, 0) + energy
        for pulse, taken in part.pulses:
            if pulse.is_glitch and "pops" in names:
                marks.append(("pops", Mark("glitch", pulse.start, pulse.stop)))
                if run.inner.start <= pulse.start < run.inner.stop:
                    energy = _energy(taken / self.preparation.scales[pulse.channels])
                    log.removed["pops"], log.energy = log.removed.get("pops", 0) + energy, log.energy + energy
            else:
                part.values[pulse.channels, pulse.start : pulse.stop] += taken
                if leftovers and leftovers.trusted[pulse.channels].any():
                    marks.append(("", Mark(BAD, pulse.start, pulse.stop)))
        return marks

    def _rebuild(self, data: np.ndarray, ignored: np.ndarray, core: slice, log: CleaningLog) -> None:
        unknown, rows = ~self.live | ignored, self.rebuilt & ~ignored
        known = fill_gaps(data[~unknown], linear=True)
        change = interpolation(self.group.head, unknown)[rows] @ known - data[rows]
        data[rows] += change
        if self.is_averaged:  # the average holds a share of the bad channel, and so does every other channel
            data[~ignored & (self.live | rows)] -= np.nan_to_num(change).sum(axis=0) / np.sum(self.live | rows)
        scaled = np.nan_to_num(change[:, core]) / np.median(self.preparation.scales)
        energy = _energy_without_drift(scaled, self.sensors)
        log.removed["channels"], log.energy = log.removed.get("channels", 0) + energy, log.energy + energy
        whole = (Mark("bad channel", 0, data.shape[1], row, counts=False) for row in np.flatnonzero(rows).tolist())
        log.marks += [("channels", mark) for mark in whole]


def _fitted(name: str, stretches: list[Stretch], background: Background) -> Step:
    if name in ("muscle", "movement"):
        return Muscle(background) if name == "muscle" else Movement(background)
    if name == "pops":
        return Pops(stretches, background)
    return Eyes(stretches, background) if name == "blinks" else Heart(stretches, background)


def _energy(data: np.ndarray) -> float:
    return float(np.vecdot(data, data).sum())


def _energy_without_drift(data: np.ndarray, sensors: Sensors) -> float:
    block = sensors.samples(_DRIFT_BLOCK)
    parts = (data[:, start : start + block] for start in range(0, data.shape[1], block))
    return float(sum(_energy(x) - np.sum(x.sum(axis=1) ** 2) / x.shape[1] for x in parts))
