"""Small sums on the plain values of a subject."""

import numpy as np

from denoise.arrays import working_dtype


def middle(planes: np.ndarray) -> np.ndarray:
    """Return the plane that stands for a stack."""
    return planes[len(planes) // 2]


def squeezed(plane: np.ndarray) -> np.ndarray:
    """Return (height, width) for grey and (height, width, 3) for colour."""
    return plane[..., 0] if plane.shape[-1] == 1 else plane


def difference(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Subtract as floats, so that integers do not wrap."""
    return np.subtract(first, second, dtype=working_dtype(np.result_type(first, second)))


def removed_part(noisy: np.ndarray, output: np.ndarray) -> np.ndarray:
    """Return input minus output, or zeros if that is only the rounding of a method that changed nothing."""
    removed = difference(noisy, output)
    largest, scale = (np.fmax.reduce(np.abs(values), axis=None) for values in (removed, noisy))
    return removed * 0 if largest < 1e-12 * float(scale) else removed


def rms(values: np.ndarray) -> float:
    """Return the root mean square of the values that are not NaN."""
    known = np.count_nonzero(~np.isnan(values))
    return float(np.sqrt(np.nansum(np.square(values, dtype=float)) / max(known, 1)))


def peak_of(reference: np.ndarray) -> float:
    """Return the peak for PSNR: the dtype's scale where the reference lies on it, and otherwise its range."""
    from skimage.util import dtype_limits

    low, high = float(np.nanmin(reference)), float(np.nanmax(reference))
    black, white = dtype_limits(np.empty(0, reference.dtype.name), clip_negative=low >= 0)
    is_wide = reference.dtype.kind in "iu" and reference.dtype.itemsize > 2  # no picture's white is 2**31
    on_scale = black <= low and high <= white and not is_wide
    return float(white) - float(black) if on_scale else (high - low) or abs(high) or 1.0
