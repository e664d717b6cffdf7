"""Glitches and pulses spread nowhere."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from benchmarks import eeg_simulation as sim
from denoise import eeg, snr
from denoise.eeg.steps.glitches import set_aside

TIMES = [1000, 4321, 7000, 11_111]


def pulses(subject, size, width=1, rows=slice(None)):
    added = np.zeros(subject.truth.shape)
    for time in TIMES:
        added[rows, time : time + width] = size * np.linspace(0.5, 1, 32)[rows, None]
    return added


@pytest.mark.parametrize(("size", "width", "rows"), [(0.5, 1, slice(None)), (-5e-4, 1, [7]), (0.02, 6, slice(None))])
def test_glitches_are_mended_and_counted(subject, size, width, rows):
    others = subject.make(sim.hum, sim.blinks)
    cleaner = eeg.Cleaner().fit(raw := subject.raw(others + pulses(subject, size, width, rows)))
    cleaned = cleaner.apply(raw)
    assert snr(eeg.clean(subject.raw(others)).get_data(), cleaned.get_data()) > 25
    assert cleaner.summary_["pops"].counts == {"glitch": 4} and not cleaned.annotations


def test_without_the_pops_step_pulses_stay_and_leave_the_hum_no_worse(subject):
    added, hum = pulses(subject, 0.05, 4), 20 * subject.make(sim.hum)
    with_pulses, without = (eeg.clean(subject.raw(hum + x), steps="line").get_data() for x in (added, 0))
    assert snr(subject.truth, with_pulses - added) > min(snr(subject.truth, without) - 3, 20)


def test_a_pulse_too_long_to_bridge_is_marked_and_spreads_nowhere(subject):
    added = pulses(subject, 0.02, 30)
    cleaned = eeg.clean(subject.raw(subject.make(sim.hum) + added))
    assert snr(subject.truth, cleaned.get_data() - added) > 25
    assert cleaned.annotations.onset == pytest.approx(np.divide(TIMES, 200), abs=0.01)


@pytest.mark.parametrize("width", [0.005, 0.008, 0.02])
def test_the_sharpest_spikes_are_no_glitches(subject, width):
    data = subject.truth.copy()
    data[3] -= 3e-4 * np.exp(-0.5 * ((np.arange(subject.length) % 1500 - 700) / 200 / width) ** 2)
    before = data.copy()
    assert set_aside(data, 200) == []
    assert_array_equal(data, before)
