"""Inputs that nothing was tuned on, each in two sizes, the large ten times the small. They are made once, as files."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

SFREQ = 250
CHANNELS = (
    "Fp1 Fp2 AF3 AF4 F7 F3 Fz F4 F8 FC5 FC1 FC2 FC6 T7 C3 Cz C4 T8 CP5 CP1 CP2 CP6 P7 P3 Pz P4 P8 PO3 PO4 O1 Oz O2"
)


@dataclass(frozen=True)
class Input:
    """`write(path, size)` makes the file for one of the two `sizes`, which count `unit`."""

    write: Callable[[Path, Any], None]
    sizes: tuple[float, float]
    unit: str
    suffix: str = ".npy"


def load(path: Path) -> tuple[Any, int]:
    """Give the data and the bytes of one float copy of it: float32 for integers."""
    if path.suffix == ".npy":
        array = np.load(path)
        return array, array.size * max(array.itemsize, 4)
    import mne

    mne.set_log_level("error")
    inst = mne.read_epochs(path) if path.name.endswith("epo.fif") else mne.io.read_raw(path, preload=True)
    return inst, inst.get_data().nbytes


def _picture(megapixels: float, grey: bool = False) -> np.ndarray:
    from skimage import data

    height = round((megapixels * 1e6 / 1.5) ** 0.5)
    clean = data.coffee()[..., 1:2] if grey else data.coffee()
    clean = np.pad(clean, [(0, height), (0, 2 * height), (0, 0)], "symmetric")[:height, : round(1.5 * height)]
    noise = 12 * np.random.default_rng(0).standard_normal(clean.shape, "f4")
    return (clean + noise).round().clip(0, 255).astype(np.uint8).squeeze()


def _write_picture(path: Path, megapixels: float, grey: bool = False) -> None:
    from PIL import Image

    picture = _picture(megapixels, grey)
    if path.suffix == ".npy":
        np.save(path, picture)
    else:
        Image.fromarray(picture).save(path, quality=95)


def _write_stack(path: Path, n_planes: int) -> None:
    from benchmarks.stacks import SIGMA, SLAB, clean_slab

    clean = clean_slab()[np.arange(n_planes) % SLAB, :256, :256]
    np.save(path, np.random.default_rng(0).normal(clean, SIGMA).astype(np.uint16))


def _write_signal(path: Path, thousands: int) -> None:
    time = np.arange(thousands * 1000) / 500
    beats = np.exp(-40 * np.sin(3.3 * time + np.sin(0.4 * time)) ** 2) + 0.2 * np.sin(9 * time)
    signal = np.random.default_rng(0).normal(beats, 0.2)
    if path.suffix == ".npy":
        np.save(path, signal)
    else:
        np.savetxt(path, np.column_stack([time, signal]), "%.4f", ",", header="time,value", comments="")


def _write_rows(path: Path, thousands: int, wide: bool = False) -> None:
    rng, shape = np.random.default_rng(0), (200, thousands * 1000) if wide else (thousands * 1000, 64)
    np.save(path, rng.normal(size=(shape[0], 8)) @ rng.normal(size=(8, shape[1])) + rng.normal(size=shape))


def _write_eeg(path: Path, minutes: float) -> None:
    import mne

    from benchmarks import eeg_simulation as simulate

    rng, info, length = (
        np.random.default_rng(7),
        simulate.make_info(CHANNELS.split(), SFREQ),
        round(minutes * 60 * SFREQ),
    )
    # Two minutes of brain and artifacts repeat, which is quick to make; the sensor noise does not.
    parts = (simulate.background, simulate.blinks, simulate.muscle, simulate.hum)
    cycle = sum(part(info, 120 * SFREQ, rng) for part in parts)
    data = cycle[:, np.arange(length) % cycle.shape[1]] + simulate.sensor_noise(info, length, rng)
    raw = mne.io.RawArray(1e-5 * data, info, verbose="error")
    inst = mne.make_fixed_length_epochs(raw, 1.0, verbose="error") if path.name.endswith("epo.fif") else raw
    inst.save(path, verbose="error")


INPUTS = {
    "photo": Input(_write_picture, (0.2, 2), "MP colour"),
    "big photo": Input(_write_picture, (2.4, 24), "MP colour"),
    "small photo": Input(_write_picture, (0.03, 0.3), "MP colour"),
    "grey": Input(partial(_write_picture, grey=True), (0.2, 2), "MP grey"),
    "small grey": Input(partial(_write_picture, grey=True), (0.03, 0.3), "MP grey"),
    "stack": Input(_write_stack, (8, 80), "planes of 256 x 256"),
    "signal": Input(_write_signal, (50, 500), "thousand samples"),
    "tall": Input(_write_rows, (50, 500), "thousand rows of 64"),
    "wide": Input(partial(_write_rows, wide=True), (5, 50), "thousand columns, 200 rows"),
    "eeg": Input(_write_eeg, (6, 60), "min, 32 channels", "_raw.fif"),
    "short eeg": Input(_write_eeg, (1, 10), "min, 32 channels", "_raw.fif"),
    "epochs": Input(_write_eeg, (1, 10), "min in 1 s epochs", "_epo.fif"),
    "jpeg": Input(_write_picture, (0.26, 2.6), "MP colour JPEG", ".jpg"),
    "small jpeg": Input(_write_picture, (0.03, 0.3), "MP colour JPEG", ".jpg"),
    "csv": Input(_write_signal, (20, 200), "thousand rows of CSV", ".csv"),
}
