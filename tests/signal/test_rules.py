"""The rules that every call follows, for both methods."""

import tracemalloc

import mne
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from threadpoolctl import threadpool_info

from denoise import denoise_signal

pytestmark = pytest.mark.filterwarnings("error")

METHODS = [{}, {"n_components": 2, "window": 8}]
methods = st.sampled_from(METHODS)
seeds = st.integers(0, 1000)
shapes = st.tuples(st.integers(16, 700)) | st.tuples(st.integers(1, 4), st.integers(16, 300))


def noisy_wave(shape, seed=0):
    return 50 + 30 * np.sin(np.arange(np.atleast_1d(shape)[-1]) / 9) + np.random.default_rng(seed).normal(0, 4, shape)


@given(shapes, st.sampled_from(["u1", "i1", "i2", ">u2", "i8", "f2", "f4", ">f4", "f8", ">f8"]), methods, seeds)
def test_any_shape_and_dtype_comes_back_and_agrees_with_float64(shape, dtype, options, seed):
    signal = noisy_wave(shape, seed).astype(dtype)
    signal.flags.writeable = False
    cleaned = denoise_signal(signal, **options)
    assert (cleaned.shape, cleaned.dtype) == (signal.shape, signal.dtype)
    assert not np.shares_memory(cleaned, signal)
    assert_allclose(cleaned, denoise_signal(signal.astype(float), **options), atol=0.51)


@given(st.integers(16, 300), st.sampled_from([-2, -1, 3]), methods, seeds)
def test_strides_and_axis_do_not_matter(length, step, options, seed):
    signal = noisy_wave((2, length * 3), seed)[:, ::step]
    expected = denoise_signal(signal.copy(), **options)
    assert_allclose(denoise_signal(signal, **options), expected, atol=1e-9)
    assert_allclose(denoise_signal(np.ascontiguousarray(signal.T), axis=0, **options).T, expected, atol=1e-9)


@given(shapes, st.integers(-15, 9), st.sampled_from([0, -50, 1e5]), methods, seeds)
def test_scaling_and_shifting_carry_through(shape, power, offset, options, seed):
    signal, scale = noisy_wave(shape, seed), 10.0**power
    moved = denoise_signal((signal + offset) * scale, **options)
    assert_allclose(moved / scale - offset, denoise_signal(signal, **options), atol=1e-4)


@given(shapes, st.sampled_from([0, 1e-15, -3.7, 1e9]), st.sampled_from([*METHODS, {"sigma": 1}]))
def test_a_constant_stays(shape, value, options):
    assert_allclose(denoise_signal(np.full(shape, value), **options), value, rtol=1e-12)


@given(shapes, st.sampled_from([0.01, 0.2, 0.5, 0.95, 1]), st.sampled_from([None, 4]), seeds)
def test_nan_stays_where_it_is(shape, share, sigma, seed):
    signal = noisy_wave(shape, seed)
    signal[np.random.default_rng(seed).random(shape) < share] = np.nan
    cleaned = denoise_signal(signal, sigma=sigma)
    assert_array_equal(np.isnan(cleaned), np.isnan(signal))
    assert not np.any(np.abs(cleaned - signal) > 25)


@given(shapes, st.integers(-12, 12), seeds)
def test_any_sigma_gives_a_finite_result_near_the_data(shape, power, seed):
    cleaned = denoise_signal(noisy_wave(shape, seed), sigma=10.0**power)
    assert np.all((cleaned > -20) & (cleaned < 120))


def test_integers_are_clipped_and_floats_are_not(rng):
    square = np.clip(255 * (np.arange(2000) % 200 < 100) + rng.normal(0, 10, 2000), 0, 255).astype(np.uint8)
    floats = denoise_signal(square.astype(float), n_components=3, window=32)
    assert floats.min() < -5
    assert_allclose(denoise_signal(square, n_components=3, window=32), floats.clip(0, 255), atol=0.51)


@pytest.mark.parametrize("options", METHODS)
def test_containers_come_back(options):
    values = noisy_wave((2, 200))
    frame = pd.DataFrame(values.T, columns=["a", "b"], index=np.arange(200) / 10)
    expected = pd.DataFrame(denoise_signal(values, **options).T, columns=frame.columns, index=frame.index)
    pd.testing.assert_frame_equal(denoise_signal(frame, **options), expected)
    assert denoise_signal(frame["a"], **options).name == "a"
    masked = np.ma.masked_array(values[0], np.arange(200) == 7)
    assert_array_equal(denoise_signal(masked, **options).mask, masked.mask)


def test_sigma_is_in_the_units_of_each_channel():
    signal = noisy_wave((2, 900))
    assert_allclose(denoise_signal(signal * [[1], [50]], sigma=[4, 200]) / [[1], [50]], denoise_signal(signal, sigma=4))
    assert_array_equal(denoise_signal(signal, sigma=0), signal)


def test_strength_runs_from_nothing_to_more():
    signal = noisy_wave(900)
    assert_array_equal(denoise_signal(signal, strength=0), signal)
    assert_allclose(denoise_signal(signal, sigma=4, strength=0.5), denoise_signal(signal, sigma=2))
    assert_allclose(denoise_signal(signal, sigma=4, strength=2), denoise_signal(signal, sigma=8))


@pytest.mark.parametrize("options", METHODS)
@pytest.mark.parametrize("shape", [(70_000,), (5, 9000), (70, 200)])
def test_workers_change_nothing_and_progress_ends_at_one(shape, options):
    signal, fractions, pools = noisy_wave(shape), [], threadpool_info()
    one = denoise_signal(signal, workers=1, **options)
    assert_array_equal(denoise_signal(signal, workers=3, progress=fractions.append, **options), one)
    assert fractions == sorted(fractions)
    assert fractions[-1] == 1
    assert all(pool in threadpool_info() for pool in pools)


def test_an_interrupt_stops_the_work_early():
    fractions = []

    def interrupt(fraction):
        fractions.append(fraction)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        denoise_signal(noisy_wave(1_000_000), progress=interrupt, workers=1)
    assert fractions[-1] < 0.1


@pytest.mark.parametrize(
    "shape, options",
    [(1_000_000, {"window": 100, "n_components": 4}), ((550, 480), {"window": 100, "n_components": 4})],
)
def test_top_k_never_builds_all_windows(shape, options):
    signal = noisy_wave(shape)
    denoise_signal(noisy_wave(200), **options)  # imports
    tracemalloc.start()
    denoise_signal(signal, workers=1, **options)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * signal.nbytes + 60e6


@pytest.mark.parametrize(
    "signal, options, message",
    [
        ([], {}, "empty"),
        ([1.0] * 20 + [np.inf], {}, "infinite"),
        (np.ones(50, complex), {}, "complex"),
        (["a"] * 50, {}, "dtype"),
        (3.0, {}, r"shape \(\)"),
        (np.ones((2, 3, 50)), {}, r"shape \(2, 3, 50\)"),
        (np.ones(5), {}, "5 samples.*at least 16"),
        (np.ones((500, 3)), {"axis": -1}, "set axis"),
        (np.ones(50), {"axis": 1}, "axis=1"),
        (np.ones(50), {"sigma": -1}, "sigma=-1"),
        (np.ones(50), {"sigma": np.nan}, "sigma=nan"),
        (np.ones((2, 50)), {"sigma": [1, 2, 3]}, "2 channels"),
        (np.ones(50), {"strength": -1}, "strength=-1"),
        (np.ones(50), {"workers": 0}, "workers=0"),
        (np.ones(50), {"window": 8}, "window=8 applies only"),
        (np.ones(50), {"n_components": 2, "sigma": 1}, "sigma=1 does not apply"),
        (np.ones(50), {"n_components": 2, "strength": 2}, "strength=2 does not apply"),
        (np.ones(50), {"n_components": 0}, "n_components=0"),
        (np.ones(50), {"n_components": 9, "window": 8}, "n_components=9 exceeds the 8"),
        (np.ones(50), {"n_components": 2, "window": 51}, "window=51 exceeds"),
    ],
)
def test_bad_input_gets_a_clear_error(signal, options, message):
    with pytest.raises(ValueError, match=message):
        denoise_signal(signal, **options)


@pytest.mark.parametrize("options", METHODS)
@pytest.mark.parametrize("shape, chunks", [((70_000,), 777), ((2, 66_000), (1, 5000)), ((200, 100), (7, 33))])
def test_dask_in_any_chunking_gives_the_same_result_lazily(shape, chunks, options):
    da = pytest.importorskip("dask.array")
    signal = noisy_wave(shape).astype(np.float32)
    signal[..., 50] = np.nan
    lazy = denoise_signal(da.from_array(signal, chunks), **options)
    assert isinstance(lazy, da.Array)
    assert lazy.dtype == signal.dtype
    assert_allclose(lazy.compute(), denoise_signal(signal, **options), atol=1e-3)


def test_a_huge_dask_array_is_only_sampled():
    da = pytest.importorskip("dask.array")
    noise = da.random.default_rng(0).normal(size=(100_000_000, 2), chunks=(200_000, 2))
    assert denoise_signal(noise, axis=0)[:1000].compute().std() < 0.2


def test_a_table_with_text_names_the_column():
    table = pd.DataFrame({"ecg": np.arange(50.0), "note": "rest"})
    with pytest.raises(ValueError, match=r"not numbers: \['note'\]"):
        denoise_signal(table)


def test_a_recording_is_sent_to_eeg_clean():
    raw = mne.io.RawArray(np.zeros((2, 50)), mne.create_info(2, 100, "eeg"), verbose="error")
    with pytest.raises(TypeError, match=r"eeg\.clean"):
        denoise_signal(raw)
