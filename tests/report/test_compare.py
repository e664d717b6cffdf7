import time

import mne
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from skimage import metrics, restoration

from denoise import compare
from denoise.report import Knob, Method
from denoise.report.rivals.images import IMAGE_METHODS
from denoise.report.rivals.recordings import RECORDING_METHODS
from denoise.report.rivals.tuning import Tuner, best_setting
from denoise.subjects.kinds import ImageSubject, SignalSubject

RIVALS = [name for name, method in IMAGE_METHODS.items() if method.knob and not method.slow]


def decibels(reference, output):
    return 10 * np.log10(np.sum(np.square(reference, dtype=float)) / np.sum((reference.astype(float) - output) ** 2))


def test_every_image_method_helps_and_its_scores_are_those_of_its_output(photos):
    noisy, clean = photos
    result = compare(noisy, reference=clean)
    assert [row.name for row in result.rows] == [name for name in IMAGE_METHODS if name != "bm3d"]
    for row in result.rows:
        if IMAGE_METHODS[row.name].missing:
            continue
        assert (row.output.dtype, row.output.shape) == (noisy.dtype, noisy.shape)
        assert row.psnr == pytest.approx(metrics.peak_signal_noise_ratio(clean, row.output))
        assert row.ssim == pytest.approx(metrics.structural_similarity(clean, row.output, channel_axis=-1))
        assert row.snr == pytest.approx(decibels(clean, row.output))
        assert row.removed == pytest.approx(np.sqrt(np.mean((noisy - row.output.astype(float)) ** 2)))
        assert row.psnr > result.input.psnr + 3, row.name
        assert row.seconds > 0


def test_every_signal_method_helps(waves):
    noisy, clean = waves
    result = compare(noisy, reference=clean)
    for row in result.rows:
        assert row.snr == pytest.approx(decibels(clean, row.output))
        assert row.psnr == pytest.approx(metrics.peak_signal_noise_ratio(clean, row.output, data_range=np.ptp(clean)))
        assert row.snr > result.input.snr + 8, row.name


def test_eeg_rivals_remove_their_artifacts_and_leave_the_input_alone(recordings):
    noisy, clean = recordings
    result = compare(noisy, ["pca", "top-k", "notch", "ica", "asr"], reference=clean)
    assert not noisy.preload
    for row in result.rows:
        if row.error and "not installed" in row.error:
            continue
        assert row.snr == pytest.approx(decibels(clean.get_data("eeg"), row.output.get_data("eeg")))
        assert_array_equal(row.output.get_data("stim"), noisy.get_data("stim"))
        assert row.snr > result.input.snr + (-0.1 if row.name == "top-k" else 0.5), row.name


def test_a_low_pass_at_the_nyquist_frequency_is_skipped(rng):
    raw = mne.io.RawArray(rng.normal(size=(2, 1600)), mne.create_info(2, 160, "eeg"), verbose="error")
    notch = RECORDING_METHODS["notch"]
    notched = notch.prepare(raw)
    assert_array_equal(notch.run(notched, 79.99999).get_data(), notched.data.get_data())


def test_epochs_and_evoked(recordings, tmp_path):
    epochs = mne.make_fixed_length_epochs(recordings[1], 2, verbose="error")
    for index, inst in enumerate([epochs, epochs.copy().average()]):
        result = compare(inst, ["notch"], add_noise=2e-5)
        assert isinstance(result["notch"].output, mne.BaseEpochs | mne.Evoked)
        assert result["notch"].snr > result.input.snr + 2
        result.save(tmp_path / f"{index}.html")
    assert not epochs.preload


def test_tuning_without_a_reference_is_nearly_as_good(photos, rng):
    clean = photos[1][..., 1] / 255
    noisy = clean + 0.06 * rng.normal(size=clean.shape)
    blind, guided = (compare(noisy, ["tv", "nl-means", "gaussian"], reference=truth) for truth in (None, clean))
    for guess, best in zip(blind.rows, guided.rows, strict=True):
        assert guess.psnr is None
        assert decibels(clean, guess.output) > best.snr - 0.6, guess.name


@pytest.mark.parametrize("name", ["tv", "nl-means", "gaussian"])
def test_the_estimated_error_is_not_misled_by_correlated_noise(name, photos, rng):
    clean = photos[1][..., 1] / 255
    noise = ndimage.gaussian_filter(rng.normal(size=clean.shape), 0.8)
    noisy, method = clean + 0.06 * noise / noise.std(), IMAGE_METHODS[name]
    settings = [
        Tuner(ImageSubject(noisy), clean, is_truth=known).tune(method, method.knob.settings(0.06))
        for known in (False, True)
    ]
    estimated, measured = (decibels(clean, method.run(noisy, setting)) for setting in settings)
    assert estimated > measured - 0.6


def test_a_long_signal_is_tuned_where_its_noise_is_typical(rng):
    clean = np.sin(np.arange(200_000) / 30)
    quiet = np.abs(np.arange(200_000) - 100_000) < 20_000
    noisy = clean + np.where(quiet, 0, rng.normal(size=clean.shape))
    assert Tuner(SignalSubject(noisy), clean, is_truth=True).sigma == pytest.approx(np.std(noisy - clean), rel=0.15)


def test_the_search_finds_any_minimum():
    for length in range(1, 40):
        for best in range(length):
            assert best_setting(range(length), lambda setting, best=best: abs(setting - best)) == best


def test_your_own_method_can_be_tuned(waves):
    def smooth(data, width):
        data[:] = ndimage.uniform_filter1d(data, width)  # in place, which must not reach the next trial
        return data

    noisy, clean = waves
    widths = [1, 5, 21, 81, 301]
    best = max(widths, key=lambda width: decibels(clean, smooth(noisy.copy(), width)))
    (row,) = compare(noisy, Method("box", smooth, Knob("width", widths)), reference=clean).rows
    assert row.setting == f"width = {best}"


def test_structure_tells_lost_signal_from_noise(waves):
    noisy, clean = waves
    result = compare(noisy, {"ideal": lambda _: clean, "flat": np.zeros_like})
    assert result["ideal"].structure < 0.05
    expected = np.sum(noisy[:, 1:] * noisy[:, :-1]) / np.sum(noisy**2)
    assert result["flat"].structure == pytest.approx(expected, abs=0.01)


def test_a_method_that_fails_or_is_missing_does_not_stop_the_rest(photos, tmp_path):
    def vandal(image):
        image[:] = 0
        raise RuntimeError("out of order")

    noisy, clean = photos
    before = noisy.copy()
    methods = {
        "raises": vandal,
        "shape": lambda image: image[1:],
        "nan": lambda image: image * np.nan,
        "absent": Method("absent", np.copy, needs=("no_such_denoiser", "no-such-denoiser")),
        "same": np.copy,
    }
    result = compare(noisy, methods, reference=clean)
    errors = [row.error for row in result.rows]
    for error, words in zip(errors, ["out of order", "shape", "NaN", "pip install no-such-denoiser"], strict=False):
        assert words in error
        assert error in str(result)
    assert result["same"].psnr == result.input.psnr
    assert_array_equal(noisy, before)
    assert "out of order" in result.save(tmp_path / "report.html").read_text()


def test_the_first_call_is_not_the_one_timed(waves, monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(time, "perf_counter", lambda: clock[0])

    def compiled(data):
        clock[0] += 1 if clock[0] else 100
        return data

    assert compare(waves[0], [compiled]).rows[0].seconds == 1


def test_an_answer_from_0_to_1_is_brought_back_to_the_scale_of_the_input(photos):
    noisy, clean = photos
    result = compare(
        noisy, {"tv": lambda image: restoration.denoise_tv_chambolle(image, channel_axis=-1)}, reference=clean
    )
    assert result["tv"].psnr > result.input.psnr + 2
    assert "0-255" in result["tv"].setting


@pytest.mark.parametrize("name", RIVALS)
def test_rivals_treat_every_scale_alike_and_keep_alpha_and_gaps(name, photos):
    method = IMAGE_METHODS[name]
    if method.missing:
        pytest.skip(method.missing)
    image = np.dstack([photos[0][:32, :32], np.arange(1024).reshape(32, 32)]).astype(float)
    image[5, 6, :3] = np.nan
    setting, scaled = (method.knob.settings(sigma)[3] for sigma in (15, 15e-6))
    output = method.run(image, setting)
    assert_array_equal(np.isnan(output), np.isnan(image))
    assert_array_equal(output[..., 3], image[..., 3])
    assert_allclose((method.run(image * 1e-6 - 1, scaled) + 1) * 1e6, output, atol=1.01)


def test_a_stack_and_a_16_bit_picture(photos):
    stack = np.moveaxis(photos[1], -1, 0).astype(np.uint16) * 16
    result = compare(stack, "gaussian", add_noise=300)
    assert result["gaussian"].output.shape == stack.shape
    assert result["gaussian"].psnr == pytest.approx(metrics.peak_signal_noise_ratio(stack, result["gaussian"].output))


def test_added_noise_is_seeded_and_of_the_level_asked_for(waves):
    first, again, other = (compare(waves[1], [np.copy], add_noise=0.5, rng=seed).input.output for seed in (0, 0, 1))
    assert_array_equal(first, again)
    assert not np.array_equal(first, other)
    assert np.std(first - waves[1]) == pytest.approx(0.5, rel=0.05)


def test_a_dataframe_has_a_channel_in_each_column(waves):
    frame = pd.DataFrame(waves[0].T, columns=["left", "right"])
    from_frame, from_array = (compare(data, "low-pass", add_noise=1).rows[0].output for data in (frame, waves[0]))
    assert list(from_frame) == ["left", "right"]
    assert_allclose(from_frame.T, from_array)
    assert compare(frame, [np.copy], reference=frame[["right", "left"]]).input.snr == np.inf


@pytest.mark.parametrize(
    "shape, options, message",
    [
        ((16, 16), {"methods": "nlm"}, "'nlm'.*nl-means"),
        ((16, 16), {"methods": []}, "empty"),
        ((16, 16), {"methods": [lambda x: x, lambda x: x]}, "two that are called"),
        ((16, 16), {"reference": np.ones((16, 17))}, r"reference has shape \(16, 17\)"),
        ((16, 16), {"reference": np.full((16, 16), 200, np.uint8)}, "one scale"),
        ((16, 16), {"reference": np.ones((16, 16)), "add_noise": 1}, "only one"),
        ((16, 16), {"add_noise": -1}, "add_noise=-1"),
        ((16, 16), {"data_range": 1}, "without a reference"),
        ((16, 16), {"kind": "image", "sfreq": 100}, "does not apply"),
        ((16, 16), {"kind": "eeg"}, "kind='eeg'"),
        ((500, 2), {}, "transposing"),
        ((0,), {}, "empty"),
    ],
)
def test_bad_input_gets_a_clear_error(shape, options, message):
    with pytest.raises(ValueError, match=message):
        compare(np.ones(shape), **options)


def test_a_reference_needs_no_alpha_and_wide_integers_score_on_their_range(rng):
    clean = rng.integers(0, 256, (32, 32, 3))
    noisy = clean + rng.integers(-5, 6, clean.shape)
    result = compare(np.dstack([noisy, clean[..., 0]]), ["gaussian"], reference=clean)
    assert result.rows[0].error is None
    assert result.input.psnr == pytest.approx(10 * np.log10(255**2 / np.mean((noisy - clean) ** 2)))
