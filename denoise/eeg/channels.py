"""Which channels are cleaned, in which groups, and where they sit on the head."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from itertools import accumulate, compress, pairwise
from typing import Any

import mne
import numpy as np

from denoise.eeg.steps.head import Head, sphere_centre

_MEG = ("mag", "grad")
# EDF and EEGLAB files give every channel the type EEG; only the name tells.
_NOT_BRAIN = re.compile(r"(^|[^a-z])([hvlr]?eog|ecg|ekg|emg)", re.IGNORECASE)
_TYPES_BY_NAME = {
    "stim": r"sti[ _]?\d+|stim.*|status|trig(ger)?s?[ _]?\d*|markers?|events?([ _]marker)?",
    "misc": r"(pol )?(\$.*|dc ?\d+)|(resp|spo2|sao2|pleth|temp|pulse|airflow|snore|photic|gsr|gyro).*"
    r"|acc(el(erometer)?)?[ _-]?([xyz]|\d|channel).*",
}
_FEWEST_NAMED = 0.7  # the share of standard names from which they are trusted over the montage
_FEWEST_FOR_A_SPHERE = 16
_USUAL_CENTRE = np.array([0, 0.01, 0.04])  # of a head, in metres


@dataclass(frozen=True)
class Group:
    """Channels that see the same sources: all of the EEG, all of the MEG, or all of one other type."""

    label: str
    names: list[str]
    types: list[str]
    head: Head
    sfreq: float
    lowpass: float

    def of(self, kept: np.ndarray) -> "Group":
        names, types = (list(compress(values, kept)) for values in (self.names, self.types))
        return self if kept.all() else replace(self, names=names, types=types, head=self.head.of(kept))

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
            _head(info, indices, label),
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


def ecg_names(info: mne.Info) -> list[str]:
    named = zip(info.ch_names, info.get_channel_types(), strict=True)
    found = (name for name, kind in named if kind == "ecg" or re.search("e[ck]g", name, re.IGNORECASE))
    return [name for name in found if name not in info["bads"]]


def type_by_name(name: str) -> str | None:
    """Return "stim" or "misc" for a name that no EEG channel has."""
    return next((kind for kind, names in _TYPES_BY_NAME.items() if re.fullmatch(names, name, re.IGNORECASE)), None)


def is_electrode(name: str) -> bool:
    """Say whether a name is that of a standard or a numbered electrode."""
    is_numbered = re.fullmatch(r"eeg.*|(ch(an(nel)?)?|e|[a-h])?[ _]?\d+", name, re.IGNORECASE)
    return bool(is_numbered) or bool(np.isfinite(_standard_positions(name)[0][0]))


def _may_be_eeg(name: str) -> bool:
    return not (_NOT_BRAIN.search(name) or type_by_name(name))


def _picked(info: mne.Info, picks: Any) -> list[int]:
    if picks is None:
        named = enumerate(zip(info.ch_names, info.get_channel_types(), strict=True))
        return [index for index, (name, kind) in named if kind in _MEG or (kind == "eeg" and _may_be_eeg(name))]
    # MNE resolves picks in public only on an object with data.
    names = mne.EvokedArray(np.zeros((info["nchan"], 1)), info, verbose="error").pick(picks, verbose="error").ch_names
    return sorted(map(info.ch_names.index, names))


def _head(info: mne.Info, indices: list[int], label: str) -> Head:
    """Place the sensors by their standard names if most have one, or else by the montage."""
    named = np.array([_standard_positions(info.ch_names[index] if label == "EEG" else "") for index in indices])
    measured = np.array([info["chs"][index]["loc"][:3] for index in indices])
    known = np.isfinite(measured).all(axis=1) & measured.any(axis=1)
    if np.isfinite(named[:, 0, 0]).mean() >= _FEWEST_NAMED or not known.any():
        return Head(named[:, 0], named[:, 1], label == "MEG")
    centre = sphere_centre(measured[known]) if known.sum() >= _FEWEST_FOR_A_SPHERE else _USUAL_CENTRE
    return Head(np.where(known[:, None], measured - centre, np.nan), np.full(measured.shape, np.nan), label == "MEG")


def _standard_positions(name: str) -> list[np.ndarray]:
    """Look up the electrode and its reference in a name such as 'Fp1', 'EEG FP1-Ref', 'Fp1.' or 'Fp1-F7'."""
    words = re.findall(r"[a-z0-9]+", name.lower().removeprefix("eeg"))[:3]
    found = [_standard_montage()[word] for word in words if word in _standard_montage()]
    return [*found, *np.full((2, 3), np.nan)][:2]


@cache
def _standard_montage() -> dict[str, np.ndarray]:
    positions = mne.channels.make_standard_montage("colin27_1005").get_positions()["ch_pos"]
    centre = sphere_centre(np.array(list(positions.values())))
    return {name.lower(): position - centre for name, position in positions.items()}
