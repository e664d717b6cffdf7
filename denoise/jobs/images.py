"""From one image file to another."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from denoise.image import NoiseModel, is_compiled
from denoise.io.images import read_image, write_image
from denoise.io.images.convert import check_fits
from denoise.io.images.formats import format_for
from denoise.io.images.lazy import LARGE_BYTES
from denoise.io.images.picture import ImageFile
from denoise.jobs.pictures import denoise_pictures, noise_of
from denoise.jobs.thumbnails import with_fresh_thumbnail
from denoise.progress import Report


def output_name(source: Path, suffix: str | None) -> str:
    if suffix:
        # OME metadata does not cross formats, and readers go by the name.
        crosses = source.is_dir() != (suffix == "zarr") or suffix not in ("tif", "zarr")
        return f"{source.stem.removesuffix('.ome') if crosses else source.stem}.{suffix}"
    return f"{source.name}.zarr" if source.is_dir() and source.suffix.lower() != ".zarr" else source.name


def is_large_array(source: Path) -> bool:
    return source.is_dir() or source.stat().st_size > LARGE_BYTES


class Shot(NamedTuple):
    """The noise of one file, to be assumed in others."""

    noise: NoiseModel
    kind: str


def measure_shot(source: Path, channel_axis: int | str) -> Shot:
    image = _read(source, channel_axis, None)
    return Shot(noise_of(image), _kind_of(image))


def _kind_of(image: ImageFile) -> str:
    """Describe what two files must share for one's noise levels to mean anything in the other."""
    picture = image.pictures[0]
    channels = picture.length("C") * (picture.length("S") - sum(map(bool, picture.extras)))
    return (
        f"{channels} channel(s) of {f'values up to {picture.top}' if picture.pixels.dtype.kind in 'iu' else 'floats'}"
    )


def _read(source: Path, channel_axis: int | str, lazy: bool | None) -> ImageFile:
    image = read_image(source, lazy=lazy)
    if channel_axis == "auto":
        return image
    return image.with_channel_axis(channel_axis if isinstance(channel_axis, int) else None)


def denoise_file(
    source: Path,
    target: Path,
    progress: Report,
    *,
    options: dict[str, Any],
    channel_axis: int | str,
    dtype: str | None = None,
    shot: Shot | None = None,
    lazy: bool | None,
    on_compiling: Callable[[], None],
    overwrite: bool,
) -> str:
    """Read, denoise and write one image file, and say what was found."""
    target_format = format_for(target)
    target_format.load()  # A missing extra should show before the work, not after it.
    if dtype and target_format.depths:
        raise ValueError(f"{target_format.name} cannot hold {dtype} values. Write .tif, .npy or .zarr instead.")
    image = _read(source, channel_axis, lazy)
    if shot:
        if (kind := _kind_of(image)) != shot.kind:
            raise ValueError(f"It has {kind}, and the shot that the noise is from has {shot.kind}. Give a like shot.")
        options = options | {"sigma": shot.noise}
    image = image.with_floats(dtype) if dtype else image
    check_fits(image, target_format)

    if options["n_components"] is None and not is_compiled():
        on_compiling()
    cleaned, found = denoise_pictures(image, progress, **options)
    cleaned = replace(cleaned, pictures=list(map(with_fresh_thumbnail, cleaned.pictures)))
    del image  # Writing needs memory too.
    notes = write_image(cleaned, target, overwrite=overwrite, progress=progress, workers=options["workers"])
    more = f" (first of {len(found)} pictures)" if len(set(found)) > 1 else ""
    return "\n  note: ".join([found[0] + more, *notes])
