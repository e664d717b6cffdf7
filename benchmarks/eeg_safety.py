"""Seizures, bad channels and heartbeat, added to real EEG that no judge was fitted on: python -m benchmarks.eeg_safety

Needs the two PhysioNet files of benchmarks/eeg_quality.py.
"""

from functools import partial
from itertools import product

import mne
import numpy as np
from scipy import signal

from denoise import eeg

from . import eeg_simulation as sim
from .eeg_people import covered
from .eeg_quality import FILES, load, with_added
from .measure import print_table, print_versions

DRAWS = 3
DISCHARGES = {
    "Focal seizure": sim.seizure,
    "General seizure": partial(sim.seizure, is_general=True),
    "Polyspikes": sim.polyspikes,
    "Focal periodic discharges": sim.periodic_discharges,
    "General periodic discharges": partial(sim.periodic_discharges, is_general=True),
}
BESIDE = {"alone": (), "with muscle": (sim.muscle,) * 4, "with blinks": (sim.blinks,)}


def montages():
    dense, clinical = (load(file) for file in FILES)
    few = (["Fp1", "Fp2", "C3", "O2"], ["Fp1", "Fp2", "C3", "C4", "T3", "T4", "O1", "O2"])
    return [*(clinical.copy().pick(names) for names in few), clinical, dense]


def discharge_rows(recordings):
    for (name, make), (company, artifacts) in product(DISCHARGES.items(), BESIDE.items()):
        kept, marked = [], []
        for raw, seed in product(recordings, range(DRAWS)):
            rng, level = np.random.default_rng([seed, len(raw.ch_names), len(name)]), raw.get_data().std()
            events = rng.uniform(6, 20) * level * make(raw.info, raw.n_times, rng)
            others = level * sum(artifact(raw.info, raw.n_times, rng) for artifact in artifacts)
            cleaned, without = (eeg.clean(with_added(raw, others + added)) for added in (events, 0))
            kept.append(sim.share_kept(events, cleaned.get_data(), without.get_data()))
            marked.append(
                np.average(covered(cleaned, "BAD") & ~covered(without, "BAD"), weights=np.sum(events**2, axis=0))
            )
        by_montage = np.reshape(kept, (len(recordings), DRAWS)).mean(axis=1)
        yield f"{name}, {company}", *(100 * by_montage), 100 * min(kept), 100 * np.mean(marked)


def coincidence_rows(recordings):
    """One event at a time, from 120 ms before the peak of a blink to 120 ms after it."""
    for kind in ("K-complex", "frontal spike", "spike", "evoked response"):
        (shape, site), kept = sim.BRAIN_EVENTS[kind], []
        for raw in recordings:
            level = raw.get_data().std()
            blinks = level * sim.blinks(raw.info, raw.n_times, np.random.default_rng(0))
            peaks = raw.times[signal.find_peaks(blinks.max(axis=0), blinks.max() / 2)[0]]
            without = eeg.clean(with_added(raw, blinks), steps="blinks").get_data()
            for onset in peaks[:10:2] + np.linspace(-0.12, 0.12, 5):
                event = 10 * level * np.outer(sim.site_field(raw.info, site), shape(raw.times - onset))
                cleaned = eeg.clean(with_added(raw, blinks + event), steps="blinks").get_data()
                kept.append(100 * sim.share_kept(event, cleaned, without))
        yield kind, *np.reshape(kept, (len(recordings), -1)).mean(axis=1), min(kept)


def channel_rows(recordings):
    for (fault, spoil), is_whole in product(sim.FAULTS.items(), (True, False)):
        found, taken, good = [], 0, 0
        for raw, seed in product(recordings if is_whole else recordings[2:], range(DRAWS)):
            rng, data = np.random.default_rng([seed, len(fault)]), raw.get_data()
            level, sfreq = data.std(), raw.info["sfreq"]
            rows = rng.permutation(len(data))[: 1 + len(data) // 16]
            span = slice(None) if is_whole else slice(round(20 * sfreq), round(35 * sfreq))
            for row in rows:
                data[row, span] = level * spoil(course := data[row, span] / level, rng.normal(size=len(course)), sfreq)
            cleaner = eeg.Cleaner().fit(spoilt := mne.io.RawArray(data, raw.info))
            named = {
                *cleaner.apply(spoilt).info["bads"],
                *(each.channel for each in cleaner.summary_["channels"].spans),
            }
            found += [raw.ch_names[row] in named for row in rows]
            taken, good = taken + len(named - {raw.ch_names[row] for row in rows}), good + len(data) - len(rows)
        yield f"{fault}, {'throughout' if is_whole else 'for 15 s'}", 100 * np.mean(found), 100 * taken / good


def heart_rows(recordings):
    for size, has_ecg in product((2, 4, 8), (True, False)):
        gains = []
        for raw, seed in product(recordings, range(DRAWS)):
            draw = partial(np.random.default_rng, seed)
            beats = raw.get_data().std() * sim.heartbeat(raw.info, raw.n_times, draw(), size)
            spoilt = with_added(raw, beats)
            if has_ecg:
                ecg = 1e-3 * sim.electrocardiogram(raw.info, raw.n_times, draw())[:1]
                spoilt.add_channels([mne.io.RawArray(ecg, mne.create_info(["ECG"], raw.info["sfreq"], "ecg"))], True)
            left = eeg.clean(spoilt, steps="heart").get_data("eeg") - raw.get_data()
            gains.append(10 * np.log10(np.sum(beats**2) / np.sum(left**2)))
        label = f"R wave {size} times the background, {'with' if has_ecg else 'no'} ECG"
        yield label, *np.reshape(gains, (len(recordings), DRAWS)).mean(axis=1)


def main():
    mne.set_log_level("error")
    print_versions("mne")
    recordings = montages()
    counts = [f"{len(raw.ch_names)} channels" for raw in recordings]
    print_table(["Amplitude kept, %", *counts, "Worst case", "Marked as bad"], discharge_rows(recordings))
    print_table(["Kept on a blink, %", *counts, "Worst case"], coincidence_rows(recordings))
    print_table(["Bad channels, %", "Found", "Good ones taken"], channel_rows(recordings))
    print_table(["Heartbeat falls by, dB", *counts], heart_rows(recordings))


if __name__ == "__main__":
    main()
