"""Real artifacts in unfiltered public recordings: python -m benchmarks.eeg_real [picture.png]"""

import sys

import mne
import numpy as np
import pandas as pd
from scipy import signal

from denoise import eeg

from .measure import data_folder, print_table, print_versions


def read_openbci(path):
    table = pd.read_csv(path, comment="%", skipinitialspace=True).filter(like="EXG")
    return mne.io.RawArray(table.to_numpy().T * 1e-6, mne.create_info(list(table), 250, "eeg"))


def _named(raw, *names):
    return [channel for channel in raw.ch_names if channel.strip(".").lower() in names]


def blink_scores(raw, cleaned):
    """What is left of each measure after cleaning, as a share of what it was."""
    sfreq, back = raw.info["sfreq"], _named(raw, "o1", "oz", "o2")
    pair = (raw, cleaned)
    before, after = (mne.filter.filter_data(x.get_data(_named(raw, "fpz"))[0], sfreq, 1, 10) for x in pair)
    peaks = signal.find_peaks(before, height=0.35 * before.max(), distance=sfreq / 2)[0]
    alpha = [x.compute_psd(fmin=8, fmax=13, picks=back, n_fft=round(2 * sfreq)).get_data().sum() for x in pair]
    events = mne.events_from_annotations(raw)[0]
    evoked = [mne.Epochs(x, events, tmax=0.8, picks=back, event_repeated="drop").average().data for x in pair]
    return {
        "blink peak": float(np.abs(after[peaks]).mean() / before[peaks].mean()),
        "alpha power": float(alpha[1] / alpha[0]),
        "evoked amplitude": float(np.linalg.norm(evoked[1]) / np.linalg.norm(evoked[0])),
        "evoked change": float(np.linalg.norm(evoked[1] - evoked[0]) / np.linalg.norm(evoked[0])),
    }


def _spectrum(raw):
    scalp = [name for name in raw.ch_names if not name.startswith("POL")]
    frequencies, power = signal.welch(raw.get_data(scalp), raw.info["sfreq"], nperseg=round(2 * raw.info["sfreq"]))
    return frequencies, power.mean(axis=0)


def hum_height(raw, mains):
    """The channels' mean spectrum at the mains frequency, in dB over its median from 2 to 6 Hz away."""
    frequencies, power = _spectrum(raw)
    distance = np.abs(frequencies - mains)
    return float(10 * np.log10(power[distance.argmin()] / np.median(power[(distance >= 2) & (distance <= 6)])))


def draw(blinking, humming, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(13, 7), layout="constrained")
    top, bottom = figure.subplots(2, 2)
    for axes, (name, pair) in zip(top, blinking.items(), strict=True):
        for raw, colour in zip(pair, ("tab:red", "black"), strict=True):
            trace = raw.get_data(_named(raw, "fpz"), tmax=45)[0]
            axes.plot(raw.times[: len(trace)], 1e6 * trace, colour, linewidth=0.6)
        axes.set(title=f"{name}, Fpz", xlabel="s", ylabel="µV")
    for axes, (name, pair) in zip(bottom, humming.items(), strict=True):
        for raw, colour, label in zip(pair, ("tab:red", "black"), ("before", "after"), strict=True):
            axes.semilogy(*_spectrum(raw), colour, label=label)
        axes.set(title=name, xlabel="Hz", ylabel="V²/Hz")
        axes.legend()
    figure.savefig(path)


def main():
    mne.set_log_level("error")
    print_versions("mne")
    folder = data_folder()
    blinks = {name: mne.io.read_raw(folder / "eeg" / name) for name in ("S001R03.edf", "eeglab_data.set")}
    hum = {
        "MB0400FU.EDF": mne.io.read_raw(folder / "files/signals/MB0400FU.EDF"),
        "OpenBCI": read_openbci(folder / "files/signals/OpenBCI_GUI-v6-blinks-jawClench-alpha.txt"),
    }
    blinking, humming = ({name: (raw, eeg.clean(raw)) for name, raw in group.items()} for group in (blinks, hum))
    scores = {name: blink_scores(*pair) for name, pair in blinking.items()}
    print_table(["After / before", *scores["S001R03.edf"]], ([name, *row.values()] for name, row in scores.items()))
    heights = zip(humming.items(), (50, 60), strict=True)
    print_table(["Hum, dB", "before", "after"], ([n, *(hum_height(x, f) for x in pair)] for (n, pair), f in heights))
    if len(sys.argv) > 1:
        draw(blinking, humming, sys.argv[1])


if __name__ == "__main__":
    main()
