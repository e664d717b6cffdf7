"""Zarr arrays, and groups such as OME-Zarr. A copy keeps the attributes, chunks, codecs and all other members."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from denoise.io.images.lazy import as_dask, wants_lazy
from denoise.io.images.picture import PIXEL_LIMIT, ImageFile, Picture, Refused, check_size
from denoise.io.images.storing import plane_chunks, store
from denoise.progress import Report

try:
    import zarr
except ImportError:
    raise ImportError("Zarr needs the zarr package: pip install 'pca-denoise[dask]'") from None

ZARR_PIXEL_LIMIT = 200 * PIXEL_LIMIT
_METADATA_FILES = {"zarr.json", ".zarray", ".zattrs"}
_LETTERS = {"x": "X", "y": "Y", "z": "Z", "t": "T", "time": "T", "c": "C", "channel": "C", "band": "C"}


def read(path: Path, lazy: bool | None) -> ImageFile:
    root = zarr.open(path.absolute(), mode="r")
    found = [(root, None, False)] if isinstance(root, zarr.Array) else list(_multiscales(root)) or _only_array(root)
    lazy = wants_lazy(lazy, sum(array.nbytes for array, *_ in found))
    pictures = []
    for array, names, reduced in found:
        check_size(*array.shape, limit=ZARR_PIXEL_LIMIT)
        check_size(*array.chunks)
        names = names or getattr(array.metadata, "dimension_names", None) or array.attrs.get("_ARRAY_DIMENSIONS")
        pixels = as_dask(array) if lazy else array[...]
        pictures.append(Picture.from_array(pixels, _axes(names or ()), reduced=reduced, native=array.path))
    return ImageFile("Zarr", pictures, ["the Zarr attributes"] * bool(root.attrs), native=path.absolute())


def write(image: ImageFile, path: Path, progress: Report, workers: int | None) -> None:
    path = path.absolute()  # Workers have working directories of their own.
    if image.native:
        _copy_all_but_pixels(image.native, path, {image.native / picture.native for picture in image.pictures})
        targets = [_opened_for(picture, path / picture.native) for picture in image.pictures]
        if getattr(zarr.open(path).metadata, "consolidated_metadata", None):
            zarr.consolidate_metadata(path)
    else:
        pixels, axes = image.pictures[0].pixels, image.pictures[0].axes
        names = [None if axis in "QI" else axis.lower() for axis in axes]
        chunks = plane_chunks(pixels.shape, axes)
        targets = [
            zarr.create_array(path, shape=pixels.shape, dtype=pixels.dtype, chunks=chunks, dimension_names=names)
        ]
    store([picture.pixels for picture in image.pictures], targets, progress, workers)


def _opened_for(picture: Picture, path: Path) -> zarr.Array:
    """Open the copy of an array or, for values of another dtype, replace it by one of the same layout."""
    array = zarr.open_array(path, mode="r+")
    if array.dtype.name == picture.pixels.dtype.name:
        return array
    layout: dict = {
        "shape": array.shape,
        "chunks": array.chunks,
        "shards": array.shards,
        "attributes": dict(array.attrs),
    }
    if array.metadata.zarr_format == 2:
        layout["chunk_key_encoding"] = {"name": "v2", "separator": array.metadata.dimension_separator}
    else:
        layout["dimension_names"] = array.metadata.dimension_names
    return zarr.create_array(
        path, dtype=picture.pixels.dtype, zarr_format=array.metadata.zarr_format, overwrite=True, **layout
    )


def _multiscales(group: zarr.Group) -> Iterator[tuple]:
    """Yield every level of every OME-Zarr image, with its axis names and whether it is reduced. Skip labels."""
    attributes: dict = dict(group.attrs)
    for scale in attributes.get("ome", attributes).get("multiscales", []):
        names = [axis["name"] if isinstance(axis, dict) else axis for axis in scale.get("axes", "tczyx")]
        for level, dataset in enumerate(scale["datasets"]):
            yield group[dataset["path"]], names, level > 0
    for name, member in sorted(group.groups()):
        if name != "labels":
            yield from _multiscales(member)


def _only_array(group: zarr.Group) -> list[tuple]:
    members = group.members(max_depth=None)
    arrays = {name: member for name, member in members if isinstance(member, zarr.Array) and member.ndim > 1}
    if len(arrays) != 1:
        names = ", ".join(sorted(arrays)[:5]) or "none"
        raise Refused(f"is a group with {len(arrays)} arrays that could be images ({names}). Give the path of one.")
    return [(array, None, False) for array in arrays.values()]


def _axes(names: tuple) -> str | None:
    """Letters for the axes, if the names say which are the rows and columns, and that none holds RGB samples."""
    names = tuple(str(name).lower() for name in names)
    axes = "".join(_LETTERS.get(name, "Q") for name in names)
    return axes if axes.count("Y") == axes.count("X") == 1 and names[-1] in _LETTERS else None


def _copy_all_but_pixels(source: Path, target: Path, arrays: set[Path]) -> None:
    def chunks_of_pictures(folder: str | os.PathLike[str], names: list[str]) -> set[str]:
        return set(names) - _METADATA_FILES if Path(folder) in arrays else set()

    shutil.copytree(source, target, ignore=chunks_of_pictures, copy_function=shutil.copyfile)
    for folder, _, _ in os.walk(target):  # Raw data is often read-only, and copytree copies that to the folders.
        Path(folder).chmod(Path(folder).stat().st_mode | 0o700)
