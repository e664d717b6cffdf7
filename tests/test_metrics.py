import numpy as np
import pytest
from numpy.testing import assert_allclose
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from denoise import psnr, snr, ssim


@pytest.mark.parametrize(("dtype", "white"), [("u1", 255), ("u2", 65535), ("f4", 1), ("f8", 1)])
@pytest.mark.parametrize("shape", [(20, 24), (20, 24, 3)])
def test_scores_equal_scikit_image(dtype, white, shape, rng):
    truth, guess = (rng.uniform(0, white, (2, *shape))).astype(dtype)
    assert psnr(truth, guess) == pytest.approx(peak_signal_noise_ratio(truth, guess))
    axis = -1 if len(shape) == 3 else None
    assert ssim(truth, guess) == pytest.approx(
        structural_similarity(truth.astype(float), guess.astype(float), data_range=white, channel_axis=axis)
    )


def test_snr_pooled_and_by_channel():
    truth = np.ones((2, 10))
    guess = truth + np.array([[0.1], [0.01]])
    assert_allclose(snr(truth, guess, axis=-1), [20, 40])
    assert snr(truth, guess) == pytest.approx(-10 * np.log10(0.0101 / 2))
    assert snr(truth, truth) == psnr(truth, truth) == np.inf


def test_missing_samples_are_left_out(rng):
    truth = rng.uniform(size=(20, 20))
    guess = truth + 0.1
    expected = ssim(truth, guess)
    guess[10, 10] = np.nan
    assert psnr(truth, guess) == pytest.approx(20)
    assert np.isfinite(snr(truth, guess))
    assert ssim(truth, guess) == pytest.approx(expected, abs=1e-3)


def test_ssim_of_float32_in_tiny_units_and_of_a_thin_stack(rng):
    truth, guess = rng.uniform(size=(2, 2, 20, 20))
    expected = np.mean([ssim(*planes) for planes in zip(truth, guess, strict=True)])
    tiny = (np.float32(1e-13) * stack.astype("f4") for stack in (truth, guess))
    assert ssim(*tiny, data_range=1e-13) == pytest.approx(expected, abs=1e-6)


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="Pass data_range"):
        psnr(np.full(4, 200.0), np.ones(4))
    with pytest.raises(ValueError, match="Pass data_range"):
        psnr([0, 255], [1, 250])
    with pytest.raises(ValueError, match="one shape"):
        snr(np.ones((4, 1)), np.ones(4))
