"""Random clean signals of many kinds. Each function takes a generator and the sample numbers."""

import numpy as np
import pywt
from scipy import ndimage, signal


def log_uniform(rng, low, high, size=None):
    return np.exp(rng.uniform(np.log(low), np.log(high), size))


def _places(rng, time, most=40):
    return rng.uniform(0, len(time), int(log_uniform(rng, 1, min(most, len(time) / 40))) + 1)


def _cycles(rng, time, shortest, longest):
    """The number of cycles gone by, at a rate that wanders."""
    period = log_uniform(rng, shortest, min(longest, len(time) / 4))
    wander = ndimage.gaussian_filter1d(rng.normal(size=len(time)), period)
    return np.cumsum(np.exp(wander / wander.std() * log_uniform(rng, 0.003, 0.1))) / period + rng.random()


def tones(rng, time):
    rates = log_uniform(rng, 0.002, 0.45, rng.integers(1, 7))
    return sum(log_uniform(rng, 0.2, 1) * np.cos(2 * np.pi * (rate * time + rng.random())) for rate in rates)


def sweeps(rng, time):
    def one():
        ends, power = log_uniform(rng, 0.002, 0.5, 2), rng.choice([-1, 0.01, 0.5, 1, 1, 2])
        return np.sin(2 * np.pi * np.cumsum(np.linspace(*ends**power, len(time)) ** (1 / power)))

    return sum(one() for _ in range(rng.choice([1, 1, 2, 3])))


def slowing_wave(rng, time):
    place = (time + 0.5) / len(time)
    wave = np.sin(rng.uniform(3, 15) / (place + log_uniform(rng, 0.03, 0.2)) + rng.uniform(0, 7))
    return wave * np.sin(np.pi * place) ** rng.uniform(0, 1)


def ringing(rng, time):
    def one(start):
        rate, since = log_uniform(rng, 0.005, 0.3), np.maximum(time - start, 0)
        return rng.normal() * np.sin(2 * np.pi * rate * since) * np.exp(-since * rate / log_uniform(rng, 1, 40))

    return sum(map(one, _places(rng, time, 12)))


def peaks(rng, time):
    shapes = (lambda x: np.exp(-(x**2)), lambda x: 1 / (1 + x**2), lambda x: (1 + np.abs(x) / 2) ** -3)
    shape, width = shapes[rng.integers(3)], log_uniform(rng, 2, len(time) / 60)
    return sum(rng.uniform(0.3, 1) * shape((time - at) / width / rng.uniform(0.5, 2)) for at in _places(rng, time))


def transients(rng, time):
    events = np.zeros(len(time))
    events[_places(rng, time).astype(int)] = 1
    return signal.lfilter([1], [1, -np.exp(-1 / log_uniform(rng, 5, 200))], events * rng.gamma(4, size=len(time)))


def levels(rng, time):
    edges = np.sort(_places(rng, time))
    return rng.normal(size=len(edges) + 1)[np.searchsorted(edges, time)]


def pieces(rng, time):
    edges = np.r_[0, np.sort(_places(rng, time, 14)), len(time)]
    piece = np.searchsorted(edges, time, "right") - 1
    within = 2 * (time - edges[piece]) / np.diff(edges)[piece] - 1
    return sum(rng.normal(size=len(edges))[piece] * within**power for power in range(rng.integers(2, 6)))


def smooth(rng, time):
    wave = ndimage.gaussian_filter1d(rng.normal(size=len(time)), log_uniform(rng, 4, len(time) / 12))
    return wave / wave.std() + levels(rng, time) * rng.choice([0, 0.3])


def beats(rng, time):
    phase = _cycles(rng, time, 40, 400) % 1
    waves = [(rng.normal(), rng.uniform(0.2, 0.8), log_uniform(rng, 0.008, 0.08)) for _ in range(rng.integers(2, 6))]
    beat = sum(size * np.exp(-(((phase - at) / width) ** 2)) / width**0.5 for size, at, width in waves)
    return beat / beat.std() + smooth(rng, time) * rng.uniform(0, 0.4)


def heart(rng, time):
    """P, Q, R, S and T waves that vary from beat to beat, over a wandering baseline and some muscle."""
    cycles = _cycles(rng, time, 120, 450)
    waves = np.array([[0.1, 0.2, 0.03], [-0.15, 0.37, 0.01], [1, 0.4, 0.012], [-0.2, 0.43, 0.01], [0.15, 0.7, 0.06]])
    waves[:, ::2] *= rng.uniform(0.7, 1.4, (5, 2))
    sizes = rng.normal(waves[:, :1], 0.07 * np.abs(waves[:, :1]), (5, int(cycles[-1]) + 1))[:, cycles.astype(int)]
    beat = np.sum(sizes * np.exp(-(((cycles % 1 - waves[:, 1:2]) / waves[:, 2:]) ** 2)), axis=0)
    rest = random_process(rng, time)
    return beat / beat.std() + rest / rest.std() * rng.uniform(0.1, 0.4) + rng.normal(0, 0.03, len(time))


def machine(rng, time):
    phase = 2 * np.pi * _cycles(rng, time, 12, 600)
    if rng.random() < 0.5:
        return sum(np.cos(order * phase + rng.uniform(0, 7)) / order for order in range(1, rng.integers(2, 6)))
    return rng.choice([signal.square, signal.sawtooth])(phase, rng.uniform(0.2, 0.8))


def random_process(rng, time):
    rates = np.fft.rfftfreq(len(time)) + 1 / len(time)
    rhythm = np.exp(-((np.log(rates / log_uniform(rng, 0.01, 0.2)) / rng.uniform(0.05, 0.3)) ** 2))
    size = rates ** -rng.uniform(0.6, 1.5) * (1 + log_uniform(rng, 1, 30) * rhythm)
    return np.fft.irfft(size * np.fft.rfft(rng.normal(size=len(time))))


def classic(rng, time):
    """Donoho and Johnstone's test signals."""
    return pywt.data.demo_signal(rng.choice(["Doppler", "Bumps", "Blocks", "HeaviSine", "Piece-Regular"]), len(time))


KINDS = (tones, sweeps, slowing_wave, ringing, peaks, transients, levels, pieces, smooth, beats, machine)
KINDS += (heart, heart, heart, random_process, classic, classic, classic)


def draw(rng, length, count):
    """Return `count` centred signals of each kind, some with another mixed in, at 0 to 22 dB over unit noise."""
    time, rows = np.arange(length), []
    for kind in KINDS * count:
        first, second = (x / (x.std() or 1) for x in (kind(rng, time), rng.choice(KINDS)(rng, time)))
        row = first + second * rng.choice([0, 0, 0, 0.3])
        rows.append((row - row.mean()) * 10 ** rng.uniform(0, 1.1))
    return np.array(rows, np.float32)
