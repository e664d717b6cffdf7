"""From one table or array of signals to another."""

from pathlib import Path
from typing import Any

import numpy as np

from denoise.arrays import check_axis
from denoise.io.signal_arrays import read_array, write_array
from denoise.jobs.targets import has_suffix
from denoise.progress import Report
from denoise.signal.api import FEWEST_SAMPLES, denoise_signal, estimate_signal_noise

_is_array_name = has_suffix(".npy", ".zarr")
_is_table = has_suffix(".csv", ".tsv", ".txt")
_MOST_NAMED = 8


def is_array(path: Path) -> bool:
    return _is_array_name(path) or any((path / name).exists() for name in ("zarr.json", ".zarray") if path.is_dir())


def is_signal(path: Path) -> bool:
    """A .txt in a folder is more often a note than a table, so it is read only when named."""
    return is_array(path) or (_is_table(path) and path.suffix.lower() != ".txt")


def denoise_file(
    source: Path,
    target: Path,
    progress: Report,
    *,
    options: dict[str, Any],
    table_options: dict[str, Any],
    axis: int | None,
    lazy: bool | None,
    overwrite: bool,
) -> str:
    """Read, denoise and write one table or array, and say what was found."""
    if is_array(source):
        if not _is_array_name(target):
            raise ValueError(f"{source} is an array, so {target} must end in .npy or .zarr.")
        if any(table_options.values()):
            raise ValueError(f"{source} is an array, and --columns and --decimal are for tables. Leave them out.")
        return _denoise_array(source, target, progress, options, axis, lazy, overwrite)
    if not _is_table(source):
        raise ValueError(f"{source} is not CSV, TSV, TXT, NPY or Zarr. For a recording, use `denoise eeg`.")
    if not _is_table(target):
        raise ValueError(f"{source} is a table, so {target} must end in .csv, .tsv or .txt.")
    return _denoise_table(source, target, progress, options, axis=axis, overwrite=overwrite, **table_options)


def _denoise_table(
    source: Path,
    target: Path,
    progress: Report,
    options: dict[str, Any],
    *,
    columns: list[str] | None,
    decimal: str | None,
    axis: int | None,
    overwrite: bool,
) -> str:
    from denoise.io.tables import read_table, sample_columns, signal_columns, write_table  # loads pandas

    table = read_table(source, decimal=decimal)
    n_rows, n_columns = len(table.columns[0].values), len(table.columns)
    if axis is None and not columns and n_columns > n_rows and not any(map(str.isalpha, "".join(table.layout.header))):
        raise ValueError(
            f"{source} has {n_rows} rows of {n_columns} unnamed columns. Pass --axis 1 if time runs along the rows, "
            "or --axis 0 if it runs down the columns."
        )
    along_rows = check_axis(axis or 0, 2, "--axis") == 1
    if n_rows < FEWEST_SAMPLES and not along_rows:
        raise ValueError(f"{source} has {n_rows} rows of data. At least {FEWEST_SAMPLES} are needed, one a sample.")
    signals = sample_columns(table) if along_rows and not columns else signal_columns(table, columns)
    noisy, time_axis = np.array([table.numbers(column) for column in signals]), 0 if along_rows else 1
    cleaned = denoise_signal(noisy, axis=time_axis, progress=progress, **options)
    changed = {column.place: values for column, values in zip(signals, cleaned, strict=True)}
    write_table(table, changed, target, overwrite=overwrite)
    found = _findings(noisy, time_axis, [] if along_rows else [column.name for column in signals], options)
    kept = [column.name for column in table.columns if column.place not in changed]
    return f"{found}; unchanged: {_listed(kept)}" if kept else found


def _denoise_array(
    source: Path,
    target: Path,
    progress: Report,
    options: dict[str, Any],
    axis: int | None,
    lazy: bool | None,
    overwrite: bool,
) -> str:
    noisy = read_array(source, lazy=lazy)
    if axis is None:
        axis = 0 if noisy.ndim == 2 and noisy.shape[0] > noisy.shape[1] else -1
    cleaned = denoise_signal(noisy, axis=axis, progress=progress, **options)
    axis %= noisy.ndim
    found = _findings(noisy, axis, [], options)
    write_array(
        cleaned,
        target,
        source=source,
        time_axis=axis,
        overwrite=overwrite,
        progress=progress,
        workers=options["workers"],
    )
    return found + (f"; time is axis {axis} of {noisy.shape}" if noisy.ndim > 1 else "")


def _findings(noisy: Any, axis: int, names: list[str], options: dict[str, Any]) -> str:
    if options["n_components"] is not None:
        return f"textbook PCA, n_components {options['n_components']}"
    if options["sigma"] is not None:
        return f"noise sigma {options['sigma']:g}, as given"
    levels = np.atleast_1d(estimate_signal_noise(noisy, axis=axis))
    if not levels.any():
        return "no noise found, so nothing was removed"
    if 0 < len(names) <= _MOST_NAMED:
        return "noise sigma " + ", ".join(f"{level:.3g} in {name}" for level, name in zip(levels, names, strict=True))
    return f"noise sigma {levels.min():.3g}" + (f" to {levels.max():.3g} in {len(levels)} channels" * (len(levels) > 1))


def _listed(names: list[str]) -> str:
    return ", ".join(names[:_MOST_NAMED]) + (f" and {len(names) - _MOST_NAMED} more" * (len(names) > _MOST_NAMED))
