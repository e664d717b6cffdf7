"""Which channels are cleaned, in which groups, and where they sit on the head."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import accumulate, pairwise
from typing import Any

import mne
import numpy as np

from denoise.eeg.steps.head import sphere_centre

_MEG = ("mag", "grad")
# EDF and EEGLAB files give every channel the type EEG; only the name tells.
_NOT_BRAIN = re.compile(r"(^|[^a-z])([hvlr]?eog|ecg|ekg|emg)", re.IGNORECASE)


@dataclass(frozen=True)
class Group:
    """Channels that see the same sources: all of the EEG, all of the MEG, or all of one other type."""

    label: str
    names: list[str]
    types: list[str]
    positions: np.ndarray
    sfreq: float
    lowpass: float

    @property
    def is_meg(self) -> bool:
        return self.label == "MEG"

    @property
    def is_around_head(self) -> bool:
        """Blinks and bursts are told from brain activity by their fields, which only holds outside the skull."""
        return self.label in ("EEG", "MEG")


def pick_groups(info: mne.Info, picks: Any) -> list[Group]:
    """Group the picked channels that are not marked bad."""
    types = info.get_channel_types()
    members: dict[str, list[int]] = {}
    for index in _picked(info, picks):
        if info.ch_names[index] not in info["bads"] and types[index] != "stim":
            members.setdefault("MEG" if types[index] in _MEG else types[index].upper(), []).append(index)
    if not members:
        wanted = "good EEG or MEG channel" if picks is None else f"good channel to clean among picks={picks!r}"
        raise ValueError(
            f"The recording has no {wanted}; its channel types are {', '.join(sorted(set(types)))}. "
            "Correct the types or info['bads'], or name the channels with picks."
        )
    return [
        Group(
            label,
            [info.ch_names[index] for index in indices],
            [types[index] for index in indices],
            _positions(info, indices, by_name=label == "EEG"),
            info["sfreq"],
            min(info["lowpass"] or np.inf, info["sfreq"] / 2),
        )
        for label, indices in members.items()
    ]


def parts_of(groups: list[Group]) -> list[slice]:
    """Return where each group lies among the rows of all of them."""
    return [slice(*ends) for ends in pairwise(accumulate((len(group.names) for group in groups), initial=0))]


def per_type(levels: np.ndarray, types: Any, typical: Callable[[np.ndarray], Any] = np.mean) -> np.ndarray:
    """Give each channel the typical level of its sensor type, as a unit that makes volts and teslas comparable."""
    kinds, members = np.unique(types, return_inverse=True)
    return np.array([typical(levels[members == kind]) or 1.0 for kind in range(len(kinds))])[members]


def eog_names(info: mne.Info) -> list[str]:
    named = zip(info.ch_names, info.get_channel_types(), strict=True)
    return [name for name, kind in named if (kind == "eog" or "eog" in name.lower()) and name not in info["bads"]]


def _picked(info: mne.Info, picks: Any) -> list[int]:
    if picks is None:
        named = enumerate(zip(info.ch_names, info.get_channel_types(), strict=True))
        return [
            index for index, (name, kind) in named if kind in _MEG or (kind == "eeg" and not _NOT_BRAIN.search(name))
        ]
    # MNE resolves picks in public only on an object with data.
    names = mne.EvokedArray(np.zeros((info["nchan"], 1)), info, verbose="error").pick(picks, verbose="error").ch_names
    return sorted(map(info.ch_names.index, names))


def _positions(info: mne.Info, indices: list[int], by_name: bool) -> np.ndarray:
    """Return positions from the centre of the head: by standard names if most are, or else from the montage."""
    named = np.array([_standard_position(info.ch_names[index] if by_name else "") for index in indices])
    measured = np.array([info["chs"][index]["loc"][:3] for index in indices])
    known = np.isfinite(measured).all(axis=1) & measured.any(axis=1)
    if np.isfinite(named[:, 0]).mean() >= 0.7 or not known.any():
        return named
    centre = sphere_centre(measured[known]) if known.sum() >= 16 else np.array([0, 0.01, 0.04])
    return np.where(known[:, None], measured - centre, np.nan)


def _standard_position(name: str) -> np.ndarray:
    """Look up a name such as 'Fp1', 'EEG FP1-Ref' or 'Fp1.'; a bipolar pair counts as its first electrode."""
    words = re.findall(r"[a-z0-9]+", name.lower().removeprefix("eeg"))
    return next((_standard_montage()[word] for word in words[:2] if word in _standard_montage()), np.full(3, np.nan))


@cache
def _standard_montage() -> dict[str, np.ndarray]:

    positions = mne.channels.make_standard_montage("colin27_1005").get_positions()["ch_pos"]
    centre = sphere_centre(np.array(list(positions.values())))
    return {name.lower(): position - centre for name, position in positions.items()}
