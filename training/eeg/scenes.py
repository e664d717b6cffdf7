"""A recording to learn from: real or simulated EEG with sources added, on some montage, behind some filters."""

from dataclasses import replace
from itertools import pairwise

import mne
import numpy as np
from scipy import fft, signal

from denoise.eeg.channels import pick_groups
from denoise.eeg.steps.background import Background
from denoise.eeg.steps.preparing import Preparation, bridged_parts
from denoise.eeg.steps.sensors import Stretch
from denoise.pca import fit_rows

from .heads import CAPS, CHAINS, ELECTRODES, Scalp, spread
from .sources import Sources


class Scene:
    """`parts` holds each kind of source as the steps see it, and `stretch` their sum."""

    def __init__(self, rng, chances, people, fewest=1):
        """Without `people`, all of it is simulated."""
        self.rng, self.person = rng, None
        seconds = rng.uniform(5, 15) if rng.random() < 0.12 else rng.uniform(20, 50)
        seconds *= spread(rng, 2, 6) if rng.random() < chances.get("long", 0) and not people else 1
        self.fewest, people = fewest, [person for person in people if len(person.names) >= fewest]
        if people:
            self.person = people[rng.choice(len(people), p=_shares(people))]
            seconds *= 3 if len(self.person.names) <= 8 and self.person.blinks.any() else 1  # enough of their blinks
            self.sfreq, self.samples = self.person.sfreq, _excerpt(rng, self.person, seconds)
            length = len(self.samples)
        else:
            self.sfreq = float(rng.choice([50, 64, 100, 100, 125, 128, 128, 128, 160, 200, 250, 250, 256, 256, 500]))
            length = fft.next_fast_len(round(seconds * self.sfreq * (1 if self.sfreq < 300 else 0.6)), real=True)
        is_meg = self.person is None and rng.random() < 0.1
        names, montage, recorded = self._montage(is_meg)
        scalp = Scalp(rng, is_meg)
        used = np.flatnonzero(np.abs(montage).max(axis=0) > 0.3)
        sources = Sources(rng, scalp, used, self.sfreq, length)

        drawn = {
            kind: getattr(sources, kind)()
            for kind, chance in chances.items()
            if kind not in ("failure", "long") and rng.random() < chance
        }
        if self.person and self.person.blinks.any():
            drawn.pop("eyes", None)
        for kind in sorted({"periodic", "frontal", "spiky", "sleep"} & set(drawn)):
            drawn["brain"] = drawn.get("brain", 0) + drawn.pop(kind)
        self.parts = {kind: montage @ data for kind, data in drawn.items()}
        ground = recorded if self.person else montage @ sources.background()
        ground = ground / np.median(np.median(np.abs(ground), axis=1)) * 0.67 if not self.person else ground
        if rng.random() < 0.1 and len(names) > 8 and not self.person:  # cleaned before, by ICA
            kept = fit_rows(ground.T).mixing[:, : len(names) - rng.integers(1, 5)]
            ground = kept @ kept.T @ ground
        if rng.random() < 0.15:
            ground = ground + sources.noise(len(names), 0.1, 1e4) * spread(rng, 0.1, 1) * rng.lognormal(
                0, 0.5, (len(names), 1)
            )
        if rng.random() < 0.25 and not self.person:  # the reference electrode's own activity
            ground = ground + sources.noise(1, 0.5, 100, rng.uniform(0.3, 1.2)) * spread(rng, 0.3, 1.5)
        self.parts["ground"] = ground
        self.failing = np.zeros((len(names), length), bool)
        if rng.random() < chances.get("failure", 0):
            self._fail(sources)
        self._record(sources, names, is_meg)
        self._prepare(names, scalp, is_meg, drawn.get("eyes"), sources)

    def _montage(self, is_meg):
        """Return the channels' names, the matrix that gives them from the electrodes, and a person's own samples."""
        rng, person = self.rng, self.person
        cap = rng.choice(list(CAPS), p=(0.07, 0.12, 0.08, 0.33, 0.08, 0.1, 0.05, 0.13, 0.04))
        cap = cap if len(CAPS[cap]) >= self.fewest else "19"
        names = list(person.names if person else CAPS[rng.choice(["64", "32"]) if is_meg else cap])
        if len(names) > 32 and person and rng.random() < 0.6:
            names = [name for name in CAPS[rng.choice(["19", "32"])] if name in names]
        if len(names) > 8 and rng.random() < 0.3 and not is_meg:
            keep = [name for name in ("Fp1", "Fp2") if name in names and rng.random() < 0.6]
            names = list(dict.fromkeys([*keep, *rng.permutation(names)]))[: int(spread(rng, self.fewest, 17))]
        if not (person or is_meg) and self.fewest < 3 and rng.random() < 0.15:  # as sleep is often recorded
            leads = (["Fp1", "Fp2", "F3", "F4", "Fz"], ["C3", "C4", "Cz"], ["O1", "O2", "Pz"])
            names = [rng.choice(each) for each in leads if rng.random() < 0.8] or ["C3"]
        pairs = [pair for chain in CHAINS for pair in pairwise(chain.split()) if set(pair) <= set(names)]
        mixing = np.eye(len(names))
        electrodes = np.eye(len(ELECTRODES))[[ELECTRODES.index(name) for name in names]]
        recorded = person and person.data[[person.names.index(name) for name in names]][:, self.samples]
        references = [[], [], ["A1", "A2"], ["A1", "A2"], ["A1"], ["Cz"], ["CPz"]]
        reference = ["Fpz"] if "TP9" in names else [] if is_meg else references[rng.integers(len(references))]
        if reference and not set(reference) & set(names):
            electrodes = electrodes - np.isin(ELECTRODES, reference) / len(reference)
        inner = [["F3", "F4"], ["C3", "C4"], ["Fz", "Cz"]][rng.integers(3)]  # a reference among the channels
        if rng.random() < 0.12 and set(inner) < set(names) and len(names) > 4 and not is_meg:
            mixing = mixing - np.isin(names, inner) / 2
        if len(pairs) >= 4 and rng.random() < 0.15 and not is_meg:
            mixing = np.array([mixing[names.index(first)] - mixing[names.index(second)] for first, second in pairs])
            names = ["-".join(pair) for pair in pairs]
        return [str(name) for name in names], mixing @ electrodes, person and mixing @ recorded

    def _fail(self, sources):
        rng, total = self.rng, sum(self.parts.values())
        self.parts["failure"] = change = np.zeros(total.shape)
        for channel in rng.permutation(len(total))[: rng.integers(1, 2 + len(total) // 6)]:
            self.failing[channel] = True if rng.random() < 0.6 else sources.episode(4, 30) > 0
            change[channel] = (sources.failure(total[channel]) - total[channel]) * self.failing[channel]

    def _record(self, sources, names, is_meg):
        """Pass every part through one amplifier."""
        rng, length = self.rng, len(sources.time)
        frequencies, gains, self.lowpass = fft.rfftfreq(length, 1 / self.sfreq), 1.0, self.sfreq / 2
        if rng.random() < (0.3 if self.person else 0.65):
            design = signal.butter(
                rng.choice([1, 1, 2, 4]),
                spread(rng, 0.1, 1.3) if rng.random() < 0.75 else rng.uniform(1, 2.2),
                "high",
                analog=True,
            )
            gains = signal.freqs(*design, frequencies)[1]
            gains = np.abs(gains) ** 2 if rng.random() < 0.5 else gains
        if rng.random() < 0.3:
            self.lowpass = min(rng.choice([30, 35, 40, 40, 45, 50, 70]), self.lowpass)
            gains = gains / (1 + (frequencies / self.lowpass / 1.1) ** rng.choice([4, 8, 20]))
        is_plain = len(names) < 4 or is_meg or "-" in names[0]
        kind, sign = 1 if is_plain else rng.random(), 1 if rng.random() < 0.88 else -1
        if kind < 0.06:  # no reference
            self.parts["ground"] = self.parts["ground"] + sources.noise(1, 0.3, 500, 1) * spread(rng, 2, 15)
        for name, data in self.parts.items():
            data = (data - data.mean(axis=0) * (0.06 <= kind < 0.28)) * sign
            self.parts[name] = data if np.isscalar(gains) else fft.irfft(fft.rfft(data) * gains, length)

    def _prepare(self, names, scalp, is_meg, eyes, sources):
        rng, total = self.rng, sum(self.parts.values())
        is_named = not is_meg and rng.random() < 0.75
        info = mne.create_info(names if is_named else len(names), self.sfreq, "mag" if is_meg else "eeg")
        if is_meg:
            for channel, name in zip(info["chs"], names, strict=True):
                channel["loc"][:3] = 1.25 * scalp.positions[ELECTRODES.index(name)]
        (group,) = pick_groups(info, None)
        group = replace(group, lowpass=self.lowpass) if rng.random() < 0.6 else group
        (part,) = bridged_parts(total, np.zeros(total.shape, bool), self.sfreq)
        preparation = Preparation([part], group)
        self.sensors, eog = preparation.sensors, total[:0]
        if self.person is None and rng.random() < 0.25:
            eog = sources.noise(2, 0.5, 100, 1) + 0.4 * total[rng.integers(len(total))]
            if eyes is not None:
                near = eyes[[ELECTRODES.index(name) for name in ("Fp1", "F7", "F8")]]
                eog += np.array([near[0], near[1] - near[2]]) * spread(rng, 1, 3)
        self.stretch = Stretch(preparation.prepared(part), eog, total[:0])
        self.parts = {name: (data / preparation.scales).astype(np.float32) for name, data in self.parts.items()}

    def background(self):
        return Background([self.stretch.data], self.sensors)

    def flags(self, name):
        """Return a person's `brain` or `blinks` for the scene's samples."""
        return getattr(self.person, name)[self.samples] if self.person else np.zeros(self.stretch.data.shape[1], bool)


def _shares(people):
    weights = np.array(
        [np.clip(person.data.shape[1] / person.sfreq, 20, 60) * min(len(person.names), 4) for person in people]
    )
    weights *= [3 if person.name == "seizure8" else 1 for person in people]  # the only long seizure
    return weights / weights.sum()


def _excerpt(rng, person, seconds):
    """Return samples in a row or from two places; of a long seizure, from before it and from within."""
    total = person.data.shape[1]
    size = min(fft.next_fast_len(round(seconds * person.sfreq), real=True), total)
    start = rng.integers(total - size + 1)
    if person.name == "seizure8":
        before = min(start, np.argmax(person.brain)) // 2
        return np.r_[before : before + size // 2, rng.integers(17_500, 25_000) + np.arange(size - size // 2)]
    if rng.random() < 0.4 and total > 3 * size:  # how a recording changes over minutes
        return np.r_[start : start + size // 2, rng.integers(total - size) + np.arange(size - size // 2)]
    return np.arange(start, start + size)
