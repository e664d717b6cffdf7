from pathlib import Path

import mne
import numpy as np
import pytest
from matplotlib import pyplot
from skimage import data

SAMPLES = Path(__file__).parents[2] / "sample_data"


@pytest.fixture(autouse=True)
def _closed_figures():
    yield
    pyplot.close("all")


@pytest.fixture
def samples():
    return SAMPLES


@pytest.fixture(scope="session")
def photos():
    """A small colour photo: (noisy, clean)."""
    clean = data.astronaut()[60:156, 170:282]
    noise = np.random.default_rng(0).normal(scale=15, size=clean.shape)
    return np.clip(np.rint(clean + noise), 0, 255).astype(np.uint8), clean


@pytest.fixture(scope="session")
def waves():
    """Two channels: (noisy, clean)."""
    clean = 3 * np.sin(np.arange(3000) / np.array([[20], [33]]))
    return clean + np.random.default_rng(0).normal(size=clean.shape), clean


@pytest.fixture(scope="session")
def recordings():
    """20 s of the simulated EEG, every third channel, not preloaded: (noisy, clean)."""
    raws = [mne.io.read_raw(SAMPLES / f"simulated_eeg_{name}_raw.fif", verbose="error") for name in ("noisy", "clean")]
    return [raw.pick([*raw.ch_names[:-1:3], "STI 014"]).crop(5, 25) for raw in raws]
