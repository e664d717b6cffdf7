"""`denoise signal`."""

from functools import partial
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from denoise.cli.batch import run_batch
from denoise.cli.options import Components, Inputs, Output, Overwrite, Scheduler
from denoise.jobs.targets import is_single


def run(
    inputs: Inputs,
    /,
    *,
    output: Output,
    columns: Annotated[list[str] | None, Parameter(consume_multiple=True)] = None,
    group_by: str | None = None,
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
    group_by
        The column that says which sensor or site a row is from. By default it is found.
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
        The time axis. By default, 0 for a table; for an array the last, unless only the first has a course.
    workers
        Number of threads. By default, one a core.
    """
    from denoise.jobs.signals import denoise_file, is_array, is_signal
    from denoise.signal.api import check_options

    options: dict[str, Any] = {"sigma": sigma, "strength": strength, "n_components": n_components, "window": window}
    check_options(**options, workers=workers)  # once, and not for every file of a batch
    single = is_single(inputs, output, is_signal)
    job = partial(
        denoise_file,
        options=options | {"workers": workers},
        table_options={"columns": columns, "decimal": decimal, "group_by": group_by},
        axis=axis,
        lazy=True if scheduler and single else None,
        overwrite=overwrite,
    )
    return run_batch(
        inputs,
        output,
        job,
        accepts=is_signal,
        overwrite=overwrite,
        scheduler=scheduler,
        spreads_itself=lambda source: is_array(source) and (single or source.is_dir()),
    )
