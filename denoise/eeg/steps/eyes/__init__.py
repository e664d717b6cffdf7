"""The step called "blinks". The eyes' fields are decided once a recording; their activity goes whatever its shape."""

from collections.abc import Sequence

import numpy as np

from denoise.eeg.steps.background import Background
from denoise.eeg.steps.eyes.activity import EyeActivity
from denoise.eeg.steps.eyes.sources import FEW, Candidate, candidates
from denoise.eeg.steps.judging import judge
from denoise.eeg.steps.sensors import Mark, Stretch

# No two blinks have quite the same field, and sharply tuned spatial filters would magnify the difference.
RIDGE = 0.03
_MOST_FIELDS = 2  # up and down, and sideways
_CHANNELS_A_FIELD = 3
_SPARSE = 3.0  # log odds on top, over the number of channels: few have no field to tell the eyes from sleep
_PEAKS_WORTH = 2.0  # log odds, for e times as many peaks
_DISTINCT = 0.6  # the largest cosine, against the background, between two fields that count as two


class Eyes:
    def __init__(self, stretches: Sequence[Stretch], background: Background) -> None:
        background = background.with_ridge(RIDGE)
        found = list(candidates(stretches, background))
        limit = judge("eye_fields").limit + _SPARSE / background.sensors.rank
        sure = [each for each in found if judge("eye_fields").odds(each.features) > limit]
        # Periodic discharges may fall into several groups, of which only one shows their rhythm.
        sure = [x.widened() for x in sure if not any(x.resembles(other) and other.is_periodic for other in found)]
        # Of two alike, the one with more peaks has the better field.
        sure.sort(
            key=lambda each: -judge("eye_fields").odds(each.features).item() - _PEAKS_WORTH * np.log(len(each.peaks))
        )
        sources = distinct(sure, background)
        self.activity = EyeActivity(sources, stretches, background) if sources else None
        self.active = bool(sources)
        kinds = dict.fromkeys("blinks" if source.is_blinking else "eye movements" for source in sources)
        self.found = " and ".join(kinds) or "no blinks"

    def remove(self, stretch: Stretch) -> list[Mark]:
        return self.activity.remove(stretch.data) if self.activity else []


def distinct(found: Sequence[Candidate], background: Background) -> list[Candidate]:
    """Keep the first of each set of like fields, and no more than the channels can tell apart."""
    chosen: list[Candidate] = []
    for each in found:
        # A few blinks that coincide with something else have a field of their own too.
        if all(len(each.peaks) >= FEW and abs(each.likeness(x.field[:, None])[0]) < _DISTINCT for x in chosen):
            chosen.append(each)
    return chosen[: int(np.clip(background.sensors.rank // _CHANNELS_A_FIELD, 1, _MOST_FIELDS))]
