"""NumPy's own format."""

from pathlib import Path

import numpy as np

from denoise.io.images.lazy import MappedArray, as_dask, pieces, wants_lazy
from denoise.io.images.picture import ImageFile, Picture


def read(path: Path, lazy: bool | None) -> ImageFile:
    mapped = np.lib.format.open_memmap(path, mode="r")  # Fails at once if the file is shorter than it declares.
    if wants_lazy(lazy, mapped.nbytes):
        pixels = as_dask(MappedArray(path.absolute(), mapped.offset, mapped.shape, mapped.dtype, np.isfortran(mapped)))
    else:
        pixels = np.load(path)
    return ImageFile("NPY", [Picture.from_array(pixels)])


def write(image: ImageFile, path: Path) -> None:
    pixels = image.pictures[0].pixels
    with path.open("wb") as file:
        header = {"descr": np.lib.format.dtype_to_descr(pixels.dtype), "fortran_order": False, "shape": pixels.shape}
        np.lib.format.write_array_header_1_0(file, header)
        for part in pieces(pixels):
            file.write(np.ascontiguousarray(part, pixels.dtype).data)
