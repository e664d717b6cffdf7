import mne
import numpy as np
import pytest

from benchmarks import eeg_simulation as sim

SFREQ, SECONDS, LEVEL = 200, 60, 1e-5


@pytest.fixture(autouse=True)
def _quiet_mne():
    with mne.use_log_level("warning"):
        yield


class Subject:
    """A minute of simulated artifact-free EEG on 32 electrodes, and ways to add to it."""

    def __init__(self):
        self.info = sim.make_info(mne.channels.make_standard_montage("biosemi32").ch_names, SFREQ)
        self.length = SFREQ * SECONDS
        self.truth = LEVEL * sim.background(self.info, self.length, np.random.default_rng(1))
        self.truth.flags.writeable = False

    def make(self, *artifacts, seed=0, **options):
        rng = np.random.default_rng(seed)
        return LEVEL * sum(artifact(self.info, self.length, rng, **options) for artifact in artifacts)

    def raw(self, added=0.0, info=None, **options):
        return mne.io.RawArray(self.truth + added, self.info if info is None else info, verbose="error", **options)

    def messy(self):
        return self.raw(self.make(sim.hum, sim.blinks, sim.muscle, sim.pops, sim.movement, sim.sensor_noise))


@pytest.fixture(scope="session")
def subject():
    return Subject()
