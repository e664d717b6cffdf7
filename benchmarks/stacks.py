"""A simulated microscope stack of any size, made and written one slab at a time."""

from pathlib import Path

import numpy as np
import tifffile
import zarr
from scipy.ndimage import gaussian_filter

SIDE = 1024
SIGMA = 100.0
SLAB = 32
_TILE = 256


def clean_slab() -> np.ndarray:
    """Blobs that continue in all three directions, also from one slab into the next."""
    field = gaussian_filter(np.random.default_rng(0).standard_normal((SLAB, _TILE, _TILE), "f4"), 3, mode="wrap")
    return np.tile(2000 + 800 * np.tanh(field / field.std()), (1, SIDE // _TILE, SIDE // _TILE))


def write_stack(path: Path, n_planes: int, chunks: tuple[int, ...] = (1, SIDE, SIDE)) -> None:
    """Write 16-bit planes with white noise, as Zarr or as OME-TIFF."""
    rng, clean, shape = np.random.default_rng(1), clean_slab(), (n_planes, SIDE, SIDE)
    slabs = (
        (clean + SIGMA * rng.standard_normal(clean.shape, "f4")).round().astype(np.uint16)[: n_planes - start]
        for start in range(0, n_planes, SLAB)
    )
    if path.suffix == ".tif":
        planes = (plane for slab in slabs for plane in slab)
        tifffile.imwrite(path, planes, shape=shape, dtype=np.uint16, bigtiff=True, ome=True, metadata={"axes": "ZYX"})
        return
    array = zarr.create_array(path, shape=shape, dtype=np.uint16, chunks=chunks, dimension_names=["z", "y", "x"])
    for number, slab in enumerate(slabs):
        array[number * SLAB : (number + 1) * SLAB] = slab


def psnr_of(planes: np.ndarray) -> float:
    """Score planes that start at a multiple of the slab, against a 12-bit white."""
    clean = clean_slab()
    errors = [np.mean((plane - clean[number % SLAB]) ** 2, dtype=float) for number, plane in enumerate(planes)]
    return float(10 * np.log10(4095**2 / np.mean(errors)))
