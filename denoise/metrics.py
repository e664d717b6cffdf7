"""Scores of an estimate against the truth. Samples that are NaN in either are left out."""

from typing import Any

import numpy as np

from denoise.arrays import as_real, check_amount, check_axis
from denoise.dsp.gaps import fill_gaps

_WINDOW = 7


def psnr(reference: Any, estimate: Any, *, data_range: float | None = None) -> float:
    """Return the peak signal-to-noise ratio in dB; infinite for a perfect estimate.

    Parameters
    ----------
    reference, estimate : arrays of one shape
    data_range : float, optional
        The distance from black to white. The default is scikit-image's: the full scale of an 8- or 16-bit reference,
        and otherwise 1, or 2 if it has negative values. Other data outside -1 to 1 needs it given.

    Examples
    --------
    >>> round(psnr(np.zeros(4), np.full(4, 0.1)), 6)
    20.0
    """
    truth, guess = _pair(reference, estimate)
    return float(
        _decibels(_data_range(reference, truth, data_range) ** 2, _mean_square(np.subtract(truth, guess, dtype=float)))
    )


def snr(reference: Any, estimate: Any, *, axis: int | None = None) -> Any:
    """Return the power of the reference over the power of the error, in dB.

    Parameters
    ----------
    reference, estimate : arrays of one shape
    axis : int, optional
        Score along this axis only, for one figure per channel. By default all samples are pooled.

    Examples
    --------
    >>> round(snr(np.ones(4), np.full(4, 1.01)), 6)
    40.0
    """
    truth, guess = _pair(reference, estimate)
    if axis is not None:
        check_axis(axis, truth.ndim, "axis")
    error = np.subtract(truth, guess, dtype=float)
    ratio = _decibels(
        _mean_square(np.where(np.isnan(error), np.float64(np.nan), truth), axis), _mean_square(error, axis)
    )
    return ratio if ratio.ndim else float(ratio)


def ssim(
    reference: Any, estimate: Any, *, data_range: float | None = None, channel_axis: int | str | None = "auto"
) -> float:
    """Return the mean structural similarity, as scikit-image defines it by default: 1 for a perfect estimate.

    Parameters
    ----------
    reference, estimate : arrays of one shape
    data_range : float, optional
        As for `psnr`.
    channel_axis : int, "auto" or None
        "auto" reads a last axis of length 1, 3 or 4 as channels, in an array of three or more axes.

    Examples
    --------
    >>> ssim(np.eye(8), np.eye(8))
    1.0
    """
    from skimage.metrics import structural_similarity

    truth, guess = _pair(reference, estimate)
    span = _data_range(reference, truth, data_range)
    if channel_axis == "auto":
        channel_axis = -1 if truth.ndim > 2 and truth.shape[-1] in (1, 3, 4) else None
    axis = None if channel_axis is None else check_axis(channel_axis, truth.ndim, "channel_axis")
    if axis is not None:
        truth, guess = np.moveaxis(truth, axis, 0), np.moveaxis(guess, axis, 0)
    # Channels are scored one by one, and so are the planes of a stack that is thinner than the window.
    first = int(axis is not None)
    while truth.ndim - first > 2 and truth.shape[first] < _WINDOW:
        first += 1
    shape = truth.shape[first:]
    if min(shape, default=0) < 3:
        raise ValueError(f"reference has pictures of shape {shape}. SSIM needs 3 or more samples along each axis.")
    window = min(_WINDOW, min(shape) - 1 + min(shape) % 2)
    inner, total, count = (slice(window // 2, -(window // 2)),) * len(shape), 0.0, 0
    for pair in zip(truth.reshape(-1, *shape), guess.reshape(-1, *shape), strict=True):
        missing = np.isnan(pair[0]) | np.isnan(pair[1])
        # In float32, an offset or a tiny scale would ruin the local variances.
        filled = (fill_gaps(np.where(missing, np.float64(np.nan), part), tuple(range(len(shape)))) for part in pair)
        scores = structural_similarity(*filled, data_range=span, win_size=window, full=True)[1][inner][~missing[inner]]
        total, count = total + scores.sum(), count + scores.size
    return float(total / count) if count else np.nan


def _pair(reference: Any, estimate: Any) -> tuple[np.ndarray, np.ndarray]:
    truth, guess = np.atleast_1d(np.asarray(as_real(reference, "reference")), np.asarray(as_real(estimate, "estimate")))
    if truth.shape != guess.shape:
        raise ValueError(f"reference has shape {truth.shape} and estimate {guess.shape}. Pass arrays of one shape.")
    return truth, guess


def _data_range(reference: Any, truth: np.ndarray, given: float | None) -> float:
    if given is not None:
        if check_amount(given, "data_range") == 0:
            raise ValueError("data_range=0 is not valid. Pass the distance from black to white, such as 1 or 255.")
        return float(given)
    low, high = np.nanmin(truth), np.nanmax(truth)
    dtype = reference.dtype if np.ma.isMaskedArray(reference) else truth.dtype
    # Wider integers are what lists and arithmetic give, and nobody's white is 2**63.
    if dtype.kind in "iu" and dtype.itemsize <= 2:
        limits = np.iinfo(dtype)
        return float(limits.max - (limits.min if low < 0 else 0))
    if low < -1 or high > 1:
        raise ValueError(
            f"reference runs from {low:g} to {high:g}, so its white level is unknown. Pass data_range, such as 255."
        )
    return 2.0 if low < 0 else 1.0


def _mean_square(values: np.ndarray, axis: int | None = None) -> np.ndarray:
    """Overwrites `values`, to save a copy."""
    squares = np.square(values, out=values)
    mean = squares.mean(axis=axis)
    return np.nanmean(squares, axis=axis) if np.isnan(mean).any() else mean


def _decibels(power: Any, error: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(error == 0, np.inf, 10 * np.log10(power / error))
