"""Make every file in this folder: python sample_data/make.py"""

from pathlib import Path

import imageio.v3 as iio
import mne
import numpy as np
import pandas as pd
import skimage.data
from scipy import signal

FOLDER = Path(__file__).parent
PHOTO_SIGMA = 25

SFREQ = 250
SECONDS = 40
MICROVOLT = 1e-6
HEAD_CENTRE = np.array([0.0, 0.015, 0.04])  # metres, in MNE's head frame
TRIGGER = "STI 014"


def make_photos(rng):
    for name in ("astronaut", "camera"):
        clean = getattr(skimage.data, name)()
        noisy = np.clip(np.rint(clean + rng.normal(0, PHOTO_SIGMA, clean.shape)), 0, 255).astype(np.uint8)
        iio.imwrite(FOLDER / f"{name}_clean.png", clean, optimize=True)
        iio.imwrite(FOLDER / f"{name}_noisy.png", noisy, optimize=True)


def make_signal(rng):
    """A pulse-like waveform whose rate varies, on a slow drift."""
    time = np.arange(4000) / 250
    beat = (1.2 * time + 0.15 * np.sin(0.9 * time)) % 1
    waves = ((0.2, 0.035, 0.2), (0.4, 0.012, 1.2), (0.44, 0.014, -0.3), (0.68, 0.06, 0.35))
    clean = sum(height * np.exp(-0.5 * ((beat - centre) / width) ** 2) for centre, width, height in waves)
    clean += 0.2 * np.sin(0.7 * time)
    for name, values in (("clean", clean), ("noisy", clean + rng.normal(0, 0.15, time.size))):
        table = pd.DataFrame({"time": time, "value": values})
        table.to_csv(FOLDER / f"signal_{name}.csv", index=False, float_format="%.3f", lineterminator="\n")


def band_noise(rng, count, low, high):
    sos = signal.butter(2, (low, high), "bandpass", fs=SFREQ, output="sos")
    noise = signal.sosfiltfilt(sos, rng.normal(size=(count, (SECONDS + 4) * SFREQ)))[:, 2 * SFREQ : -2 * SFREQ]
    return noise / noise.std()


def scalp_fields(info, positions, directions, radius):
    """The field of each dipole in a layered sphere, as (channels, dipoles), each with a peak of 1."""
    count = len(positions)
    sphere = mne.make_sphere_model(HEAD_CENTRE, radius)
    directions = directions / np.linalg.norm(directions, axis=1, keepdims=True)
    dipoles = mne.Dipole(np.arange(count), positions, np.ones(count), directions, np.ones(count))
    fields = mne.make_forward_dipole(dipoles, sphere, info)[0]["sol"]["data"]
    return fields / np.abs(fields).max(axis=0)


def brain_activity(info, stimuli, rng):
    """1/f background from 200 dipoles, occipital alpha, and a response 300 ms after each stimulus."""
    time = np.arange(SECONDS * SFREQ) / SFREQ
    outwards = rng.normal(size=(200, 3))
    outwards[:, 2] = np.abs(outwards[:, 2]) - 0.3
    outwards /= np.linalg.norm(outwards, axis=1, keepdims=True)
    positions = HEAD_CENTRE + outwards * rng.uniform(0.05, 0.075, (200, 1))
    frequencies = np.fft.rfftfreq(time.size, 1 / SFREQ)
    slope = (frequencies > 0.5) / (1.5 + frequencies) / np.sqrt(1 + (frequencies / 45) ** 4)
    sources = np.fft.irfft(np.fft.rfft(rng.normal(size=(200, time.size))) * slope)
    background = scalp_fields(info, positions, outwards + rng.normal(0, 0.6, (200, 3)), 0.095) @ sources

    places = np.array([[-0.02, -0.06, 0.015], [0.02, -0.06, 0.015], [0, -0.02, 0.05]])
    fields = scalp_fields(info, HEAD_CENTRE + places, places, 0.095)
    response = sum(np.exp(-0.5 * ((time - onset - 0.3) / 0.06) ** 2) for onset in stimuli)
    rhythms = np.vstack([14 * band_noise(rng, 2, 9, 11), 12 * response])
    return 11 * background / background.std() + fields @ rhythms


def artifacts(info, rng):
    """Blinks, 50 Hz hum, one muscle burst over the left temple, and each electrode's own white noise."""
    time = np.arange(SECONDS * SFREQ) / SFREQ
    electrodes = np.array([channel["loc"][:3] for channel in info["chs"]])
    count = len(electrodes)

    # The eyes lie outside the brain's sphere, so they are dipoles in a uniform conductor.
    eyes = np.array([[-0.032, 0.075, -0.005], [0.032, 0.075, -0.005]])
    offsets = electrodes[:, None] - eyes
    field = (offsets @ [0, 0.7, 0.7] / np.linalg.norm(offsets, axis=2) ** 3).sum(axis=1)
    lids = np.zeros_like(time)
    for onset in np.arange(2, SECONDS - 1, 3.4):
        age = np.maximum(time - onset - rng.uniform(-0.8, 0.8), 0) / rng.uniform(0.09, 0.13)
        lids += rng.uniform(130, 200) * (age * np.exp(1 - age)) ** 2.5  # closes quickly, opens slowly
    blinks = np.outer(field / field.max(), lids)

    phase = 2 * np.pi * 50 * time + 0.4 * np.sin(0.2 * time) + rng.normal(0, 0.5, (count, 1))
    hum = rng.uniform(5, 16, (count, 1)) * (1 + 0.1 * np.sin(0.3 * time)) * (np.cos(phase) + 0.2 * np.cos(2 * phase))

    fibres = electrodes[info.ch_names.index("T7")] + rng.normal(0, 0.012, (3, 3))
    reach = np.exp(-0.5 * (np.linalg.norm(electrodes[:, None] - fibres, axis=2) / 0.035) ** 2)
    muscle = 45 * reach @ band_noise(rng, 3, 25, 110) * np.exp(-(((time - 17) / 0.7) ** 4))

    sensor = rng.uniform(1.5, 4, (count, 1)) * rng.normal(size=(count, time.size))
    return blinks + hum + muscle + sensor


def make_eeg(rng):
    names = mne.channels.make_standard_montage("biosemi32").ch_names
    montage = "colin27_1020"
    scalp = mne.create_info(names, SFREQ, "eeg").set_montage(montage)
    stimuli = np.arange(1, SECONDS - 1, 1.5)
    trigger = np.zeros(SECONDS * SFREQ)
    trigger[np.rint(stimuli * SFREQ).astype(int)] = 1
    clean = brain_activity(scalp, stimuli, rng)

    for name, data in (("clean", clean), ("noisy", clean + artifacts(scalp, rng))):
        info = mne.create_info([*names, TRIGGER], SFREQ, ["eeg"] * len(names) + ["stim"]).set_montage(montage)
        info["description"] = "Simulated EEG: no person was recorded"
        for channel in info["chs"][:-1]:
            channel["cal"] = 0.02 * MICROVOLT  # one step of the 16-bit samples, which halve the file
        raw = mne.io.RawArray(np.vstack([data * MICROVOLT, trigger]), info)
        raw.save(FOLDER / f"simulated_eeg_{name}_raw.fif", fmt="short", overwrite=True)


if __name__ == "__main__":
    mne.set_log_level("warning")
    for seed, make in enumerate((make_photos, make_signal, make_eeg)):
        make(np.random.default_rng(seed))
