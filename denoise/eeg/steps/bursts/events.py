"""An event as the components that stand out from the background, each with the features that it is judged by."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from denoise.blocks import cuts
from denoise.dsp.bands import Spectrum
from denoise.dsp.courses import around, smooth
from denoise.eeg.steps.background import Background, outliers
from denoise.eeg.steps.judging import Features, course_features, field_features, log
from denoise.eeg.steps.sensors import TINY
from denoise.pca import NoiseBasis, fit_rows, mix

_BEYOND_CHANCE = 1.5  # times the variance that the background's largest component reaches
_MOST_COMPONENTS = 24
_PART = 2.5  # s. A long event is judged in parts, since its sources change.
_LONGEST_SEEN = 6.0  # s. Pieces of a long recording overlap too little to tell longer events apart.
_AVOID = 10.0  # times its size, at which a spatial filter avoids a component that stays
_MOMENT = 0.05  # s
# Of these, each component is also told the mean over the whole event.
_SHARED = (
    "dipole misfit",
    "unlike background",
    "surprise at middle",
    "ragged",
    "rough all over",
    "rhythm",
    "slope's rhythm",
    "kurtosis",
)


class Event(NamedTuple):
    span: tuple[int, int]
    fields: np.ndarray  # (channels, components), each as large as its standard deviation
    filters: np.ndarray  # (components, channels), which give time courses of variance 1
    features: Features

    def split(self, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        """Return the chosen fields, and the others as something for a spatial filter to avoid."""
        return self.fields[:, chosen], None if chosen.all() else _AVOID * self.fields[:, ~chosen]


class Lens(NamedTuple):
    """How to look at one kind of event."""

    band: tuple[float, float]  # in which its components are found
    noise: NoiseBasis  # the background there
    rows_a_second: float  # independent samples
    lowest: float  # Hz, from which on the time courses are described
    context: float  # s on either side that belong to the description


def events(data: np.ndarray, run: tuple[int, int], lens: Lens, background: Background) -> Iterator[Event]:
    """Describe the samples of `run`, part by part."""
    first, last = run
    seconds = min((last - first) / background.sfreq, _LONGEST_SEEN)
    for left, right in pairwise(cuts(last - first, background.sensors.samples(_PART))):
        if event := _event(data, (first + left, first + right), lens, background):
            event.features["seconds"] = np.log(seconds)
            yield event


def _event(data: np.ndarray, span: tuple[int, int], lens: Lens, background: Background) -> Event | None:
    sensors = background.sensors
    near = around(*span, sensors.samples(lens.context), data.shape[1])
    core = slice(span[0] - near.start, span[1] - near.start)
    spectrum = Spectrum(data[:, near], sensors.sfreq)
    band = spectrum.band(*lens.band)[:, core]
    basis = outliers(band, lens.noise, lens.rows_a_second * band.shape[1] / sensors.sfreq, _BEYOND_CHANCE)
    sizes = np.sqrt(basis.variances[:_MOST_COMPONENTS])
    if not len(sizes) or band.shape[1] < 4:
        return None
    filters = basis.unmixing[: len(sizes)] / sizes[:, None]
    # Principal components mix sources of like size. Turned to order them by speed, they part those of unlike spectra,
    # as canonical correlation does (De Clercq et al., 2006).
    turn = fit_rows(np.diff(mix(filters, band)).T).unmixing
    filters, fields = turn @ filters, basis.mixing[:, : len(sizes)] * sizes @ turn.T
    spectrum.coefficients = mix(filters, spectrum.coefficients)
    courses = spectrum.band(lens.lowest)

    features = field_features(fields, sensors, background.slow) | course_features(courses, sensors.sfreq)
    energies = np.sum(sensors.referenced(fields) ** 2, axis=0)
    shares = energies / (energies.sum() + TINY)
    features |= {f"event's {name}": np.sum(shares * features[name]) for name in _SHARED}
    moments = np.sort(smooth(courses[:, core] ** 2, sensors.samples(_MOMENT)), axis=1)
    peaks = np.abs(sensors.referenced(fields)).max(axis=0)
    features |= {
        "components": np.log(len(sizes)),
        "large components": -log(np.sum(shares**2)),
        "share of event": log(shares),
        "above background": log(turn**2 @ sizes**2),
        "size": log(peaks / np.median(background.levels(background.slow))),
        "height": log(peaks * np.abs(courses[:, core]).max(axis=1) / np.median(background.levels(background.slow))),
        "steadiness": log(moments[:, moments.shape[1] // 4] / (moments.mean(axis=1) + TINY) + 1e-4),
        "inside the span": np.sum(courses[:, core] ** 2, axis=1) / (np.sum(courses**2, axis=1) + TINY),
        "highest frequency": np.log(min(sensors.lowpass, 100)),
    }
    return Event(span, sensors.confine(fields), filters, features)
