"""Data that is not a plain picture: counts, mosaics, labels, copies of one channel, and marks for missing data."""

import dask.array
import numpy as np
import pytest
from matplotlib import colormaps
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy.ndimage import gaussian_filter
from skimage import data

from denoise import denoise_image, estimate_noise
from denoise.image.false_colour import find_false_colour
from denoise.image.mosaic import is_mosaic


def rms(values):
    return np.sqrt(np.mean(np.square(values, dtype=float)))


@pytest.mark.parametrize("wrap", [np.asarray, np.ma.masked_array])
@pytest.mark.parametrize("photons", [0.1, 0.5, 2, 20])
def test_whole_counts_keep_their_light_in_every_part(grey, photons, wrap, rng):
    counts = rng.poisson(grey / grey.mean() * photons).astype(np.uint16)
    whole, fractions = denoise_image(wrap(counts)), denoise_image(wrap(counts), dtype="float32")
    assert (whole.dtype, fractions.dtype) == (np.uint16, np.float32)
    assert_allclose([whole.sum(), fractions.sum()], counts.sum(), rtol=0.02)
    assert np.abs(whole - fractions).max() < 1
    assert np.abs((whole - fractions).reshape(6, 32, 6, 32).mean(axis=(1, 3))).max() < 0.02 + 0.02 * np.sqrt(photons)
    assert rms(fractions - grey / grey.mean() * photons) < 0.5 * np.sqrt(photons)


@pytest.mark.parametrize("options", [{}, {"n_components": 4}, {"strength": 0}])
@pytest.mark.parametrize("wrap", [np.asarray, Image.fromarray, dask.array.from_array])
def test_dtype_gives_the_result_for_floats(colour, wrap, options, rng):
    noisy = (colour[:64, :64] + rng.normal(0, 10, (64, 64, 3))).clip(0, 255).astype(np.uint8)
    result = denoise_image(wrap(noisy), dtype="float32", **options)
    assert result.dtype == np.float32
    assert_allclose(np.asarray(result), denoise_image(noisy.astype(np.float32), **options), atol=1e-3)


def test_dtype_must_hold_fractions():
    with pytest.raises(ValueError, match="dtype=int16"):
        denoise_image(np.ones((9, 9)), dtype="int16")


@pytest.mark.parametrize("part", [np.s_[:, :], np.s_[1:, :-1], np.s_[:-1, 1:]])
@pytest.mark.parametrize("gains", [(0.5, 1, 0.6), (1, 1, 1)])
def test_a_mosaic_is_filtered_by_colour(colour, gains, part, rng):
    sites = np.add.outer(np.arange(len(colour)) % 2, np.arange(len(colour)) % 2)
    clean = np.take_along_axis(colour * gains * 2 + 10, sites[..., None], 2)[..., 0][part]
    noisy = rng.poisson(clean).astype(np.uint16)
    assert rms(denoise_image(noisy) - clean) < 0.7 * rms(noisy - clean)
    model = estimate_noise(noisy)
    assert model.sigma == pytest.approx(np.sqrt(clean.mean()), rel=0.1)
    assert model.map.shape == clean.shape


@pytest.mark.parametrize("name", ["camera", "grass", "brick", "text", "checkerboard"])
@pytest.mark.parametrize("sigma", [0, 20])
def test_a_plain_picture_is_no_mosaic(name, sigma, rng):
    picture = getattr(data, name)()
    assert not is_mosaic((picture + rng.normal(0, sigma, picture.shape))[None, None])


@pytest.mark.parametrize("names", [[0, 1, 2, 3, 4], [0, 7, 255, 30, 90]])
@pytest.mark.parametrize("speckle", [0, 25])
def test_class_labels_are_unchanged(grey, speckle, names, rng):
    labels = np.uint8(names)[np.digitize(grey + rng.normal(0, speckle, grey.shape), [50, 100, 150, 200])]
    assert_array_equal(denoise_image(labels), labels)


@pytest.mark.parametrize("given", [lambda _: None, lambda _: 12, estimate_noise])
def test_grey_stored_as_rgb_is_cleaned_as_grey(grey, given, rng):
    noisy = (grey + rng.normal(0, 12, grey.shape)).clip(0, 255).round().astype(np.uint8)
    copies = np.dstack([noisy] * 3)
    assert_array_equal(
        denoise_image(copies, sigma=given(copies)), np.dstack([denoise_image(noisy, sigma=given(noisy))] * 3)
    )


@pytest.mark.parametrize(("mark", "dtype"), [(-3.4e38, "f4"), (9.97e36, "f4"), (-9999, "f4"), (-32768, "i2")])
def test_a_mark_for_missing_data_stays_and_hides_no_noise(grey, mark, dtype, rng):
    noisy = (grey + rng.normal(0, 15, grey.shape)).astype(dtype)
    marked = noisy.copy()
    marked[:20, :20] = marked[100, 100] = mark
    result, known = denoise_image(marked), marked == noisy
    assert_array_equal(result[~known], marked[~known])
    assert rms((result - grey)[known]) < 1.03 * rms((denoise_image(noisy) - grey)[known])


def coloured(values, scale):
    return colormaps[scale](values, bytes=True)[..., :3]


@pytest.mark.parametrize("scale", ["hot", "viridis", "jet", "RdBu"])
def test_false_colour_is_cleaned_along_its_scale(grey, scale, rng):
    clean = 0.15 + 0.7 * grey / grey.max()
    values = clean + rng.normal(0, 0.05, clean.shape)
    noisy = coloured(values, scale)
    noisy[8:12, 20:60] = (0, 255, 255) if scale != "jet" else 255  # a scale bar
    result, ideal = denoise_image(noisy), coloured(denoise_image(values), scale)
    assert_array_equal(result[8:12, 20:60], noisy[8:12, 20:60])
    errors = [rms((each - coloured(clean, scale).astype(float))[16:]) for each in (result, ideal)]
    assert errors[0] < 1.25 * errors[1]


@pytest.mark.parametrize("scale", ["viridis", "jet", "hot"])
def test_a_heat_map_without_noise_stays(scale, rng):
    fields = (gaussian_filter(rng.random((192, 192)), width) for width in (0.7, 1.5))
    for values in (np.kron(rng.random((24, 24)), np.ones((8, 8))), *fields):
        chart = coloured((values - values.min()) / np.ptp(values), scale)
        assert rms(denoise_image(chart) - chart.astype(float)) < 0.5


def test_photos_and_closed_scales_are_no_false_colour(colour, rng):
    photo = Image.fromarray(colour.astype(np.uint8))
    for picture in (photo, photo.quantize(256).convert("RGB"), coloured(rng.random((99, 99)), "twilight")):
        assert find_false_colour(np.moveaxis(np.array(picture, np.float32), 2, 0)[:, None]) is None
