"""The step called "blinks": blinks, then glances to the side."""

from collections.abc import Sequence

import numpy as np

from denoise.eeg.steps.background import Background
from denoise.eeg.steps.eyes.blinks import Blinks
from denoise.eeg.steps.eyes.saccades import Saccades
from denoise.eeg.steps.sensors import Mark, Sensors

# No two blinks have quite the same field, and sharply tuned spatial filters would magnify the difference.
_RIDGE = 0.03


class Eyes:
    def __init__(
        self, stretches: Sequence[np.ndarray], eog: Sequence[np.ndarray], sensors: Sensors, background: Background
    ) -> None:
        background = background.with_ridge(_RIDGE)
        self.blinks = Blinks(stretches, eog, sensors, background)
        self.saccades = Saccades(stretches, sensors, background)
        counts = {"blinks": self.blinks.count, "sideways eye movements": self.saccades.count}
        seen = " and ".join(f"{count} {kind}" for kind, count in counts.items() if count)
        self.active = bool(seen)
        self.found = f"{seen} in the {background.seconds:.0f} s fitted" if seen else "no blinks"

    def remove(self, data: np.ndarray) -> list[Mark]:
        return [*self.blinks.remove(data), *self.saccades.remove(data)]
