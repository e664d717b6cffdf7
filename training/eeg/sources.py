"""Brain activity and artifacts, drawn widely. Each gives fields and time courses, in units of the background."""

import numpy as np
from scipy import fft, signal

from benchmarks.eeg_simulation import unit

from .heads import ELECTRODES, spread


class Sources:
    def __init__(self, rng, scalp, used, sfreq, length):
        """`used` are the electrodes in the montage."""
        self.rng, self.scalp, self.used, self.sfreq = rng, scalp, used, sfreq
        self.time = np.arange(length) / sfreq
        self.seconds, self.lids, self.busy = length / sfreq, None, None

    def noise(self, count, low, high, slope=0.0):
        frequencies = np.maximum(fft.rfftfreq(len(self.time), 1 / self.sfreq), 1e-3)
        order = self.rng.choice([2, 4])
        gains = frequencies**-slope / np.sqrt(
            (1 + (low / frequencies) ** (2 * order)) * (1 + (frequencies / high) ** 8)
        )
        values = fft.irfft(
            fft.rfft(self.rng.standard_normal((count, len(self.time)), np.float32)) * gains.astype(np.float32),
            len(self.time),
        )
        return values / values.std(axis=1, keepdims=True)

    def episode(self, shortest, longest):
        seconds = min(spread(self.rng, shortest, longest), 0.7 * self.seconds)
        size = max(4, round(seconds * self.sfreq))
        start, envelope = self.rng.integers(len(self.time) - size), np.zeros(len(self.time))
        envelope[start : start + size] = signal.windows.tukey(size, self.rng.uniform(0.1, 0.8))
        return envelope

    def pulses(self, onsets, shape, sizes=1.0, reach=1.2):
        course = np.zeros(len(self.time))
        for onset, size in zip(onsets, np.broadcast_to(sizes, len(onsets)), strict=True):
            near = slice(*np.searchsorted(self.time, (onset - reach, onset + reach)))
            course[near] += size * shape(self.time[near] - onset)
        return course

    def now_and_then(self, shortest, longest):
        interval = spread(self.rng, shortest, longest * max(1, self.seconds / 50))
        return self.rng.uniform(0, self.seconds, 1 + int(self.seconds / interval))

    def regularly(self, period, jitter):
        onsets = np.cumsum(period * self.rng.lognormal(0, jitter, int(self.seconds / period * 1.3) + 2)) - period / 2
        return onsets[onsets < self.seconds]

    def swell(self, count, depth):
        """Factors that wander around 1 over a second or several."""
        return np.exp(depth * self.noise(count, 0.03, spread(self.rng, 0.2, 1.5)))

    def background(self):
        rng, used, count = self.rng, self.used, self.rng.choice([12, 25, 50])
        patches = [self.scalp.patch(self.scalp.site()) * rng.lognormal(0.2, 0.4) for _ in range(6)]
        courses = self.noise(count + 6, rng.uniform(0.3, 2), 200, rng.uniform(0.6, 1.4))
        peak = rng.uniform(5, 12)
        courses[-2:] = self.noise(2, 0.9 * peak, 1.1 * peak) * rng.uniform(0, 4) * (rng.random() < 0.7)
        courses[-6:] *= self.swell(6, rng.uniform(0, 0.6))
        data = np.hstack([self.scalp.dipoles(count), *patches]) @ courses
        data *= self.swell(1, rng.uniform(0, 0.25)) / data[used].std()

        def at_each_electrode(courses, low, high, unevenness):
            sizes = spread(rng, low, high) * rng.lognormal(0, unevenness, (len(used), 1))
            data[used] += sizes * courses

        at_each_electrode(self.noise(len(used), 0.5, 500, rng.uniform(0, 1)), 0.03, 0.6, 0.35)
        if rng.random() < 0.4:  # sweat, and contact that comes and goes
            at_each_electrode(self.noise(len(used), 0.15, 30, 1.4) * self.swell(len(used), 0.4), 0.1, 0.8, 0.45)
        if rng.random() < 0.4:  # muscle tone
            at_each_electrode(self.noise(len(used), 18, 150) * self.swell(len(used), 0.25), 0.05, 0.5, 0.6)
        return data / data[used].std()

    # Brain activity

    def brain(self, site=None):
        kinds = (
            self.seizure,
            self.polyspikes,
            self.spikes,
            self.discharges,
            self.complexes,
            self.bursts,
            self.irregular,
            self.evoked,
        )
        kind = kinds[self.rng.choice(len(kinds), p=(0.24, 0.13, 0.09, 0.12, 0.13, 0.11, 0.09, 0.09))]
        if kind == self.evoked:  # no response is largest over the forehead
            site = unit(self.rng.normal((0, -0.3, 1), 0.35))
        return self.placed(np.atleast_2d(kind()), site)

    def spiky(self):
        return self.placed(np.atleast_2d(self.polyspikes()))

    def sleep(self):
        """Slow waves that come and go over a broad frontal field, with larger runs at each arousal."""
        rng, count, low = self.rng, self.rng.integers(1, 4), spread(self.rng, 0.4, 1.5)
        waves = self.noise(count, low, low * rng.uniform(2, 5), rng.uniform(0, 0.7))
        waves += rng.normal(0, 0.2) * (waves**2 - 1)
        arousals = self.pulses(self.now_and_then(8, 60), lambda t: _bump(t, spread(rng, 0.4, 3)), reach=9)
        waves *= self.swell(1, rng.uniform(0.1, 0.7)) * (1 + rng.uniform(0, 9) * arousals)
        fields = [self.scalp.hill(0.095 * unit(rng.normal((0, 0.7, 0.7), 0.3)), spread(rng, 0.05, 0.13)) for _ in waves]
        return (
            np.transpose(fields) * self.scalp.gains @ (waves * 0.6 ** np.arange(count)[:, None]) * spread(rng, 0.5, 3)
        )

    def periodic(self):
        return self.placed(np.atleast_2d(self.discharges())) * spread(self.rng, 0.3, 1)

    def frontal(self):
        if self.lids is None or self.rng.random() < 0.65:
            return self.brain(unit(self.rng.normal((0, 1, 0.3), 0.25)))
        # At worst, only its shape tells it from the eyes.
        kind = self.complexes if self.rng.random() < 0.7 else self.spikes
        course = np.sum(np.atleast_2d(kind()), axis=0)
        return np.outer(self.lids, course) * spread(self.rng, 5, 25) / (np.abs(course).max() + 1e-9)

    def placed(self, courses, site=None):
        rng, site = self.rng, self.scalp.site() if site is None else site
        apart = rng.choice([0.2, 0.5, 1.0])
        fields = np.hstack(
            [self.scalp.patch(unit(site + rng.normal(0, apart * (i > 0), 3))) for i in range(len(courses))]
        )
        data = fields @ courses * (1 if rng.random() < 0.85 else -1)
        power = np.sum(np.diff(courses, prepend=0) ** 2, axis=0) + 1e-12
        self.busy = power / power.sum()
        return data * spread(rng, 3, 35) / (np.abs(data).max() + 1e-9)

    def seizure(self):
        rng, envelope = self.rng, self.episode(2, 45)
        progress, first = np.cumsum(envelope) / envelope.sum(), spread(rng, 2, 22)
        frequency = first * (np.clip(first * spread(rng, 0.2, 1.5), 1.5, 25) / first) ** progress
        wander = 1 + rng.uniform(0, 0.15) * self.noise(1, 0.1, 2)[0]
        phase, count = np.cumsum(frequency * wander) / self.sfreq, rng.choice([1, 1, 2, 3, 6])
        courses, kind = [], rng.integers(3)
        for index in range(count):
            turn = phase + rng.uniform(0, 0.4) * index + 0.1 * (count > 3) * self.noise(1, 0.1, 1)[0]
            wave = np.sin(2 * np.pi * turn)
            if kind == 1:
                ratio = rng.uniform(0.2, 0.7)
                for order in (2, 3, 4, 5):
                    wave += (
                        ratio ** (order - 1) * np.sin(2 * np.pi * order * turn) * (order * frequency < self.sfreq / 2)
                    )
            elif kind == 2:
                wave = 0.5 * wave - rng.uniform(0.5, 2) * _bump((turn % 1 - 0.5) / frequency, rng.uniform(0.007, 0.02))
            swell = np.exp(rng.uniform(0, 0.4) * self.noise(1, 0.05, 1)[0]) * (0.3 + progress) ** rng.uniform(0, 1)
            courses.append((wave - wave.mean()) * envelope * swell * rng.uniform(0.4, 1))
        return courses

    def _spike(self, width):
        after = self.rng.uniform(0, 0.6)
        if self.rng.random() < 0.4:
            return lambda t: -(1 - (t / width) ** 2) * _bump(t, width)
        return lambda t: -_bump(t, width) + after * _bump(t - 3 * width, 1.6 * width)

    def polyspikes(self):
        rng, starts = self.rng, self.now_and_then(3, 15)
        count, gap = int(spread(rng, 3, 25)), rng.uniform(0.04, 0.1)
        trains = starts[:, None] + np.cumsum(gap * rng.uniform(0.75, 1.25, (len(starts), count)), axis=1)
        spikes = self.pulses(
            trains.ravel(), self._spike(spread(rng, 0.005, 0.016)), rng.uniform(0.6, 1, trains.size), 0.2
        )
        waves = -rng.choice([0, 0.7]) * self.pulses(trains[:, -1] + 0.2, lambda t: _bump(t, 0.08))
        return spikes + waves if rng.random() < 0.7 else [spikes + waves, 0.5 * np.roll(spikes, 2)]

    def _sharp_waves(self, onsets, width):
        rng, sizes = self.rng, self.rng.lognormal(0, self.rng.uniform(0.02, 0.3), len(onsets))
        delay, size = rng.uniform(0.1, 0.22) + width, rng.choice([0, 1, 1, 1, -1]) * rng.uniform(0.2, 0.9)
        spikes = self.pulses(onsets, self._spike(width), sizes)
        waves = self.pulses(onsets + delay, lambda t: -size * _bump(t, delay / 2.5), sizes)
        return spikes + waves if rng.random() < 0.6 else [spikes, waves]

    def spikes(self):
        return self._sharp_waves(self.now_and_then(1.5, 12), spread(self.rng, 0.006, 0.04))

    def discharges(self):
        rng = self.rng
        onsets = self.regularly(spread(rng, 0.35, 2), spread(rng, 0.005, 0.2))
        courses = self._sharp_waves(onsets, spread(rng, 0.009, 0.06))
        return courses if rng.random() < 0.7 else np.multiply(courses, self.episode(5, 40))

    def complexes(self):
        """K-complexes, vertex waves and slow waves."""
        rng, onsets, width = self.rng, self.now_and_then(3, 25), self.rng.uniform(0.06, 0.22)
        first = self.pulses(onsets, lambda t: -_bump(t, width), rng.lognormal(0, 0.2, len(onsets)))
        second = self.pulses(onsets + rng.uniform(2.2, 4) * width, lambda t: _bump(t, 1.5 * width)) * rng.uniform(
            0.3, 1
        )
        return first + second if rng.random() < 0.6 else [first, second]

    def evoked(self):
        """Large responses, whose last and largest wave is positive like a blink."""
        rng, width = self.rng, self.rng.uniform(0.04, 0.13)
        onsets = self.now_and_then(1.5, 10) if rng.random() < 0.5 else self.regularly(spread(rng, 1, 8), 0.15)
        early = self.pulses(onsets - rng.uniform(0.1, 0.25), lambda t: -_bump(t, 0.025)) * rng.uniform(0, 0.8)
        late = self.pulses(onsets, lambda t: _bump(t, width), rng.lognormal(0, 0.2, len(onsets)))
        return early + late if rng.random() < 0.6 else [late, early]

    def bursts(self):
        """Spindles and gamma, rhythmic delta, slow-wave sleep, and the bursts of burst suppression."""
        rng, kind = self.rng, self.rng.random()
        if kind < 0.35:
            count, low = rng.integers(1, 7), rng.uniform(0.5, 2)
            return self.noise(count, low, rng.choice([2.5 * low, 25]), 1) * (self.episode(1, 20) + self.episode(1, 5))
        frequency = min(spread(rng, 1.5, 70) if kind < 0.7 else rng.uniform(11, 45), 0.4 * self.sfreq)
        envelope = sum(self.episode(max(0.4, 3 / frequency), 4) for _ in range(rng.integers(2, 7)))
        if rng.random() < 0.5:
            return envelope * np.sin(2 * np.pi * frequency * self.time)
        return envelope * self.noise(1, 0.93 * frequency, 1.07 * frequency)

    def irregular(self):
        """Rhythms whose every cycle differs, in sources that only partly agree, as in a seizure that has spread."""
        rng, count, centre = self.rng, self.rng.integers(1, 6), spread(self.rng, 1.5, 14)
        width = rng.uniform(1.1, 1.6)
        shared, *own = self.noise(count + 1, centre / width, centre * width)
        delays = rng.integers(0, 1 + self.sfreq / centre / 3, count)
        waves = np.array([np.roll(shared, delay) for delay in delays]) + rng.uniform(0.2, 1) * np.array(own)
        waves = np.tanh(waves * rng.uniform(0.2, 1))
        waves /= waves.std()
        waves -= rng.uniform(0, 0.5) * np.maximum(-waves, 0) ** 3  # sharp at one side
        waves += rng.uniform(0, 0.5) * self.noise(count, 1, 30, 0.7)
        return (waves - waves.mean(axis=1, keepdims=True)) * self.episode(3, 40)

    # Artifacts

    def eyes(self):
        rng, (lids, sideways, upwards) = self.rng, self.scalp.eyes()
        self.lids = lids.sum(axis=1)
        closing, size = spread(rng, 0.022, 0.13), spread(rng, 4, 50)
        opening = closing * (1 if rng.random() < 0.15 else rng.uniform(1.2, 2.6))
        onsets = (
            self.now_and_then(0.9, 20) if rng.random() < 0.75 else self.regularly(spread(rng, 1, 6), 0.3 * rng.random())
        )
        if rng.random() < 0.4:  # flutter
            runs = [
                start + np.arange(rng.integers(3, 16)) * spread(rng, 0.15, 0.4) for start in self.now_and_then(10, 40)
            ]
            onsets = np.concatenate([onsets, *runs])

        rebound, tail = rng.uniform(0, 0.3, 2) * (rng.random(2) < 0.3)

        def blink(t):
            t = t / rng.lognormal(0, 0.15)
            pulse = _bump(t, np.where(t < 0, closing, opening))
            return pulse - rebound * _bump(t - 3 * opening, 2 * opening) + tail * _bump(t - opening, 3 * opening)

        course = self.pulses(onsets, blink, size * rng.lognormal(0, rng.uniform(0.05, 0.5), len(onsets)))
        if rng.random() < 0.2:  # now and then the lids do not close fully
            course += self.pulses(self.now_and_then(1, 10), blink, size * rng.uniform(0.2, 0.5))
        data = lids @ (course * self.swell(2, rng.uniform(0.02, 0.15)))
        if rng.random() < 0.4:  # the eyeballs turn as the lids close, a little earlier or later
            turn = np.roll(course, round(rng.normal(0, 0.03) * self.sfreq)) * self.swell(1, 0.4)
            data += (upwards + rng.normal(0, 0.4) * sideways) * rng.normal(0, 0.15) * turn
        if rng.random() < 0.4:  # the skin moves too, and not alike in every blink
            skin = np.abs(self.lids[:, None]) ** 0.5 * rng.normal(0, spread(rng, 0.03, 0.15), (len(lids), 3))
            data += skin @ (course * self.noise(3, 0.05, 1.5))
        data *= rng.random() < 0.9
        if rng.random() < 0.35:
            data += (
                (lids.sum(axis=1, keepdims=True) + upwards * rng.random())
                * self._glances()
                * size
                * spread(rng, 0.2, 1)
            )
        if rng.random() < 0.4:  # rolls
            low = spread(rng, 0.15, 0.5)
            data += (
                self.lids[:, None] * self.noise(1, low, 2 * low) * self.episode(2, 10) * size * rng.uniform(0.3, 0.8)
            )
        if rng.random() < 0.5:
            rolls = self.noise(1, 0.2, 0.6)[0] * self.episode(5, 40)
            data += sideways * spread(rng, 3, 15) * (self._glances() if rng.random() < 0.75 else rolls)
        return data

    def _glances(self):
        rng, onsets = self.rng, self.now_and_then(2, 10)

        def glance(t):
            return (np.tanh(t / 0.02) - np.tanh((t - spread(rng, 0.25, 2.5)) / 0.02)) / 2

        return self.pulses(onsets, glance, rng.choice([-1, 1], len(onsets)) * rng.uniform(0.5, 1.2, len(onsets)), 3)

    def muscle(self):
        rng, positions, data = self.rng, self.scalp.positions, 0
        rim = sorted(self.used, key=lambda index: positions[index, 2])[: 1 + len(self.used) * 2 // 3]
        for _ in range(rng.integers(1, 5)):
            count, envelope = rng.choice([1, 3, 3, 8, 16]), self.episode(0.3, 15)
            if self.busy is not None and rng.random() < 0.6:  # muscles jerk with a discharge
                moment = rng.choice(len(self.time), p=self.busy) - rng.choice(np.flatnonzero(envelope))
                envelope = np.roll(envelope, moment)
            if rng.random() < 0.15:  # chewing
                envelope *= np.sin(np.pi * rng.uniform(1, 2) * self.time) ** 4
            sites = positions[rng.choice(rim, 1 if rng.random() < 0.6 else count)] + rng.normal(0, 0.013, (count, 3))
            fields = np.column_stack([self.scalp.hill(site, spread(rng, 0.012, 0.035)) for site in sites])
            fields *= rng.lognormal(0, rng.uniform(0, 0.4), fields.shape) * rng.choice([1, 1, 1, -1], count)
            courses = self.noise(count, rng.uniform(10, 35), spread(rng, 28, 250), rng.uniform(-0.3, 0.5))
            if rng.random() < 0.4:  # single motor units
                firing = (rng.random(courses.shape) < spread(rng, 12, 80) / self.sfreq) * 1.0
                width = max(spread(rng, 0.0015, 0.007) * self.sfreq, 0.55)
                potential = np.diff(_bump(np.arange(-14, 15), width), rng.choice([1, 2, 2]))
                courses = signal.oaconvolve(firing, potential[None], "same", axes=1)
            burst = fields @ (courses * envelope)
            data += burst * spread(rng, 0.8, 15) / (burst[self.used][:, envelope > 0].std(axis=1).max() + 1e-9)
        return data

    def movement(self):
        rng, data = self.rng, 0
        for _ in range(rng.integers(1, 5)):
            count, kind = rng.integers(1, 5), rng.random()
            fields = rng.normal(size=(len(ELECTRODES), count))
            if kind < 0.1:  # the reference electrode is pulled, and others less
                fields = (np.arange(count) == 0) + spread(rng, 0.05, 0.4) * fields
                fields[~np.isin(np.arange(len(fields)), self.used)] = 0
            elif kind < 0.7:  # the cap shifts
                smooth = unit(self.scalp.positions) @ rng.normal(size=(3, count))
                fields = (
                    smooth * rng.lognormal(0, 0.5 * rng.random(), (len(fields), 1)) + spread(rng, 0.25, 1.2) * fields
                )
            elif kind < 0.88:  # single leads are pulled
                fields = np.eye(len(ELECTRODES))[:, rng.choice(self.used, count)]
            else:
                fields **= 3
            low = spread(rng, 0.4, 2)
            courses = self.noise(count, low, low * rng.uniform(2, 7), rng.uniform(-0.2, 0.7)) * self.episode(0.4, 4)
            if rng.random() < 0.2:  # contact breaks and returns at once
                jolts = rng.normal(size=courses.shape) * (rng.random(courses.shape) < spread(rng, 2, 10) / self.sfreq)
                decay = np.exp(-1 / self.sfreq / spread(rng, 0.05, 0.6))
                courses = courses / 3 + signal.lfilter([1], [1, -decay], jolts * (courses != 0))
            data += fields / np.abs(fields[self.used]).max(axis=0) @ courses * spread(rng, 2.5, rng.choice([12, 70]))
        return data

    def shaking(self):
        """Nodding, tremor, tapping or a swinging lead: rhythmic, but with a field that no brain source has."""
        rng, count = self.rng, self.rng.integers(1, 4)
        fields = np.zeros((len(ELECTRODES), count))
        fields[self.used] = rng.normal(rng.choice([0, 1, 2]), 1, (len(self.used), count)) ** rng.choice([1, 1, 3])
        centre, width = spread(rng, 1, 9), rng.uniform(1.05, 1.4)
        courses = self.noise(count, centre / width, centre * width)
        courses += rng.uniform(0, 0.4) * (courses**2 - 1)
        return fields / np.abs(fields).max(axis=0) @ courses * self.episode(1.5, 10) * spread(rng, 5, 60)

    def interference(self):
        """An electrode that loses contact picks up hiss and steady tones, such as hum folded back by sampling."""
        rng, data = self.rng, np.zeros((len(ELECTRODES), len(self.time)))
        for electrode in rng.choice(self.used, rng.integers(1, 3)):
            tones = rng.uniform(20, 48, rng.integers(1, 4))
            course = sum(rng.uniform(0.3, 1) * self.noise(1, 0.97 * tone, 1.03 * tone)[0] for tone in tones)
            course += spread(rng, 0.1, 1) * self.noise(1, 0.5, 500, rng.uniform(0, 1))[0]
            data[electrode] = course * self.swell(1, 0.3)[0] * self.episode(8, 40) * spread(rng, 2, 50)
        return data

    def pops(self):
        rng, onsets = self.rng, self.now_and_then(3, 12)
        data, electrodes = np.zeros((len(ELECTRODES), len(self.time))), rng.choice(self.used, len(onsets))
        for onset, electrode in zip(onsets, electrodes, strict=True):
            since = np.maximum(self.time - onset, 0)
            rise = 1 - np.exp(-since / spread(rng, 1e-4, 0.006))
            data[electrode] += rng.choice([-1, 1]) * spread(rng, 5, 80) * rise * np.exp(-since / spread(rng, 0.06, 2))
        return data

    def heart(self):
        rng, period = self.rng, spread(self.rng, 0.42, 1.35)
        onsets, width = self.regularly(period, spread(rng, 0.004, 0.07)), rng.uniform(0.007, 0.017)
        onsets += rng.uniform(0, 0.08) * np.sin(2 * np.pi * onsets / rng.uniform(3, 6))
        sizes, dips = rng.lognormal(0, rng.uniform(0.01, 0.15), len(onsets)), rng.uniform(0, (0.25, 0.6))
        shapes = (
            lambda t: _bump(t, width) - dips[0] * _bump(t + 2.5 * width, width),
            lambda t: -dips[1] * _bump(t - 2.5 * width, width),
            lambda t: 0.25 * _bump(t - 0.29 * period**0.5, 0.045) + 0.1 * _bump(t + 0.17, 0.025),
        )
        fields = self.scalp.far(3)
        fields = fields[:, :1] + rng.choice([0, 0.3, 0.7]) * fields * (0, 1, 1)
        courses = np.array([self.pulses(onsets, shape, sizes, 0.6) for shape in shapes])
        return fields * (1, 1, rng.uniform(0, 1.5)) @ courses * spread(rng, 1, 12)

    def failure(self, course):
        """Return what a failing electrode records instead of `course`."""
        rng, kind = self.rng, self.rng.integers(6)
        if kind == 0:  # hiss
            return course + self.noise(1, 0.5, 500, rng.uniform(0, 0.6))[0] * spread(rng, 3.5, 40)
        if kind == 1:  # off the head
            return self.noise(1, 0.5, 500, rng.uniform(0, 1.2))[0] * spread(rng, 0.5, 30)
        if kind == 2:  # shorted
            return self.noise(1, 0.5, 500, rng.uniform(0, 1))[0] * spread(rng, 0.002, 0.08)
        if kind == 3:  # popping
            jumps = (rng.random(len(course)) < spread(rng, 0.8, 4) / self.sfreq) * rng.normal(size=len(course))
            decay = np.exp(-1 / self.sfreq / spread(rng, 0.1, 2))
            return course + signal.lfilter([1], [1, -decay], jumps) * spread(rng, 8, 60)
        swings = self.noise(1, rng.uniform(0.1, 1), 500, rng.uniform(0.7, 1.4))[0] * spread(rng, 4, 60)
        if rng.random() < 0.3:  # swinging at some rate of its own
            low = spread(rng, 1, 15)
            swings = self.noise(1, low, 3 * low)[0] * spread(rng, 10, 200)
        if kind == 4:  # loose
            return course + swings * np.exp(rng.uniform(0, 0.5) * self.noise(1, 0.05, 0.5)[0])
        return np.clip(course + 3 * swings, -2 * swings.std(), 2 * swings.std()) + 1e-3 * course  # into the rails


def _bump(time, width):
    return np.exp(-0.5 * (time / width) ** 2)
