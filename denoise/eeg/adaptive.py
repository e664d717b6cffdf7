"""The cleaning steps, fitted to an MNE recording: one chain for each group of channels."""

from collections.abc import Sequence

import numpy as np

from denoise.blas import single_threaded_blas
from denoise.eeg.channels import Group, eog_names, parts_of
from denoise.eeg.recording import Recording
from denoise.eeg.steps.chain import SHORTEST, Chain
from denoise.eeg.steps.sensors import CleaningLog

_LEAST = 2.0  # s


class Adaptive:
    def __init__(self, recording: Recording, groups: list[Group], steps: Sequence[str]) -> None:
        self.steps, self.fitted_on_average = steps, recording.is_average
        self.labels = [group.label for group in groups]
        eog_rows = recording.rows(eog_names(recording.info))
        spans = recording.sample(sum(len(group.names) for group in groups))
        eog = [recording.read(eog_rows, *span) if eog_rows else np.empty((0, span[1] - span[0])) for span in spans]
        self.parts, self.chains = parts_of(groups), []
        with single_threaded_blas():
            for group in groups:
                sample = [recording.read_finite(recording.rows(group.names), *span) for span in spans]
                self.chains.append(Chain(sample, eog, group, self._steps_for(group, recording)))
        seconds = max(chain.seconds for chain in self.chains)
        if seconds < _LEAST and not recording.is_average:
            raise ValueError(
                f"The recording has {seconds:.1f} s of usable data, and cleaning needs at least {_LEAST:.0f} s. "
                f"BAD spans, flat or missing samples, and stretches or epochs under {SHORTEST} s do not count."
            )

    def _steps_for(self, group: Group, recording: Recording) -> list[str]:
        allowed = ["line"] if not group.is_around_head else ["line", "sensor"] if recording.is_average else self.steps
        return [step for step in self.steps if step in allowed]

    def found(self) -> dict[str, str]:
        """Return a sentence for each step, naming the groups if there are several."""
        sentences = {}
        for name in self.steps:
            said = [chain.steps[name].found if name in chain.steps else "does not apply" for chain in self.chains]
            labelled = (f"{label}: {text}" for label, text in zip(self.labels, said, strict=True))
            sentences[name] = said[0] if len(set(said)) == 1 else "; ".join(labelled)
        return sentences

    def clean(self, data: np.ndarray, ignored: np.ndarray, core: slice, is_average: bool) -> list[CleaningLog]:
        # Averaging has lowered the noise and blurred the events that single trials were measured for.
        names = ["line"] if is_average and not self.fitted_on_average else self.steps
        pairs = zip(self.chains, self.parts, strict=True)
        return [chain.clean(data[part], ignored[part], core, names) for chain, part in pairs]
