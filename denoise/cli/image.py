"""`denoise image`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from denoise.cli.batch import run_batch
from denoise.cli.options import Components, Inputs, Output, Overwrite, Scheduler
from denoise.cli.terminal import note
from denoise.jobs.targets import check_not_input, is_single

Suffix = Literal["png", "jpg", "tif", "webp", "avif", "heic", "npy", "zarr"]


def run(
    inputs: Inputs,
    /,
    *,
    output: Output,
    quality: Literal["fast", "balanced", "best"] = "balanced",
    sigma: float | None = None,
    noise_from: Path | None = None,
    strength: float = 1.0,
    n_components: Components = None,
    patch_size: int | None = None,
    channel_axis: Annotated[int | Literal["auto", "none"], Parameter(show_choices=False)] = "auto",
    dtype: Literal["float32", "float64"] | None = None,
    format: Suffix | None = None,
    workers: int | None = None,
    scheduler: Scheduler = None,
    overwrite: Overwrite = False,
) -> int:
    """Denoise photos, scans and microscope stacks.

    Parameters
    ----------
    quality
        How much time to spend.
    sigma
        Standard deviation of white noise, in the file's own values. By default the noise is measured.
    noise_from
        Measure the noise in this shot, from the same camera and settings, and treat every input alike.
    strength
        Below 1 leaves more grain, above 1 smooths more.
    n_components
        Use textbook PCA with this many components, or this share of the variance.
    patch_size
        Side of a patch in pixels, with --n-components.
    channel_axis
        For NPY, Zarr and TIFF: the axis of channels, or none for a stack.
    dtype
        Write floats in the input's units, which keeps the fractions. For TIFF, NPY and Zarr.
    format
        The format of the outputs in a folder. By default each keeps its own.
    workers
        Number of threads. By default, one a core.
    """
    from denoise.arrays import check_amount, check_count
    from denoise.io.images.formats import format_for, is_image
    from denoise.jobs import images

    # A mistake in the options is reported once, and not for every file of a batch.
    for name, value, check in (
        ("--sigma", sigma, check_amount),
        ("--strength", strength, check_amount),
        ("--patch-size", patch_size, check_count),
        ("--workers", workers, check_count),
    ):
        if value is not None:
            check(value, name)
    if n_components is None and patch_size is not None:
        raise ValueError(f"--patch-size {patch_size} applies only with --n-components. Pass both, or neither.")
    if n_components is not None and (quality, sigma, noise_from, strength) != ("balanced", None, None, 1):
        raise ValueError(
            "--quality, --sigma, --noise-from and --strength do not apply with --n-components. Leave them out."
        )
    if noise_from and sigma is not None:
        raise ValueError("--noise-from and --sigma both give the noise. Leave one out.")
    single = is_single(inputs, output, is_image)
    if single and format and format_for(output) != format_for(output.with_suffix(f".{format}")):
        raise ValueError(f"--format {format} contradicts the name {output}. Leave it out.")
    # A Dask worker already runs one file for each of its threads.
    workers = workers or (1 if scheduler and not single else None)
    options = {"quality": quality, "sigma": sigma, "strength": strength, "workers": workers}
    options |= {"n_components": n_components, "patch_size": patch_size}
    # On a cluster, one array is spread over the workers; of many, only the large ones are.
    lazy = True if scheduler and single else None
    shot = None
    if noise_from:
        check_not_input(output, noise_from)
        shot = images.measure_shot(noise_from, channel_axis)
    job = partial(images.denoise_file, options=options, channel_axis=channel_axis, dtype=dtype, shot=shot)
    notice = partial(note, "Compiling for this machine. Only the first run waits for that.")
    return run_batch(
        inputs,
        output,
        partial(job, lazy=lazy, on_compiling=notice, overwrite=overwrite),
        accepts=is_image,
        overwrite=overwrite,
        rename=partial(images.output_name, suffix=format),
        scheduler=scheduler,
        spreads_itself=lambda source: single or images.is_large_array(source),
    )
