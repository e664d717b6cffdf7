"""The features that artifacts are judged by."""

import mne
import numpy as np
import pytest

from benchmarks import eeg_simulation as sim
from denoise.eeg.channels import pick_groups
from denoise.eeg.steps.judging import Judge, course_features, field_features
from denoise.eeg.steps.sensors import Sensors
from denoise.pca import NoiseBasis


def test_a_field_shows_where_it_comes_from_under_any_reference_and_unit(subject, rng):
    sensors = Sensors(200, 100, pick_groups(subject.info, None)[0].head, np.eye(32))
    eyes = [sim.eye_fields(subject.info, direction).sum(axis=1) for direction in ((0, 0.7, 0.7), (1, 0, 0))]
    fields = np.column_stack([sim.site_field(subject.info, "central"), *eyes, rng.normal(size=32)])
    features = field_features(fields, sensors, usual := NoiseBasis(np.cov(subject.truth)))
    assert [features[f"{source} misfit"].argmin() for source in ("blink", "glance")] == [1, 2]
    assert np.exp(features["dipole misfit"][0]) < 0.1 < 0.5 < np.exp(features["dipole misfit"][3])
    assert features["ragged"].argmax() == features["rough"].argmax() == 3
    moved = field_features(1e6 * (fields - fields[31]), sensors, usual)
    for name in ("dipole misfit", "blink misfit", "front", "second channel"):
        assert moved[name] == pytest.approx(features[name])


def test_a_bipolar_name_places_both_electrodes():
    head = pick_groups(mne.create_info(["EEG Fp1-F7", "F7-T3", "Cz-Ref"], 100, "eeg"), None)[0].head
    assert np.array_equal(head.references[0], head.positions[1])
    assert np.isfinite(head.references[:, 0]).tolist() == [True, True, False]


def test_a_time_course_shows_its_rhythm_spectrum_and_shape(rng):
    time = np.arange(600) / 200
    spike = np.exp(-0.5 * ((time - 1.5) / 0.02) ** 2)
    features = course_features(np.array([np.sin(2 * np.pi * 5 * time), rng.normal(size=600), spike]), 200)
    assert features["rhythm"][0] > 0.9 > 0.2 > features["rhythm"][1]
    assert np.exp(features["period"][0]) == pytest.approx(0.2, abs=0.01)
    assert [features[name].argmax() for name in ("4-8 Hz", "65-100 Hz", "kurtosis")] == [0, 1, 2]


def test_a_judge_reads_features_by_name_and_only_within_the_range_that_it_knows():
    layers = [(np.array([[1.0, -1], [0, 0]]), np.zeros(2)), (np.array([[2.0], [-3]]), np.array([1.0]))]
    judge = Judge(["a", "b"], np.array([[-1, 0], [4, 1]]), layers, limit=2, lesser_limit=0)
    features = {"b": 0.5, "unused": 9.0, "a": np.array([-5, 0, 1, 100])}
    assert judge.odds(features).tolist() == [-2, 1, 3, 9]
    assert judge.is_sure(features).tolist() == [False, False, True, True]
    assert judge.chosen(features).tolist() == [False, True, True, True]
    assert not judge.chosen({"a": np.array([-5, 0]), "b": 0}).any()
