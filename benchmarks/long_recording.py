"""`denoise eeg` on a night's recording, under a cap on resident memory.

python -m benchmarks.long_recording [--hours 8] [--formats edf fif] [--folder DIR]

Eight hours of 64 channels at 500 Hz need about 8 GB of free disk.
"""

import argparse
import tempfile
from pathlib import Path

import mne
import numpy as np

from benchmarks.measure import DENOISE, measure_process, print_table, print_versions
from denoise.io.recordings import Source, write_recording

SAMPLE = Path(__file__).resolve().parents[1] / "sample_data/simulated_eeg_noisy_raw.fif"
CAP_MB = 2000


class Night(mne.io.BaseRaw):
    """The simulated sample recording on 64 electrodes, looped, with fresh sensor noise. It is made as it is read."""

    def __init__(self, hours, sfreq):
        short = mne.io.read_raw(SAMPLE, preload=True).pick("eeg").resample(sfreq)
        places = mne.channels.make_standard_montage("biosemi64").get_positions()["ch_pos"]
        names = list(places)
        there, here = (np.array([places[name] for name in chosen]) for chosen in (names, short.ch_names))
        nearness = np.exp(-((np.linalg.norm(there[:, None] - here, axis=2) / 0.025) ** 2))
        loop = nearness / nearness.sum(axis=1, keepdims=True) @ short.get_data()
        last = round(hours * 3600 * sfreq) - 1
        super().__init__(mne.create_info(names, sfreq, "eeg"), last_samps=[last], raw_extras=[{"loop": loop}])
        self.set_annotations(mne.Annotations(np.arange(0, hours * 3600 - 30, 30), 30, "Sleep stage W"))

    def _read_segment_file(self, data, idx, fi, start, stop, cals, mult):
        looped = self._raw_extras[fi]["loop"].take(np.arange(start, stop), axis=1, mode="wrap")
        data[:] = (looped + 2e-6 * np.random.default_rng(start).standard_normal(looped.shape, np.float32))[idx]


def rows(folder, hours, sfreq, formats):
    source = folder / "night.edf"
    night = Night(hours, sfreq)
    write_recording(night, Source(source, night), source)
    for suffix in formats:
        with tempfile.TemporaryDirectory(dir=folder) as outputs:
            target = Path(outputs, f"clean_raw.{suffix}")
            cost = measure_process([*DENOISE, "eeg", source, "-o", target], cap_mb=CAP_MB)
            cleaned = mne.io.read_raw(target)
            assert cleaned.n_times == night.n_times and len(cleaned.annotations) >= len(night.annotations)
            yield (
                f"{hours:g} h, EDF to {suffix}",
                cost.seconds,
                cost.cpu_seconds,
                round(cost.peak_mb),
                _hum_drop(source, cleaned),
            )


def _hum_drop(source, cleaned):
    """Show that the far end was cleaned too."""
    last_minute = {"tmin": cleaned.duration - 60, "fmin": 49, "fmax": 51}
    before, after = (raw.compute_psd(**last_minute).get_data().sum() for raw in (mne.io.read_raw(source), cleaned))
    return float(10 * np.log10(before / after))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=float, default=8)
    parser.add_argument("--sfreq", type=float, default=500)
    parser.add_argument("--formats", nargs="+", default=["edf"], choices=["fif", "edf", "bdf", "vhdr", "set"])
    parser.add_argument("--folder", help="where to put the temporary files")
    options = parser.parse_args()
    mne.set_log_level("error")
    print_versions("mne")
    with tempfile.TemporaryDirectory(dir=options.folder) as folder:
        header = [
            f"64 channels at {options.sfreq:g} Hz",
            "Seconds",
            "CPU seconds",
            "Peak MB",
            "Hum drop at the end, dB",
        ]
        print_table(header, rows(Path(folder), options.hours, options.sfreq, options.formats))


if __name__ == "__main__":
    main()
