"""What the cleaning steps know of the sensors, what they are given, and what they give back."""

from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np

from denoise.eeg.steps.head import Head

TINY = 1e-30  # keeps a ratio or a logarithm finite on silence
FEWEST_FOR_A_FIELD = 8  # channels that it takes to tell a field from the brain's


@dataclass(frozen=True)
class Sensors:
    """Channels that are cleaned together."""

    sfreq: float
    lowpass: float
    head: Head
    # Orthonormal columns that span the data: fewer than channels after re-referencing, interpolation or projection.
    subspace: np.ndarray
    # Without a reference, as from a BioSemi amplifier, a signal that all channels share dwarfs the rest.
    is_floating: bool = False

    @property
    def count(self) -> int:
        return len(self.subspace)

    @property
    def rank(self) -> int:
        return self.subspace.shape[1]

    def samples(self, seconds: float) -> int:
        return max(1, round(seconds * self.sfreq))

    def confine(self, maps: np.ndarray) -> np.ndarray:
        """Drop the part of each column that lies outside the data's subspace."""
        return maps if self.rank == self.count else self.subspace @ (self.subspace.T @ maps)

    def alone(self, channels: int | np.ndarray) -> np.ndarray:
        """Return, as columns, the fields of what happens at single electrodes."""
        return self.confine(np.eye(self.count)[:, np.atleast_1d(channels)])

    def referenced(self, data: np.ndarray) -> np.ndarray:
        """Return the data as it is or, if it has no reference, against the mean of the channels."""
        return data - data.mean(axis=0) if self.is_floating else data


class Stretch(NamedTuple):
    """Unbroken (channels, samples) in the steps' units, with the EOG and ECG channels that were recorded beside it."""

    data: np.ndarray
    eog: np.ndarray
    ecg: np.ndarray


class Mark(NamedTuple):
    """Samples of a stretch that a step changed or, with the label BAD or UNUSUAL, could not mend or chose to leave."""

    label: str
    start: int
    stop: int
    channel: int | None = None
    size: float | None = None  # times the usual range
    counts: bool = True  # as one event; not so a mark that only widens another

    def moved(self, samples: int) -> "Mark":
        return self._replace(start=self.start + samples, stop=self.stop + samples)


BAD, UNUSUAL = "BAD_denoise", "unusual"
WHILE_CLEANING = "looked for while cleaning"  # what the fit says of artifacts that come singly


@dataclass
class CleaningLog:
    """What cleaning did to one piece of one group. Energies are in units of the sensor type's usual level."""

    energy: float = 0.0
    removed: dict[str, float] = field(default_factory=dict)
    marks: list[tuple[str, Mark]] = field(default_factory=list)

    def renumbered(self, rows: np.ndarray) -> "CleaningLog":
        """Return the log with each mark's channel looked up in `rows`."""
        marks = [(name, m if m.channel is None else m._replace(channel=int(rows[m.channel]))) for name, m in self.marks]
        return CleaningLog(self.energy, self.removed, marks)


class Step(Protocol):
    """A step is fitted by its constructor, on a list of stretches."""

    found: str
    active: bool

    def remove(self, stretch: Stretch) -> list[Mark]:
        """Subtract the artifact from one stretch, in place."""
