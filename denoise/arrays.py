"""The public boundary: checking what users pass in, and handing results back in the same form."""

import sys
from numbers import Integral, Real
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import DTypeLike


def _is_instance(data: object, module: str, name: str) -> bool:
    """Test for a heavy library's class without importing it: if it is not loaded, `data` cannot be one."""
    return isinstance(data, getattr(sys.modules.get(module), name, ()))


def is_lazy(data: object) -> bool:
    """Say whether `data` is a Dask array."""
    return _is_instance(data, "dask.array", "Array")


def as_real(data: Any, name: str) -> Any:
    """Return `data` as a NumPy or Dask array of real numbers, with masked samples as NaN. Copy only if needed."""
    if isinstance(data, str | PathLike):
        raise ValueError(f"{name}={data!r} is a path. Read the file into an array first, or use the denoise command.")
    if _is_instance(data, "xarray", "DataArray"):
        data = data.data
    if _is_instance(data, "PIL.Image", "Image") and not data.mode.startswith(("RGB", "I", "F")) and data.mode != "L":
        raise ValueError(f'{name} is a Pillow image of mode {data.mode}. Pass its convert("RGB") or convert("RGBA").')
    if isinstance(data, np.ma.MaskedArray) and data.dtype.kind in "biuf":
        data = np.ma.filled(data.astype(working_dtype(data.dtype)), np.nan)
    if is_lazy(data):
        if np.isnan(data.size):
            raise ValueError(f"{name} has chunks of unknown size. Call compute_chunk_sizes() on it first.")
    else:
        try:
            data = np.asarray(data)
        except ValueError as error:
            raise ValueError(f"{name} is not a rectangular array. Give every row the same length.") from error
    if data.dtype.kind == "c":
        raise ValueError(f"{name} is complex ({data.dtype}). Pass its real part, imaginary part or magnitude.")
    if data.dtype.kind not in "biuf":
        raise ValueError(f"{name} has dtype {data.dtype}. Pass an array of integers or floats.")
    if data.size == 0:
        raise ValueError(f"{name} is empty (shape {data.shape}). Pass at least one sample along every axis.")
    if is_lazy(data):
        return data.map_blocks(reject_infinity, name, meta=data) if data.dtype.kind == "f" else data
    return reject_infinity(data, name)


def reject_infinity(data: np.ndarray, name: str) -> np.ndarray:
    """Return `data` if every sample is finite or NaN."""
    if data.dtype.kind == "f" and (count := np.count_nonzero(np.isinf(data))):
        raise ValueError(f"{name} holds {count} infinite value(s). Replace them with NaN to mark them as missing.")
    return data


def working_dtype(dtype: DTypeLike) -> np.dtype:
    """Return the smaller of float32 and float64 that holds `dtype` exactly."""
    return np.dtype(np.float32 if np.can_cast(dtype, np.float32) else np.float64)


def to_dtype(values: np.ndarray, dtype: Any) -> np.ndarray:
    """Cast floats to `dtype`; integers are rounded and clipped, so that nothing wraps around."""
    dtype = np.dtype(dtype)
    if dtype.kind == "f":
        if dtype.itemsize == 2:  # an overshoot at the top of float16's short range would become infinite
            values = np.clip(values, np.finfo(dtype).min, np.finfo(dtype).max)
        return values.astype(dtype, copy=False)
    if dtype.kind == "b":
        return values > 0.5
    limits = np.iinfo(dtype)
    rounded = np.rint(values, dtype=np.promote_types(values.dtype, working_dtype(dtype)))
    # The largest 64-bit integer rounds up as a float, and would wrap.
    top = limits.max if dtype.itemsize < 8 else np.nextafter(float(limits.max), 0)
    return np.clip(rounded, limits.min, top, out=rounded).astype(dtype)


def retyped(like: Any, dtype: np.dtype) -> Any:
    """Return what `rewrap` should imitate for a result of another dtype. Pillow holds no floats in colour."""
    if isinstance(like, np.ma.MaskedArray):
        return like.astype(dtype)
    return None if _is_instance(like, "PIL.Image", "Image") else like


def rewrap(result: Any, like: Any) -> Any:
    """Put `result` in the container that `like` came in: masked array, pandas, xarray, Pillow, or none."""
    if isinstance(like, np.ma.MaskedArray):
        mask = np.ma.getmaskarray(like)
        values = np.where(mask, like.data, to_dtype(np.where(mask, 0, result), like.dtype))
        return np.ma.MaskedArray(values, mask=mask.copy(), fill_value=like.fill_value)
    if _is_instance(like, "pandas", "Series"):
        return type(like)(result, index=like.index, name=like.name)
    if _is_instance(like, "pandas", "DataFrame"):
        return type(like)(result, index=like.index, columns=like.columns)
    if _is_instance(like, "xarray", "DataArray"):
        return like.copy(data=result)
    if _is_instance(like, "PIL.Image", "Image"):
        picture = like.copy()
        picture.frombytes(result.tobytes())
        return picture
    return result


def check_count(value: Any, name: str) -> int:
    """Return `value` if it is a whole number of 1 or more."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 1:
        raise ValueError(f"{name}={value!r} is not valid. Pass a whole number of 1 or more.")
    return int(value)


def check_amount(value: Any, name: str) -> float:
    """Return `value` if it is a finite number of 0 or more."""
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) < np.inf:
        raise ValueError(f"{name}={value!r} is not valid. Pass a finite number of 0 or more.")
    return float(value)


def check_axis(axis: Any, ndim: int, name: str) -> int:
    """Return `axis` counted from the front."""
    if isinstance(axis, bool) or not isinstance(axis, Integral) or not -ndim <= int(axis) < ndim:
        raise ValueError(f"{name}={axis!r} is not an axis of a {ndim}-D array. Pass {-ndim} to {ndim - 1}.")
    return int(axis) % ndim
