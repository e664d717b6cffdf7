import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import ShortTimeFFT

from denoise.dsp.bands import Spectrum
from denoise.dsp.courses import robust_scale, trend
from denoise.dsp.gaps import fill_gaps, stuck_samples
from denoise.dsp.stft import istft, sine_taper, stft
from denoise.extract import Frames


@pytest.mark.parametrize("hop", [4, 8])
def test_the_short_time_transform_is_scipys_and_can_be_undone(hop, rng):
    signal, frames, taper = rng.normal(size=(2, 100)), Frames(100, 16, hop, "zeros"), sine_taper(16)
    spectra = stft(signal, frames, taper)
    assert_allclose(spectra.mT, ShortTimeFFT(taper, hop, 1, phase_shift=None).stft(signal), atol=1e-12)
    assert_allclose(istft(spectra, frames, taper), signal)
    assert_allclose(stft(np.full(100, 7.0), Frames(100, 16, hop), taper, level=taper), 0, atol=1e-12)


def test_bands_sum_to_the_signal_and_decimation_can_be_undone(rng):
    signal = rng.normal(size=(2, 1001))
    spectrum = Spectrum(signal, 100)
    assert_allclose(spectrum.band(0, 4) + spectrum.band(4, 16) + spectrum.band(16), signal, atol=1e-12)
    assert_allclose(
        spectrum.interpolated(spectrum.decimated(400) * 1), Spectrum(signal).filtered(np.arange(1024) < 400)
    )
    assert spectrum.decimated(400).std() == pytest.approx(1, abs=0.1)


def test_gaps_are_filled_from_the_nearest_sample_or_along_a_line():
    gappy = np.array([[np.nan, 1, np.nan, np.nan, 4], [np.nan] * 5])
    assert_array_equal(fill_gaps(gappy), [[1, 1, 1, 4, 4], [0] * 5])
    assert_array_equal(fill_gaps(gappy, linear=True), [[1, 1, 2, 3, 4], [0] * 5])


@pytest.mark.parametrize("start", range(5))
def test_only_long_runs_are_stuck(start):
    data = np.tile(np.arange(20.0), (2, 1))
    data[0, start : start + 8], data[1, start : start + 7] = -1, -1
    assert_array_equal(stuck_samples(data, 8), [data[0] == -1, [False] * 20])


def test_scale_and_trend(rng):
    assert robust_scale(np.r_[rng.normal(0, 3, 10_000), 1e9]) == pytest.approx(3, rel=0.03)
    parabola = (np.arange(50.0) - 7) ** 2
    assert_allclose(trend(parabola, 2), parabola, atol=1e-9)
