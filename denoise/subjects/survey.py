"""One pass over traces of any length, which gathers all that figures and pages need short of the samples."""

from collections.abc import Sequence
from math import ceil

import numpy as np
from scipy import ndimage, signal

from denoise.dsp.gaps import fill_gaps
from denoise.subjects.kinds import Reader, TraceSubject

Span = tuple[int, int]

_CHUNK_VALUES = 1 << 21
_OUTLINE_VALUES = 2_000_000
_SEGMENTS = 400  # enough for a smooth spectrum
_STANDS_OUT = 4  # times the median power removed


class Version:
    """One version of the traces: the input, the reference or a result."""

    def __init__(self, read: Reader, subject: TraceSubject) -> None:
        self.read = read
        self.bounds: dict[str, list[np.ndarray]] = {}
        self.spectra: list[np.ndarray] = []
        self.removed_by_time = np.zeros(subject.length, np.float32)  # mean power over the channels
        self.removed_by_channel = np.zeros(len(subject.names))  # mean power over time

    def outline(self, part: str) -> np.ndarray:
        """Return the lowest values in each bin and then the highest, as (channels, 2 x bins)."""
        return np.hstack(tuple(np.concatenate(self.bounds[part], axis=-1)))

    @property
    def spectrum(self) -> np.ndarray:
        """The power density in dB, as (channels, frequencies)."""
        power = np.mean(self.spectra, axis=0)
        return 10 * np.log10(np.maximum(power, 1e-14 * power.max() or 1e-30))


class TraceSurvey:
    """Outlines, spectra and the amount removed, for an input and its results. Reads each once, from start to end."""

    def __init__(self, subject: TraceSubject, results: Sequence[object], reference: object = None) -> None:
        self.subject = subject
        self.input = Version(subject.reader(subject.data), subject)
        self.results = [Version(subject.reader(result, "the result"), subject) for result in results]
        self.reference = None if reference is None else Version(subject.reader(reference, "reference"), subject)
        channels, length = len(subject.names), subject.length
        self.bin = ceil(length / np.clip(_OUTLINE_VALUES // (channels * (4 + 6 * len(results))), 100, 1000))
        self.screenful = min(round(10 * subject.sfreq) if subject.sfreq else 2000, length)
        if not 200 <= self.screenful <= 20_000:
            self.screenful = min(2000, length)
        self.segment = min(int(np.clip(self.screenful // 5, 64, 2048)), length)
        self.frequencies = np.fft.rfftfreq(self.segment, 1 / (subject.sfreq or 1))[1:-1]
        chunk = self.bin * ceil(max(_CHUNK_VALUES // channels, self.segment) / self.bin)
        for start in range(0, length, chunk):
            self._add(start, min(start + chunk, length), ceil(_SEGMENTS * chunk / length) * self.segment)

    def activity(self, result: Version, size: int) -> np.ndarray:
        """Return the mean power removed in each run of `size` samples."""
        starts = np.arange(0, self.subject.length, size)
        return np.add.reduceat(result.removed_by_time, starts, dtype=float) / np.diff([*starts, self.subject.length])

    def spans(self, result: Version) -> list[Span]:
        """Return the spans in which far more was removed than is usual for this result."""
        size = max(self.screenful // 50, 16, self.subject.length // 100_000)
        power = self.activity(result, size)
        runs = ndimage.label(power > max(_STANDS_OUT * np.median(power), 1e-4 * power.max()))[0]
        return [(run.start * size, min(run.stop * size, self.subject.length)) for (run,) in ndimage.find_objects(runs)]

    def busiest(self, result: Version, size: int) -> list[Span]:
        """Return the spans of `size` samples, from the most changed to the least."""
        starts = np.argsort(-self.activity(result, size)[: self.subject.length // size], kind="stable") * size
        return [(start, start + size) for start in starts.tolist()]

    def _add(self, start: int, stop: int, for_spectrum: int) -> None:
        noisy = self.input.read(start, stop)
        truth = self.reference.read(start, stop) if self.reference else None
        self._measure(self.input, {"result": noisy}, for_spectrum)
        if self.reference and truth is not None:
            self._measure(self.reference, {"result": truth}, for_spectrum)
        for result in self.results:
            values = result.read(start, stop)
            parts = {"result": values, "removed": noisy - values} | ({} if truth is None else {"error": values - truth})
            self._measure(result, parts, for_spectrum)
            power = np.square(parts["removed"])
            power[np.isnan(power)] = 0
            result.removed_by_time[start:stop] = power.mean(axis=0) / self._unit_power
            result.removed_by_channel += power.sum(axis=1) / self.subject.length

    @property
    def _unit_power(self) -> float:
        """A power of the data's own size, so that single precision holds any units."""
        return float(self.input.spectra[0].max()) or 1.0

    def _measure(self, version: Version, parts: dict[str, np.ndarray], for_spectrum: int) -> None:
        values = parts["result"]
        edges = np.arange(0, values.shape[1], self.bin)
        for name, part in parts.items():
            bounds = np.stack([bound.reduceat(part, edges, axis=1) for bound in (np.fmin, np.fmax)])
            version.bounds.setdefault(name, []).append(bounds)
        if values.shape[1] >= self.segment:
            complete = fill_gaps(values[:, :for_spectrum])
            version.spectra.append(signal.welch(complete, self.subject.sfreq or 1, nperseg=self.segment)[1][:, 1:-1])
