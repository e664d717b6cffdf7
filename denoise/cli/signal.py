"""`denoise signal`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from denoise.cli.batch import has_suffix, run_batch
from denoise.cli.options import Components, Inputs, Output, Overwrite, Scheduler
from denoise.cli.terminal import Progress
from denoise.jobs.targets import is_single

_is_array_name = has_suffix(".npy", ".zarr")
_is_table = has_suffix(".csv", ".tsv", ".txt")
_MOST_NAMED = 8


def run(
    inputs: Inputs,
    /,
    *,
    output: Output,
    columns: Annotated[list[str] | None, Parameter(consume_multiple=True)] = None,
    sigma: float | None = None,
    strength: float = 1.0,
    n_components: Components = None,
    window: int | None = None,
    decimal: Literal[".", ","] | None = None,
    axis: int | None = None,
    workers: int | None = None,
    scheduler: Scheduler = None,
    overwrite: Overwrite = False,
) -> int:
    """Denoise the columns of a table (CSV, TSV) or an array (NPY, Zarr).

    Parameters
    ----------
    columns
        The columns to denoise, by name or by number from 1. By default, all but time, index, marker and text columns.
    sigma
        Standard deviation of white noise, in the file's own values. By default it is measured for each channel.
    strength
        Below 1 leaves some noise, above 1 smooths more.
    n_components
        Use textbook PCA with this many components, or this share of the variance.
    window
        Length of a window in samples, with --n-components.
    decimal
        A table's decimal mark. By default it is recognised.
    axis
        The time axis. By default, an array's longer one, and 0 for a table.
    workers
        Number of threads. By default, one a core.
    """
    from denoise.signal.api import check_options

    options: dict[str, Any] = {"sigma": sigma, "strength": strength, "n_components": n_components, "window": window}
    check_options(**options, workers=workers)  # once, and not for every file of a batch
    single = is_single(inputs, output, _accepts)
    job = partial(
        _job,
        options=options | {"workers": workers},
        table_options={"columns": columns, "decimal": decimal},
        axis=axis,
        lazy=True if scheduler and single else None,
        overwrite=overwrite,
    )
    return run_batch(
        inputs,
        output,
        job,
        accepts=_accepts,
        overwrite=overwrite,
        scheduler=scheduler,
        spreads_itself=lambda source: _is_array(source) and (single or source.is_dir()),
    )


def _is_array(path: Path) -> bool:
    return _is_array_name(path) or any((path / name).exists() for name in ("zarr.json", ".zarray") if path.is_dir())


def _accepts(path: Path) -> bool:
    """A .txt in a folder is more often a note than a table, so it is read only when named."""
    return _is_array(path) or (_is_table(path) and path.suffix.lower() != ".txt")


def _job(
    source: Path,
    target: Path,
    progress: Progress,
    *,
    options: dict[str, Any],
    table_options: dict[str, Any],
    axis: int | None,
    lazy: bool | None,
    overwrite: bool,
) -> str:
    if _is_array(source):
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
    progress: Progress,
    options: dict[str, Any],
    *,
    columns: list[str] | None,
    decimal: str | None,
    axis: int | None,
    overwrite: bool,
) -> str:
    import numpy as np

    from denoise.arrays import check_axis
    from denoise.io.tables import read_table, sample_columns, signal_columns, write_table
    from denoise.signal import denoise_signal
    from denoise.signal.api import FEWEST_SAMPLES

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
    progress: Progress,
    options: dict[str, Any],
    axis: int | None,
    lazy: bool | None,
    overwrite: bool,
) -> str:
    from denoise.io.signal_arrays import read_array, write_array
    from denoise.signal import denoise_signal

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
    import numpy as np

    from denoise.signal import estimate_signal_noise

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
