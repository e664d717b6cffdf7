"""Zarr arrays, and groups such as OME-Zarr. A copy keeps the attributes, chunks, codecs and all other members."""

import base64
import os
import shutil
import struct
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from denoise.io.images.lazy import as_dask, check_stored, wants_lazy
from denoise.io.images.picture import PIXEL_LIMIT, ImageFile, Picture, Refused, check_size
from denoise.io.images.storing import plane_chunks, store
from denoise.progress import Report

try:
    import zarr
except ImportError:
    raise ImportError("Zarr needs the zarr package: pip install 'pca-denoise[dask]'") from None

ZARR_PIXEL_LIMIT = 200 * PIXEL_LIMIT
_METADATA_FILES = {"zarr.json", ".zarray", ".zattrs"}
_OME_TYPES = {"T": "time", "C": "channel", "Z": "space", "Y": "space", "X": "space"}
_LETTERS = {"x": "X", "y": "Y", "z": "Z", "t": "T", "time": "T", "c": "C", "channel": "C", "band": "C"}


def read(path: Path, lazy: bool | None) -> ImageFile:
    root = zarr.open(path.absolute(), mode="r")
    found = [(root, None, False)] if isinstance(root, zarr.Array) else list(_multiscales(root)) or _only_array(root)
    lazy = wants_lazy(lazy, sum(array.nbytes for array, *_ in found))
    pictures = []
    for array, names, reduced in found:
        check_size(*array.shape, limit=ZARR_PIXEL_LIMIT)
        check_size(*array.chunks)
        check_stored(array)
        names = names or getattr(array.metadata, "dimension_names", None) or array.attrs.get("_ARRAY_DIMENSIONS")
        pixels = as_dask(array) if lazy else array[...]
        facts = {"reduced": reduced, "native": array.path, "missing": _missing(array)}
        pictures.append(Picture.from_array(pixels, _axes(names or ()), **facts))
    return ImageFile("Zarr", pictures, ["the Zarr attributes"] * bool(root.attrs), native=path.absolute())


def write(image: ImageFile, path: Path, progress: Report, workers: int | None) -> None:
    path = path.absolute()  # Workers have working directories of their own.
    if image.native:
        _copy_all_but_pixels(image.native, path, {image.native / picture.native for picture in image.pictures})
        targets = [_opened_for(picture, path / picture.native) for picture in image.pictures]
        if getattr(zarr.open(path).metadata, "consolidated_metadata", None):
            zarr.consolidate_metadata(path)
    elif path.name.lower().endswith(".ome.zarr"):
        pixels, target = _create_ome(image.pictures[0], path)
        image, targets = replace(image, pictures=[replace(image.pictures[0], pixels=pixels)]), [target]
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


def _missing(array: zarr.Array) -> float | None:
    """Return the value that marks missing data, where xarray puts it in either version of the format."""
    stated: Any = array.attrs.get("_FillValue", array.attrs.get("missing_value"))
    if stated is None and "_ARRAY_DIMENSIONS" in array.attrs:
        stated = array.metadata.fill_value
    if isinstance(stated, str) and stated.endswith("="):
        (stated,) = struct.unpack("<d", base64.b64decode(stated))
    return None if stated is None else float(stated)


def _ome_names(axes: list) -> list[str]:
    """OME-Zarr says what an axis is by its type. The last axes of space are the rows and columns."""
    spaces, kinds = ["x", "y", "z"], [axis.get("type", "") if isinstance(axis, dict) else axis for axis in axes]
    names = [axis["name"] if isinstance(axis, dict) else axis for axis in axes]
    typed = [spaces.pop(0) if kind == "space" and spaces else kind for kind in reversed(kinds)][::-1]
    return [name if name in _LETTERS else kind for name, kind in zip(names, typed, strict=True)]


def _create_ome(picture: Picture, path: Path) -> tuple[Any, zarr.Array]:
    """Return the pixels in OME's order of axes, and an array for them in a group of version 0.4."""
    axes = picture.axes.replace("S", "C").replace("I", "Z").replace("Q", "Z")
    if len(set(axes)) < len(axes) or not set(axes) <= set(_OME_TYPES):
        raise ValueError(f"OME-Zarr cannot name the axes {picture.axes}. Leave .ome out of the name.")
    order = [axis for axis in _OME_TYPES if axis in axes]
    pixels = picture.pixels.transpose([axes.index(axis) for axis in order])
    level = {"path": "0", "coordinateTransformations": [{"type": "scale", "scale": [1.0] * len(order)}]}
    named = [{"name": axis.lower(), "type": _OME_TYPES[axis]} for axis in order]
    scales = [{"version": "0.4", "axes": named, "datasets": [level]}]
    group = zarr.create_group(path, zarr_format=2, attributes={"multiscales": scales})
    layout: dict = {"chunks": plane_chunks(pixels.shape, "".join(order)), "shape": pixels.shape, "dtype": pixels.dtype}
    return pixels, group.create_array("0", chunk_key_encoding={"name": "v2", "separator": "/"}, **layout)


def _multiscales(group: zarr.Group) -> Iterator[tuple]:
    """Yield every level of every OME-Zarr image, with its axis names and whether it is reduced. Skip labels."""
    attributes: dict = dict(group.attrs)
    for scale in attributes.get("ome", attributes).get("multiscales", []):
        names = _ome_names(scale.get("axes", "tczyx"))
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
