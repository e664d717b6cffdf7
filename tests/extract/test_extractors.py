import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.feature_extraction.image import extract_patches_2d, reconstruct_from_patches_2d
from sklearn.pipeline import make_pipeline

from denoise import PCAProjector
from denoise.extract import EpochExtractor, PatchExtractor, WindowExtractor

dtypes = st.sampled_from(["u1", "i2", ">u2", "i8", "f2", "f4", ">f4", "f8"])
sizes = st.integers(1, 7)
spare = st.integers(0, 12)


def sample(shape, dtype):
    data = np.random.default_rng(0).uniform(0, 250, shape).astype(dtype)
    data.flags.writeable = False
    return data


def assert_round_trip(extractor, data):
    merged = extractor.merge(extractor.extract(data), like=data)
    assert merged.dtype == data.dtype
    assert_allclose(merged, data, rtol=1e-6)


@given(sizes, sizes, spare, spare, st.integers(1, 9), st.sampled_from([(), (1,), (3,), (4,)]), dtypes)
def test_patches_round_trip(height, width, more_rows, more_columns, stride, channels, dtype):
    image = sample((height + more_rows, width + more_columns, *channels), dtype)
    assert_round_trip(PatchExtractor((height, width), stride=stride), image[::-1])


@given(sizes, spare, st.integers(1, 9), st.sampled_from([(), (1,), (3,), (2, 2)]), st.sampled_from([0, -1]), dtypes)
def test_windows_round_trip(length, more, stride, channels, axis, dtype):
    signal = np.moveaxis(sample((*channels, length + more), dtype), -1, axis)
    assert_round_trip(WindowExtractor(length, stride=stride, axis=axis), signal)


@given(st.lists(spare, min_size=1, max_size=6), sizes, st.sampled_from([(), (3,)]), dtypes)
def test_epochs_round_trip(onsets, length, channels, dtype):
    assert_round_trip(EpochExtractor(onsets, length), sample((*channels, 20), dtype))


@given(sizes, spare, spare, st.integers(1, 7))
def test_every_pixel_comes_from_the_rows(size, more_rows, more_columns, stride):
    image = sample((size + more_rows, size + more_columns), "f8")
    patches = PatchExtractor(size, stride=min(stride, size))
    assert_allclose(patches.merge(patches.extract(image), like=np.zeros_like(image)), image)


@pytest.mark.parametrize("shape", [(9, 11), (9, 11, 3)])
def test_patches_equal_scikit_learn(shape, rng):
    image = rng.normal(size=shape)
    theirs = extract_patches_2d(image, (3, 4))
    assert_array_equal(PatchExtractor((3, 4)).extract(image), theirs.reshape(len(theirs), -1))
    changed = rng.normal(size=theirs.shape)
    merged = PatchExtractor((3, 4)).merge(changed.reshape(len(changed), -1), like=image)
    assert_allclose(merged, reconstruct_from_patches_2d(changed, shape), atol=1e-12)


def test_alpha_and_stacks(rng):
    assert PatchExtractor(2).extract(rng.normal(size=(5, 5, 4))).shape == (16, 12)
    assert PatchExtractor(2, channel_axis=-1).extract(rng.normal(size=(5, 5, 4))).shape == (16, 16)
    assert PatchExtractor(2).extract(rng.normal(size=(7, 5, 5))).shape == (7 * 16, 4)


def test_channels_stand_side_by_side():
    signal = np.arange(8.0).reshape(2, 4)
    assert_array_equal(WindowExtractor(2, stride=2).extract(signal), [[0, 1, 4, 5], [2, 3, 6, 7]])
    assert_array_equal(EpochExtractor([2], 2).extract(signal), [[2, 3, 6, 7]])


def test_overlapping_epochs_are_averaged_and_the_rest_stays():
    merged = EpochExtractor([1, 2], 2).merge([[2, 2], [4, 4]], like=np.full(5, 9.0))
    assert_array_equal(merged, [9, 2, 3, 4, 9])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: PatchExtractor(0), "size=0"),
        (lambda: PatchExtractor(3, stride=1.5), "stride=1.5"),
        (lambda: PatchExtractor(9).extract(np.ones((4, 20))), "4x20"),
        (lambda: PatchExtractor(2).merge(np.ones((3, 4)), like=np.ones((3, 3))), r"shape \(4, 4\)"),
        (lambda: WindowExtractor(9).extract(np.ones(4)), "4 samples"),
        (lambda: WindowExtractor(2, axis=3).extract(np.ones(4)), "axis=3"),
        (lambda: EpochExtractor([-1], 2), "onsets"),
        (lambda: EpochExtractor([3], 2).extract(np.ones(4)), "onset 3"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize(
    "extractor, shape",
    [
        (PatchExtractor(4, stride=2), (20, 22, 4)),
        (WindowExtractor(8), (2, 60)),
        (EpochExtractor(range(0, 50, 5), 7), (60,)),
    ],
)
def test_an_extractor_and_a_projector_form_a_pipeline(extractor, shape, rng):
    pipeline = clone(make_pipeline(extractor, PCAProjector(3)))
    first, second = rng.normal(size=(2, *shape))
    projector = PCAProjector(3).fit(extractor.extract(first))
    assert_allclose(pipeline.fit_transform(first), projector.transform(extractor.extract(first)))
    expected = extractor.merge(projector.reconstruct(extractor.extract(second)), like=second)
    assert_allclose(pipeline.inverse_transform(pipeline.transform(second)), expected)
    assert type(extractor).__name__ in repr(pipeline) and type(extractor).__name__ in pipeline._repr_html_()


def test_a_pipeline_sets_and_checks_an_extractors_options():
    pipeline = make_pipeline(PatchExtractor(4), PCAProjector(3)).set_params(patchextractor__size=5)
    assert pipeline.fit(np.eye(12))[-1].n_features_in_ == 25
    with pytest.raises(ValueError, match="stride=0"):
        pipeline.set_params(patchextractor__stride=0)
