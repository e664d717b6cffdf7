"""`denoise image`."""

from functools import cache, partial
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from denoise.cli.batch import run_batch
from denoise.cli.options import Components, Inputs, Output, Overwrite, Scheduler
from denoise.cli.terminal import Progress, complain
from denoise.jobs.targets import is_single

Suffix = Literal["png", "jpg", "tif", "webp", "avif", "heic", "npy", "zarr"]


def run(
    inputs: Inputs,
    /,
    *,
    output: Output,
    quality: Literal["fast", "balanced", "best"] = "balanced",
    sigma: float | None = None,
    strength: float = 1.0,
    n_components: Components = None,
    patch_size: int | None = None,
    channel_axis: Annotated[int | Literal["auto", "none"], Parameter(show_choices=False)] = "auto",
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
    strength
        Below 1 leaves more grain, above 1 smooths more.
    n_components
        Use textbook PCA with this many components, or this share of the variance.
    patch_size
        Side of a patch in pixels, with --n-components.
    channel_axis
        For NPY, Zarr and TIFF: the axis of channels, or none for a stack.
    format
        The format of the outputs in a folder. By default each keeps its own.
    workers
        Number of threads. By default, one a core.
    """
    from denoise.arrays import check_amount, check_count
    from denoise.io.images.formats import format_for, is_image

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
    if n_components is not None and (quality, sigma, strength) != ("balanced", None, 1):
        raise ValueError("--quality, --sigma and --strength do not apply with --n-components. Leave them out.")
    single = is_single(inputs, output, is_image)
    if single and format and format_for(output) != format_for(output.with_suffix(f".{format}")):
        raise ValueError(f"--format {format} contradicts the name {output}. Leave it out.")
    # A Dask worker already runs one file for each of its threads.
    workers = workers or (1 if scheduler and not single else None)
    options = {"quality": quality, "sigma": sigma, "strength": strength, "workers": workers}
    options |= {"n_components": n_components, "patch_size": patch_size}
    # On a cluster, one array is spread over the workers; of many, only the large ones are.
    lazy = True if scheduler and single else None
    return run_batch(
        inputs,
        output,
        partial(_job, options=options, channel_axis=channel_axis, lazy=lazy, overwrite=overwrite),
        accepts=is_image,
        overwrite=overwrite,
        rename=partial(_output_name, suffix=format),
        scheduler=scheduler,
        spreads_itself=lambda source: single or _is_large_array(source),
    )


def _output_name(source: Path, suffix: str | None) -> str:
    if suffix:
        # OME metadata does not cross formats, and readers go by the name.
        crosses = source.is_dir() != (suffix == "zarr") or suffix not in ("tif", "zarr")
        return f"{source.stem.removesuffix('.ome') if crosses else source.stem}.{suffix}"
    return f"{source.name}.zarr" if source.is_dir() and source.suffix.lower() != ".zarr" else source.name


def _is_large_array(source: Path) -> bool:
    from denoise.io.images.lazy import LARGE_BYTES

    return source.is_dir() or source.stat().st_size > LARGE_BYTES


def _job(
    source: Path,
    target: Path,
    progress: Progress,
    *,
    options: dict[str, Any],
    channel_axis: int | str,
    lazy: bool | None,
    overwrite: bool,
) -> str:
    from denoise.io.images import read_image, write_image
    from denoise.io.images.convert import check_fits
    from denoise.io.images.formats import format_for

    target_format = format_for(target)
    target_format.load()  # A missing extra should show before the work, not after it.
    image = read_image(source, lazy=lazy)
    if channel_axis != "auto":
        image = image.with_channel_axis(channel_axis if isinstance(channel_axis, int) else None)
    check_fits(image, target_format)

    from denoise.jobs.pictures import denoise_file

    if options["n_components"] is None:
        _announce_compiling()
    cleaned, found = denoise_file(image, progress, **options)
    del image  # Writing needs memory too.
    notes = write_image(cleaned, target, overwrite=overwrite, progress=progress, workers=options["workers"])
    more = f" (first of {len(found)} pictures)" if len(set(found)) > 1 else ""
    return "\n  note: ".join([found[0] + more, *notes])


@cache
def _announce_compiling() -> None:
    from denoise.image import is_compiled

    if not is_compiled():
        complain("Compiling for this machine. Only the first run waits for that.", kind="note")
