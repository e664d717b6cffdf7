"""Writing EEGLAB's pair of files: the .set through eeglabio, and the samples piece by piece in a .fdt."""

from pathlib import Path
from typing import Any

import numpy as np
from eeglabio.raw import export_set
from scipy.io import loadmat, savemat

from .source import Progress, Source, is_stim, marks, write_float32


def write(raw: Any, source: Source, path: Path, progress: Progress) -> list[str]:
    """Write `raw`, and return notes on what the format changed."""
    samples, sfreq = path.with_suffix(".fdt"), raw.info["sfreq"]
    # MNE takes every channel for microvolts, but for those of type STIM.
    write_float32(raw, np.where(is_stim(raw), 1, 1e6), samples, progress)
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
