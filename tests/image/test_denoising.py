import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import dask.array
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy import ndimage
from sklearn.decomposition import PCA
from sklearn.feature_extraction.image import extract_patches_2d, reconstruct_from_patches_2d
from threadpoolctl import threadpool_info

from denoise import denoise_image, estimate_noise, psnr, textbook
from denoise.image import api, is_compiled


def score(clean, estimate):
    return psnr(clean, estimate, data_range=255)


def noisy_copy(clean, sigma=20):
    return clean + np.random.default_rng(0).normal(0, sigma, clean.shape)


@pytest.mark.parametrize(("picture", "bm3d"), [("grey", 29.78), ("colour", 31.91)])
def test_it_beats_what_bm3d_scores(picture, bm3d, request):
    clean = request.getfixturevalue(picture)
    assert score(clean, denoise_image(noisy_copy(clean, 25), sigma=25)) > bm3d + 0.1


@pytest.mark.parametrize("picture", ["grey", "colour"])
@pytest.mark.parametrize("sigma", [5, 25, 75])
def test_each_quality_beats_the_one_below(picture, sigma, request):
    clean = request.getfixturevalue(picture)
    fast, balanced, best = (
        score(clean, denoise_image(noisy_copy(clean, sigma), sigma=sigma, quality=quality))
        for quality in ("fast", "balanced", "best")
    )
    assert fast < balanced < best


def test_set12_beats_bm3d(public_data):
    photos = [np.array(Image.open(path)) for path in (public_data / "gaussian" / "Set12").glob("*.png")]
    assert np.mean([score(x, denoise_image(noisy_copy(x, 25), sigma=25).clip(0, 255)) for x in photos]) > 30.25


@pytest.mark.parametrize("shape", [(40, 45), (30, 33, 3)])
def test_top_k_equals_scikit_learn(shape, rng, monkeypatch):
    monkeypatch.setattr(textbook, "_ROW_VALUES", 2000)  # several blocks
    image = ndimage.gaussian_filter(rng.normal(size=shape), 1)
    patches = extract_patches_2d(image, (3, 3))
    rows = patches.reshape(len(patches), -1)
    pca = PCA(4, svd_solver="full").fit(rows)
    expected = reconstruct_from_patches_2d(pca.inverse_transform(pca.transform(rows)).reshape(patches.shape), shape)
    assert_allclose(denoise_image(image, n_components=4, patch_size=3), expected, atol=1e-10)


def test_four_encodings_of_one_picture_agree(colour):
    eight = noisy_copy(colour, 10).round().clip(0, 255).astype(np.uint8)
    expected = denoise_image(eight.astype(float))
    for image, white in ((eight, 255), (eight * np.uint16(257), 65535), (eight / np.float32(255), 1)):
        result = denoise_image(image)
        assert result.dtype == image.dtype
        assert np.sqrt(np.mean((result * (255 / white) - expected) ** 2)) < 0.5


def test_integers_are_clipped_and_floats_are_not():
    board = np.kron(np.indices((6, 6)).sum(axis=0) % 2, np.full((16, 16), 255.0))
    noisy = noisy_copy(board)
    assert np.abs(denoise_image(noisy.clip(0, 255).astype(np.uint8)) - board).max() < 60
    result = denoise_image(noisy)
    assert result.min() < 0 < 255 < result.max()


@pytest.mark.parametrize("sigma", [0.5, None])
def test_a_huge_range_keeps_its_precision(grey, sigma):
    clean = (grey / 25 - 5).astype(np.float32)
    clean[50:60, 50:60] = 1e5
    result = denoise_image(noisy_copy(clean, 0.5).astype(np.float32), sigma=sigma)
    assert np.std(result - clean) < 0.25


def test_alpha_is_untouched_and_channels_may_come_first(colour, rng):
    noisy = noisy_copy(colour)
    expected, alpha = denoise_image(noisy), rng.uniform(0, 255, (*noisy.shape[:2], 1))
    assert_array_equal(denoise_image(np.dstack([noisy, alpha])), np.dstack([expected, alpha]))
    assert_array_equal(np.moveaxis(denoise_image(np.moveaxis(noisy, -1, 0), channel_axis=0), 0, -1), expected)


def test_a_masked_array_keeps_its_mask(grey):
    masked = np.ma.masked_greater(noisy_copy(grey).clip(0, 255).astype(np.uint8), 250)
    result = denoise_image(masked)
    assert result.dtype == np.uint8
    assert_array_equal(result.mask, masked.mask)


def test_a_pillow_image_comes_back_as_one(colour):
    picture = Image.fromarray(noisy_copy(colour).clip(0, 255).astype(np.uint8))
    result = denoise_image(picture)
    assert result.mode == "RGB"
    assert_array_equal(result, denoise_image(np.array(picture)))
    with pytest.raises(ValueError, match="mode P"):
        denoise_image(picture.quantize())


def test_strength_scales_what_is_removed(grey):
    noisy = noisy_copy(grey)
    removed = [np.std(denoise_image(noisy, strength=strength) - noisy) for strength in (0, 0.5, 1, 2)]
    assert removed[0] == 0
    assert np.all(np.diff(removed) > 0)


@pytest.mark.parametrize("options", [{}, {"n_components": 6}])
def test_workers_do_not_change_the_result_or_blas(colour, options, monkeypatch):
    monkeypatch.setattr(api, "_LONGEST_SIDE", 128)
    noisy, seen = noisy_copy(colour), []
    expected, pools = denoise_image(noisy, workers=1, **options), threadpool_info()
    for workers in (2, 3):
        assert_array_equal(denoise_image(noisy, workers=workers, progress=seen.append, **options), expected)
    assert seen[-1] == pytest.approx(1)
    assert threadpool_info() == pools


def test_blocks_leave_no_seams(grey, monkeypatch):
    noisy = noisy_copy(grey)
    whole = denoise_image(noisy, sigma=20) - grey
    monkeypatch.setattr(api, "_LONGEST_SIDE", 96)
    cut = denoise_image(noisy, sigma=20) - grey
    assert np.std(cut) < 1.02 * np.std(whole)
    assert np.std(cut[96] - cut[95]) < 1.15 * np.std(whole[96] - whole[95])


@pytest.mark.filterwarnings("ignore:.*multi-threaded.*:DeprecationWarning")
@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_threads_and_forked_processes(grey):
    noisy = noisy_copy(grey)
    expected = denoise_image(noisy)
    with ThreadPoolExecutor(3) as threads:
        results = list(threads.map(denoise_image, [noisy] * 3))
    with multiprocessing.get_context("fork").Pool(2) as processes:
        results += processes.map_async(denoise_image, [noisy] * 2).get(60)
    assert_array_equal(results, [expected] * 5)
    assert is_compiled()


def test_an_interrupt_stops_the_work(grey):
    seen = []

    def interrupt(fraction):
        seen.append(fraction)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        denoise_image(noisy_copy(grey), progress=interrupt)
    assert max(seen) < 0.2


def test_it_runs_with_no_writable_cache():
    # With only this locator, numba finds nowhere to write, just as in a read-only install with no home folder.
    environment = os.environ | {"NUMBA_CACHE_LOCATOR_CLASSES": "IPythonCacheLocator"}
    code = "import numpy, denoise.image as i; print(i.is_compiled(), i.denoise_image(numpy.eye(40), sigma=1).shape)"
    run = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True)
    assert run.stdout == "False (40, 40)\n", run.stderr


@pytest.mark.parametrize("options", [{}, {"sigma": 20}, {"n_components": 6}])
@pytest.mark.parametrize("chunks", [(1, 50, 7), -1])
def test_dask_is_lazy_and_equals_memory(colour, options, chunks, monkeypatch):
    monkeypatch.setattr(api, "_LONGEST_SIDE", 128)
    noisy = noisy_copy(colour)
    lazy = denoise_image(dask.array.from_array(noisy, chunks=chunks[::-1] if chunks != -1 else -1), **options)
    assert isinstance(lazy, dask.array.Array)
    assert_allclose(lazy.compute(), denoise_image(noisy, **options), atol=1e-6)


@pytest.mark.parametrize(
    ("image", "options", "message"),
    [
        (np.empty((0, 5)), {}, "image is empty"),
        (np.full((9, 9), np.inf), {}, "81 infinite"),
        (np.ones((9, 9), complex), {}, "image is complex"),
        (np.ones(9), {}, "denoise_signal"),
        ("photo.png", {}, "is a path"),
        ([[1, 2], [3]], {}, "not a rectangular"),
        (np.ones((9, 9)), {"n_components": 80}, "n_components=80 exceeds the 64 values"),
        (np.ones((9, 9)), {"n_components": 2, "patch_size": 10}, "patch_size=10 does not fit"),
        (np.ones((9, 9)), {"n_components": 2, "sigma": 1}, "sigma=1 does not apply"),
        (np.ones((9, 9)), {"n_components": 2, "quality": "best"}, "quality='best' does not apply"),
        (np.ones((9, 9)), {"patch_size": 4}, "only with n_components"),
        (np.ones((9, 9)), {"quality": "great"}, "quality='great'"),
        (np.ones((9, 9)), {"sigma": np.nan}, "sigma=nan"),
        (np.ones((9, 9)), {"strength": -1}, "strength=-1"),
        (np.ones((9, 9)), {"workers": 0}, "workers=0"),
        (np.ones((9, 9, 2)), {"channel_axis": 3}, "channel_axis=3"),
    ],
)
def test_bad_input_is_named(image, options, message):
    with pytest.raises(ValueError, match=message):
        denoise_image(image, **options)


def test_a_model_must_have_as_many_channels(grey, colour):
    with pytest.raises(ValueError, match="1 channel"):
        denoise_image(colour, sigma=estimate_noise(grey))
