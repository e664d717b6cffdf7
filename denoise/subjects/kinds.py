"""Images, signals and MNE objects behind one face: plain arrays with names and units, ready to score and draw."""

import re
import sys
from collections.abc import Callable
from math import isqrt
from typing import Any, Literal

import numpy as np

from denoise.arrays import as_real, check_amount, rewrap, to_dtype
from denoise.extract.layout import ImageLayout
from denoise.subjects.values import middle, rms, squeezed

Kind = Literal["auto", "image", "signal"]
Reader = Callable[[int, int], np.ndarray]

_SMALLEST_PICTURE = 9  # a 2-D array with fewer rows is a signal
_LONGEST_PICTURE = 16  # width over height
_UNIT = re.compile(r"[_ (\[]([mµun]?V)[)\]]?$")  # as in "MLII_mV" or "EEG (µV)"


class ImageSubject:
    """A picture or a stack of them. Its values are (planes, height, width, channels), without alpha."""

    kind = "image"
    unit = ""
    axes: tuple[int, ...] = (1, 2)

    def __init__(self, data: Any) -> None:
        self.data = np.asarray(as_real(data, "noisy"))
        self.layout = ImageLayout.of(self.data.shape, "auto", "noisy")

    def values(self, data: Any, name: str = "noisy") -> np.ndarray:
        """Return the values of `data`, which must be shaped like this subject, with or without alpha."""
        data, shape = np.asarray(as_real(data, name)), self.data.shape
        if data.ndim > 2 and {*data.shape[-1:], shape[-1]} == {3, 4}:
            shape = (*shape[:-1], data.shape[-1])
        planes = np.moveaxis(ImageLayout.of(shape, "auto", name).planes(_shaped(data, shape, name)), 0, -1)
        return planes.reshape(-1, *planes.shape[-3:])

    def rebuild(self, values: np.ndarray) -> np.ndarray:
        """Return a copy of the data that holds `values`."""
        image = self.data.copy()
        planes = np.moveaxis(self.layout.planes(image), 0, -1)
        planes[...] = to_dtype(values, image.dtype).reshape(planes.shape)
        return image

    def excerpt(self, data: Any, size: int, pieces: int = 1) -> np.ndarray:
        """Return about `size` pixels of the middle plane: `pieces` by `pieces` evenly spread tiles, side by side."""
        plane = middle(self.values(data))
        if plane.shape[0] * plane.shape[1] > size:
            side = max(isqrt(size), size // min(plane.shape[:2]))
            centres = (np.arange(pieces) + 0.5) / pieces
            plane = plane[np.ix_(*(_spread(length, side, centres) for length in plane.shape[:2]))]
        return squeezed(plane)

    def like(self, data: Any) -> "ImageSubject":
        """Return the subject for an excerpt of this one."""
        return ImageSubject(data)

    def describe(self) -> str:
        planes, height, width, channels = self.values(self.data).shape
        stack = f"{planes} planes of " if planes > 1 else ""
        return f"{stack}{width}x{height} pixels, {'colour' if channels == 3 else 'grey'}, {self.data.dtype.name}"


class TraceSubject:
    """Channels over time. Its values are (channels, time)."""

    kind: str
    axes: tuple[int, ...] = (1,)
    data: Any
    names: list[str]
    units: list[str]
    length: int
    sfreq: float | None
    start = 0.0

    def values(self, data: Any, name: str = "noisy") -> np.ndarray:
        """Return the values of `data`, which must be shaped like this subject."""
        raise NotImplementedError

    def reader(self, data: Any, name: str = "noisy") -> Reader:
        """Return a function that gives the values of `data` between two samples, as floats."""
        values = self.values(data, name)
        return lambda start, stop: values[:, start:stop].astype(float)

    @property
    def unit(self) -> str:
        return self.units[0] if len(set(self.units)) == 1 else ""

    @property
    def time_label(self) -> str:
        return "Time (s)" if self.sfreq else "Sample"

    @property
    def frequency_label(self) -> str:
        return "Frequency (Hz)" if self.sfreq else "Frequency (cycles per sample)"

    def describe(self) -> str:
        span = f"{self.length / self.sfreq:.5g} s at {self.sfreq:.5g} Hz" if self.sfreq else f"{self.length:,} samples"
        return f"{len(self.names)} channel{'s' * (len(self.names) > 1)}, {span}"


class SignalSubject(TraceSubject):
    """An array of (time,) or (channels, time), a Series, or a DataFrame with one channel in each column."""

    kind = "signal"

    def __init__(self, data: Any, sfreq: float | None = None) -> None:
        self.is_table = _is_table(data)
        self.data = data if _is_pandas(data) else np.asarray(as_real(data, "noisy"))
        if self.data.ndim not in (1, 2):
            raise ValueError(f"noisy has shape {self.data.shape}. Pass a signal as (time,) or (channels, time).")
        count, self.length = self.values(self.data).shape
        if self.length < max(count, 8):
            raise ValueError(
                f"noisy has {count} channel(s) of {self.length} sample(s). "
                "Pass 8 samples or more as (channels, time), transposing it if time runs down the rows."
            )
        if sfreq is not None and check_amount(sfreq, "sfreq") == 0:
            raise ValueError("sfreq=0 is not valid. Pass the sampling rate in Hz.")
        numbered = [f"Channel {index}" for index in range(count)] if count > 1 else ["Signal"]
        self.names = [str(name) for name in data.columns] if self.is_table else numbered
        self.units = [found[1] if (found := _UNIT.search(name)) else "" for name in self.names]
        self.sfreq = sfreq

    def values(self, data: Any, name: str = "noisy") -> np.ndarray:
        if self.is_table and _is_table(data) and data.columns.is_unique and set(data) == set(self.data):
            data = data[self.data.columns]  # the same columns, perhaps in another order
        values = _shaped(data, self.data.shape, name)
        return values.T if self.is_table else np.atleast_2d(values)

    def rebuild(self, values: np.ndarray) -> Any:
        """Return a copy of the data that holds `values`."""
        shaped = (values.T if self.is_table else values).reshape(self.data.shape)
        return rewrap(to_dtype(shaped, np.asarray(self.data).dtype), self.data)

    def excerpt(self, data: Any, size: int, centre: float = 0.5) -> Any:
        """Return `size` samples around `centre`, a share of the length."""
        kept = _spread(self.length, size, [centre])
        return data.iloc[kept] if _is_pandas(data) else np.take(data, kept, axis=0 if self.is_table else -1)

    def like(self, data: Any) -> "SignalSubject":
        """Return the subject for an excerpt of this one."""
        signal = SignalSubject(data, self.sfreq)
        signal.start = self.start + (self.length - signal.length) // 2 / (self.sfreq or 1)
        return signal


class RecordingSubject(TraceSubject):
    """The channels of a Raw, Epochs or Evoked that are cleaned, in the units that MNE plots. Epochs lie end to end."""

    kind = "recording"
    sfreq: float

    def __init__(self, data: Any, only: str | None = None) -> None:
        import mne

        from denoise.eeg.channels import pick_groups

        self.data, self.sfreq, self.only = data, data.info["sfreq"], only
        self.is_raw, self.is_epochs = isinstance(data, mne.io.BaseRaw), isinstance(data, mne.BaseEpochs)
        if self.is_epochs and not data.preload:
            self.data = loaded_copy(data)  # loading may drop epochs, which must not happen to the caller's
        cleaned = {name for group in pick_groups(data.info, None) for name in group.names}
        self.picks = np.flatnonzero([name in cleaned for name in data.ch_names])
        if only:
            self.picks = self.picks[np.array(data.get_channel_types(self.picks)) == only]
        self.names = [data.ch_names[pick] for pick in self.picks]
        self.types = data.get_channel_types(self.picks)
        self.units = [{"mag": "fT", "grad": "fT/cm"}.get(kind, "µV") for kind in self.types]
        self.scales = np.array([[{"µV": 1e6, "fT": 1e15, "fT/cm": 1e13}[unit]] for unit in self.units])
        self.length = int(data.n_times) if self.is_raw else len(data.times) * (len(self.data) if self.is_epochs else 1)
        self.start = 0.0 if self.is_raw or self.is_epochs else float(data.tmin)

    def values(self, data: Any, name: str = "noisy") -> np.ndarray:
        if not _is_mne(data):
            shape = (len(self.data.ch_names), self.length)
            stored = _shaped(data, (len(self.data), shape[0], len(self.data.times)) if self.is_epochs else shape, name)
            values = stored[..., self.picks, :]
        else:
            values = data.get_data(self._picks_in(data, name))
        values = np.hstack(tuple(values)) if values.ndim == 3 else values
        return _shaped(values, (len(self.names), self.length), name) * self.scales

    def reader(self, data: Any, name: str = "noisy") -> Reader:
        if not (self.is_raw and hasattr(data, "n_times")):
            return super().reader(data, name)
        picks = self._picks_in(data, name)
        if data.n_times < self.length:
            raise ValueError(f"{name} has {data.n_times} samples, where {self.length} are needed.")
        return lambda start, stop: data.get_data(picks, start, stop, verbose="error") * self.scales

    def rebuild(self, values: np.ndarray) -> Any:
        """Return a copy of the data that holds `values`."""
        values = values / self.scales
        if self.is_epochs:
            values = np.stack(np.hsplit(values, len(self.data)))
        return loaded_copy(self.data).apply_function(lambda _: values, picks=self.picks, channel_wise=False)

    def excerpt(self, data: Any, size: int, centre: float = 0.5) -> Any:
        """Return about `size` samples around `centre`, a share of the length."""
        if not _is_mne(data):
            data = self.rebuild(self.values(data))
        if self.is_epochs:
            return data[_spread(len(data), max(size // len(data.times), 1), [centre])]
        first, last = _spread(self.length, size, [centre])[[0, -1]] / self.sfreq + self.start
        return loaded_copy(data.copy().crop(first, last)) if size < self.length else loaded_copy(data)

    def like(self, data: Any) -> "RecordingSubject":
        """Return the subject for an excerpt of this one."""
        recording = RecordingSubject(data, self.only)
        if self.is_raw:
            recording.start = self.start + data.first_time - self.data.first_time
        return recording

    @property
    def time_label(self) -> str:
        return "Time (s), epochs end to end" if self.is_epochs else "Time (s)"

    def _picks_in(self, data: Any, name: str) -> list[int]:
        if absent := [channel for channel in self.names if channel not in data.ch_names]:
            raise ValueError(f"{name} lacks the channels {absent}. Pass a recording with the same channels.")
        if not np.isclose(data.info["sfreq"], self.sfreq, rtol=1e-4):
            raise ValueError(f"{name} is sampled at {data.info['sfreq']:g} Hz. Pass one at {self.sfreq:g} Hz.")
        return [data.ch_names.index(channel) for channel in self.names]


Subject = ImageSubject | SignalSubject | RecordingSubject


def subject_of(data: Any, kind: Kind = "auto", sfreq: float | None = None) -> Subject:
    """Wrap `data`, telling a grey picture from a signal of several channels by its shape."""
    if kind not in ("auto", "image", "signal"):
        raise ValueError(f'kind={kind!r} is not known. Pass "image" or "signal", or leave it out.')
    if _is_mne(data):
        if kind != "auto" or sfreq is not None:
            raise ValueError("kind and sfreq do not apply to an MNE object. Leave them out.")
        return RecordingSubject(data)
    if kind == "auto":
        is_signal = _is_pandas(data) or sfreq is not None or is_signal_shape(as_real(data, "noisy").shape)
        kind = "signal" if is_signal else "image"
    if kind == "image" and sfreq is not None:
        raise ValueError(f"sfreq={sfreq!r} does not apply to an image. Leave it out.")
    return ImageSubject(data) if kind == "image" else SignalSubject(data, sfreq)


def is_signal_shape(shape: tuple[int, ...]) -> bool:
    """Say whether an array is too thin to be a picture."""
    if len(shape) != 2:
        return len(shape) < 2
    return min(shape) < _SMALLEST_PICTURE or shape[1] > _LONGEST_PICTURE * shape[0]


def checked_reference(subject: Subject, reference: Any) -> np.ndarray:
    """Return the values of `reference`, refusing a picture whose scale would make every score nonsense."""
    truth, noisy = subject.values(reference, "reference"), subject.values(subject.data)
    if np.isnan(truth).all():
        raise ValueError("Every sample of reference is NaN. Pass the clean data, or leave it out.")
    low, high = sorted([rms(truth), rms(noisy)])
    if subject.kind == "image" and 0 < 50 * low < high:
        raise ValueError(
            f"reference ({truth.dtype}) reaches {np.nanmax(truth):g} and the input ({noisy.dtype}) "
            f"{np.nanmax(noisy):g}. Bring them to one scale."
        )
    return truth


def noise_model_of(noise: Any) -> Any:
    """Return a `NoiseModel` as it is, or that of a picture."""
    from denoise.image import NoiseModel, estimate_noise

    return noise if isinstance(noise, NoiseModel) else estimate_noise(noise)


def loaded_copy(data: Any) -> Any:
    """Return a copy that a method may change, in memory if it is an MNE object."""
    data = data.copy()
    if _is_mne(data) and not data.preload:
        with sys.modules["mne"].use_log_level("warning"):
            data.load_data()
    return data


def _spread(length: int, size: int, centres: Any) -> np.ndarray:
    """Return up to `size` indices, in one run around each of `centres`, which are shares of `length`."""
    if length <= size:
        return np.arange(length)
    run = size // len(centres)
    starts = np.clip(np.multiply(centres, length) - run / 2, 0, length - run).astype(int)
    return (starts[:, None] + np.arange(run)).ravel()


def _shaped(data: Any, shape: tuple[int, ...], name: str) -> np.ndarray:
    values = np.asarray(as_real(data, name))
    if values.shape != shape:
        raise ValueError(f"{name} has shape {values.shape}, where the input has {shape}. They must be the same.")
    return values


def _is_mne(data: object) -> bool:
    mne = sys.modules.get("mne")
    return mne is not None and isinstance(data, mne.io.BaseRaw | mne.BaseEpochs | mne.Evoked)


def _is_pandas(data: object) -> bool:
    return hasattr(data, "iloc")


def _is_table(data: object) -> bool:
    return _is_pandas(data) and hasattr(data, "columns")
