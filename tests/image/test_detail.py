"""What is faint or small and real must stay, and a sensor's flaws must go."""

import numpy as np
import pytest
from scipy import ndimage

from denoise import denoise_image


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def spots(width, light, step=32):
    """Return spots of the given light each, and the pixels that an observer would sum."""
    points = np.zeros((256, 256))
    points[20:244:step, 21:244:step] = light
    return ndimage.gaussian_filter(points, width), ndimage.distance_transform_edt(points == 0) <= max(2.5 * width, 2)


@pytest.mark.parametrize("step", [14, 32, 100])
@pytest.mark.parametrize("width", [0.7, 1.2, 2])
def test_spots_at_five_times_the_noise_keep_their_light(width, step, rng):
    clean, aperture = spots(width, 5 * np.sqrt(20) * 2 * np.pi * width**2, step)
    noisy = rng.poisson(clean + 20).astype(float)
    result = denoise_image(noisy)
    assert np.sum(result[aperture] - 20) == pytest.approx(np.sum(noisy[aperture] - 20), rel=0.1)
    assert rms(result - clean - 20) < 0.4 * rms(noisy - clean - 20)


def test_sharp_spots_of_a_hundred_photons_keep_their_light(rng):
    clean, aperture = spots(1, 100)
    assert np.sum(denoise_image(rng.poisson(clean + 20).astype(float))[aperture] - 20) > 0.85 * clean[aperture].sum()


def test_no_spot_is_made_of_noise():
    for seed in range(4):
        assert np.abs(denoise_image(np.random.default_rng(seed).normal(size=(200, 200)))).max() < 1


def test_a_line_that_was_filtered_out_is_put_back(rng):
    from denoise.image.filter.residual import spare_detail

    y, x = np.indices((128, 128))
    line, noise = 1.5 * np.exp(-(((0.8 * x - 0.6 * y - 15) / 1.3) ** 2) / 2), rng.normal(size=(128, 128))
    removed = line + noise
    spare_detail(removed, line + noise, np.ones((64, 64)), np.ones_like)
    assert np.sum((removed - noise) * line) < 0.3 * np.sum(line**2)
    assert np.mean(np.abs(removed - noise)[np.abs(0.8 * x - 0.6 * y - 15) > 12]) < 0.01


@pytest.mark.parametrize("height", [150, 60000])
def test_hot_pixels_go_and_stars_stay(height, rng):
    stars, aperture = spots(0.8, 800)
    hot = (rng.random(stars.shape) < 0.002) & ~ndimage.binary_dilation(aperture, iterations=2)
    noisy = np.where(hot, 500 + height, 500 + stars + rng.normal(0, 10, stars.shape)).round().astype(np.uint16)
    result = denoise_image(noisy) - 500.0
    assert np.quantile(np.abs(result[hot]), 0.95) < 15
    assert result[aperture].sum() == pytest.approx(stars[aperture].sum(), rel=0.05)


@pytest.mark.parametrize("shape", [(-1, 1), (1, -1)], ids=["rows", "columns"])
def test_row_and_column_noise_goes(grey, shape, rng):
    stripes = rng.normal(0, 8, len(grey)).reshape(shape)
    result = denoise_image(grey + stripes + rng.normal(0, 10, grey.shape))
    assert np.mean((result - grey) * stripes) < 0.3 * np.mean(stripes**2)


@pytest.mark.parametrize("period", [3, 7, 16])
def test_ruled_lines_are_not_row_noise(period, rng):
    clean = np.tile(100 + 40.0 * (np.arange(192) % period == 0)[:, None], 192)
    assert rms(denoise_image(clean + rng.normal(0, 10, clean.shape)) - clean) < 3


def test_stars_bring_no_dark_spots(rng):
    stars, _ = spots(1, 60, 16)
    assert denoise_image(stars + rng.normal(size=stars.shape)).min() > -1.5
