"""A recording as the writers see it: samples in pieces, and annotations timed from the first sample."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from mne.io.constants import FIFF

_PIECE_VALUES = 1 << 21


@dataclass(frozen=True)
class Source:
    """An MNE Raw, Epochs or Evoked (a list of Evoked if the file holds several), with what MNE does not keep.

    `units` names the unit of each channel that is not a voltage, where the file states one.
    """

    path: Path
    inst: Any
    units: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


class Annotation(NamedTuple):
    onset: float
    duration: float
    text: str
    channels: tuple[str, ...]


def marks(raw: Any) -> list[Annotation]:
    """Return the annotations, in seconds from the first sample."""
    return [
        Annotation(note["onset"] - raw.first_time, note["duration"], str(note["description"]), note.get("ch_names", ()))
        for note in raw.annotations
    ]


def start_time(raw: Any) -> datetime | None:
    """Return the time of the first sample."""
    date = raw.info["meas_date"]
    return date and date + timedelta(seconds=raw.first_time)


def in_volts(raw: Any) -> np.ndarray:
    """Annotation the channels that are written in microvolts."""
    return np.array([channel["unit"] == FIFF.FIFF_UNIT_V for channel in raw.info["chs"]]) & ~is_stim(raw)


def is_stim(raw: Any) -> np.ndarray:
    return np.array(raw.get_channel_types()) == "stim"


def pieces(raw: Any, scales: np.ndarray) -> Iterator[np.ndarray]:
    """Yield the recording in order as (time, channels), each channel times its scale."""
    step = max(1, _PIECE_VALUES // raw.info["nchan"])
    for start in range(0, raw.n_times, step):
        yield raw.get_data(start=start, stop=min(start + step, raw.n_times)).T * scales


def write_float32(samples: Iterable[np.ndarray], path: Path) -> None:
    """Write the samples multiplexed and little-endian, as BrainVision and EEGLAB both store them."""
    with path.open("wb") as file:
        for piece in samples:
            file.write(piece.astype("<f4", order="C").data)
