"""Time and memory of EEG cleaning, beside notch, ICA and ASR: python -m benchmarks.eeg_speed"""

import mne
import numpy as np

from denoise import eeg

from . import eeg_simulation as sim
from .eeg_quality import EVERYTHING, FILES, RIVALS, load, with_artifacts
from .measure import measure, print_table, print_versions


def against_the_usual_chain():
    chain = RIVALS["chain"]
    for file in FILES:
        noisy = with_artifacts(load(file), EVERYTHING)
        ours = measure(lambda noisy=noisy: eeg.clean(noisy), repeat=3).seconds
        if chain.missing:
            yield len(noisy.ch_names), ours, None, chain.missing
        else:
            theirs = measure(lambda noisy=noisy: chain.run(chain.prepare(noisy.copy()), 20), repeat=2).seconds
            yield len(noisy.ch_names), ours, theirs, theirs / ours


def by_length():
    """64 channels at 500 Hz with every kind of artifact, so that all steps run."""
    rng, length = np.random.default_rng(0), 30_000
    info = sim.make_info(mne.channels.make_standard_montage("biosemi64").ch_names, 500)
    minute = 1e-5 * sum(make(info, length, rng) for make in (sim.background, *EVERYTHING))
    for minutes in (6, 60):
        raw = mne.io.RawArray(np.tile(minute, minutes), info)
        cost = measure(lambda raw=raw: eeg.clean(raw).n_times)
        yield minutes, cost.seconds, cost.cpu_seconds, cost.peak_mb, cost.peak_mb * 1e6 / (minutes * minute.nbytes)


def main():
    mne.set_log_level("error")
    print_versions("mne")
    print_table(["Minutes", "Seconds", "CPU seconds", "Extra MB", "Extra copies of the data"], by_length())
    print_table(["Channels", "eeg.clean, s", "Notch, ICA and ASR, s", "Times faster"], against_the_usual_chain())


if __name__ == "__main__":
    main()
