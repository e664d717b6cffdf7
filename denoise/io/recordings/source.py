"""A recording as the writers see it: samples in pieces, and annotations timed from the first sample."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

import mne
import numpy as np
from mne.io.constants import FIFF

_PIECE_VALUES = 1 << 21
# Micro is also met as UTF-8 and Shift JIS that were read as Latin-1.
_PREFIXES = {"": 1.0, "m|milli": 1e-3, "u|µ|μ|micro|Âµ|Î¼|\x83Ê": 1e-6, "n|nano": 1e-9}


class Annotation(NamedTuple):
    onset: float
    duration: float
    text: str
    channels: tuple[str, ...] = ()


Added = Callable[[], list[Annotation]]  # a lazily cleaned recording knows them only once its samples have been read


@dataclass(frozen=True)
class Source:
    """An MNE Raw, Epochs or Evoked (a list of Evoked if the file holds several), with what MNE does not keep."""

    path: Path
    inst: Any
    units: dict[str, str] = field(default_factory=dict)  # of the channels that are not voltages
    notes: list[str] = field(default_factory=list)
    # Writes the file again with (cleaned, added, path), and returns notes.
    copy: Callable[[Any, Added, Path], list[str]] | None = None
    only_in_a_copy: str = ""
    filled: list[Annotation] = field(default_factory=list)  # lost samples, marked after cleaning so as not to split it


class ComputedRaw(mne.io.BaseRaw):
    """A Raw with the description of `raw`, whose samples `read(start, stop)` gives."""

    def __init__(self, raw: Any, read: Callable[[int, int], np.ndarray]) -> None:
        info = raw.info.copy()
        for channel in info["chs"]:
            channel.update(cal=1.0, range=1.0)
        super().__init__(info, last_samps=[raw.last_samp], filenames=raw.filenames, raw_extras=[{"read": read}])
        self.set_annotations(raw.annotations)

    def _read_segment_file(
        self, data: np.ndarray, idx: Any, fi: int, start: int, stop: int, cals: Any, mult: np.ndarray | None
    ) -> None:
        """The hook that MNE documents for readers."""
        samples = self._raw_extras[fi]["read"](start, stop)[idx]
        data[:] = samples if mult is None else mult @ samples


def rescaled(raw: Any, factors: np.ndarray) -> ComputedRaw:
    """Return `raw` with each channel times its factor, and trigger codes free of the rounding that this brings."""
    stim = is_stim(raw)

    def read(start: int, stop: int) -> np.ndarray:
        samples = raw.get_data(start=start, stop=stop) * factors[:, None]
        samples[stim] = samples[stim].round(3)
        return samples

    return ComputedRaw(raw, read)


def volts_in(unit: str) -> float | None:
    """Return the volts in a unit, however it is spelt, or None if it is no voltage."""
    return next((x for name, x in _PREFIXES.items() if re.fullmatch(f"({name}) ?v(olts?)?", unit.strip(), re.I)), None)


def set_types(raw: Any, kinds: Sequence[str], is_voltage: Sequence[bool]) -> None:
    raw.set_channel_types(dict(zip(raw.ch_names, kinds, strict=True)), on_unit_change="ignore")
    for channel, kind, is_volts in zip(raw.info["chs"], kinds, is_voltage, strict=True):
        if kind == "misc":
            channel["unit"] = FIFF.FIFF_UNIT_V if is_volts else FIFF.FIFF_UNIT_NONE


def changes(cleaned: Any, original: Any) -> Callable[[int, int], np.ndarray]:
    """Return what gives the difference between two samples. Epochs lie end to end, and missing samples stay."""
    if isinstance(cleaned, mne.BaseEpochs):
        whole = np.nan_to_num(np.hstack(cleaned.get_data() - original.get_data()))
        return lambda start, stop: whole[:, start:stop]

    def between(start: int, stop: int) -> np.ndarray:
        change = cleaned.get_data(start=start, stop=stop) - original.get_data(start=start, stop=stop)
        change[np.isnan(change)] = 0
        return change

    return between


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
    """Say which channels are written in microvolts."""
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
