import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import ndimage

from denoise import denoise_image, estimate_noise, snr


def margin_over_single_planes(clean, rng, sigma=20):
    noisy = clean + rng.normal(0, sigma, clean.shape)
    alone = np.array([denoise_image(plane, sigma=sigma) for plane in noisy])
    return snr(clean, denoise_image(noisy)) - snr(clean, alone)


def test_a_continuous_volume_gains(rng):
    field = ndimage.gaussian_filter(rng.normal(size=(14, 80, 80)), 2.5)
    assert margin_over_single_planes(100 * np.tanh(field / field.std()), rng) > 1.5


@pytest.mark.parametrize("picture", ["grey", "colour"])
def test_a_still_scene_gains(picture, request, rng):
    assert margin_over_single_planes(np.array([request.getfixturevalue(picture)[:96, :96]] * 6), rng) > 2.5


def test_unrelated_planes_do_not_leak_into_each_other(grey, rng):
    planes = np.array([grey[:96, :96], grey[96:, :96], grey[:96, 96:].T, grey[96:, 96:], grey[48:144, 48:144].T])
    assert margin_over_single_planes(planes, rng) > -0.1


def test_a_flash_in_one_frame_stays_there(grey, rng):
    clean = np.array([grey[:96, :96]] * 10)
    clean[4, 40:45, 40:45] += 80
    result = denoise_image(clean + rng.normal(0, 10, clean.shape))
    flash = (result - grey[:96, :96])[:, 40:45, 40:45].mean(axis=(1, 2))
    assert flash[4] > 70
    assert np.abs(np.delete(flash, 4)).max() < 6


@pytest.mark.parametrize("n_channels", [2, 3, 9])
def test_channels_in_different_units(grey, n_channels, rng):
    units = np.geomspace(1e-3, 1e3, n_channels)
    clean = grey[..., None] * units
    noisy = clean + rng.normal(0, 15, clean.shape) * units
    assert_allclose(estimate_noise(noisy, channel_axis=-1).spectrum[:, 0], 15 * units, rtol=0.08)
    assert np.all(np.std((denoise_image(noisy, channel_axis=-1) - clean) / units, axis=(0, 1)) < 6)
