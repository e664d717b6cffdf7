"""From one table or array of signals to another."""

from pathlib import Path
from typing import Any

import numpy as np

from denoise.arrays import check_axis, is_lazy
from denoise.dsp.counts import carried
from denoise.dsp.courses import robust_scale
from denoise.io.signal_arrays import read_array, write_array
from denoise.jobs.targets import has_suffix
from denoise.progress import Report, share_of
from denoise.signal.api import FEWEST_SAMPLES, denoise_signal, estimate_signal_noise, time_axis_of
from denoise.signal.coding import Coding

_is_array_name = has_suffix(".npy", ".zarr")
_is_table = has_suffix(".csv", ".tsv", ".txt")
_MOST_NAMED = 8
_NEXT_TO_NOTHING = 0.05  # of the mean step from sample to sample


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
            raise ValueError(
                f"{source} is an array, and --columns, --group-by and --decimal are for tables. Leave them out."
            )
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
    group_by: str | None,
    axis: int | None,
    overwrite: bool,
) -> str:
    from denoise.io.tables import read_table, sample_columns, signal_columns, write_table
    from denoise.jobs.logs import read_log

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
    if along_rows:
        noisy = np.array([table.numbers(column) for column in signals])
        cleaned = denoise_signal(noisy, axis=0, progress=progress, **options)
        found = _findings(noisy.T, cleaned.T, [], options)
    else:
        log = read_log(table, signals, group_by)
        signals = [x for x in signals if all(x is not key for key in log.keys) and (columns or log.follows_a_course(x))]
        if not signals:
            raise ValueError(
                f"In no column of {source} does a value resemble its neighbours. If the rows mix sensors, name that "
                "column with --group-by. If they are out of order, add their times. Or name a signal with `columns`."
            )
        noisy = np.array([table.numbers(column) for column in signals])
        cleaned = noisy.copy()
        for number, rows in enumerate(log.series):
            if len(rows) >= FEWEST_SAMPLES:
                times = log.times_of(rows) if options["n_components"] is None else None
                share = share_of(progress, number, len(log.series))
                cleaned[:, rows] = denoise_signal(noisy[:, rows], times=times, axis=1, progress=share, **options)
                for row, column in enumerate(signals):  # whole numbers stay whole, and counts must keep their sum
                    if not column.has_fractions and Coding.of(noisy[row, rows]).is_counted:
                        cleaned[row, rows] = carried(cleaned[row, rows])
        order = np.concatenate(log.series)
        found = _findings(noisy[:, order], cleaned[:, order], [column.name for column in signals], options)
        found += f"; {len(log.series)} series by {' and '.join(key.name for key in log.keys)}" * bool(log.keys)
        short = sum(len(rows) < FEWEST_SAMPLES for rows in log.series)
        found += f", of which {short} have under {FEWEST_SAMPLES} rows and stay as they are" * bool(short)
    changed = {column.place: values for column, values in zip(signals, cleaned, strict=True)}
    write_table(table, changed, target, overwrite=overwrite)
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
        axis = time_axis_of(noisy)
    cleaned = denoise_signal(noisy, axis=axis, progress=progress, **options)
    axis %= noisy.ndim
    before, after = (np.moveaxis(x, axis, -1).reshape(-1, noisy.shape[axis]) for x in (noisy, cleaned))
    found = _findings(before, after, [], options)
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


def _findings(noisy: Any, cleaned: Any, names: list[str], options: dict[str, Any]) -> str:
    """Say what was removed from each of (channels, time) or, of a lazy array, what will be."""
    if options["n_components"] is not None:
        return f"textbook PCA, n_components {options['n_components']}"
    if options["sigma"] is not None:
        return f"noise sigma {options['sigma']:g}, as given"
    if is_lazy(noisy):
        levels = estimate_signal_noise(noisy, axis=1)
        is_slight = levels == 0
    else:
        # The median is deaf to the whole turn that an angle may have moved by.
        levels = robust_scale(change := np.nan_to_num(noisy - cleaned.astype(float)))
        levels = np.where(levels > 0, levels, change.std(axis=1))
        is_slight = levels <= _NEXT_TO_NOTHING * robust_scale(np.nan_to_num(np.diff(noisy.astype(float))))
    advice = "Only white noise is removed; to remove more, give its level with --sigma"
    if is_slight.all():
        return f"next to nothing was removed. {advice}"
    if not 0 < len(names) <= _MOST_NAMED:
        return f"noise sigma {levels.min():.3g}" + f" to {levels.max():.3g} in {len(levels)} channels" * (
            len(levels) > 1
        )
    each = zip(levels, is_slight, names, strict=True)
    return "noise sigma " + ", ".join(f"{'next to 0' if slight else f'{x:.3g}'} in {name}" for x, slight, name in each)


def _listed(names: list[str]) -> str:
    return ", ".join(names[:_MOST_NAMED]) + (f" and {len(names) - _MOST_NAMED} more" * (len(names) > _MOST_NAMED))
