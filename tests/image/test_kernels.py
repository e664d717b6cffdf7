import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import denoise
from denoise import PCAProjector
from denoise.image.filter.kernels import Filter, Planes, Update, filter_groups, update_rows
from denoise.image.filter.passes import padded, patch_layout
from tests import naive

HEIGHT, WIDTH = 30, 37
UPDATE = Update(blend=0.2, keep=0.3, restore=0.1, momentum=-0.4, mix=0.25)


def run_kernels(pictures, corners, settings, update):
    """Run both kernels on Planes of unpadded pictures, over a grid of (rows, columns)."""
    planes = Planes(*(padded(picture, HEIGHT, WIDTH) for picture in pictures))
    window, runs, windows = patch_layout(settings.size, planes.noisy.shape)
    uses = np.zeros(planes.noisy[0].size, np.uint16)
    filter_groups(planes, WIDTH, *map(np.array, corners), settings, runs, windows, uses)
    update_rows(planes, WIDTH, 0, HEIGHT, update, window, uses)
    return Planes(*(plane[..., :WIDTH] for plane in planes)), window


def random_planes(rng, n_channels):
    pilot = rng.normal(size=(n_channels, HEIGHT, WIDTH)).cumsum(axis=2)
    noisy, previous = pilot + rng.normal(size=(2, *pilot.shape))
    # Whole numbers make the distances exact, so that both sides pick the same patches.
    guide, level = np.rint(4 * pilot), rng.uniform(0.5, 2, pilot.shape)
    original = noisy + rng.normal(0, 0.5, pilot.shape)
    return Planes(original, level, noisy, previous, pilot, guide, np.zeros_like(pilot))


@pytest.mark.parametrize(("n_channels", "size", "count"), [(1, 5, 32), (1, 9, 16), (3, 4, 48), (3, 5, 20), (2, 6, 64)])
@pytest.mark.parametrize("across", [False, True])
@pytest.mark.parametrize("piloted", [False, True])
def test_kernels_equal_their_numpy_twins(n_channels, size, count, across, piloted, rng):
    settings = Filter(size, count, 16, across, piloted, 0.8, 1.1, 1.5, -2.0, 0.6, 0.7)
    before = random_planes(rng, n_channels)
    ys, xs = [0, 7, HEIGHT - size], [0, 3, 18, WIDTH - size]
    after, window = run_kernels(before, (ys, xs), settings, UPDATE)

    corners = [(y, x) for x in xs for y in ys]
    inputs = before.original, before.noisy, before.pilot, before.guide, before.level
    merged = naive.group_pass(*inputs, corners, settings, window)
    expected = naive.next_planes(before.original, before.noisy, before.estimate, merged, UPDATE)
    assert_allclose([after.estimate, after.noisy, after.pilot, after.guide], expected, atol=2e-3)
    assert not after.removed.any()


@pytest.mark.parametrize("size", [4, 7])
def test_group_filter_equals_the_projector(size, rng):
    count, sigma, corner = 32, 0.9, (12, 14)
    # The projector's variances divide by count - 1, the kernel's by count.
    settings = Filter(size, count, 16, False, True, sigma**2 * (count - 1) / count, 1.0, 0.0, 0.0, 0.0, 0.0)
    before = random_planes(rng, 1)._replace(level=np.empty((0, HEIGHT, WIDTH)))
    after, window = run_kernels(before, ([corner[0]], [corner[1]]), settings, Update(0.0, 0.0, 0.0, 0.0, 0.0))

    members = naive.matches(before.guide, *corner, size, 16, count)
    noisy, pilot = (
        np.array([naive.patch(planes, member, size).ravel() for member in members])
        for planes in (before.noisy, before.pilot)
    )
    projector = PCAProjector(min(size * size, count), shrinkage="wiener", sigma=sigma)
    rebuilt = projector.fit(pilot - pilot.mean(axis=0) + noisy.mean(axis=0)).reconstruct(noisy)
    total, weights = np.zeros((2, *before.noisy.shape))
    for member, row in zip(members, rebuilt, strict=True):
        naive.patch(total, member, size)[...] += row.reshape(size, size) * np.outer(window, window)
        naive.patch(weights, member, size)[...] += np.outer(window, window)
    covered = weights > 0
    assert_allclose(after.estimate[covered], total[covered] / weights[covered], atol=1e-3)


def test_kernels_stay_in_bounds_with_eight_lanes_too(tmp_path):
    """Bounds checking and the vector width are fixed when kernels compile, so this takes a process for each width."""
    tests = ["tests/image/test_kernels.py", "tests/image/test_properties.py", "-k", "not stay_in_bounds"]
    for processor in ({}, {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}):
        environment = os.environ | processor | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
        run = subprocess.run([sys.executable, "-m", "pytest", "-qx", *tests], env=environment, capture_output=True)
        assert run.returncode == 0, run.stdout.decode()


def test_an_edit_of_the_vector_operations_is_not_hidden_by_the_cache(tmp_path):
    shutil.copytree(Path(denoise.__file__).parent, tmp_path / "denoise", ignore=shutil.ignore_patterns("__pycache__"))
    code = """
import numpy as np
from denoise.image.filter import compiling, kernels
rows, one = np.ones((1, 16), "f4"), np.ones(16, "f4")
print(compiling.is_cached(kernels._rms_difference), kernels._rms_difference(3 * rows, rows, 1, 16, one))
"""

    def run():
        return subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True).split()

    assert (run(), run()) == (["False", "2.0"], ["True", "2.0"])
    source = tmp_path / "denoise/image/filter/simd.py"
    source.write_text(source.read_text().replace('"fsub"', '"fadd"'))
    assert run() == ["False", "4.0"]
