"""The real recordings on which the judges' limits are set, and what is known of each."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import ndimage, signal

from benchmarks.eeg_people import HELD_OUT, covered, index, read
from denoise import eeg
from denoise.dsp.bands import Spectrum
from denoise.dsp.courses import robust_scale

from .heads import ELECTRODES

_FAULTY = ("muse_1101", "muse_1103", "child_v14p")  # have failing electrodes, though the index does not say so


@dataclass(frozen=True)
class Person:
    name: str
    tags: list[str]
    names: list[str]
    sfreq: float
    data: np.ndarray  # in units of its usual level
    brain: np.ndarray  # the samples of labelled brain events, or of sleep
    blinks: np.ndarray  # the samples near blinks, model-labelled from the channels beside the eyes

    @property
    def has_good_channels(self):
        return "bad-channel" not in self.tags and self.name not in _FAULTY


@cache
def people(steps):
    """Return the recordings that are not held out, after these cleaning steps."""
    return [_person(name, tags, steps) for name, tags in index().items() if name not in HELD_OUT]


def _person(name, tags, steps):
    raw = read(name).pick("eeg")
    raw.pick([each for each in raw.ch_names if each in ELECTRODES][: 2 if name == "openbci_railed" else None])
    raw.resample(min(raw.info["sfreq"], 256))
    brain = covered(raw, "brain/") | ("sleep" in tags)
    data, sfreq = eeg.clean(raw, steps=steps, workers=1).get_data(), raw.info["sfreq"]
    data = Spectrum(data, sfreq).band(0.1)
    level = np.median(robust_scale(Spectrum(data[:, ~brain] if (~brain).sum() > sfreq else data, sfreq).band(1, 40)))
    blinks = _blinks(raw, name == "openbci_railed") if {"blinks", "erp"} & set(tags) else np.zeros(raw.n_times, bool)
    return Person(name, tags, raw.ch_names, sfreq, (data / level).astype(np.float32), brain, blinks)


def _blinks(raw, is_inverted):
    """Peaks that both channels of a pair share. A headband referenced to the forehead shows them at the ears."""
    sfreq = raw.info["sfreq"]
    pair = Spectrum(raw.get_data(["Fp1", "Fp2"] if "Fp1" in raw.ch_names else ["TP9", "TP10"]), sfreq).band(0.7, 8)
    both = pair.min(axis=0) if "Fp1" in raw.ch_names and not is_inverted else -pair.max(axis=0)
    least = min(3.5 * robust_scale(both), np.quantile(both, 0.997) / 3)
    peaks = signal.find_peaks(both, height=max(least, 45e-6), distance=0.2 * sfreq)[0]
    return ndimage.maximum_filter1d(np.isin(np.arange(raw.n_times), peaks), round(0.4 * sfreq))
