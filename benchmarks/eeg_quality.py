"""EEG cleaning on real recordings with simulated artifacts, beside tuned rivals: python -m benchmarks.eeg_quality

Needs two PhysioNet files (see docs/eeg.md) and, for some rivals, mne-denoise.
"""

from dataclasses import replace

import mne
import numpy as np
from scipy import stats

from denoise import eeg, snr
from denoise.report.rivals.methods import Knob, Method
from denoise.report.rivals.recordings import RECORDING_METHODS

from . import eeg_simulation as sim
from .measure import data_folder, print_table, print_versions

SECONDS = 58
# Each file has its own mains frequency notched out; the simulated hum goes on the other one.
FILES = {"S001R02.edf": 60, "eegmat_Subject00_1.edf": 50}
_MNE_DENOISE = ("mne_denoise", "mne-denoise")


def _bss_cca(raw, share):
    from mne_denoise.bss_cca import BSSCCA

    return BSSCCA(n_remove=round(share * len(raw.ch_names))).fit_transform(raw)


def _interpolation(raw, bandwidth):
    from mne_denoise.spectrum_interpolation import SpectrumInterpolation

    return SpectrumInterpolation(line_freq=raw.info["line_freq"], bandwidth=bandwidth).fit_transform(raw)


RIVALS = RECORDING_METHODS | {
    "notch": replace(RECORDING_METHODS["notch"], knob=Knob("cutoff in Hz", [np.inf, 60, 45, 35, 25, 20])),
    "cca": Method("BSS-CCA", _bss_cca, Knob("share removed", [0.1, 0.25, 0.5, 0.7, 0.85]), needs=_MNE_DENOISE),
    "interpolation": Method("Spectrum interpolation", _interpolation, Knob("Hz", [0.25, 0.5, 1]), needs=_MNE_DENOISE),
}
EVERYTHING = (sim.hum, sim.blinks, sim.muscle, sim.pops, sim.movement, sim.sensor_noise)
CASES = {  # the artifacts, and the rivals that are meant for them
    "Mains hum": ((sim.hum,), ("notch", "interpolation")),
    "Blinks": ((sim.blinks,), ("ica",)),
    "Sideways glances": ((sim.saccades,), ("ica",)),
    "Muscle, pops, movement": ((sim.muscle, sim.pops, sim.movement), ("asr", "cca")),
    "Sensor noise": ((sim.sensor_noise,), ("cca", "notch", "top-k")),
    "All but glances": (EVERYTHING, ("chain",)),
}


def load(file):
    """The scalp channels, at 250 Hz or less, high-passed at 1 Hz as the rivals need."""
    raw = mne.io.read_raw(data_folder() / "eeg" / file, preload=True).crop(0, SECONDS)
    raw.drop_channels(["EEG A2-A1", "ECG ECG"], on_missing="ignore").filter(1, None).notch_filter(FILES[file])
    raw.resample(min(raw.info["sfreq"], 250))
    names = [
        name.removeprefix("EEG ").strip(".").upper().replace("Z", "z").replace("FP", "Fp") for name in raw.ch_names
    ]
    info = sim.make_info(names, raw.info["sfreq"])
    info["line_freq"] = 110 - FILES[file]
    return mne.io.RawArray(raw.get_data(), info)


def with_added(raw, added):
    return mne.io.RawArray(raw.get_data() + added, raw.info)


def with_artifacts(raw, artifacts, seed=0):
    rng, added = np.random.default_rng(seed), 0
    for make in artifacts:
        if make is sim.hum:
            added += make(raw.info, raw.n_times, rng, raw.info["line_freq"])
        else:
            added += mne.filter.filter_data(make(raw.info, raw.n_times, rng), raw.info["sfreq"], 1, None)
    return with_added(raw, raw.get_data().std() * added)


def tuned(method, noisy, truth):
    """The rival's SNR at its best setting, chosen with the truth in hand."""
    ready = method.prepare(noisy.copy())
    return max(snr(truth, method.run(ready, setting).get_data()) for setting in method.knob.settings(None))


def artifact_rows(recordings):
    for name, (artifacts, keys) in CASES.items():
        pairs = [(with_artifacts(raw, artifacts), raw.get_data()) for raw in recordings]
        rivals = [RIVALS[key] for key in keys if not RIVALS[key].missing]
        scores = [(np.mean([tuned(rival, *pair) for pair in pairs]), rival.label) for rival in rivals]
        before = np.mean([snr(truth, noisy.get_data()) for noisy, truth in pairs])
        after = np.mean([snr(truth, eeg.clean(noisy).get_data()) for noisy, truth in pairs])
        yield name, before, after, *max(scores, default=(None, "needs mne-denoise"))


def harm_rows(recordings):
    asr = RIVALS["asr"]
    cleaners = [eeg.clean] + ([] if asr.missing else [lambda raw: asr.run(raw, 20)])
    cleaned = [[clean(raw).get_data() for clean in cleaners] for raw in recordings]
    yield (
        "Nothing (SNR in dB)",
        *np.min([[snr(r.get_data(), x) for x in xs] for r, xs in zip(recordings, cleaned, strict=True)], axis=0),
    )
    for kind in sim.BRAIN_EVENTS:
        kept = []
        for raw, results in zip(recordings, cleaned, strict=True):
            events = 10 * raw.get_data().std() * sim.brain_events(raw.info, raw.n_times, np.random.default_rng(0), kind)
            outputs = (clean(with_added(raw, events)).get_data() for clean in cleaners)
            kept.append([sim.share_kept(events, *pair) for pair in zip(outputs, results, strict=True)])
        yield kind, *np.min(kept, axis=0)


def erp_rows(recordings, shuffles=100):
    rng, rows = np.random.default_rng(0), []
    for raw in recordings:
        ongoing = mne.make_fixed_length_epochs(raw, 0.8, preload=True).get_data()
        count = len(ongoing)
        truth = sim.evoked_trials(raw.info, count, ongoing.shape[2], rng)
        truth *= np.sqrt(0.1 * np.sum(ongoing**2) / np.sum(truth**2))
        noisy = ongoing + truth

        def denoised(codes, raw=raw, noisy=noisy):
            events = np.column_stack([np.arange(len(codes)), np.zeros_like(codes), codes])
            return eeg.denoise_erp(mne.EpochsArray(noisy, raw.info, events)).get_data()

        outputs = (noisy, denoised(np.ones(count, int)), denoised(1 + np.arange(count) % 2))
        positives = []
        for _ in range(shuffles):
            second = rng.permutation(count) % 2 == 1
            pair = (noisy, denoised(1 + second))
            positives.append([100 * np.mean(stats.ttest_ind(x[second], x[~second]).pvalue < 0.05) for x in pair])
        rates = np.mean(positives, axis=0)
        rows.append(
            [
                [snr(truth, x) for x in outputs],
                [snr(truth.mean(axis=0), x.mean(axis=0)) for x in outputs],
                [rates[0], np.nan, rates[1]],
            ]
        )
    labels = ("Single trials, dB", "Average, dB", "False positives on shuffled labels, %")
    return ([label, *row] for label, row in zip(labels, np.mean(rows, axis=0), strict=True))


def main():
    mne.set_log_level("error")
    print_versions("mne", *([] if RIVALS["asr"].missing else ["mne-denoise"]))
    recordings = [load(file) for file in FILES]
    print_table(["SNR in dB", "Input", "eeg.clean", "Best rival", ""], artifact_rows(recordings))
    print_table(["Added, and share kept", "eeg.clean", "ASR, cutoff 20"], harm_rows(recordings))
    print_table(["denoise_erp", "Input", "One condition", "Two conditions"], erp_rows(recordings))


if __name__ == "__main__":
    main()
