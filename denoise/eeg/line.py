"""Mains hum. Each harmonic is shifted to 0 Hz and split by complex PCA; each component's peak is cut down to its floor."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import fft

from ..extract import WindowExtractor
from ..pca.basis import principal_axes
from ..pca.rules import wiener_gains
from .background import Metric
from .bands import plateau, smooth
from .sensors import Mark, Sensors

_MAINS = (50, 60)
_MOST_HARMONICS = 16
_SHORTEST = 0.4  # s. Less cannot tell 50 Hz from its surroundings.
_REACH = 4.0  # Hz on either side of a harmonic that may change
_FLANK = 7.0  # Hz. The floor is measured from _REACH to here.
_RATE = 18.0  # complex samples a second that stand for one harmonic


@dataclass(frozen=True)
class _Harmonic:
    unmixing: np.ndarray
    mixing: np.ndarray
    floors: np.ndarray


class Line:
    """Finds the harmonics of 50 and 60 Hz that show as narrow peaks."""

    def __init__(self, stretches: Sequence[np.ndarray], sensors: Sensors) -> None:
        self.sensors = sensors
        stretches = [stretch for stretch in stretches if stretch.shape[1] >= sensors.samples(_SHORTEST)]
        peaks = _peaks(stretches, sensors) if stretches else {}
        self.frequencies = sorted(peaks)
        self.active = bool(peaks)
        if not peaks:
            self.found = "no mains peak" if stretches else f"not checked: needs {_SHORTEST} s without a break"
            return
        listed = ", ".join(map(str, self.frequencies))
        self.found = f"hum at {listed} Hz, up to {10 * np.log10(max(peaks.values())):.0f} dB above its surroundings"
        shifted = [_Shifted(stretch, self.frequencies, sensors) for stretch in stretches]
        self.harmonics = [self._fit_harmonic(shifted, frequency) for frequency in self.frequencies]

    def _fit_harmonic(self, shifted: list["_Shifted"], frequency: int) -> _Harmonic:
        near, far = [], []
        for stretch in shifted:
            coefficients = fft.dct(stretch.envelope(frequency), norm="ortho")
            offsets, weights = stretch.offsets(frequency)
            near.append(coefficients[:, offsets <= 0.5])
            far.append((coefficients * np.sqrt(weights))[:, (offsets > _REACH) & (offsets < _FLANK)])
        hum, flanks = np.hstack(near), np.hstack(far)
        # Few samples give a covariance with false gaps, which whitening would blow up.
        floor = Metric(flanks @ flanks.conj().T / flanks.shape[1], ridge=0.01 + 0.3 * len(hum) / flanks.shape[1])
        white = floor.whiten @ hum
        axes = principal_axes(white @ white.conj().T)[1]
        unmixing = axes.conj() @ floor.whiten
        return _Harmonic(unmixing, floor.colour @ axes.T, np.mean(np.abs(unmixing @ flanks) ** 2, axis=1))

    def remove(self, data: np.ndarray) -> list[Mark]:
        if data.shape[1] < self.sensors.samples(_SHORTEST):
            return []
        shifted = _Shifted(data, self.frequencies, self.sensors)
        data -= shifted.restore(
            harmonic.mixing @ _hum(harmonic.unmixing @ shifted.envelope(f), harmonic.floors, *shifted.offsets(f))
            for f, harmonic in zip(self.frequencies, self.harmonics, strict=True)
        )
        return [Mark("hum", 0, data.shape[1])]


def _peaks(stretches: Sequence[np.ndarray], sensors: Sensors) -> dict[int, float]:
    """Return the harmonics that stand out in the channels' spectra, each with its highest ratio to the flanks."""
    length = min(sensors.samples(2), int(np.median([stretch.shape[1] for stretch in stretches])))
    size = fft.next_fast_len(max(length, sensors.samples(2)), real=True)
    taper, power, count = np.hanning(length), 0.0, 0
    for stretch in stretches:
        if stretch.shape[1] >= length:
            frames = WindowExtractor(length, stride=length * 2 // 3).extract(stretch).reshape(-1, len(stretch), length)
            spectra = fft.rfft((frames - frames.mean(axis=2, keepdims=True)) * taper, size)
            power, count = power + np.sum(spectra.real**2 + spectra.imag**2, axis=0), count + len(frames)
    frequencies, lobe = fft.rfftfreq(size, 1 / sensors.sfreq), 2 * sensors.sfreq / length
    chance = 1 + 5 / np.sqrt(count) + 12 / count
    peaks = {}
    for mains in _MAINS:
        for order in range(1, min(int(sensors.sfreq / 2 / mains), _MOST_HARMONICS) + 1):
            offsets = frequencies - mains * order
            flank = (np.abs(offsets) >= lobe + 0.5) & (np.abs(offsets) <= 2 * lobe + 1.5)
            sides = [side for side in (flank & (offsets < 0), flank & (offsets > 0)) if side.any()]
            floor = np.max([np.mean(np.asarray(power)[:, side], axis=1) for side in sides], axis=0)
            ratios = np.asarray(power)[:, np.abs(offsets) <= 0.55].max(axis=1) / (floor + 1e-30)
            if np.quantile(ratios, 0.8) > max(2, chance) or ratios.max() > 3 * max(2, chance):
                peaks[mains * order] = float(ratios.max())
    return peaks


def _hum(components: np.ndarray, fitted_floors: np.ndarray, offsets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the part of each component's envelope that lifts its spectrum above the floor."""
    flank = (offsets > _REACH) & (offsets < _FLANK)
    per_hertz = 1 / offsets[1]

    def levels(coefficients: np.ndarray) -> np.ndarray:
        power = (coefficients.real**2 + coefficients.imag**2) * weights
        # The fitted floor counts as eight samples, which steadies short stretches.
        floors = (power[:, flank].sum(axis=1) + 8 * fitted_floors[: len(power)]) / (flank.sum() + 8)
        return power / (floors[:, None] + 1e-30)

    # The mains frequency wanders. Following the first component's phase narrows every component's peak.
    turn = np.ones(components.shape[1], complex)
    for _ in range(2):
        carrier = fft.dct(components[:1] / turn, norm="ortho")
        gains = wiener_gains(np.maximum(smooth(levels(carrier), 5) - 4, 0), 4) * np.exp(-((offsets / 0.7) ** 2))
        turn *= np.exp(1j * np.angle(fft.idct(carrier * gains, norm="ortho")[0]))

    coefficients = fft.dct(components / turn, norm="ortho")
    level = levels(coefficients)
    width = max(3, 0.3 * per_hertz)
    broad = smooth(level, width)
    peak = np.logical_and.accumulate(broad > 1 + 1.5 / np.sqrt(width), axis=1)
    sideband = (broad > 1 + 3 / np.sqrt(width)) & (broad[:, :1] > 100 * broad)
    # Scaling to the floor, and not to zero, leaves neither a peak nor a notch.
    kept = 1 / np.sqrt(np.maximum(smooth(level, min(5, 0.3 * per_hertz)), 1))
    return fft.idct(coefficients * (1 - kept) * ((peak | sideband) & (offsets <= _REACH)), norm="ortho") * turn


class _Shifted:
    """A stretch's spectrum, from which the slowly varying complex envelope of each harmonic is cut."""

    def __init__(self, data: np.ndarray, frequencies: list[int], sensors: Sensors) -> None:
        self.frequencies, self.sfreq, self.length = frequencies, sensors.sfreq, data.shape[1]
        self.margin = sensors.samples(1)
        self.size = fft.next_fast_len(self.length + 2 * self.margin, real=True)
        before, after = self._continuation(data[:, ::-1])[:, ::-1], self._continuation(data)
        self.spectrum = fft.rfft(np.hstack([before, data, after]), self.size)
        self.count = fft.next_fast_len(round(_RATE * self.size / self.sfreq))
        self.inside = slice(
            *(round(i * self.count / self.size + 0.5) for i in (self.margin, self.margin + self.length))
        )

    def _continuation(self, data: np.ndarray) -> np.ndarray:
        """Carry the hum on past the last sample and fade out: an abrupt end would smear it over the spectrum."""
        known = min(self.length, round(0.25 * self.sfreq))
        time = np.arange(1 - known, self.margin + 1) / self.sfreq
        phases = 2 * np.pi * np.outer(self.frequencies, time)
        waves = np.vstack([np.cos(phases), np.sin(phases)])
        design = np.vstack([waves[:, :known], np.vander(time[:known] * 4, 4).T])
        hum = data[:, -known:] @ np.linalg.pinv(design, rcond=1e-3)[:, : len(waves)] @ waves
        rest = np.pad(data[:, -known:] - hum[:, :known], [(0, 0), (0, self.margin)], mode="reflect")
        return (hum + rest)[:, known:] * plateau(self.margin, 0, 1, self.margin)

    def _bins(self, frequency: int) -> tuple[np.ndarray, np.ndarray]:
        bins = round(frequency * self.size / self.sfreq) + np.rint(fft.fftfreq(self.count) * self.count).astype(int)
        valid = bins < self.spectrum.shape[1]
        return bins[valid], valid

    def envelope(self, frequency: int) -> np.ndarray:
        bins, valid = self._bins(frequency)
        band = np.zeros((len(self.spectrum), self.count), complex)
        band[:, valid] = self.spectrum[:, bins]
        return fft.ifft(band)[:, self.inside] * (self.count / self.size)

    def offsets(self, frequency: int) -> tuple[np.ndarray, np.ndarray]:
        """Return how far from the harmonic each cosine coefficient lies, and weights for its power."""
        length = self.inside.stop - self.inside.start
        offsets = np.arange(length) * (self.count * self.sfreq / self.size / 2 / length)
        # Past the Nyquist frequency only the lower side holds anything.
        return offsets, np.where(frequency + offsets >= self.sfreq / 2, 2.0, 1.0)

    def restore(self, envelopes: Iterator[np.ndarray]) -> np.ndarray:
        """Shift one envelope per harmonic back, and return their sum."""
        spectrum = np.zeros_like(self.spectrum)
        margins = [(0, 0), (self.inside.start, self.count - self.inside.stop)]
        fade = plateau(self.count, self.inside.start, self.inside.stop, self.inside.start)
        for frequency, envelope in zip(self.frequencies, envelopes, strict=True):
            bins, valid = self._bins(frequency)
            band = fft.fft(np.pad(envelope, margins, mode="symmetric") * fade)
            spectrum[:, bins] += band[:, valid] * (self.size / self.count)
        return fft.irfft(spectrum, self.size, overwrite_x=True)[:, self.margin : self.margin + self.length]
