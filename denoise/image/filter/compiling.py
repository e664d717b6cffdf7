"""Compiling the kernels, with a cache that is never stale.

numba watches only the file that defines a function. So each kernel's name on disk carries a digest of all that shapes
its machine code.
"""

import hashlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba

from .simd import CPU_FEATURES

_SOURCES = [Path(__file__).with_name(name).read_bytes() for name in ("compiling.py", "kernels.py", "simd.py")]
_BUILD = (_SOURCES, CPU_FEATURES, sys.version, numba.__version__, numba.config.BOUNDSCHECK)  # type: ignore[attr-defined]
_DIGEST = hashlib.sha256(repr(_BUILD).encode()).hexdigest()[:12]
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": {"contract", "reassoc", "arcp", "nsz"}}

inlined = numba.njit(forceinline=True, error_model="numpy")


def kernel(function: Callable[..., Any]) -> Any:
    function.__qualname__ += f"_{_DIGEST}"
    try:
        return numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # numba found no writable folder for its cache
        return numba.njit(**_OPTIONS)(function)


def is_cached(compiled: Any) -> bool:
    """Say whether a kernel is loaded, or on disk for this very build."""
    folder = compiled.stats.cache_path
    return bool(compiled.signatures or (folder and any(Path(folder).glob(f"*.{compiled.py_func.__qualname__}-*.nbi"))))
