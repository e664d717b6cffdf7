"""Mains hum. Each harmonic is shifted to 0 Hz and split by complex PCA; each component's peak is cut to its floor."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import fft

from denoise.dsp.courses import plateau, smooth
from denoise.dsp.stft import stft
from denoise.eeg.steps.sensors import Mark, Sensors, Stretch
from denoise.extract import Frames
from denoise.pca import Basis, NoiseBasis, fit_rows, regress
from denoise.pca.rules import excess_gains

_MAINS = (50, 60)
LOWEST_MAINS = 10  # Hz. Railways run on 16.7.
_MOST_HARMONICS = 16
_LOWEST_FOLDED = 45  # Hz. Lower down, a folded harmonic could be a brain rhythm.
_SHORTEST = 0.4  # s. Less cannot tell 50 Hz from its surroundings.
_REACH = 5.5  # Hz on either side of a harmonic that may change
_FLANK = 8.5  # Hz. The floor is measured from _REACH to here.
_WINDOW = 8.0  # s
_HUGE = 30_000  # times the floor: 45 dB
_PEAK = 1.8  # times the floor
_RATE = 20.0  # complex samples a second that stand for one harmonic


@dataclass(frozen=True)
class _Harmonic:
    basis: Basis
    floors: np.ndarray


class Line:
    """Finds the harmonics that show as narrow peaks, of `mains` or else of 50 and 60 Hz."""

    def __init__(self, stretches: Sequence[np.ndarray], sensors: Sensors, mains: float | None = None) -> None:
        self.sensors = sensors
        stretches = [stretch for stretch in stretches if stretch.shape[1] >= sensors.samples(_SHORTEST)]
        peaks = _peaks(stretches, sensors, (mains,) if mains else _MAINS) if stretches else {}
        self.frequencies = sorted(peaks)
        self.active = bool(peaks)
        self.is_huge = max(peaks.values(), default=0) > _HUGE
        if not peaks:
            self.found = "no mains peak" if stretches else f"not checked: needs {_SHORTEST} s without a break"
            return
        listed = ", ".join(f"{frequency:g}" for frequency in self.frequencies)
        self.found = f"hum at {listed} Hz, up to {10 * np.log10(max(peaks.values())):.0f} dB above its surroundings"
        shifted = [_Shifted(stretch, self.frequencies, sensors) for stretch in stretches]
        self.harmonics = [self._fit_harmonic(shifted, frequency) for frequency in self.frequencies]

    def _fit_harmonic(self, shifted: list["_Shifted"], frequency: float) -> _Harmonic:
        near, far = [], []
        for stretch in shifted:
            coefficients = fft.dct(stretch.envelope(frequency), norm="ortho")
            offsets, weights = _offsets(coefficients.shape[1], stretch.rate, self.sensors.sfreq / 2 - frequency)
            near.append(coefficients[:, offsets <= 0.5])
            far.append((coefficients * np.sqrt(weights))[:, (offsets > _REACH) & (offsets < _FLANK)])
        hum, flanks = np.hstack(near), np.hstack(far)
        # Few samples give a covariance with false gaps, which whitening would blow up.
        ridge = 0.01 + 0.3 * len(hum) / flanks.shape[1]
        basis = fit_rows(hum.T, noise=NoiseBasis(flanks.astype(complex) @ flanks.conj().T / flanks.shape[1], ridge))
        return _Harmonic(basis, np.mean(np.abs(basis.score(flanks.T)) ** 2, axis=0))

    def remove(self, stretch: Stretch) -> list[Mark]:
        data = stretch.data
        if data.shape[1] < self.sensors.samples(_SHORTEST):
            return []
        shifted = _Shifted(data, self.frequencies, self.sensors)

        def hum(frequency: float, harmonic: _Harmonic) -> np.ndarray:
            components = harmonic.basis.score(shifted.envelope(frequency).T).T
            found = _hum(components, harmonic.floors, shifted.rate, shifted.sfreq / 2 - frequency)
            return harmonic.basis.rebuild(found.T).T

        data -= shifted.restore(list(map(hum, self.frequencies, self.harmonics)))
        return [Mark("hum", 0, data.shape[1])]


def _peaks(stretches: Sequence[np.ndarray], sensors: Sensors, grids: Sequence[float]) -> dict[float, float]:
    """Return the harmonics that stand out in the channels' spectra, each with its highest ratio to the flanks."""
    length = min(sensors.samples(2), int(np.median([stretch.shape[1] for stretch in stretches])))
    size = fft.next_fast_len(max(length, sensors.samples(2)), real=True)
    taper, even = np.hanning(length), np.ones(length)
    framed = ((x, Frames(x.shape[1], length, length * 2 // 3)) for x in stretches if x.shape[1] >= length)
    powers = np.vstack([np.abs(stft(*each, taper, size=size, level=even).swapaxes(0, 1)) ** 2 for each in framed])
    # A few frames of muscle would otherwise make the mean, and their random peaks would pass for hum.
    floors = np.exp(np.log(powers[..., size // 8 :: 3] + 1e-30).mean(axis=2, keepdims=True))
    powers /= np.maximum(floors / np.median(floors, axis=0), 1)
    power, count = powers.sum(axis=0, dtype=float), len(powers)
    frequencies, lobe = fft.rfftfreq(size, 1 / sensors.sfreq), 2 * sensors.sfreq / length
    chance = max(2.6, 1 + 5 / np.sqrt(count) + 12 / count)

    def ratios(frequency: float) -> np.ndarray:
        offsets = frequencies - frequency
        flank = (np.abs(offsets) >= lobe + 0.5) & (np.abs(offsets) <= 2 * lobe + 1.5)
        sides = [side for side in (flank & (offsets < 0), flank & (offsets > 0)) if side.any()]
        floor = np.max([power[:, side].mean(axis=1) for side in sides], axis=0)
        return power[:, np.abs(offsets) <= 0.55].max(axis=1) / (floor + 1e-9 * power.max(axis=1) + 1e-30)

    families = [{f: ratios(f) for f in _harmonics(mains, sensors.sfreq)} for mains in grids]
    families.sort(key=lambda family: -max((ratio.max() for ratio in family.values()), default=0))
    peaks: dict[float, float] = {}
    for family in families:
        # One channel is evidence enough, except for a second mains frequency.
        alone = np.inf if peaks else 3 * chance
        for frequency, ratio in family.items():
            clear = all(abs(frequency - other) > _FLANK for other in peaks)
            if clear and (np.quantile(ratio, 0.8) > chance or ratio.max() > alone):
                peaks[frequency] = float(ratio.max())
    return peaks


def _harmonics(mains: float, sfreq: float) -> list[float]:
    """Return where the harmonics show. Cheap amplifiers let the first few past the Nyquist frequency fold back."""
    true = [mains * order for order in range(1, _MOST_HARMONICS + 1)]
    folded = [abs(frequency - sfreq * round(frequency / sfreq)) for frequency in true[:5] if frequency > sfreq / 2]
    return [frequency for frequency in true if frequency <= sfreq / 2] + [f for f in folded if f > _LOWEST_FOLDED]


def _hum(components: np.ndarray, fitted_floors: np.ndarray, rate: float, headroom: float) -> np.ndarray:
    """Return the hum in each component's envelope, judged a few seconds at a time because hum and floor both change."""
    size = min(components.shape[1], round(_WINDOW * rate))
    frames = Frames(components.shape[1], size, max(1, size // 2))
    windows = _hum_in_windows(frames.cut(components), fitted_floors, rate, headroom)
    return frames.merge(windows, np.hanning(size + 2)[1:-1].astype(np.float32))


def _hum_in_windows(windows: np.ndarray, fitted_floors: np.ndarray, rate: float, headroom: float) -> np.ndarray:
    """Return the part of each (component, window) that lifts its spectrum above the floor."""
    offsets, weights = _offsets(windows.shape[-1], rate, headroom)
    flank = (offsets > _REACH) & (offsets < _FLANK)
    n_flank = int(flank.sum())

    def levels(coefficients: np.ndarray) -> np.ndarray:
        power = (coefficients.real**2 + coefficients.imag**2) * weights
        # The fitted floor makes up the numbers in a short stretch.
        lacking = max(0, 16 - n_flank)
        floors = (power[..., flank].sum(axis=-1) + lacking * fitted_floors[: len(power), None]) / (n_flank + lacking)
        return power / (floors[..., None] + 1e-30)

    # The mains frequency wanders. Following the first component's phase narrows every component's peak.
    turn = np.ones(windows[:1].shape, windows.dtype)
    for _ in range(2):
        carrier = fft.dct(windows[:1] / turn, norm="ortho")
        gains = excess_gains(smooth(levels(carrier), 3), 4) * np.exp(-((offsets / 0.7) ** 2))
        turn *= np.exp(1j * np.angle(fft.idct(carrier * gains, norm="ortho")))

    coefficients = fft.dct(windows * turn.conj(), norm="ortho")
    level = levels(coefficients)
    broad = smooth(level, 3)
    peak = np.logical_and.accumulate(broad > _PEAK, axis=-1)
    sideband = (broad > 2.5) & (broad[..., :1] > 100 * broad)
    # Scaling to the floor, and not to zero, leaves neither a peak nor a notch.
    touched = (peak | sideband) & (offsets <= _REACH)
    fade = np.clip(2 - 2 * offsets / _REACH, 0, 1).astype(np.float32)  # a sharp edge would ring
    coefficients, beside = coefficients * fade, coefficients * flank
    left = coefficients * touched / np.sqrt(np.maximum(level, 1))
    whole, left, beside = fft.idct(np.array([coefficients * touched, left, beside]), norm="ortho")
    # A sudden change in the hum lifts the whole window's floor. In the calm part of it, less may be left.
    allowed = smooth(np.abs(beside) ** 2, rate) * (
        2 * touched.sum(axis=-1, keepdims=True, dtype=np.float32) / (1 / weights[flank]).sum()
    )
    excess = smooth(np.abs(left) ** 2, rate) / (allowed + 1e-30)
    return (whole - left / np.sqrt(np.maximum(excess, 1))) * turn


def _offsets(length: int, rate: float, headroom: float) -> tuple[np.ndarray, np.ndarray]:
    """Return how far from the harmonic each cosine coefficient of an envelope lies, and weights for its power."""
    offsets = np.arange(length) * (rate / 2 / length)
    # Past the Nyquist frequency only the lower side holds anything.
    return offsets, np.where(offsets >= headroom, np.float32(2), np.float32(1))


class _Shifted:
    """A stretch's spectrum, from which the slowly varying complex envelope of each harmonic is cut."""

    def __init__(self, data: np.ndarray, frequencies: list[float], sensors: Sensors) -> None:
        self.frequencies, self.sfreq, self.length = frequencies, sensors.sfreq, data.shape[1]
        self.margin = sensors.samples(1)
        self.size = fft.next_fast_len(self.length + 2 * self.margin, real=True)
        before, after = self._continuation(data[:, ::-1])[:, ::-1], self._continuation(data)
        padding = np.zeros((len(data), self.size - self.length - 2 * self.margin), data.dtype)
        self.spectrum = fft.rfft(np.hstack([before, data, after, padding]))
        self.count = fft.next_fast_len(round(_RATE * self.size / self.sfreq))
        self.rate = self.count * self.sfreq / self.size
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
        hum = regress(data[:, -known:], design, cutoff=1e-3)[0][:, : len(waves)] @ waves
        rest = np.pad(data[:, -known:] - hum[:, :known], [(0, 0), (0, self.margin)], mode="reflect")
        return ((hum + rest)[:, known:] * plateau(self.margin, 0, 1, self.margin)).astype(data.dtype)

    def _bins(self, frequency: float) -> tuple[np.ndarray, np.ndarray]:
        steps = np.rint(fft.fftfreq(self.count) * self.count).astype(int)
        bins = round(frequency * self.size / self.sfreq) + steps
        valid = (bins < self.spectrum.shape[1]) & (np.abs(steps) <= _FLANK * self.size / self.sfreq)
        return bins[valid], valid

    def envelope(self, frequency: float) -> np.ndarray:
        bins, valid = self._bins(frequency)
        band = np.zeros((len(self.spectrum), self.count), self.spectrum.dtype)
        band[:, valid] = self.spectrum[:, bins]
        return fft.ifft(band)[:, self.inside] * (self.count / self.size)

    def restore(self, envelopes: Sequence[np.ndarray]) -> np.ndarray:
        """Shift one envelope per harmonic back, and return their sum. This uses up the spectrum, to save memory."""
        spectrum = self.spectrum
        spectrum[:] = 0
        margins = [(0, 0), (self.inside.start, self.count - self.inside.stop)]
        fade = plateau(self.count, self.inside.start, self.inside.stop, self.inside.start)
        for frequency, envelope in zip(self.frequencies, envelopes, strict=True):
            bins, valid = self._bins(frequency)
            band = fft.fft(np.pad(envelope, margins, mode="symmetric") * fade)
            spectrum[:, bins] += band[:, valid] * (self.size / self.count)
        return fft.irfft(spectrum, self.size, overwrite_x=True)[:, self.margin : self.margin + self.length]
