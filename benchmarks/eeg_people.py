"""Real artifacts in 42 public recordings: python -m benchmarks.eeg_people [FOLDER_FOR_PLOTS]

No truth is known, so artifacts are found in the input by strict rules that share nothing with the cleaner.
"""

import csv
import sys
from collections import defaultdict
from pathlib import Path

import mne
import numpy as np
from scipy import ndimage, signal

from denoise import eeg

from .measure import data_folder, print_table, print_versions

# A third of the people, which set none of the judges' limits.
HELD_OUT = (
    *("arithmetic7", "child_v234", "child_v29p", "child_v309", "child_v54p", "emotiv_eyes", "kcomplex1"),
    *("labelled_blinks", "motor3", "muse_110", "muse_p300_3", "patient4", "seizure_muscle", "sleep1"),
)
BRAIN_BANDS = {"seizure": (2, 14), "spike": (2, 30), "spindle": (11, 16), "kcomplex": (0.5, 4), "slow": (0.5, 4)}
EYE_PAIRS = (["Fp1", "Fp2"], ["AF3", "AF4"], ["TP9", "TP10"])


def index():
    with (data_folder() / "eeg/real/index.csv").open() as file:
        return {row["name"]: row["tags"].split() for row in csv.DictReader(file)}


def read(name):
    return mne.io.read_raw(data_folder() / "eeg/real" / f"{name}_raw.fif", preload=True)


def covered(raw, label):
    """Return the samples under annotations that start with `label`."""
    inside = np.zeros(raw.n_times, bool)
    for note in raw.annotations:
        if note["description"].startswith(label):
            start, stop = np.rint((note["onset"] - raw.first_time + np.r_[0, note["duration"]]) * raw.info["sfreq"])
            inside[int(start) : int(stop)] = True
    return inside


class Comparison:
    """One recording before and after cleaning. Bands come as (before and after, channels, samples)."""

    def __init__(self, raw):
        self.raw, self.cleaned, self.sfreq = raw, eeg.clean(raw), raw.info["sfreq"]
        self.names = [raw.ch_names[row] for row in mne.pick_types(raw.info, eeg=True)]
        self.values = np.array([each.get_data(self.names) for each in (raw, self.cleaned)])
        self.brain, self.marked = covered(raw, "brain/"), covered(self.cleaned, "BAD_denoise")
        self.good = ~np.isin(self.names, self.cleaned.info["bads"])
        self.peaks, self.heights = self._blinks()
        self.blinking = ndimage.maximum_filter1d(np.isin(np.arange(raw.n_times), self.peaks), round(self.sfreq))

    def band(self, low, high):
        design = signal.butter(4, (low, min(high, 0.45 * self.sfreq)), "bandpass", fs=self.sfreq, output="sos")
        return signal.sosfiltfilt(design, self.values)

    def cut(self, values, seconds=1):
        size = round(seconds * self.sfreq)
        return values[..., : values.shape[-1] // size * size].reshape(*values.shape[:-1], -1, size)

    def _blinks(self):
        """Pulses of 60 to 400 ms and 60 µV or more at both eyes, which the typical other channel hardly shows."""
        pair = next((np.isin(self.names, pair) for pair in EYE_PAIRS if set(pair) <= set(self.names)), None)
        if pair is None:
            return np.zeros(0, int), np.zeros((2, 0))
        slow, found = self.band(0.5, 8), []
        for sign in (1, -1):
            both = np.min(sign * slow[0, pair], axis=0)
            least = max(60e-6, 7 * np.median(np.abs(both)))
            peaks = signal.find_peaks(both, least, prominence=least, width=np.array([0.06, 0.4]) * self.sfreq)[0]
            is_rebound = ndimage.minimum_filter1d(both, round(self.sfreq))[peaks] < -1.4 * both[peaks]
            elsewhere = np.median(np.abs(slow[0, ~pair][:, peaks]), axis=0)
            found.append(peaks[(elsewhere < 0.4 * both[peaks]) & ~is_rebound & ~self.brain[peaks]])
        peaks = max(found, key=len)
        return peaks, np.abs(slow[:, pair][..., peaks].mean(axis=1))

    def blinks_left(self):
        return self.heights[1] > self.heights[0] / 2

    def muscle_left(self):
        """Half seconds in which 22 to 45 Hz is 4 times a channel's lower quartile, and outweighs 8 to 18 Hz."""
        if self.sfreq < 100:
            return []
        (before, after), (slower, _) = (
            np.median(np.abs(self.cut(self.band(*band), 0.5)), axis=3) for band in ((22, 45), (8, 18))
        )
        raised = before / np.quantile(before, 0.25, axis=1, keepdims=True).clip(1e-6) * (before > slower)
        raised *= self.good[:, None] & ~self.cut(self.brain, 0.5).any(axis=1)
        worst = raised.argmax(axis=0), np.arange(raised.shape[1])
        return (after[worst] > before[worst] / 2)[raised[worst] > 4]

    def large_left(self):
        """Seconds of 8 times the usual range, without blinks or labelled brain activity, that keep 5 times unmarked."""
        ranges = np.minimum(*(np.ptp(self.cut(values), axis=3) for values in (self.band(1, 30), self.values)))
        before, after = ranges[:, self.good].max(axis=1) / np.median(ranges[0, self.good])
        large = (before > 8) & ~self.cut(self.brain | self.blinking).any(axis=1)
        return ((after > 5) & (self.cut(self.marked).mean(axis=1) < 0.5))[large]

    def quiet_changed(self):
        """The power of the change from 1 to 30 Hz, in the quietest third of the seconds, away from blinks."""
        before, after = self.cut(self.band(1, 30)[:, self.good])
        power, change = np.mean(before**2, axis=2), np.mean((after - before) ** 2, axis=2)
        usual = np.median(power, axis=1)
        power, change = (values[usual < 9 * np.median(usual)].sum(axis=0) for values in (power, change))
        quiet = power <= np.quantile(power, 1 / 3)
        quiet &= ~self.cut(ndimage.maximum_filter1d(self.blinking, round(self.sfreq))).any(axis=1)
        return [change[quiet].sum() / power[quiet].sum()] if quiet.sum() >= max(5, len(quiet) / 6) else []

    def kept(self, kind):
        inside = covered(self.raw, f"brain/{kind}") & ~self.blinking
        if not inside.any():
            return []
        before, after = self.band(*BRAIN_BANDS[kind])[..., inside]
        return [np.sum(before * after) / np.sum(before**2)]

    def draw(self, path):
        from matplotlib.figure import Figure

        values, times = self.band(0.5, 45), self.raw.times
        offsets = -np.arange(len(self.names))[:, None]
        values = np.clip(values / (16 * np.median(np.abs(values[0, self.good]))), -3, 3) + offsets
        figure = Figure(figsize=(24, 3 + len(offsets) / 3), layout="constrained")
        axes = figure.subplots()
        for traces, colour in zip(values, ("tab:red", "black"), strict=True):
            axes.plot(times, traces.T, colour, linewidth=0.4)
        axes.fill_between(times, -len(offsets), 1, where=self.marked, color="gold", alpha=0.3, linewidth=0)
        axes.set(yticks=offsets[:, 0], yticklabels=self.names, xlim=(0, times[-1]), xlabel="s")
        figure.savefig(path)


def measures(comparison, tags):
    return {
        "Blinks left": comparison.blinks_left(),
        "Muscle left": comparison.muscle_left(),
        "Large seconds neither mended nor marked": [] if "sleep" in tags else comparison.large_left(),
        "Time marked as bad": [comparison.marked.mean()],
        "Brain events marked as bad": [comparison.marked[comparison.brain].mean()] if comparison.brain.any() else [],
        "Quiet power changed": comparison.quiet_changed(),
        **{f"Kept: {kind}": comparison.kept(kind) for kind in BRAIN_BANDS},
    }


def main():
    mne.set_log_level("error")
    print_versions("mne")
    results = defaultdict(lambda: ([], []))
    for name, tags in index().items():
        comparison = Comparison(read(name))
        if len(sys.argv) > 1:
            comparison.draw(Path(sys.argv[1]) / f"{name}.png")
        for measure, values in measures(comparison, tags).items():
            results[measure][name in HELD_OUT].extend([values] if len(values) else [])

    def mean(recordings):  # no recording counts for more than 30 artifacts
        weights = [min(len(values), 30) for values in recordings]
        return 100 * np.average(list(map(np.mean, recordings)), weights=weights) if recordings else None

    print_table(["%", "Developed on", "Held out"], ([name, *map(mean, groups)] for name, groups in results.items()))


if __name__ == "__main__":
    main()
