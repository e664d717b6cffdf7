"""Blind denoising: what is measured, what is gained, and what is left alone."""

import io

import dask.array
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageDraw
from scipy import ndimage
from skimage import data

from denoise import denoise_image, estimate_noise, psnr


def score(clean, estimate):
    return psnr(clean, estimate, data_range=255)


def gain(clean, noisy, **options):
    return score(clean, denoise_image(noisy, **options)) - score(clean, noisy)


@pytest.mark.parametrize("picture", ["grey", "colour"])
@pytest.mark.parametrize("sigma", [10, 50])
def test_white_noise_is_as_good_blind_as_given(picture, sigma, request, rng):
    clean = request.getfixturevalue(picture)
    noisy = clean + rng.normal(0, sigma, clean.shape)
    model = estimate_noise(noisy)
    assert model.sigma == pytest.approx(sigma, rel=0.05)
    assert str(model).startswith("white noise")
    assert gain(clean, noisy) > gain(clean, noisy, sigma=sigma) - 0.1
    assert_array_equal(denoise_image(noisy, sigma=model), denoise_image(noisy))


def test_clipping_neither_hides_noise_nor_lifts_the_shadows(grey, rng):
    noisy = grey + rng.normal(0, 30, grey.shape)
    stored = noisy.round().clip(0, 255).astype(np.uint8)
    assert estimate_noise(stored).sigma == pytest.approx(30, rel=0.05)
    assert score(grey, denoise_image(stored)) > score(grey, denoise_image(noisy, sigma=30)) - 0.4


@pytest.mark.parametrize(("photons", "read_noise"), [(5, 0), (30, 1), (200, 2)])
def test_shot_noise_is_measured_and_removed_without_bias(grey, photons, read_noise, rng):
    step = 255 / photons
    noisy = (rng.poisson(grey / step) + rng.normal(0, read_noise, grey.shape)) * step
    model = estimate_noise(noisy)
    values, (levels,) = model.by_brightness()
    assert_allclose(levels[8:], np.sqrt(values[8:] * step + (read_noise * step) ** 2), rtol=0.1)
    result = denoise_image(noisy)
    assert score(grey, result) > score(grey, denoise_image(noisy, sigma=model.sigma))
    assert result.mean() == pytest.approx(grey.mean(), rel=0.01)


def test_padding_under_the_camera_offset_stays(grey, rng):
    padded = np.pad(500 + 2 * rng.poisson(grey / 4), 24).astype(np.uint16)
    result = denoise_image(padded)
    assert not result[padded == 0].any()
    inside = np.s_[24:-24, 24:-24]
    assert np.std(result[inside] - grey / 2) < 0.55 * np.std(padded[inside] - grey / 2)


def test_noise_after_a_tone_curve_is_followed(grey, rng):
    level = 4 + 20 * np.sin(np.pi * grey / 255) ** 2
    noisy = grey + level * rng.normal(size=grey.shape)
    assert gain(grey, noisy) > gain(grey, noisy, sigma=estimate_noise(noisy).sigma) + 0.3


@pytest.mark.parametrize("picture", ["grey", "colour"])
def test_blurred_noise_is_seen(picture, request, rng):
    clean = request.getfixturevalue(picture)
    noise = ndimage.gaussian_filter(rng.normal(size=clean.shape), 0.8, axes=(0, 1))
    noisy = clean + 12 * noise / noise.std()
    model = estimate_noise(noisy)
    assert model.is_correlated
    assert model.sigma == pytest.approx(12, rel=0.25)
    assert np.all(np.diff(model.by_frequency()[1]) <= 0)
    assert gain(clean, noisy) > 2.5


def test_a_simulated_camera_jpeg_improves(colour, rng):
    clean = ndimage.zoom(colour, (2, 2, 1), order=1)
    noise = ndimage.gaussian_filter(rng.normal(0, 24, clean.shape), 0.7, axes=(0, 1)) * np.sqrt(clean / 255 + 0.05)
    file = io.BytesIO()
    Image.fromarray((clean + noise).round().clip(0, 255).astype(np.uint8)).save(file, "JPEG", quality=92)
    assert gain(clean, np.array(Image.open(file))) > 3.5


def test_real_camera_noise(public_data):
    paths = sorted((public_data / "camera" / "cc15").glob("*_noisy.png"))
    pairs = [(Image.open(str(path).replace("_noisy", "_clean")), Image.open(path)) for path in paths]
    assert np.mean([score(np.array(clean), denoise_image(np.array(noisy))) for clean, noisy in pairs]) > 37.95


def test_clean_kodak_photos_are_unharmed(public_data):
    photos = [np.array(Image.open(path)) for path in (public_data / "gaussian" / "Kodak24").glob("*.png")]
    scores = [score(photo, denoise_image(photo)) for photo in photos]
    assert np.mean(scores) > 40
    assert min(scores) > 36


@pytest.mark.parametrize("name", ["grass", "gravel", "brick", "coffee", "text"])
def test_textures_and_clean_photos_are_unharmed(name):
    image = getattr(data, name)()
    assert score(image, denoise_image(image)) > 40


@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_a_screenshot_is_unharmed(mode):
    page = Image.new(mode, (300, 200), "white")
    pen = ImageDraw.Draw(page)
    for line in range(12):
        pen.text((4, 12 * line), "Quarterly figures, by region and product: 1,234.5", fill="black")
    pen.line([(0, 199), (100, 150), (299, 180)], fill="red", width=2)
    assert score(np.array(page), denoise_image(np.array(page))) > 50


@pytest.mark.parametrize("scale", [0.6, 0.75])
def test_small_print_is_unharmed(scale):
    page = Image.new("L", (420, 300), "white")
    for line in range(24):
        ImageDraw.Draw(page).text((30, 20 + 11 * line), "the quick brown fox jumps over a lazy dog "[line:] * 5)
    page = np.array(page.resize((round(420 * scale), round(300 * scale)), Image.Resampling.LANCZOS))
    assert score(page, denoise_image(page)) > 50


def test_spots_of_a_few_photons_keep_their_light(rng):
    spots = np.zeros((160, 160))
    spots[10::28, 10::28] = 70
    clean = 0.05 + ndimage.gaussian_filter(spots, 1.5)
    result = denoise_image(rng.poisson(clean).astype(float))
    assert result[clean > 1.5].sum() > 0.75 * clean[clean > 1.5].sum()
    assert np.std(result - clean) < 0.6 * np.sqrt(clean.mean())


def test_missing_lines_do_not_hide_the_noise(grey, rng):
    noisy = grey + rng.normal(0, 15, grey.shape)
    noisy[::6] = np.nan
    assert estimate_noise(noisy).sigma == pytest.approx(15, rel=0.1)


def test_a_blank_border_does_not_hide_the_noise(grey, rng):
    framed = np.pad(grey + rng.normal(0, 15, grey.shape), 60, constant_values=128)
    assert estimate_noise(framed).sigma == pytest.approx(15, rel=0.1)


def test_nothing_to_measure_is_no_noise():
    for image in (np.zeros((64, 64)), np.full((64, 64, 3), np.nan), np.eye(5)):
        assert (estimate_noise(image).sigma, str(estimate_noise(image))) == (0, "no noise")


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


@pytest.mark.parametrize("picture", ["grey", "colour"])
def test_a_clean_bar_costs_the_rest_nothing(picture, request, rng):
    clean = request.getfixturevalue(picture)
    noisy = (clean + rng.normal(0, 15, clean.shape)).round().clip(0, 255).astype(np.uint8)
    barred = noisy.copy()
    barred[:20] = np.linspace(20, 230, len(clean)).reshape(-1, *[1] * (clean.ndim - 2))
    with_bar, without = (score(clean[20:], denoise_image(each)[20:]) for each in (barred, noisy))
    assert with_bar > without - 0.2


def test_a_quiet_plane_neither_hides_the_noise_nor_is_smoothed(grey, rng):
    clean = np.array([grey[:96, :96]] * 8)
    noisy = clean + rng.normal(size=clean.shape) * np.where(np.arange(8) == 3, 2, 25)[:, None, None]
    errors = np.sqrt(np.mean((denoise_image(noisy) - clean) ** 2, axis=(1, 2)))
    assert errors[3] < 3
    assert errors.max() < 7


def test_shot_noise_is_removed_over_a_huge_range(grey, rng):
    clean = np.exp(
        ndimage.gaussian_filter(grey, 1.5) / 255 * 11
    )  # unblurred, the photo's own grain outweighs the noise
    noisy = rng.poisson(clean).astype(np.float32)
    assert rms((denoise_image(noisy) - clean) / np.sqrt(clean)) < 0.85


def test_noise_that_changes_by_place_is_mapped_and_followed(grey, rng):
    level = np.linspace(8, 40, len(grey))
    noisy = grey + level * rng.normal(size=grey.shape)
    model = estimate_noise(noisy)
    assert_allclose(model.map.mean(axis=0)[16:-16], level[16:-16], rtol=0.2)
    assert gain(grey, noisy) > gain(grey, noisy, sigma=model.sigma) + 0.5


@pytest.mark.parametrize("shape", [(70, 90), (70, 90, 4), (2, 3, 50, 40), (40, 1100, 3)])
def test_the_map_has_a_value_for_each_pixel_also_on_dask(shape, rng):
    noisy = rng.normal(100, 10, shape)
    found, lazy = estimate_noise(noisy).map, estimate_noise(dask.array.from_array(noisy, chunks=33)).map
    assert found.shape == (shape[:-1] if shape[-1] < 5 else shape)
    assert_allclose(found, 10, rtol=0.2)
    assert isinstance(lazy, dask.array.Array)
    assert_allclose(lazy, found, rtol=1e-4)


def drawn(kind):
    rng, figure = np.random.default_rng(1), Figure((3.6, 3), dpi=90)
    ax = figure.subplots()
    {
        "traces": lambda: ax.plot(rng.normal(size=(2000, 3)) + np.arange(3) * 6, linewidth=0.5),
        "scatter": lambda: ax.scatter(*rng.normal(size=(2, 4000)), s=2),
        "heat map": lambda: figure.colorbar(ax.imshow(rng.random((90, 90)))),
        "spectrogram": lambda: ax.specgram(rng.normal(size=30000)),
        "hatching": lambda: ax.bar(range(5), range(1, 6), hatch="xxxx"),
    }[kind]()
    FigureCanvasAgg(figure).draw()
    return np.array(figure.canvas.buffer_rgba())[..., :3]


@pytest.mark.parametrize("kind", ["traces", "scatter", "heat map", "spectrogram", "hatching"])
def test_a_chart_is_unharmed_and_a_noisy_one_cleaned(kind, rng):
    chart = drawn(kind)
    assert score(chart, denoise_image(chart)) > 50
    assert gain(chart, (chart + rng.normal(0, 15, chart.shape)).round().clip(0, 255).astype(np.uint8)) > 3
