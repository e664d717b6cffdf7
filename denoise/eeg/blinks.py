"""Blinks. PCA of the pooled blinks gives the eyes' maps; their activity is subtracted while a blink lasts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage, signal

from ..pca.basis import principal_axes
from ..pca.rules import wiener_gains
from .background import SLOW, Background
from .bands import DRIFT, Spectrum, around, plateau, runs
from .head import is_near_eyes
from .sensors import Mark, Sensors

_HALF_EPOCH = 0.5  # s
_TAIL = 2.0  # s over which a high-pass filter spreads a blink
_WIDTH = (0.06, 0.45)  # s, at half height


@dataclass(frozen=True)
class _Peak:
    stretch: int
    sample: int
    field: np.ndarray
    height: float  # in standard deviations of the channel where it stands out most


class Blinks:
    """Acts on repeated pulses with a blink's time course and a field that falls steeply from the eyes."""

    def __init__(
        self,
        stretches: Sequence[np.ndarray],
        eog: Sequence[np.ndarray],
        sensors: Sensors,
        background: Background,
        scales: np.ndarray,
    ) -> None:
        self.sensors, self.background, self.active = sensors, background, False
        self.found = "no blinks"
        for group in _groups(self._peaks(stretches))[:6]:
            epochs = self._epochs(stretches, group)
            if self._are_blinks(group, epochs):
                self._learn(epochs)
                self.active, self.found = True, f"{len(group)} blinks with one scalp field"
                return

    def _peaks(self, stretches: Sequence[np.ndarray]) -> list[_Peak]:
        peaks = []
        for index, stretch in enumerate(stretches):
            slow, step = Spectrum(stretch, self.sensors.sfreq).coarse_band(*SLOW)
            height = np.abs(slow / self.background.slow.levels[:, None]).max(axis=0)
            times = signal.find_peaks(height, height=3.5, distance=max(1, 0.45 * self.sensors.sfreq / step))[0]
            peaks += [_Peak(index, int((time + 0.5) * step), slow[:, time], height[time]) for time in times]
        return sorted(peaks, key=lambda peak: -peak.height)[:2000]

    def _epochs(self, stretches: Sequence[np.ndarray], group: list[_Peak]) -> np.ndarray:
        """Cut out the peaks, each aligned on its own maximum and less the level at its ends."""
        half, slack = self.sensors.samples(_HALF_EPOCH), self.sensors.samples(0.04)
        weights = self.background.slow.unmixing(np.mean([peak.field for peak in group], axis=0)[:, None])[0][0]
        epochs = []
        for peak in group[:100]:
            stretch = stretches[peak.stretch]
            times = np.clip(np.arange(-half - slack, half + slack + 1) + peak.sample, 0, stretch.shape[1] - 1)
            course = ndimage.gaussian_filter1d(weights @ stretch[:, times], 0.012 * self.sensors.sfreq)
            shift = np.argmax(course[half : half + 2 * slack + 1])
            epochs.append(_without_baseline(stretch[:, times[shift : shift + 2 * half + 1]], half // 2))
        return np.array(epochs)

    def _are_blinks(self, group: list[_Peak], epochs: np.ndarray) -> bool:
        mean, centre, sfreq = epochs.mean(axis=0), epochs.shape[2] // 2, self.sensors.sfreq
        field = mean[:, centre]
        wave = field @ mean / (field @ field + 1e-30)
        rise, fall = _half_widths(wave, centre)
        sharp = Spectrum(wave, sfreq).band(16)
        smooth_pulse = (
            _WIDTH[0] < (rise + fall) / sfreq < _WIDTH[1]
            and wave.min() > -0.42  # K-complexes and slow waves swing both ways
            and np.abs(sharp).max() < 0.16  # a spike is sharp, and may lead a slow wave
        )
        near_eyes = is_near_eyes(field, self.sensors)
        self.debug = getattr(self, "debug", []) + [
            (
                len(group),
                round(np.median([p.height for p in group]), 1),
                round(rise / sfreq, 3),
                round(fall / sfreq, 3),
                round(wave.min(), 2),
                round(np.abs(sharp).max(), 2),
                near_eyes,
                round(np.median(np.abs(field)) / np.abs(field).max(), 2),
            )
        ]
        if not smooth_pulse or np.median([peak.height for peak in group]) < 4.5:
            return False
        if near_eyes is not None:
            return near_eyes and fall > 0.8 * rise
        # With nothing to say where the eyes are, the lids must show: they close faster than they open.
        return len(group) >= 5 and fall > 1.12 * rise and np.median(np.abs(field)) < 0.35 * np.abs(field).max()

    def _learn(self, epochs: np.ndarray) -> None:
        """Take the mean blink's field, and the ways in which single blinks depart from it."""
        slow = self.background.slow
        mean = epochs.mean(axis=0)
        weights = slow.unmixing(mean[:, [mean.shape[1] // 2]])[0][0]
        waves = ndimage.gaussian_filter1d(weights @ epochs, 0.012 * self.sensors.sfreq)
        energies = np.sum(waves**2, axis=1)
        fields = np.einsum("ect,et->ec", epochs, waves) / energies[:, None]
        # Blinks that coincide with other artifacts must not bend the map.
        strays = np.sum((slow.whiten @ (fields - np.median(fields, axis=0)).T) ** 2, axis=0) * energies
        usual = strays <= 3 * np.median(strays)
        field = np.average(fields[usual], axis=0, weights=energies[usual])
        self.height = float(np.median(waves.max(axis=1)))
        departures = slow.whiten @ (fields[usual] - field).T * self.height
        variances, axes = principal_axes(departures @ departures.T / usual.sum())
        chance = (1 + np.sqrt(self.sensors.rank / usual.sum())) ** 2
        extra = min(np.count_nonzero(variances > 1.5 * chance), 2, self.sensors.rank // 6)
        self.maps = self.sensors.confine(np.column_stack([field, slow.colour @ axes[:extra].T]))

    def remove(self, data: np.ndarray) -> list[Mark]:
        spans = self._spans(data)
        if not spans:
            return []
        background, length = self.background, data.shape[1]
        courses, leaks = background.activity(data, self.maps)
        slow = np.sum([course for band, course in zip(background.bands, courses, strict=True) if band[1] <= 8], axis=0)
        drift = Spectrum(background.metrics[0].unmixing(self.maps)[0] @ data, self.sensors.sfreq).band(0, DRIFT)
        total = slow + drift
        for band, course, leak in zip(background.bands, courses, leaks, strict=True):
            if 8 < band[1] <= 32:
                total += background.excess(course, leak, band, slice(None))
        pulses = np.zeros_like(total)
        for start, stop in spans:
            pulses[:, start:stop] = self._pulse(total[:, start:stop], start > 0, stop < length)
        pulses[0] += self._tails(pulses[0], total[0])
        data -= self.maps @ pulses
        reach = [around(start, stop, self.sensors.samples(_TAIL), length) for start, stop in spans]
        return [Mark("blink", part.start, part.stop) for part in reach]

    def _spans(self, data: np.ndarray) -> list[tuple[int, int]]:
        """Find pulses of the eyes' activity that the eyes' maps account for."""
        slow, sfreq, length = self.background.slow, self.sensors.sfreq, data.shape[1]
        filters, leak = slow.unmixing(self.maps[:, :1])
        course = Spectrum(filters[0] @ data, sfreq).band(0.5, 12)
        least = max(0.25 * self.height, 3 * np.sqrt(leak[0, 0]))
        blinking = np.zeros(length, bool)
        for peak in signal.find_peaks(course, height=least / 2, prominence=least, wlen=max(3, sfreq))[0]:
            near = around(peak, peak + 1, self.sensors.samples(_HALF_EPOCH), length)
            rise, fall = _half_widths(course[near] - np.quantile(course[near], 0.25), peak - near.start)
            if not _WIDTH[0] < (rise + fall) / sfreq < 1.5 * _WIDTH[1]:
                continue
            edge = self.sensors.samples(0.05)
            start, stop = max(peak - round(2 * rise) - edge, 0), min(peak + round(3 * fall) + edge, length)
            if self._is_ocular(data[:, start:stop], course[start:stop]):
                blinking[start:stop] = True
        return runs(blinking)

    def _is_ocular(self, data: np.ndarray, course: np.ndarray) -> bool:
        """Frontal brain activity leaks into the eyes' time course too, but brings a field of its own."""
        wave = signal.detrend(course)
        field = data @ wave * (np.ptp(course) / (wave @ wave))
        slow = self.background.slow
        eyes = self.maps @ slow.unmixing(self.maps)[0] @ field
        eyes_only = self.maps[:, 0] * np.ptp(course)
        chance = np.sum(slow.levels**2)
        return bool(np.sum((field - eyes) ** 2) < 0.3 * np.sum(eyes_only**2) + 4 * chance)

    def _pulse(self, courses: np.ndarray, has_start: bool, has_end: bool) -> np.ndarray:
        """Lift one blink off its baseline. The lesser maps follow the first one's time course."""
        edge, length = self.sensors.samples(0.05), courses.shape[1]
        pulse = _without_baseline(courses, edge, has_start, has_end)
        pulse *= plateau(length, edge * has_start, length - edge * has_end, edge)
        pulse[1:] = np.outer(pulse[1:] @ pulse[0] / (pulse[0] @ pulse[0] + 1e-30), pulse[0])
        return pulse

    def _tails(self, pulses: np.ndarray, course: np.ndarray) -> np.ndarray:
        """Estimate the slow lobes that a high-pass filter, of whatever kind, has put around each blink."""
        reach = self.sensors.samples(_TAIL)
        lags = np.linspace(-_TAIL, _TAIL, 2 * reach + 1)
        bumps = np.cos(np.pi / 2 * np.clip((lags - np.linspace(-1.5, 1.5, 13)[:, None]) / 0.5, -1, 1)) ** 2
        echoes = signal.fftconvolve(pulses[None], bumps, axes=1)[:, reach : reach + len(pulses)]
        echoes *= ndimage.maximum_filter1d(pulses != 0, 2 * reach - 1)
        steady = Spectrum(np.vstack([echoes, course - pulses]), self.sensors.sfreq).band(DRIFT / 2)
        design, rest = steady[:-1], steady[-1]
        gram = design @ design.T
        weights = np.linalg.solve(
            gram + (0.003 * np.trace(gram) / len(gram) + 1e-30) * np.eye(len(gram)), design @ rest
        )
        explained = np.sum((weights @ design) ** 2)
        # Background has about four independent samples a second here, and each bump fits one of them by chance.
        chance = np.sum((rest - weights @ design) ** 2) * len(bumps) / (4 * len(rest) / self.sensors.sfreq)
        return weights @ echoes * wiener_gains(np.maximum(explained - chance, 0), chance)


def _groups(peaks: list[_Peak]) -> list[list[_Peak]]:
    """Gather peaks that share a field and a sign, the group with the most energy first."""
    if not peaks:
        return []
    fields = np.array([peak.field / np.linalg.norm(peak.field) for peak in peaks])
    alike = fields @ fields.T > 0.85
    heights = np.minimum([peak.height for peak in peaks], 12)
    free, groups = np.ones(len(peaks), bool), []
    while len(groups) < 8 and free.any():
        members = alike[np.argmax((alike @ (heights**2 * free)) * free)] & free
        members = (
            fields @ (heights * members @ fields) > 0.85 * np.linalg.norm(heights * members @ fields)
        ) & free | members
        free &= ~members
        if members.sum() >= 3:
            groups.append([peak for peak, member in zip(peaks, members, strict=True) if member])
    return groups


def _without_baseline(values: np.ndarray, edge: int, has_start: bool = True, has_end: bool = True) -> np.ndarray:
    """Subtract the line through each row's means over its first and last `edge` samples."""
    first, last = values[:, :edge].mean(axis=1), values[:, -edge:].mean(axis=1)
    return values - np.linspace(first if has_start else last, last if has_end else first, values.shape[1], axis=1)


def _half_widths(wave: np.ndarray, peak: int) -> tuple[float, float]:
    """Return the samples that a pulse takes from half height to its peak, and from there back to half height."""

    def distance(side: np.ndarray) -> float:
        low = np.flatnonzero(side < side[0] / 2)
        if not len(low) or not low[0]:
            return float(len(side))
        return float(low[0] - (side[0] / 2 - side[low[0]]) / (side[low[0] - 1] - side[low[0]]))

    return distance(wave[peak::-1]), distance(wave[peak:])
