"""EDF and BDF files as they are stored (Kemp et al., 1992; Kemp and Olivan, 2003): header, records and annotations."""

import math
import re
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import accumulate
from pathlib import Path

import numpy as np

from denoise.io.recordings.samples import Layout
from denoise.io.recordings.source import Annotation

FILE_FIELDS = {
    "version": 8, "patient": 80, "recording": 80, "date": 8, "time": 8, "header_bytes": 8, "kind": 44,
    "n_records": 8, "record_seconds": 8, "n_signals": 4,
}  # fmt: skip
SIGNAL_FIELDS = {
    "label": 16, "transducer": 80, "unit": 8, "low": 8, "high": 8, "digital_low": 8, "digital_high": 8,
    "filters": 80, "record_samples": 8, "reserved": 32,
}  # fmt: skip
_LIST = re.compile(rb"([+-][\d.]+)(?:\x15([\d.]+))?\x14(.*?)\x14\0", re.DOTALL)  # onset, duration and texts


def encode(file: Mapping[str, object], signals: Sequence[Mapping[str, object]]) -> bytes:
    """Lay out a header; fields that are not given stay blank."""
    if number(str(file.get("n_signals", 0))) != len(signals):
        file = {**file, "header_bytes": 256 * (len(signals) + 1), "n_signals": len(signals)}
    cells = [(file.get(name, ""), width) for name, width in FILE_FIELDS.items()]
    cells += [(signal.get(name, ""), width) for name, width in SIGNAL_FIELDS.items() for signal in signals]
    return "".join(f"{value!s:{width}.{width}}" for value, width in cells).encode("latin-1")


def physical_range(name: str, low: float, high: float) -> dict[str, str]:
    """Return the tightest bounds that fit in 8 characters."""
    high += low == high
    for decimals in range(6, -1, -1):
        scale = 10**decimals
        bounds = (f"{math.floor(low * scale) / scale:.{decimals}f}", f"{math.ceil(high * scale) / scale:.{decimals}f}")
        if max(map(len, bounds)) <= 8:
            return dict(zip(("low", "high"), bounds, strict=True))
    raise ValueError(
        f"{name} reaches {max(-low, high):.3g}, too large for an EDF header. Check its unit, or write FIF."
    )


def number(text: str) -> float:
    return float(text.partition("\0")[0].replace(",", "."))


class EdfFile:
    """The header's fields keep their padding, so that encoding them gives the same bytes."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            with path.open("rb") as stream:
                self.fields = {name: stream.read(width).decode("latin-1") for name, width in FILE_FIELDS.items()}
                self.signals: list[dict[str, str]] = [{} for _ in range(int(number(self.fields["n_signals"])))]
                for name, width in SIGNAL_FIELDS.items():
                    for signal in self.signals:
                        signal[name] = stream.read(width).decode("latin-1")
            self.width = 3 if "BIOSEMI" in self.fields["version"] or path.suffix.lower() == ".bdf" else 2
            counts = [int(number(signal["record_samples"])) for signal in self.signals]
            *offsets, end = accumulate((count * self.width for count in counts), initial=256 * (len(counts) + 1))
            stated, stride = int(number(self.fields["n_records"])), end - offsets[0]
            present = (path.stat().st_size - offsets[0]) // stride
        except (ValueError, IndexError, ZeroDivisionError):
            raise ValueError(f"{path} does not start with a whole EDF or BDF header.") from None
        if present < max(stated, 1):
            raise ValueError(f"{path} is cut short: it has {present} of its {stated} records. Copy it again.")
        self.seconds = number(self.fields["record_seconds"]) or 1.0
        self.whole = Layout(path, f"<i{self.width}", offsets, counts, stride, present)
        self.texts = [i for i, signal in enumerate(self.signals) if signal["label"][1:15] == "DF Annotations"]
        self.rows = [index for index in range(len(counts)) if index not in self.texts]
        self.layout = replace(
            self.whole, offsets=[offsets[i] for i in self.rows], counts=[counts[i] for i in self.rows]
        )

    def scaling(self, row: int) -> tuple[float, float]:
        """Return a channel's physical units in a step, and its value at 0."""
        signal = self.signals[self.rows[row]]
        low, high, lowest, highest = (number(signal[end]) for end in ("low", "high", "digital_low", "digital_high"))
        step = ((high - low) or 1) / ((highest - lowest) or 1)
        return step, low - step * lowest

    def limits(self, row: int) -> tuple[float, float]:
        """Return the lowest and highest value that a channel may store."""
        low, high = sorted(number(self.signals[self.rows[row]][end]) for end in ("digital_low", "digital_high"))
        return max(low, -(256**self.width) // 2), min(high, 256**self.width // 2 - 1)

    def _lists(self, signal: int) -> list[bytes]:
        return [bytes(record) for part in self.whole.pieces() for record in self.whole.views(part)[signal].copy()]

    def timeline(self) -> tuple[np.ndarray, list[Annotation]]:
        """Return the start of each record and the annotations, in seconds from the header's time."""
        starts, notes = np.arange(self.whole.n_records) * self.seconds, []
        for signal in self.texts:
            for index, record in enumerate(self._lists(signal)):
                for place, (onset, duration, texts) in enumerate(_LIST.findall(record)):
                    if signal == self.texts[0] and place == 0 and texts[:1] in b"\x14":
                        starts[index] = float(onset)
                    named = filter(None, texts.split(b"\x14"))
                    notes += [Annotation(float(onset), float(duration or 0), decoded(text)) for text in named]
        is_continuous = self.fields["kind"][3:5] != "+D"
        return starts[0] + np.arange(len(starts)) * self.seconds if is_continuous else starts, notes

    def widen(self, row: int, low: float, high: float) -> tuple[float, float]:
        """Let a channel's physical range hold these stored values. Return the factor and shift to its new steps."""
        signal, (step, zero) = self.signals[self.rows[row]], self.scaling(row)
        bounds = physical_range(signal["label"], *sorted((low * step + zero, high * step + zero)))
        digital = (f"{end:.0f}" for end in self.limits(row))
        signal |= zip(("digital_low", "digital_high"), digital, strict=True)
        signal |= zip(("low", "high"), sorted(bounds.values(), key=float, reverse=step < 0), strict=True)
        with self.path.open("r+b") as file:
            file.write(encode(self.fields, self.signals))
        new_step, new_zero = self.scaling(row)
        return step / new_step, (zero - new_zero) / new_step

    def annotate(self, notes: Sequence[Annotation], start: float = 0.0) -> None:
        """Add annotations, timed as if there were no pauses. Records grow only if they have no room."""
        starts, family, n_records = self.timeline()[0] + start, "EB"[self.width - 2] + "DF", self.whole.n_records
        if self.texts:
            index, lists = self.texts[0], [x.rstrip(b"\0") + b"\0" * any(x) for x in self._lists(self.texts[0])]
        else:
            index, lists = len(self.signals), [f"{_seconds(at, '+')}\x14\x14\0".encode() for at in starts]
            top = 256**self.width // 2
            ends = {"low": "-1", "high": "1", "digital_low": str(-top), "digital_high": str(top - 1)}
            self.signals.append({"label": f"{family} Annotations", "record_samples": "0"} | ends)
            # Strict readers refuse an EDF+ file whose patient and recording are described in free text.
            if self.fields["recording"].startswith("Startdate ") and len(self.fields["patient"].split()) > 3:
                self.fields["kind"] = f"{family}+C"
        for place, (onset, duration, text, channels) in enumerate(notes):
            record = int(np.clip(onset // self.seconds, 0, n_records - 1))
            timing = _seconds(starts[record] + onset - record * self.seconds, "+")
            timing += f"\x15{_seconds(duration, '')}" if duration else ""
            text = re.sub(r"[\0-\x1f]", " ", text)  # control characters are the separators
            for label in [f"{text}@@{channel}" for channel in channels] or [text]:  # MNE's mark for one channel
                lists[place * n_records // len(notes)] += f"{timing}\x14{label}\x14\0".encode(errors="replace")
        old = int(number(self.signals[index]["record_samples"]))
        count = max(old, -(-max(map(len, lists)) // self.width))
        self.signals[index]["record_samples"] = str(count)
        before, longer = sum(self.whole.counts[:index]) * self.width, self.path.with_name(f"{self.path.name}.new")
        with self.path.open("rb") as source, longer.open("wb") as file:
            source.seek(self.whole.offsets[0])
            file.write(encode(self.fields, self.signals))
            for texts in lists:
                stored = source.read(self.whole.stride)
                file.write(
                    stored[:before] + texts.ljust(count * self.width, b"\0") + stored[before + old * self.width :]
                )
            shutil.copyfileobj(source, file)
        longer.replace(self.path)


def decoded(text: bytes) -> str:
    """The standard asks for UTF-8, and many European systems write Latin-1."""
    try:
        return text.decode()
    except UnicodeDecodeError:
        return text.decode("latin-1")


def _seconds(value: float, sign: str) -> str:
    return f"{value:{sign}.7f}".rstrip("0").rstrip(".")
