"""The cleaning steps, fitted to an MNE recording: one chain for each group of channels."""

from collections.abc import Sequence

import numpy as np

from denoise.blas import single_threaded_blas
from denoise.eeg.channels import Group, ecg_names, eog_names, parts_of
from denoise.eeg.recording import Recording
from denoise.eeg.steps.chain import Chain
from denoise.eeg.steps.preparing import SHORTEST
from denoise.eeg.steps.sensors import CleaningLog, Stretch

_LEAST = 2.0  # s


class Adaptive:
    def __init__(
        self, recording: Recording, groups: list[Group], steps: Sequence[str], mains: float | None, remember: bool
    ) -> None:
        self.steps, self.fitted_on_average = steps, recording.is_average
        self.labels, self.ecg = [group.label for group in groups], ecg_names(recording.info)
        spans = recording.sample(sum(len(group.names) for group in groups))
        remember = remember and spans == recording.stretches
        self.numbers = {start: number for number, (start, _) in enumerate(spans)} if remember else {}
        beside = [[_read(recording, names, *span) for names in (eog_names(recording.info), self.ecg)] for span in spans]
        self.parts, self.chains = parts_of(groups), []
        with single_threaded_blas():
            for group in groups:
                rows = recording.rows(group.names)
                sample = [
                    Stretch(recording.read_finite(rows, *at), *rest) for at, rest in zip(spans, beside, strict=True)
                ]
                self.chains.append(Chain(sample, group, self._steps_for(group, recording), mains, remember))
        seconds = max(chain.seconds for chain in self.chains)
        if seconds < _LEAST and not recording.is_average:
            raise ValueError(
                f"The recording has {seconds:.1f} s of usable data, and cleaning needs at least {_LEAST:.0f} s. "
                f"BAD spans, flat or missing samples, and stretches or epochs under {SHORTEST} s do not count."
            )
        self.bads = [name for chain in self.chains for name in chain.bads]
        self.marks_spans = any(chain.leftovers for chain in self.chains)
        if not any(getattr(chain.steps.get("heart"), "uses_ecg", False) for chain in self.chains):
            self.ecg = []

    def _steps_for(self, group: Group, recording: Recording) -> list[str]:
        allowed = ["line"] if not group.is_around_head else ["line", "sensor"] if recording.is_average else self.steps
        return [step for step in self.steps if step in allowed]

    def found(self) -> dict[str, str]:
        """Return a sentence for each step, naming the groups if there are several."""
        sentences = {}
        for name in self.steps:
            said = [chain.found(name) for chain in self.chains]
            labelled = (f"{label}: {text}" for label, text in zip(self.labels, said, strict=True))
            sentences[name] = said[0] if len(set(said)) == 1 else "; ".join(labelled)
        return sentences

    def clean(
        self, data: np.ndarray, ignored: np.ndarray, core: slice, recording: Recording, start: int, only_marks: bool
    ) -> list[CleaningLog]:
        """Clean `data`, which begins at sample `start`. With `only_marks`, stop once the marks are known."""
        # Averaging has lowered the noise and blurred the events that single trials were measured for.
        names = ["line"] if recording.is_average and not self.fitted_on_average else self.steps
        names = [name for name in names if not (only_marks and name == "sensor")]
        ecg, logs = _read(recording, self.ecg, start, start + data.shape[1]), []
        for chain, part in zip(self.chains, self.parts, strict=True):
            log = chain.clean(Stretch(data[part], ecg[:0], ecg), ignored[part], core, names, self.numbers.get(start))
            logs.append(log.renumbered(np.arange(part.start, part.stop)))
        return logs


def _read(recording: Recording, names: list[str], start: int, stop: int) -> np.ndarray:
    return recording.read(recording.rows(names), start, stop) if names else np.empty((0, stop - start))
