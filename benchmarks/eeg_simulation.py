"""Simulated artifacts and brain events, to add to EEG whose truth is then known. The tests use them too.

Every function takes an `info` with a montage and returns (channels, samples), in units of the background's level.
"""

import mne
import numpy as np
from scipy import signal

CENTRE, RADIUS = np.array([0.0, 0.015, 0.04]), 0.095  # metres, in MNE's head frame
SITES = {  # directions from the centre of the head
    "temporal": (-0.95, 0.25, -0.05),
    "frontal pole": (-0.3, 0.92, 0.2),
    "frontal": (0.0, 0.62, 0.78),
    "central": (0.1, -0.1, 1.0),
    "parietal": (0.0, -0.65, 0.75),
    "occipital": (0.2, -0.95, 0.15),
}
TEN_TWENTY = "Fp1 Fp2 F7 F3 Fz F4 F8 T7 C3 Cz C4 T8 P7 P3 Pz P4 P8 O1 O2".split()  # noqa: SIM905


def make_info(names, sfreq):
    montage = "colin27_1005"
    return mne.create_info(list(names), sfreq, "eeg").set_montage(montage)


def electrodes(info):
    return np.array([channel["loc"][:3] for channel in info["chs"]])


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def dipole_fields(info, positions, directions, scaled=True):
    """The scalp field of each dipole in a four-layer sphere, as (channels, dipoles), with a peak of 1 if `scaled`."""
    count = len(positions)
    sphere = mne.make_sphere_model(CENTRE, RADIUS, verbose="error")
    dipoles = mne.Dipole(np.arange(count), CENTRE + positions, np.ones(count), unit(directions), np.ones(count))
    fields = mne.make_forward_dipole(dipoles, sphere, info, verbose="error")[0]["sol"]["data"]
    return fields / np.abs(fields).max(axis=0) if scaled else fields


def site_field(info, site, depth=0.065):
    """The field of a patch of cortex under one of SITES, positive at its peak."""
    direction = unit(np.array([SITES[site]]))
    return dipole_fields(info, depth * direction, direction)[:, 0]


def band_noise(rng, shape, sfreq, low, high):
    sos = signal.butter(3, (low, min(high, 0.47 * sfreq)), "bandpass", fs=sfreq, output="sos")
    margin = round(3 * sfreq / low)
    noise = signal.sosfilt(sos, rng.normal(size=(*shape[:-1], shape[-1] + margin)))[..., margin:]
    return noise / noise.std()


def background(info, length, rng):
    """A stand-in for real EEG: 1/f activity of 150 dipoles, alpha, and a little of each electrode's own."""
    outwards = unit(rng.normal(size=(150, 3)) + np.array([0, 0, 0.5]))
    fields = dipole_fields(info, outwards * rng.uniform(0.05, 0.075, (150, 1)), outwards + rng.normal(0, 0.5, (150, 3)))
    frequencies = np.fft.rfftfreq(length, 1 / info["sfreq"])
    slope = (frequencies > 0.7) / (2 + frequencies)
    sources = np.fft.irfft(np.fft.rfft(rng.normal(size=(150 + len(fields), length))) * slope, length)
    data = fields @ sources[:150] + 0.3 * sources[150:]
    data += np.outer(site_field(info, "occipital"), 1.2 * data.std() * band_noise(rng, (length,), info["sfreq"], 9, 11))
    return data / data.std()


def _bump(time, centre, width):
    return np.exp(-0.5 * ((time - centre) / width) ** 2)


# Each maps seconds from the event to a time course, and names where such events arise.
BRAIN_EVENTS = {
    "spike": (lambda t: -_bump(t, 0, 0.011) + 0.3 * _bump(t, 0.04, 0.018) - 0.5 * _bump(t, 0.2, 0.07), "temporal"),
    "frontal spike": (lambda t: -_bump(t, 0, 0.014) - 0.6 * _bump(t, 0.18, 0.07), "frontal pole"),
    "3 Hz spike-and-wave": (
        lambda t: sum(-_bump(t, at, 0.012) - 0.8 * _bump(t, at + 0.15, 0.05) + 0.5 * _bump(t, at + 0.05, 0.02)
                      for at in np.arange(-0.8, 0.8, 1 / 3)),
        "frontal",
    ),
    "spindle": (lambda t: np.sin(2 * np.pi * 13 * t) * _bump(t, 0, 0.25), "central"),
    "K-complex": (lambda t: -_bump(t, 0, 0.09) + 0.65 * _bump(t, 0.35, 0.16), "frontal"),
    "alpha burst": (lambda t: np.sin(2 * np.pi * 10 * t) * _bump(t, 0, 0.35), "occipital"),
    "gamma burst": (lambda t: np.sin(2 * np.pi * 38 * t) * _bump(t, 0, 0.2), "occipital"),
    "evoked response": (lambda t: -0.5 * _bump(t, -0.2, 0.025) + _bump(t, 0, 0.07), "parietal"),
}  # fmt: skip


def brain_events(info, length, rng, kind, field=None):
    """One event of BRAIN_EVENTS every six seconds or so, with a peak of 1."""
    shape, site = BRAIN_EVENTS[kind]
    time = np.arange(length) / info["sfreq"]
    course = sum(shape(time - onset - rng.uniform(-1, 1)) for onset in np.arange(3, time[-1] - 2.5, 6))
    return np.outer(site_field(info, site) if field is None else field, course / np.abs(course).max())


def _discharge_field(info, rng, is_general):
    """A patch under any of SITES on either side, or a broad field over the front and top of the head."""
    if is_general:
        return sum(site_field(info, site, 0.04) for site in ("frontal", "central")) / 2
    direction = unit(np.array([list(SITES.values())[rng.integers(len(SITES))]]) * (rng.choice([-1, 1]), 1, 1))
    return dipole_fields(info, 0.065 * direction, direction + rng.normal(0, 0.3, 3))[:, 0]


def seizure(info, length, rng, is_general=False, frequency=None):
    """A rhythm of 2 to 20 Hz that grows, slows and spreads to a second source, for 15% to 70% of the time."""
    size = round(rng.uniform(0.15, 0.7) * length)
    progress, start = np.linspace(0, 1, size), rng.integers(length - size)
    first = frequency or 2 * 10 ** rng.random()
    phase = 2 * np.pi * np.cumsum(first * max(0.5, 2 / first) ** progress) / info["sfreq"]
    swell = signal.windows.tukey(size, 0.15) * (0.5 + progress / 2)
    data = np.zeros((info["nchan"], length))
    for share, delay in ((1, 0), (progress / 2, 1)):
        wave = np.sin(phase - delay) + 0.35 * np.sin(2 * phase - delay) + 0.12 * np.sin(3 * phase)
        data[:, start : start + size] += np.outer(_discharge_field(info, rng, is_general), share * swell * wave)
    return data / np.abs(data).max()


def polyspikes(info, length, rng, is_general=True):
    """Runs of six spikes, 20 to 40 ms from trough to trough, every ten seconds or so."""
    time, width = np.arange(length) / info["sfreq"], rng.uniform(0.006, 0.012)
    starts = np.arange(4, time[-1] - 3, 10) + rng.uniform(0, 2)
    spikes = starts[:, None] + np.cumsum(rng.uniform(0.05, 0.08, (len(starts), 6)), axis=1)
    course = sum((((time - at) / width) ** 2 - 1) * _bump(time, at, width) for at in spikes.ravel())
    data = np.outer(_discharge_field(info, rng, is_general), course)
    return data / np.abs(data).max()


def periodic_discharges(info, length, rng, is_general=False):
    """A sharp wave and its slow wave, at a steady rate of 0.7 to 2 a second like a heart's."""
    time, width = np.arange(length) / info["sfreq"], rng.uniform(0.015, 0.04)
    onsets = np.cumsum(rng.uniform(0.5, 1.4) * rng.normal(1, 0.05, 2 * round(time[-1]) + 9))
    course = sum(0.4 * _bump(time, at + 4 * width, 2.5 * width) - _bump(time, at, width) for at in onsets)
    data = np.outer(_discharge_field(info, rng, is_general), course)
    return data / np.abs(data).max()


def electrocardiogram(info, length, rng):
    """The heart's dipole along three axes, at 55 to 95 beats a minute, with the R wave along the first."""
    time = np.arange(length) / info["sfreq"]
    intervals = rng.uniform(0.63, 1.1) * (1 + 0.04 * np.sin(np.arange(2 * round(time[-1])) * 1.3))
    waves = (  # seconds from the beat, width, and size along each axis: P, Q, R, S and T
        (-0.16, 0.025, (0.08, 0.03, 0)),
        (-0.027, 0.009, (-0.12, 0.1, 0)),
        (0, 0.011, (1, 0, 0)),
        (0.028, 0.01, (-0.25, 0, 0.2)),
        (0.26, 0.045, (0.2, 0.05, 0)),
    )
    beats = np.cumsum(intervals * rng.normal(1, 0.015, len(intervals)))
    return sum(np.outer(size, _bump(time, beats[:, None] + at, width).sum(axis=0)) for at, width, size in waves)


def heartbeat(info, length, rng, size=3):
    """The field of `electrocardiogram` with the same `rng`, which slopes across the head, at `size` backgrounds."""
    courses = electrocardiogram(info, length, rng)
    data = (electrodes(info) - CENTRE) @ np.array([[0.8, 0.4, 0.45], [-0.4, 0.9, 0], [0.4, 0.2, -0.9]]).T @ courses
    return size * data / np.abs(data).max()


FAULTS = {  # what a failing electrode records, from what it should and from white noise
    "flat": lambda course, noise, sfreq: 0 * course,
    "railed": lambda course, noise, sfreq: np.where(np.arange(len(course)) < sfreq, 100 * noise, 500),
    "noisy": lambda course, noise, sfreq: course + 6 * noise,
    "disconnected": lambda course, noise, sfreq: signal.lfilter([0.6], [1, -0.9], noise),
    "loose": lambda course, noise, sfreq: course + signal.lfilter([40 / np.sqrt(sfreq)], [1, 3 / sfreq - 1], noise),
}


def share_kept(events, cleaned_with, cleaned_without):
    """The amplitude at which added events come through cleaning."""
    return float(np.sum((cleaned_with - cleaned_without) * events) / np.sum(events**2))


def eye_fields(info, direction):
    """The field of each eye turning towards `direction`, as dipoles in a uniform conductor; their sum peaks at 1."""
    offsets = electrodes(info)[:, None] - np.array([[-0.032, 0.075, -0.005], [0.032, 0.075, -0.005]])
    fields = offsets @ np.asarray(direction) / np.linalg.norm(offsets, axis=2) ** 3
    return fields / np.abs(fields.sum(axis=1)).max()


def blinks(info, length, rng):
    """About 14 a minute, 8 to 14 times the background. The lids close in 80 to 130 ms and open more slowly."""
    time = np.arange(length) / info["sfreq"]
    lids = np.zeros((2, length))
    for onset in np.cumsum(1 + rng.exponential(3.3, length // round(info["sfreq"]))):
        if onset < time[-1] - 1:
            closing = rng.uniform(0.08, 0.13)
            pulse = _bump(time, onset, np.where(time < onset, closing, closing * rng.uniform(1.5, 2.2)) / 2.2)
            lids += np.outer(rng.uniform(8, 14) * rng.normal(1, 0.05, 2), pulse)
    return eye_fields(info, (0, 0.7, 0.7)) @ lids


def saccades(info, length, rng):
    """Glances to one side and back, about 10 a minute, 4 to 8 times the background."""
    time = np.arange(length) / info["sfreq"]
    gaze = np.zeros(length)
    for onset in np.arange(2, time[-1] - 4, 6) + rng.uniform(0, 2):
        away = np.tanh((time - onset) / 0.018) - np.tanh((time - onset - rng.uniform(0.4, 1.5)) / 0.018)
        gaze += rng.choice([-1, 1]) * rng.uniform(4, 8) * away / 2
    return np.outer(eye_fields(info, (1, 0, 0)).sum(axis=1), gaze)


def _episodes(length, sfreq, rng, per_minute, seconds):
    for _ in range(max(1, round(per_minute * length / sfreq / 60))):
        size = round(rng.uniform(*seconds) * sfreq)
        start = rng.integers(length - size)
        yield slice(start, start + size), signal.windows.tukey(size, 0.4)


def muscle(info, length, rng):
    """Four contractions a minute at the rim of the cap, each of eight motor units that fire at random."""
    sfreq, positions = info["sfreq"], electrodes(info)
    data = np.zeros((len(positions), length))
    lags = np.arange(-0.03, 0.03, 1 / sfreq)
    for span, envelope in _episodes(length, sfreq, rng, 4, (0.6, 3)):
        site = positions[rng.choice(np.argsort(positions[:, 2])[: max(2, len(positions) // 3)])]
        reach = 1 / (
            1 + (np.linalg.norm(positions[:, None] - site - rng.normal(0, 0.012, (8, 3)), axis=2) / 0.025) ** 3
        )
        firing = (rng.random((8, len(envelope))) < 25 / sfreq) * rng.normal(1, 0.2, (8, 1))
        potential = np.diff(_bump(lags, 0, max(0.003, 0.6 / sfreq)), 2)
        burst = reach @ signal.fftconvolve(firing, potential[None], "same") * envelope
        data[:, span] += rng.uniform(4, 9) * burst / burst.std(axis=1).max()
    return data


def pops(info, length, rng):
    """Four a minute: one electrode jumps by 10 to 30 times the background and recovers."""
    data = np.zeros((info["nchan"], length))
    for span, _ in _episodes(length, info["sfreq"], rng, 4, (2, 2)):
        decay = np.exp(-np.arange(length - span.start) / info["sfreq"] / rng.uniform(0.08, 0.35))
        data[rng.integers(len(data)), span.start :] += rng.choice([-1, 1]) * rng.uniform(10, 30) * decay
    return data


def movement(info, length, rng):
    """Three jolts a minute. The cap shifts along three axes, and each electrode's contact answers in its own way."""
    data = np.zeros((info["nchan"], length))
    for span, envelope in _episodes(length, info["sfreq"], rng, 3, (0.8, 2.5)):
        contact = unit(electrodes(info) - CENTRE) * rng.lognormal(0, 0.5, (len(data), 1))
        jolt = (contact + rng.normal(0, 0.2, contact.shape)) @ band_noise(rng, (3, len(envelope)), info["sfreq"], 1, 5)
        data[:, span] += rng.uniform(2.5, 5) * jolt * envelope / jolt.std()
    return data


def hum(info, length, rng, mains=50):
    """As strong as the background. The grid's frequency wanders, and the load steps now and then."""
    sfreq, count = info["sfreq"], info["nchan"]
    knots = np.arange(0, length + 5 * sfreq, 5 * sfreq)
    phase = 2 * np.pi * np.cumsum(np.interp(np.arange(length), knots, rng.normal(mains, 0.03, len(knots)))) / sfreq
    load = 1 + sum(rng.normal(0, 0.15) * np.tanh((np.arange(length) - at) / (0.3 * sfreq)) for at in knots[1::4])
    data = sum(
        rng.lognormal(0, 0.6, (count, 1)) * np.cos(order * phase + rng.normal(0, 0.5, (count, 1))) / order**2
        for order in range(1, 6)
        if order * mains < 0.48 * sfreq
    )
    return load * data / (load * data).std()


def sensor_noise(info, length, rng, level=0.5):
    """White noise, up to four times as strong on one electrode as on another."""
    noise = rng.normal(size=(info["nchan"], length)) * 2 ** rng.uniform(-1, 1, (info["nchan"], 1))
    return level * noise / noise.std()


def evoked_trials(info, n_trials, length, rng):
    """Trials of (channels, samples) with P1, N2 and P3 waves that vary in size and timing. Time 0 is at 0.2 s."""
    time = np.arange(length) / info["sfreq"] - 0.2
    trials = np.zeros((n_trials, info["nchan"], length))
    for site, size, latency, width in (
        ("occipital", 0.6, 0.1, 0.018),
        ("frontal", -0.6, 0.22, 0.03),
        ("parietal", 1, 0.38, 0.08),
    ):
        waves = rng.normal(1, 0.3, (n_trials, 1)) * _bump(time, rng.normal(latency, 0.008, (n_trials, 1)), width)
        trials += size * site_field(info, site, 0.055)[:, None] * waves[:, None]
    return trials
