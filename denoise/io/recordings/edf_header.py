"""The header of EDF and BDF files: fixed-width ASCII fields (Kemp et al., 1992; Kemp and Olivan, 2003)."""

from collections.abc import Mapping, Sequence
from pathlib import Path

FILE_FIELDS = {
    "version": 8, "patient": 80, "recording": 80, "date": 8, "time": 8, "header_bytes": 8, "kind": 44,
    "n_records": 8, "record_seconds": 8, "n_signals": 4,
}  # fmt: skip
SIGNAL_FIELDS = {
    "label": 16, "transducer": 80, "unit": 8, "low": 8, "high": 8, "digital_low": 8, "digital_high": 8,
    "filters": 80, "record_samples": 8, "reserved": 32,
}  # fmt: skip
_VOLTAGES = ("", "v", "mv", "uv", "µv", "\x83Êv".lower())  # the last is µV in Shift JIS


def encode(file: Mapping[str, object], signals: Sequence[Mapping[str, object]]) -> bytes:
    """Lay out a header; fields that are not given stay blank."""
    file = {**file, "header_bytes": 256 * (len(signals) + 1), "n_signals": len(signals)}
    cells = [(file.get(name, ""), width) for name, width in FILE_FIELDS.items()]
    cells += [(signal.get(name, ""), width) for name, width in SIGNAL_FIELDS.items() for signal in signals]
    return "".join(f"{value!s:{width}.{width}}" for value, width in cells).encode("latin-1")


def inspect(path: Path) -> tuple[dict[str, str], list[int]]:
    """Check for what MNE passes over. Return the units that are not voltages, and each channel's samples a record."""
    try:
        with path.open("rb") as stream:

            def field(width: int) -> str:
                return stream.read(width).decode("latin-1").strip(" \0")

            file = {name: field(width) for name, width in FILE_FIELDS.items()}
            count = int(file["n_signals"])
            signals = {name: [field(width) for _ in range(count)] for name, width in SIGNAL_FIELDS.items()}
        lengths = [int(length) for length in signals["record_samples"]]
        is_bdf = "BIOSEMI" in file["version"]
        expected = int(file["header_bytes"]) + int(file["n_records"]) * sum(lengths) * (3 if is_bdf else 2)
    except ValueError:
        raise ValueError(f"{path} does not start with a whole EDF or BDF header.") from None
    if (size := path.stat().st_size) < expected:
        raise ValueError(f"{path} is cut short: it has {size} of its {expected} bytes. Copy it again.")
    if file["kind"][3:5] == "+D" and not _is_continuous(path, is_bdf):
        raise ValueError(
            f"{path} has pauses (EDF+D), which MNE would close up, moving every later event. Split it at the pauses "
            "first, for example with EDFbrowser."
        )
    labels = signals["label"]
    units = {name: unit for name, unit in zip(labels, signals["unit"], strict=True) if unit.lower() not in _VOLTAGES}
    return units, [length for name, length in zip(labels, lengths, strict=True) if not name.endswith("DF Annotations")]


def _is_continuous(path: Path, is_bdf: bool) -> bool:
    import edfio

    return (edfio.read_bdf if is_bdf else edfio.read_edf)(path).is_continuous
