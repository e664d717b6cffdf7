"""The rules that every call of denoise_image follows, over shapes, dtypes, layouts, scales and gaps."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from denoise import denoise_image

sides = st.integers(1, 70)
shapes = st.one_of(
    st.tuples(sides, sides),
    st.tuples(sides, sides, st.sampled_from([1, 3, 4])),
    st.tuples(st.integers(1, 5), sides, st.integers(5, 40)),
    st.tuples(st.integers(1, 3), st.integers(1, 30), st.integers(1, 30), st.just(3)),
)
dtypes = st.sampled_from(["u1", "i1", ">u2", "i4", "u8", "f2", "f4", ">f4", "f8", "?"])
methods = st.sampled_from([{}, {"sigma": 8}, {"sigma": 8, "quality": "fast"}, {"quality": "best"}, {"n_components": 1}])


def noisy_steps(shape):
    ramp = np.indices(shape).sum(axis=0) // 24 % 2
    return 40 + 40 * ramp + np.random.default_rng(0).normal(0, 8, shape)


@given(shapes, dtypes, methods, st.booleans())
def test_shape_and_dtype_are_kept_and_layout_does_not_matter(shape, dtype, options, reverse):
    image = noisy_steps(shape).astype(dtype)
    view = np.asfortranarray(image[::-1])[::-1] if reverse else image.copy()
    view.flags.writeable = False
    result = denoise_image(view, **options)
    assert (result.shape, result.dtype) == (image.shape, image.dtype)
    assert np.isfinite(result).all()
    assert not np.shares_memory(result, view)
    assert_allclose(result.astype(float), denoise_image(image, **options).astype(float), atol=1e-3)


@given(st.sampled_from([(64, 70), (48, 50, 3)]), st.integers(-15, 9), st.sampled_from([0, -300, 1e6]), methods)
def test_scaling_and_shifting_commute(shape, exponent, offset, options):
    image, scale = noisy_steps(shape), 10.0**exponent
    scaled = options | {"sigma": options["sigma"] * scale} if "sigma" in options else options
    result = denoise_image((image + offset) * scale, **scaled) / scale - offset
    # A rounding error can swap two near-equal matches, which moves a few pixels by a fraction of the noise.
    assert np.sqrt(np.mean((result - denoise_image(image, **options)) ** 2)) < 0.25


@given(shapes, st.sampled_from([0.0, -3e-15, 7e9]), methods)
def test_a_constant_comes_back(shape, value, options):
    assert_allclose(denoise_image(np.full(shape, value), **options), value, rtol=1e-12)


@given(
    st.sampled_from([(60, 64), (60, 64, 3), (4, 60, 64)]), st.sampled_from(["pixel", "row", "half", "dust"]), methods
)
def test_nan_stays_and_does_not_spread(shape, pattern, options):
    image = noisy_steps(shape)
    dust = np.random.default_rng(1).random(shape) < 0.003
    image[{"pixel": (2,) * len(shape), "row": 1, "half": slice(len(image) // 2), "dust": dust}[pattern]] = np.nan
    result = denoise_image(image, **options)
    assert_array_equal(np.isnan(result), np.isnan(image))
    assert np.nanstd(result) < 0.97 * np.nanstd(image)
