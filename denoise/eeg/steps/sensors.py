"""What the cleaning steps know of the sensors, and what they give back."""

from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np


@dataclass(frozen=True)
class Sensors:
    """Channels that are cleaned together."""

    sfreq: float
    lowpass: float
    # (channels, 3) in metres, x to the right and y to the nose; NaN where unknown.
    positions: np.ndarray
    # Orthonormal columns that span the data: fewer than channels after re-referencing, interpolation or projection.
    subspace: np.ndarray
    is_meg: bool = False

    @property
    def count(self) -> int:
        return len(self.positions)

    @property
    def rank(self) -> int:
        return self.subspace.shape[1]

    def samples(self, seconds: float) -> int:
        return max(1, round(seconds * self.sfreq))

    def confine(self, maps: np.ndarray) -> np.ndarray:
        """Drop the part of each column that lies outside the data's subspace."""
        return maps if self.rank == self.count else self.subspace @ (self.subspace.T @ maps)


class Mark(NamedTuple):
    """Samples of a stretch that a step changed or, with the label UNUSUAL, chose to leave."""

    label: str
    start: int
    stop: int


UNUSUAL = "unusual"


@dataclass
class CleaningLog:
    """What cleaning did to one piece of one group. Energies are in units of the sensor type's usual level."""

    energy: float = 0.0
    removed: dict[str, float] = field(default_factory=dict)
    marks: list[tuple[str, Mark]] = field(default_factory=list)


class Step(Protocol):
    """A step is fitted by its constructor, on stretches of shape (channels, samples)."""

    found: str
    active: bool

    def remove(self, data: np.ndarray) -> list[Mark]:
        """Subtract the artifact from one continuous stretch, in place."""
