import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from denoise.extract import Frames


@pytest.mark.parametrize("n_samples, length, hop", [(100, 16, 4), (37, 8, 1), (20, 64, 16)])
def test_every_sample_lies_in_equally_many_frames(n_samples, length, hop, rng):
    signal, frames = rng.normal(size=(2, n_samples)), Frames(n_samples, length, hop, "mirror")
    windows = frames.cut(signal)
    assert_allclose(frames.add(windows), signal * length / hop)
    assert_allclose(frames.energy(signal), (windows**2).sum(axis=2))
    assert_allclose(frames.spread(windows[..., 0]), frames.add(windows[..., :1] * np.ones(length)), atol=1e-12)


@given(st.integers(1, 9), st.integers(0, 20), st.integers(1, 11), st.booleans(), st.booleans())
def test_overlap_add_is_the_plain_loop(length, more, hop, free, transposed):
    rng = np.random.default_rng(0)
    frames = Frames(length + more, length, hop, onsets=rng.integers(0, more + 1, 5) if free else None)
    windows = rng.normal(size=(2, len(frames.starts), length)) * (1 + 1j)
    total, count = np.zeros((2, length + more), complex), np.zeros(length + more)
    for index, start in enumerate(frames.starts):
        total[:, start : start + length] += windows[:, index]
        count[start : start + length] += 1
    assert_allclose(frames.add(np.asfortranarray(windows) if transposed else windows), total)
    assert_allclose(frames.coverage(), count)


@pytest.mark.parametrize("padding", [None, "mirror", "zeros"])
def test_a_tapered_merge_undoes_the_cut(padding, rng):
    signal, frames = rng.normal(size=(2, 101)), Frames(101, 12, 4, padding)
    assert_allclose(frames.merge(frames.cut(signal), np.hanning(14)[1:-1]), signal)
