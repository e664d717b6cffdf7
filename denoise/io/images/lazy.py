"""Arrays too large for memory: reading them as Dask arrays, or piece by piece."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from denoise.io.images.picture import PIXEL_LIMIT, Refused

_VALUES_A_BYTE = 10_000
LARGE_BYTES = 256_000_000
CHUNK_BYTES = 4_000_000
PIECE_BYTES = 64_000_000


def check_stored(array: Any) -> None:
    """Refuse a Zarr array that is all but empty and would take hours to go through."""
    if array.size > PIXEL_LIMIT and array.size > _VALUES_A_BYTE * (stored := array.nbytes_stored()):
        raise Refused(f"declares {array.size:,} values, but stores only {stored:,} bytes. Check that it was written.")


def wants_lazy(lazy: bool | None, n_bytes: int) -> bool:
    """Decide for a reader that was given `lazy`."""
    return n_bytes > LARGE_BYTES and all(map(find_spec, ("dask", "zarr"))) if lazy is None else lazy


@dataclass(frozen=True)
class MappedArray:
    """An uncompressed array in a file. It is mapped anew for each read, so what was read does not stay resident."""

    path: Path
    offset: int
    shape: tuple[int, ...]
    dtype: np.dtype
    fortran: bool = False

    def __getitem__(self, region: Any) -> np.ndarray:
        mapped = np.memmap(self.path, self.dtype, "r", self.offset, self.shape, "F" if self.fortran else "C")
        return np.array(mapped[region])


def as_dask(source: Any) -> Any:
    """Wrap anything that can be sliced, in chunks that are whole multiples of its own."""
    import dask.array

    stored = getattr(source, "chunks", None) or (1,) * len(source.shape)
    chunks = dask.array.core.normalize_chunks(
        "auto", source.shape, limit=CHUNK_BYTES, dtype=source.dtype, previous_chunks=stored
    )
    meta = np.empty((0,) * len(source.shape), source.dtype)
    return dask.array.from_array(source, chunks, name=False, meta=meta, inline_array=True)


def pieces(array: Any, index: tuple[int, ...] = ()) -> Iterator[np.ndarray]:
    """Yield `array[index]` in C order, in pieces that fit in memory."""
    length, *inner = array.shape[len(index) :]
    step = PIECE_BYTES // (math.prod(inner) * array.dtype.itemsize)
    for start in range(0, length, step or 1):
        if step:
            yield array[(*index, slice(start, start + step))]
        else:
            yield from pieces(array, (*index, start))
