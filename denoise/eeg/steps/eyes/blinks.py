"""Blinks. PCA of the pooled blinks gives the eyes' maps; their activity is subtracted while a blink lasts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage, signal

from denoise.dsp.bands import Spectrum
from denoise.dsp.courses import around, plateau, robust_scale, runs
from denoise.eeg.steps.background import DRIFT, SLOW, Background
from denoise.eeg.steps.eyes.pulses import TAIL, half_widths, tails, without_baseline
from denoise.eeg.steps.head import balance_of_eyes, is_near_eyes
from denoise.eeg.steps.sensors import Mark, Sensors
from denoise.pca import fit_rows, mix
from denoise.pca.rules import excess_gains, noise_edge, wiener_gains

_HALF_EPOCH = 0.5  # s
_EDGE = 0.04  # s at each end of a blink that give its baseline
_SHARP = (16, 40)  # Hz: much of a spike, and next to nothing of a blink
_SWING = -0.38  # of the peak: the deepest trough beside a one-sided pulse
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
        self, stretches: Sequence[np.ndarray], eog: Sequence[np.ndarray], sensors: Sensors, background: Background
    ) -> None:
        self.sensors, self.background, self.count = sensors, background, 0
        for group in _groups(self._peaks(stretches)):
            heights = sorted((peak.height for peak in group), reverse=True)
            if heights[2] > 7.5 or (len(group) >= 5 and heights[4] > 5.5):
                epochs = self._epochs(stretches, group)
                if self._are_blinks(epochs, self._eog_agrees(eog, group)):
                    self._learn(epochs)
                    self.count = len(group)
                    return

    def _peaks(self, stretches: Sequence[np.ndarray]) -> list[_Peak]:
        peaks = []
        for index, stretch in enumerate(stretches):
            slow, step = Spectrum(stretch, self.sensors.sfreq).coarse_band(*SLOW)
            height = np.abs(slow / self.background.slow.deviations[:, None]).max(axis=0)
            times = signal.find_peaks(height, height=3.5, distance=max(1, 0.45 * self.sensors.sfreq / step))[0]
            peaks += [_Peak(index, int((time + 0.5) * step), slow[:, time], height[time]) for time in times]
        return sorted(peaks, key=lambda peak: -peak.height)

    def _epochs(self, stretches: Sequence[np.ndarray], group: list[_Peak]) -> np.ndarray:
        """Cut out the peaks, each aligned on its own maximum and less the level at its ends."""
        half, slack = self.sensors.samples(_HALF_EPOCH), self.sensors.samples(0.04)
        weights = self.background.slow.unmix(np.median([peak.field for peak in group], axis=0)[:, None])[0][0]
        epochs = []
        for peak in group[:100]:
            stretch = stretches[peak.stretch]
            times = np.clip(np.arange(-half - slack, half + slack + 1) + peak.sample, 0, stretch.shape[1] - 1)
            shift = np.argmax(self._smoothed(weights @ stretch[:, times])[half : half + 2 * slack + 1])
            epochs.append(without_baseline(stretch[:, times[shift : shift + 2 * half + 1]], half // 2))
        return np.array(epochs)

    def _smoothed(self, course: np.ndarray) -> np.ndarray:
        return ndimage.gaussian_filter1d(course, 0.012 * self.sensors.sfreq)

    def _eog_agrees(self, eog: Sequence[np.ndarray], group: list[_Peak]) -> bool | None:
        """Say whether an EOG channel shows the peaks at least as clearly as the scalp does; None without one."""
        if not len(eog[0]):
            return None
        bands = [Spectrum(np.nan_to_num(x, posinf=0, neginf=0), self.sensors.sfreq).band(*SLOW) for x in eog]
        usual = robust_scale(np.hstack(bands)) + 1e-30
        at_peaks = np.median([bands[peak.stretch][:, : peak.sample + 1][:, -1] for peak in group], axis=0)
        return bool(np.max(np.abs(at_peaks) / usual) > 0.8 * np.median([peak.height for peak in group]))

    def _are_blinks(self, epochs: np.ndarray, eog_agrees: bool | None) -> bool:
        centre, sfreq = epochs.shape[2] // 2, self.sensors.sfreq
        field = np.median(epochs[:, :, centre], axis=0)
        waves = self.background.slow.unmix(field[:, None])[0][0] @ epochs
        waves -= waves[:, : centre // 2].mean(axis=1, keepdims=True)
        wave = np.median(waves, axis=0)
        wave /= self._smoothed(wave)[centre] + 1e-30
        rise, fall = half_widths(wave, centre)
        # A spike is sharp, and may lead a slow wave.
        sharp = np.abs(Spectrum(wave, sfreq).band(*_SHARP))
        is_sharp = sharp.max() > max(0.14, 6 * np.median(sharp))
        if is_sharp or not _WIDTH[0] < (rise + fall) / sfreq < _WIDTH[1] or wave[:centre].min() < _SWING:
            return False
        # K-complexes and slow waves swing both ways. So does a blink after a causal high-pass filter, but only
        # the surest of fields makes up for that.
        one_sided = wave.min() > _SWING
        if (near_eyes := is_near_eyes(field, self.sensors)) is None:
            is_focal = np.median(np.abs(field)) < 0.3 * np.abs(field).max()
            like_lids = _close_faster_than_they_open(self._smoothed(waves), centre)
            return bool(eog_agrees or (one_sided and is_focal and like_lids))
        if not near_eyes:
            return False
        balance = balance_of_eyes(field, self.sensors)
        both_eyes = balance is not None and balance > 0.65
        # The cornea is positive, so a blink is too, unless the amplifier inverts. Frontal sharp waves are negative.
        upright = field[np.argmax(np.abs(field - np.median(field)))] > np.median(field)
        if self.sensors.is_meg:
            return bool(eog_agrees or (one_sided and fall > 1.15 * rise))
        if upright and both_eyes and wave.min() > -1:
            return True
        if upright or self.sensors.count <= 4:
            return one_sided and fall > 0.8 * rise and (balance is None or balance > 0.4)
        return one_sided and fall > 1.15 * rise and both_eyes

    def _learn(self, epochs: np.ndarray) -> None:
        """Take the mean blink's field, and the ways in which single blinks depart from it."""
        slow, centre = self.background.slow, epochs.shape[2] // 2
        waves = self._smoothed(slow.unmix(np.median(epochs[:, :, [centre]], axis=0))[0][0] @ epochs)
        energies = np.sum(waves**2, axis=1)
        fields = np.einsum("ect,et->ec", epochs, waves) / energies[:, None]
        # Blinks that coincide with other artifacts must not bend the map.
        strays = np.sum((slow.unmixing @ (fields - np.median(fields, axis=0)).T) ** 2, axis=0) * energies
        usual = strays <= 3 * np.median(strays)
        field, count = np.average(fields[usual], axis=0, weights=energies[usual]), usual.sum()
        self.height = float(np.median(waves[:, centre]))
        self.rise, self.fall = half_widths(np.median(waves, axis=0), centre)

        basis = fit_rows((fields[usual] - field) * self.height, noise=slow)
        variances, chance = basis.variances, noise_edge(count, self.sensors.rank) / count
        extra = min(np.count_nonzero(variances > chance), 2, self.sensors.rank // 6)
        self.gains, lesser = excess_gains(variances[:extra], chance), basis.mixing[:, :extra]
        # Far from the eyes, these are mostly brain activity that has not averaged out.
        doubt = 9 * slow.deviations[:, None] ** 2 / (count * variances[:extra])
        lesser *= wiener_gains(lesser**2, doubt)
        self.maps = self.sensors.confine(np.column_stack([field, lesser]))

    def remove(self, data: np.ndarray) -> list[Mark]:
        return [*self._remove_pulses(data), *self._remove_swings(data)] if self.count else []

    def _remove_swings(self, data: np.ndarray) -> list[Mark]:
        """Closing the eyes, or looking up or down, has a blink's field without its time course."""
        slow, sfreq = self.background.slow, self.sensors.sfreq
        spectrum = Spectrum(mix(slow.unmix(self.maps[:, :1])[0][0], data), sfreq)
        course, marks = spectrum.band(DRIFT, 8), []
        for start, stop in runs(np.abs(course) > 0.3 * self.height):
            if stop - start < _WIDTH[1] * sfreq or np.abs(course[start:stop]).max() < 0.55 * self.height:
                continue
            near = around(start, stop, self.sensors.samples(0.5), data.shape[1])
            if self._accounts_for(course[near], data[:, near], 0.8):
                marks.append(Mark("eye movement", *self.background.subtract(data, self.maps, start, stop, 0, 16)))
        return marks

    def _remove_pulses(self, data: np.ndarray) -> list[Mark]:
        spans = self._spans(data)
        if not spans:
            return []
        background, length = self.background, data.shape[1]
        # With the drift left in, a blink keeps its true shape; each one's own baseline then takes the drift out.
        total = Spectrum(mix(background.by_band[0].unmix(self.maps)[0], data), self.sensors.sfreq).band(0, DRIFT)
        for band, course, leak in background.activity(data, self.maps, 0, 32):
            total += course if band[1] <= 8 else background.excess(course, leak, band, slice(None))
        pulses = np.zeros_like(total)
        for start, stop in spans:
            pulses[:, start:stop] = self._pulse(total[:, start:stop], start > 0, stop < length)
        pulses[0] += tails(pulses[0], total[0], self.sensors.sfreq)
        data -= mix(self.maps, pulses)
        reach = [around(start, stop, self.sensors.samples(TAIL), length) for start, stop in spans]
        return [Mark("blink", part.start, part.stop) for part in reach]

    def _spans(self, data: np.ndarray) -> list[tuple[int, int]]:
        """Find pulses of the eyes' activity that the eyes' maps account for."""
        sfreq, length, edge = self.sensors.sfreq, data.shape[1], self.sensors.samples(_EDGE)
        filters, leak = self.background.slow.unmix(self.maps[:, :1])
        spectrum = Spectrum(mix(filters[0], data), sfreq)
        course, sharp = spectrum.band(0.5, 12), np.abs(spectrum.band(*_SHARP))
        least = max(0.4 * self.height, min(5 * np.sqrt(leak[0, 0]), 0.8 * self.height))
        blinking, usual_sharp = np.zeros(length, bool), np.median(sharp)
        # The resting level beyond the ends lets a blink count that an epoch cuts in two.
        padded = np.pad(course, 1, constant_values=np.median(course))
        for peak in signal.find_peaks(padded, height=least / 2, prominence=least, wlen=max(3, sfreq))[0] - 1:
            near = around(peak, peak + 1, self.sensors.samples(_HALF_EPOCH), length)
            rise, fall = half_widths(course[near] - np.quantile(course[near], 0.25), peak - near.start)
            if course[near.start : peak + 1].min() < -max(1.1 * course[peak], least):
                continue  # the rebound of a larger negative wave, as in a K-complex
            if 0.5 * (self.rise + self.fall) < rise + fall < 1.5 * _WIDTH[1] * sfreq:
                start = max(peak - round(2.3 * max(rise, self.rise)) - edge, 0)
                stop = min(peak + round(2.6 * max(fall, self.fall)) + edge, length)
                spiky = sharp[near.start : stop].max() > max(0.13 * np.ptp(course[start:stop]), 7 * usual_sharp)
                blinking[start:stop] |= not spiky and self._accounts_for(course[start:stop], data[:, start:stop], 0.55)
        return runs(blinking)

    def _accounts_for(self, course: np.ndarray, data: np.ndarray, share: float) -> bool:
        """Say whether the maps explain how the channels move with `course`. Brain activity brings its own field."""
        slow, wave = self.background.slow, course - course.mean()
        field = data @ wave * (np.ptp(wave) / (wave @ wave))
        part = self.maps @ slow.unmix(self.maps)[0] @ field
        whitened = np.sum((slow.unmixing @ part) ** 2) > share * np.sum((slow.unmixing @ field) ** 2)
        return bool(whitened and np.sum((field - part) ** 2) < np.sum(part**2) + 4 * np.sum(slow.deviations**2))

    def _pulse(self, courses: np.ndarray, has_start: bool, has_end: bool) -> np.ndarray:
        """Lift one blink off its baseline. The lesser maps follow the first one's time course."""
        edge, length = self.sensors.samples(_EDGE), courses.shape[1]
        pulse = without_baseline(courses, edge, has_start, has_end)
        pulse *= plateau(length, edge * has_start, length - edge * has_end, edge)
        pulse[1:] = np.outer(self.gains * (pulse[1:] @ pulse[0]) / (pulse[0] @ pulse[0] + 1e-30), pulse[0])
        return pulse


def _close_faster_than_they_open(waves: np.ndarray, centre: int) -> bool:
    """Say whether the pulses are lopsided as blinks are, and by more than chance."""
    rises, falls = np.transpose([half_widths(wave, centre) for wave in waves])
    skews = np.clip(np.log(falls / rises), -1, 1)
    return len(skews) >= 5 and bool(skews.mean() > max(0.2, 3.2 * skews.std(ddof=1) / np.sqrt(len(skews))))


def _groups(peaks: list[_Peak]) -> Iterator[list[_Peak]]:
    """Gather three or more peaks that share a field and a sign, the group with the most energy first."""
    fields = np.array([peak.field / np.linalg.norm(peak.field) for peak in peaks])
    heights = np.array([peak.height for peak in peaks])
    alike, free = fields @ fields.T > 0.85, np.ones(len(peaks), bool)
    for _ in range(8):
        if not free.any():
            return
        members = alike[np.argmax((alike @ (np.minimum(heights, 12) ** 2 * free)) * free)] & free
        centre = heights * members @ fields
        members |= (fields @ centre > 0.85 * np.linalg.norm(centre)) & free
        free &= ~members
        members &= heights > 0.4 * np.quantile(heights[members], 0.8)
        if members.sum() >= 3:
            yield [peak for peak, member in zip(peaks, members, strict=True) if member]
