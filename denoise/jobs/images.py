"""From one image file to another."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from denoise.image import is_compiled
from denoise.io.images import read_image, write_image
from denoise.io.images.convert import check_fits
from denoise.io.images.formats import format_for
from denoise.io.images.lazy import LARGE_BYTES
from denoise.jobs.pictures import denoise_pictures
from denoise.progress import Report


def output_name(source: Path, suffix: str | None) -> str:
    if suffix:
        # OME metadata does not cross formats, and readers go by the name.
        crosses = source.is_dir() != (suffix == "zarr") or suffix not in ("tif", "zarr")
        return f"{source.stem.removesuffix('.ome') if crosses else source.stem}.{suffix}"
    return f"{source.name}.zarr" if source.is_dir() and source.suffix.lower() != ".zarr" else source.name


def is_large_array(source: Path) -> bool:
    return source.is_dir() or source.stat().st_size > LARGE_BYTES


def denoise_file(
    source: Path,
    target: Path,
    progress: Report,
    *,
    options: dict[str, Any],
    channel_axis: int | str,
    lazy: bool | None,
    on_compiling: Callable[[], None],
    overwrite: bool,
) -> str:
    """Read, denoise and write one image file, and say what was found."""
    target_format = format_for(target)
    target_format.load()  # A missing extra should show before the work, not after it.
    image = read_image(source, lazy=lazy)
    if channel_axis != "auto":
        image = image.with_channel_axis(channel_axis if isinstance(channel_axis, int) else None)
    check_fits(image, target_format)

    if options["n_components"] is None and not is_compiled():
        on_compiling()
    cleaned, found = denoise_pictures(image, progress, **options)
    del image  # Writing needs memory too.
    notes = write_image(cleaned, target, overwrite=overwrite, progress=progress, workers=options["workers"])
    more = f" (first of {len(found)} pictures)" if len(set(found)) > 1 else ""
    return "\n  note: ".join([found[0] + more, *notes])
