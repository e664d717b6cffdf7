import mne
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from denoise import eeg


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"steps": "blink"}, "steps='blink' is not valid.*'blinks'"),
        ({"steps": []}, "steps=.* is not valid"),
        ({"steps": None}, "steps=None is not valid"),
        ({"steps": "line", "n_components": 3}, "does not apply"),
        ({"n_components": 33}, "n_components=33 exceeds the 32 channels"),
        ({"n_components": 0}, "n_components=0"),
        ({"picks": "meg"}, "meg"),
        ({"picks": ["Cz", "Nose"]}, "Nose"),
        ({"line_freq": 0}, "line_freq=0 is not valid"),
        ({"line_freq": "50"}, "line_freq='50' is not valid"),
        ({"line_freq": np.nan}, "line_freq=nan is not valid"),
        ({"annotate": "no"}, "annotate='no' is not valid"),
        ({"workers": 0}, "workers=0"),
    ],
)
def test_impossible_options(subject, options, message):
    with pytest.raises(ValueError, match=message):
        eeg.clean(subject.raw(), **options)


def test_an_array_is_told_how_to_become_a_raw(subject):
    with pytest.raises(TypeError, match="RawArray"):
        eeg.clean(subject.truth)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda raw: raw.crop(0, 1), "1.0 s of usable data.*at least 2 s"),
        (lambda raw: raw.set_annotations(mne.Annotations(0, 60, "BAD")), "0.0 s of usable data"),
        (lambda raw: raw.apply_function(lambda x: 0 * x), "0.0 s of usable data"),
        (lambda raw: raw.apply_function(lambda x: np.r_[x[1:], np.inf], "Cz"), "'Cz' holds infinite"),
        (lambda raw: raw.apply_hilbert(), "complex"),
        (lambda raw: raw.set_channel_types(dict.fromkeys(raw.ch_names, "eog")), "no good EEG or MEG.*eog"),
    ],
)
def test_unusable_recordings(subject, spoil, message):
    with pytest.raises(ValueError, match=message):
        eeg.clean(spoil(subject.raw()))


def test_apply_needs_a_matching_fit(subject):
    raw = subject.raw().crop(0, 10)
    assert not hasattr(eeg.Cleaner(), "summary_")
    with pytest.raises(ValueError, match="Call fit"):
        eeg.Cleaner().apply(raw)
    cleaner = eeg.Cleaner().fit(raw)
    with pytest.raises(ValueError, match=r"lacks the fitted channels \['Cz'\]"):
        cleaner.apply(raw.copy().drop_channels("Cz"))
    with pytest.raises(ValueError, match="100 Hz, but the fit was at 200 Hz"):
        cleaner.apply(raw.copy().resample(100))
    with pytest.raises(ValueError, match="preload=False applies only to a Raw"):
        cleaner.apply(mne.make_fixed_length_epochs(raw), preload=False)
    with pytest.raises(ValueError, match="same reference"):
        cleaner.apply(raw.copy().set_eeg_reference(["Cz"]))
    with pytest.warns(RuntimeWarning, match="'Cz'.* not part of the fit"):
        eeg.Cleaner().fit(raw.copy().drop_channels("Cz")).apply(raw)


def test_blinks_cannot_be_asked_of_an_average(subject):
    with pytest.raises(ValueError, match="does not apply to an Evoked"):
        eeg.clean(mne.EvokedArray(subject.truth[:, :200], subject.info), steps="blinks")


@pytest.mark.filterwarnings("error::RuntimeWarning")
@given(
    n_channels=st.sampled_from([1, 2, 3, 9, 32]),
    sfreq=st.sampled_from([10, 31.25, 64, 100, 120, 250.5, 1000]),
    seconds=st.floats(2.2, 12),
    content=st.sampled_from(["messy", "copies", "steps", "sine", "holes"]),
    kind=st.sampled_from(["raw", "epochs", "evoked"]),
)
def test_any_recording_gives_finite_samples_and_no_new_energy(
    subject, messy, n_channels, sfreq, seconds, content, kind
):
    length = int(seconds * sfreq)
    data = {
        "copies": messy[[0] * 32],
        "steps": np.round(messy, 5),
        "sine": np.sin(2 * np.pi * 50 * np.arange(12000) / sfreq + 1 + np.arange(32)[:, None]) + 1e-6 * messy,
        "holes": np.where(np.random.default_rng(0).random(messy.shape) < 0.002, np.nan, messy),
    }.get(content, messy)[:n_channels, :length]
    info = mne.create_info(subject.info.ch_names[:n_channels], sfreq, "eeg")
    if kind == "epochs":
        data = data[:, : length // 2 * 2].reshape(n_channels, 2, -1).swapaxes(0, 1)
    inst = {"raw": mne.io.RawArray, "epochs": mne.EpochsArray, "evoked": mne.EvokedArray}[kind](data, info)
    cleaned = eeg.clean(inst).get_data()
    assert np.array_equal(np.isfinite(cleaned), np.isfinite(data))
    assert np.nanstd(cleaned) <= 1.1 * np.nanstd(data)


@pytest.fixture(scope="module")
def messy(subject):
    return subject.messy().get_data()
