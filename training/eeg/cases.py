"""What each judge is shown of a scene, with the right answer.

Each function yields features, and for each case its kind and weight. Labels of what was added are exact. Those of a
real recording's own events are model-labelled, by the rules here.
"""

import numpy as np
from scipy import ndimage

from denoise.dsp.bands import Spectrum
from denoise.eeg.steps.bursts.leftovers import Leftovers
from denoise.eeg.steps.bursts.movement import Movement
from denoise.eeg.steps.bursts.muscle import Muscle
from denoise.eeg.steps.bursts.pops import Pops
from denoise.eeg.steps.electrodes import FEWEST_COMPARED, ChannelSurvey, window_spectra
from denoise.eeg.steps.eyes import RIDGE, distinct
from denoise.eeg.steps.eyes.activity import EyeActivity
from denoise.eeg.steps.eyes.sources import candidates
from denoise.eeg.steps.heart import trains

ARTIFACT, BRAIN, OTHER, UNKNOWN = 1, 0, 2, -1  # OTHER is not this judge's artifact, but removing it would do less harm


def _bands(scene, low, high):
    return {name: Spectrum(data, scene.sfreq).band(low, high) for name, data in scene.parts.items()}


def _shares(bands, filters, samples):
    """Return each part's share of the power that the filters pass in these samples."""
    powers = {name: np.sum((filters @ data[:, samples]) ** 2, axis=-1) for name, data in bands.items()}
    total = sum(powers.values()) + 1e-30
    return {
        name: powers.get(name, 0 * total) / total
        for name in (*powers, "brain", "eyes", "heart", "muscle", "movement", "pops")
    }


def _eye_kind(scene, bands, candidate, background):
    shares = _shares(bands, background.slow.unmix(candidate.field[:, None])[0][0], candidate.peaks)
    if shares["brain"] > 0.4:
        return BRAIN
    if shares["eyes"] > 0.6 or (shares["ground"] > 0.6 and scene.flags("blinks")[candidate.peaks].mean() > 0.5):
        return ARTIFACT
    if shares["eyes"] > 0.2:
        return UNKNOWN
    if shares["ground"] < 0.5:
        return OTHER
    if scene.person is None:
        return BRAIN
    if scene.flags("brain")[candidate.peaks].mean() > 0.5:
        return UNKNOWN if scene.person.name == "sleep3" and candidate.features["height"] > 2.2 else BRAIN
    # People who are awake move their eyes, and nobody has labelled that.
    if not scene.sensors.head.is_mapped or scene.sensors.count < 8:
        return UNKNOWN if scene.person.blinks.any() or "movement" in scene.person.tags else OTHER
    if candidate.features["glance misfit"] < -1.2 and candidate.features["front"] > 0.6:
        return ARTIFACT
    return UNKNOWN if candidate.features["peak to eyes"] < 0.7 else OTHER


def eye_fields(scene):
    background, bands = scene.background().with_ridge(RIDGE), _bands(scene, 0.7, 8)
    for candidate in candidates([scene.stretch], background):
        weight = min(np.exp(candidate.features["height"]) / 6, 1.5) * min(len(candidate.peaks) / 4, 1)
        kind = _eye_kind(scene, bands, candidate, background)
        yield candidate.features, kind, weight


def eye_moments(scene):
    background, bands = scene.background().with_ridge(RIDGE), _bands(scene, 0.7, 8)
    found = candidates([scene.stretch], background)
    sources = distinct([each for each in found if _eye_kind(scene, bands, each, background) == ARTIFACT], background)
    if not sources:
        return
    activity = EyeActivity(sources, [scene.stretch], background)
    view = activity.view(scene.stretch.data)
    for index in range(len(sources)):
        active, features, _ = activity.moments(view, index)
        if not len(active):
            continue
        centres = (view.frames.starts[active] - view.frames.margins[0] + view.frames.length / 2) * view.step
        centres = np.clip(centres.astype(int), 0, scene.stretch.data.shape[1] - 1)
        powers = {
            name: ndimage.uniform_filter1d((activity.filters[index] @ data) ** 2, round(0.5 * scene.sfreq))[centres]
            for name, data in bands.items()
        }
        total = sum(powers.values())
        own = powers["ground"] * scene.flags("blinks").any()
        kinds = np.where(powers.get("eyes", 0) + own > 0.5 * total, ARTIFACT, UNKNOWN)
        kinds[powers.get("brain", 0) > 0.5 * total] = BRAIN
        # A blink that is left matters more than its tail, and a large wave more than a small one.
        yield features, kinds, np.clip(np.exp((features["size"] + features["left"]) / 2) * 3, 0.1, 1.5)


def _components(scene, events, bands, artifacts, own_kind):
    for event in events:
        samples = slice(*event.span)
        shares = _shares(bands, event.filters, samples)
        share = sum(shares.get(name, 0) for name in artifacts) + np.zeros(len(event.filters))
        kinds = np.where(share > 0.6, ARTIFACT, UNKNOWN)
        own = shares["ground"] > 0.6
        kinds[own] = np.broadcast_to(own_kind(event, scene.flags("brain")[samples].mean() > 0.5), own.shape)[own]
        weights = np.exp(event.features["share of event"] / 2) + 0.02
        if "brain" in bands:
            # What counts is the share of the brain's activity that would go with the component.
            brain = bands["brain"][:, samples]
            lost = np.sum((event.fields.T @ brain) * (event.filters @ brain), axis=1) / (np.sum(brain**2) + 1e-30)
            matters = (shares["brain"] > 0.5) | ((lost > 0.1) & (shares["brain"] > 0.12))
            kinds[matters], weights[matters] = BRAIN, np.maximum(weights, np.abs(lost).clip(max=1) ** 0.5)[matters]
        yield event.features, kinds, weights


def muscle(scene):
    def own_kind(event, is_brain):
        flat = event.features["22-32 Hz"] > event.features["8-14 Hz"] + 0.3
        if scene.person is None:
            return OTHER
        if is_brain:  # the muscles are busy in a seizure too
            slow = np.logaddexp(event.features["4-8 Hz"], event.features["8-14 Hz"]) > np.log(0.93)
            return np.where(slow, BRAIN, UNKNOWN)
        return np.where(flat, ARTIFACT, UNKNOWN)

    step = Muscle(scene.background())
    if step.active:
        events, bands = step.events(scene.stretch.data), _bands(scene, 14, np.inf)
        yield from _components(scene, events, bands, ["muscle", "interference"], own_kind)


def movement(scene):
    def own_kind(event, is_brain):
        # Of what real recordings hold, only the large is surely no brain activity.
        return BRAIN if is_brain else np.where(event.features["height"] < np.log(9), OTHER, UNKNOWN)

    step = Movement(scene.background())
    if step.active:
        events = step.events(scene.stretch.data)
        yield from _components(scene, events, _bands(scene, 0.7, 8), ["movement", "pops"], own_kind)


def leftovers(scene):
    def own_kind(event, is_brain):
        if is_brain:  # sleepers move too, and so do the muscles in a seizure
            return UNKNOWN if "sleep" in scene.person.tags and event.features["range"] > np.log(8) else BRAIN
        return ARTIFACT if scene.person and event.features["range"] > np.log(5) else UNKNOWN

    step = Leftovers([scene.stretch], scene.background(), np.ones(scene.sensors.count, bool))
    events = (event for parts in step.large(scene.stretch.data) for _, event in parts if event)
    artifacts = set(scene.parts) - {"brain", "ground"}
    yield from _components(scene, events, _bands(scene, 0.8, 32), artifacts, own_kind)


def pops(scene):
    step = Pops([scene.stretch], scene.background())
    if step.active and (jumps := step.jumps(scene.stretch.data)):
        sizes = {
            name: (data[jumps.channels, jumps.times + step.lag] - data[jumps.channels, jumps.times]) ** 2
            for name, data in scene.parts.items()
        }
        total = sum(sizes.values())
        own = BRAIN if scene.flags("brain").any() else np.where(jumps.features["size"] < np.log(5), OTHER, UNKNOWN)
        kinds = np.where(sizes["ground"] > 0.5 * total, own, OTHER)
        kinds[sizes.get("pops", 0) > 0.5 * total] = ARTIFACT
        kinds[sizes.get("brain", 0) > 0.5 * total] = BRAIN
        yield jumps.features, kinds, np.where(kinds == ARTIFACT, 1, min(1, 10 / len(kinds)))


def heart(scene):
    bands = _bands(scene, 8, 32)
    for train in trains([scene.stretch], scene.background()):
        beats = np.clip(np.rint(train.times[0]).astype(int), 0, scene.stretch.data.shape[1] - 1)
        shares = _shares(bands, train.finder.filters[0], beats)
        locked = {name: np.mean(train.finder.filters[0] @ data[:, beats]) ** 2 for name, data in bands.items()}
        cause = max(locked, key=locked.get)
        own = UNKNOWN if scene.person and train.features["on time"] > 0.8 else OTHER
        kind = {"heart": ARTIFACT if shares["heart"] > 0.5 else UNKNOWN, "brain": BRAIN, "ground": own}.get(
            cause, OTHER
        )
        yield train.features, kind, 1.0


def channels(scene):
    if scene.sensors.count < FEWEST_COMPARED or (scene.person and not scene.person.has_good_channels):
        return
    spectra, size = window_spectra(scene.stretch.data, scene.sensors), round(scene.sfreq)
    features = ChannelSurvey(spectra, scene.sensors).features(spectra)
    starts = np.minimum(np.arange(len(features["tilt"])) * size, scene.failing.shape[1] - size)

    def by_window(values):
        return values[:, starts[:, None] + np.arange(size)].mean(axis=2).T

    failing = by_window(scene.failing)
    kinds = np.where(failing > 0.8, ARTIFACT, np.where(failing > 0, UNKNOWN, BRAIN))
    powers = {name: by_window(data**2) for name, data in _bands(scene, 1, 43).items()}
    troubled = sum(powers.get(name, 0) for name in ("muscle", "movement", "pops")) > powers["ground"]
    kinds[troubled & (kinds == BRAIN)] = OTHER
    # Most channels are plainly good, and a tenth of those is enough.
    plain = (kinds == BRAIN) & (powers.get("brain", 0) + powers.get("eyes", 0) < powers["ground"])
    plain &= features["slow over the loudest"] < -0.2
    chance = np.where(plain, 0.1, 0.6) * min(1, 12 / scene.sensors.count) ** 0.5
    yield features, np.where(scene.rng.random(kinds.shape) < chance, kinds, UNKNOWN), np.where(plain, 3, 1)
