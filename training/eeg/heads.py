"""Montages, and the fields that sources have on them."""

from functools import cache

import mne
import numpy as np

from benchmarks import eeg_simulation as sim
from benchmarks.eeg_simulation import CENTRE, TEN_TWENTY, unit

ELECTRODES = list(
    dict.fromkeys(
        [
            *mne.channels.make_standard_montage("biosemi64").ch_names,
            *("A1", "A2", "TP9", "TP10", "FT9", "FT10", "T9", "T10", "PO9", "PO10"),
        ]
    )
)
CAPS = {
    "64": ELECTRODES[:64],
    "32": mne.channels.make_standard_montage("biosemi32").ch_names,
    "21": [*TEN_TWENTY, "A1", "A2"],
    "19": TEN_TWENTY,
    "14": ["AF3", "F7", "F3", "FC5", "T7", "P7", "O1", "O2", "P8", "T8", "FC6", "F4", "F8", "AF4"],
    "8": ["Fp1", "Fp2", "C3", "C4", "P7", "P8", "O1", "O2"],
    "sleep": ["F3", "F4", "C3", "C4", "O1", "O2"],
    "headband": ["TP9", "AF7", "AF8", "TP10"],
    "forehead": ["Fp1", "Fp2"],
}
CHAINS = ("Fp1 F7 T7 P7 O1", "Fp2 F8 T8 P8 O2", "Fp1 F3 C3 P3 O1", "Fp2 F4 C4 P4 O2", "Fz Cz Pz")


def spread(rng, low, high, size=None):
    """Draw evenly on a logarithmic scale."""
    return np.exp(rng.uniform(np.log(low), np.log(high), size))


@cache
def _cortex():
    """Return the electrodes' positions, 1200 places in the brain, and their fields as (electrodes, places, 3)."""
    rng, info = np.random.default_rng(0), sim.make_info(ELECTRODES, 100)
    outwards = unit(rng.normal(size=(3000, 3)))
    places = outwards[outwards[:, 2] > -0.3][:1200] * rng.uniform(0.045, 0.078, (1200, 1))
    fields = sim.dipole_fields(info, np.repeat(places, 3, axis=0), np.tile(np.eye(3), (1200, 1)), scaled=False)
    return sim.electrodes(info) - CENTRE, places, fields.reshape(len(ELECTRODES), -1, 3)


class Scalp:
    """One person's head. Every field is given on all of ELECTRODES, with a peak of 1."""

    def __init__(self, rng, is_meg=False):
        self.rng, self.is_meg = rng, is_meg
        self.positions, self.places, self.lead = _cortex()
        self.gains = rng.lognormal(0, rng.uniform(0.01, 0.12), (len(ELECTRODES), 1))
        self.slant = unit(rng.normal(size=self.positions.shape)) * 0.01 * (rng.random() < 0.5)  # of gradiometers

    def _scaled(self, fields):
        fields = fields.reshape(len(ELECTRODES), -1) * self.gains
        return fields / np.abs(fields).max(axis=0)

    def _magnetic(self, places, moments):
        def radial(sensors):
            distances = np.linalg.norm(sensors[:, None] - places, axis=2)
            return unit(sensors) @ np.cross(moments, places).T / distances**3

        coils = 0.12 * unit(self.positions)
        return radial(coils + self.slant) - radial(coils - self.slant) * self.slant.any()

    def dipoles(self, count):
        chosen = self.rng.choice(len(self.places), count)
        return self._dipoles(chosen, unit(self.places[chosen]) + self.rng.normal(0, 0.5, (count, 3)))

    def _dipoles(self, chosen, moments):
        if self.is_meg:
            return self._scaled(self._magnetic(self.places[chosen], moments))
        return self._scaled(np.einsum("epd,pd->ep", self.lead[:, chosen], moments))

    def site(self):
        """A direction from the centre of the head; a third are frontal, where the brain is most like the eyes."""
        rng = self.rng
        return unit(rng.normal((0, 1, 0.5), 0.3) if rng.random() < 0.35 else self.places[rng.integers(1200)])

    def patch(self, site):
        """The field of a brain source: a dipole, a patch of cortex, a pair of patches, or a smooth hill."""
        rng, kind = self.rng, self.rng.random()
        sites = [site, site * (-1, 1, 1)] if rng.random() < 0.25 else [site]
        if kind < 0.3 and not self.is_meg:
            width = spread(rng, 0.028, 0.1)
            field = sum(self.hill(0.095 * each, width) for each in sites)
            return self._scaled(field * (field > rng.choice([0, 0, 0.25]) * field.max()))
        distances = np.min([np.linalg.norm(unit(self.places) - each, axis=1) for each in sites], axis=0)
        chosen = np.argsort(distances)[: len(sites) if kind < 0.6 else int(spread(rng, 4, 400))]
        moments = unit(self.places[chosen]) + rng.normal(0, rng.choice([0.2, 0.8]), 3)
        return self._scaled(self._dipoles(chosen, moments).sum(axis=1))

    def hill(self, centre, width):
        return np.exp(-np.sum((self.positions - centre) ** 2, axis=1) / (2 * width**2))

    def eyes(self):
        """The fields of a blink at either eye, of a glance sideways, and of one upwards."""
        rng = self.rng
        eyes = rng.normal((0.032, 0.058, -0.043), (0.003, 0.006, 0.008)) * [[-1, 1, 1], [1, 1, 1]]
        offsets = self.positions[:, None] - eyes

        def field(direction):
            if self.is_meg:
                return self._magnetic(eyes, np.tile(direction, (2, 1)))
            return offsets @ direction / np.linalg.norm(offsets, axis=2) ** power

        power, tilt = rng.uniform(2.5, 3.8), rng.uniform(0.4, 1.4)
        lids = field(np.array([0, np.cos(tilt), np.sin(tilt)]))
        if rng.random() < 0.3 and not self.is_meg:
            distances = np.linalg.norm(self.positions[:, None] - eyes * (rng.random(), 1.3, 0.5), axis=2)
            lids = np.exp(-((distances / rng.uniform(0.03, 0.065)) ** rng.uniform(1, 2)))
        lids *= self.gains * rng.lognormal(0, 0.1, 2)
        glances = [field(np.array(direction)).sum(axis=1) for direction in ((1, 0, 0), (0, 0.2, 1))]
        return lids / np.abs(lids.sum(axis=1)).max(), *map(self._scaled, glances)

    def far(self, count):
        """Fields of the heart, which rise steadily across the head, and most towards the neck."""
        rng = self.rng
        if self.is_meg:
            return self._scaled(self._magnetic(np.tile((-0.03, 0.05, -0.28), (count, 1)), rng.normal(size=(count, 3))))
        slopes = self.positions @ rng.normal((1, 0.4, 0.5), 0.6, (count, 3)).T
        lower = np.exp(-rng.uniform(0, 20) * self.positions[:, 2:])
        return self._scaled(slopes * lower + rng.normal(0, 0.1 * rng.random() * slopes.std(), slopes.shape))
