"""Reading any one input for `denoise compare` and `denoise explain`."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from denoise.io.images import read_image
from denoise.io.images.excerpt import excerpt
from denoise.io.images.formats import is_image
from denoise.io.safe import check_free
from denoise.io.signal_arrays import read_array
from denoise.jobs.targets import check_not_input
from denoise.report.pages.page import checked_path
from denoise.subjects.kinds import is_signal_shape

# Of a stack: enough planes to help each other as they do in `denoise image`, and few enough for the slow rivals.
_MOST_PLANES, _MOST_PIXELS = 12, 1 << 22


@dataclass(frozen=True)
class InputData:
    """The data of a file, with the keywords that tell `compare` and `explain` what it is."""

    data: Any
    options: dict[str, Any]
    part: str = ""  # which part of the file the data is, unless it is all

    def title(self, path: Path) -> str:
        return f"{path.name} ({self.part})" if self.part else path.name


def check_outputs(outputs: list[Path], suffixes: tuple[str, ...], *sources: Path | None, overwrite: bool) -> None:
    """Refuse an output that cannot be written before any work is done."""

    for output in outputs:
        check_not_input(checked_path(output, suffixes), *filter(None, sources))
        check_free(output, overwrite=overwrite)


def read_pair(path: Path, reference: Path | None, note: Callable[[str], None], **reading: Any) -> tuple[InputData, Any]:
    """Read the input and the data of its reference, if it has one."""
    noisy = _read_source(path, **reading)
    truth = _read_source(reference, **reading) if reference else None
    if truth and truth.part != noisy.part:
        parts = " and ".join(each.part or "the whole" for each in (noisy, truth))
        raise ValueError(f"{path} and {reference} differ in shape, and would give {parts}. Pass files of one shape.")
    if noisy.part:
        note(f"Using {noisy.part} in {path}.")
    return noisy, truth.data if truth else None


def _read_source(path: Path, *, kind: str, columns: list[str] | None, sfreq: float | None) -> InputData:
    """Read an image, a table, an array or a recording, by the file's name."""

    path.stat()  # names a missing file as such, whatever its ending
    suffix = path.suffix.lower()
    is_text = suffix in (".csv", ".tsv", ".txt")
    if columns and not is_text:
        raise ValueError(f"{path} is not a table. Leave --columns out.")
    if suffix == ".npy":
        return _array(path, kind, sfreq)
    if kind != "auto":
        raise ValueError(f"--kind is for NPY files, and {path} is not one. Leave it out.")
    if is_image(path):
        return _image(path, sfreq)
    from denoise.io.recordings import is_recording

    if is_recording(path) and not columns:
        return _recording(path, sfreq)
    if is_text:
        return _table(path, columns, sfreq)
    raise ValueError(f"{path} is not an image, a table, an NPY array or a recording that can be read.")


def _image(path: Path, sfreq: float | None) -> InputData:

    picture = read_image(path).pictures[0]
    fitting = _MOST_PIXELS // (picture.length("Y") * picture.length("X"))
    planes, part = excerpt(picture, min(max(fitting, 1), _MOST_PLANES))
    return InputData(planes, {"kind": "image", "sfreq": sfreq}, part)


def _array(path: Path, kind: str, sfreq: float | None) -> InputData:

    data = read_array(path, lazy=False)
    # As in `denoise signal`, time is the longer axis.
    if data.ndim == 2 and len(data) > data.shape[1] and kind != "image":
        data = data.T if kind == "signal" or sfreq or is_signal_shape(data.T.shape) else data
    return InputData(data, {"kind": kind, "sfreq": sfreq})


def _recording(path: Path, sfreq: float | None) -> InputData:
    import mne

    from denoise.io.recordings import read_recording

    with mne.use_log_level("warning"):
        inst = read_recording(path, sfreq=sfreq).inst
    return InputData(inst[0] if isinstance(inst, list) else inst, {})


def _table(path: Path, columns: list[str] | None, sfreq: float | None) -> InputData:
    import pandas as pd

    from denoise.io.tables import read_table, signal_columns
    from denoise.io.tables.clock import rate_of, times_of

    table = read_table(path)
    signals = signal_columns(table, columns)
    frame = pd.DataFrame(
        np.transpose([table.numbers(each) for each in signals]), columns=[each.name for each in signals]
    )
    # A time that advances by 1 or more is as likely to be in milliseconds or samples.
    if sfreq is None and (rate := rate_of(times_of(table)) or 0) > 1:
        sfreq = rate
    return InputData(frame, {"sfreq": sfreq})
