"""Writing EEGLAB's pair of files: the .set through eeglabio, and the samples piece by piece in a .fdt."""

from pathlib import Path
from typing import Any

import numpy as np
from eeglabio.raw import export_set
from scipy.io import loadmat, savemat

from denoise.io.recordings.source import Source, is_stim, marks, pieces, write_float32


def write(raw: Any, source: Source, path: Path) -> list[str]:
    """Write `raw`, and return notes on what the format changed."""
    samples, sfreq = path.with_suffix(".fdt"), raw.info["sfreq"]
    write_float32((_in_millionths(piece, is_stim(raw)) for piece in pieces(raw, np.ones(1))), samples)
    right, front, up = np.array([channel["loc"][:3] for channel in raw.info["chs"]]).T
    positions = np.column_stack([front, -right, up])
    events = None
    if annotations := marks(raw):
        onsets, durations, texts, _ = zip(*annotations, strict=True)
        events = [texts, np.array(onsets), np.array(durations)]
    export_set(
        str(path),
        np.zeros((len(positions), 1)),
        sfreq,
        raw.ch_names,
        ch_locs=positions if np.nan_to_num(positions).any() else None,
        annotations=events,
        ch_types=[kind.upper() for kind in raw.get_channel_types()],
    )
    fields = {name: value for name, value in loadmat(path, appendmat=False).items() if not name.startswith("__")}
    fields |= {
        "data": samples.name,
        "datfile": samples.name,
        "pnts": float(raw.n_times),
        "xmax": (raw.n_times - 1) / sfreq,
    }
    savemat(path, fields, appendmat=False)
    return []


def _in_millionths(piece: np.ndarray, stim: np.ndarray) -> np.ndarray:
    """MNE reads every channel as microvolts and truncates trigger codes, so those must never round down."""
    stored = (piece * 1e6).astype(np.float32)
    codes = stored[:, stim]
    stored[:, stim] = np.where(
        codes.astype(float) * 1e-6 < piece[:, stim], np.nextafter(codes, np.float32(np.inf)), codes
    )
    return stored
