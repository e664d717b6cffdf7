"""Scores of an estimate against the truth. Samples that are NaN in either are left out."""

from typing import Any

import numpy as np

from .arrays import as_real, check_amount, check_axis, fill_missing


def psnr(reference: Any, estimate: Any, *, data_range: float | None = None) -> float:
    """Return the peak signal-to-noise ratio in dB; infinite for a perfect estimate.

    Parameters
    ----------
    reference, estimate : arrays of one shape
    data_range : float, optional
        The distance from black to white. The default is scikit-image's: an integer reference's full scale, and
        for floats 1, or 2 if the reference has negative values. Floats outside -1 to 1 need it given.

    Examples
    --------
    >>> round(psnr(np.zeros(4), np.full(4, 0.1)), 6)
    20.0
    """
    truth, guess = _pair(reference, estimate)
    return float(_decibels(_data_range(truth, data_range) ** 2, _mean_square(np.subtract(truth, guess, dtype=float))))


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
    span = _data_range(truth, data_range)
    if channel_axis == "auto":
        channel_axis = -1 if truth.ndim > 2 and truth.shape[-1] in (1, 3, 4) else None
    axis = None if channel_axis is None else check_axis(channel_axis, truth.ndim, "channel_axis")
    spatial = tuple(index for index in range(truth.ndim) if index != axis)
    shortest = min((truth.shape[index] for index in spatial), default=0)
    if shortest < 3:
        raise ValueError(f"reference has shape {truth.shape}. SSIM needs 3 or more samples along each spatial axis.")
    window = min(7, shortest - 1 + shortest % 2)
    options: dict[str, Any] = {"data_range": span, "channel_axis": axis, "win_size": window}
    missing = np.isnan(truth) | np.isnan(guess)
    if not missing.any():
        return float(structural_similarity(truth, guess, **options))
    filled = (fill_missing(np.where(missing, np.nan, image.astype(float)), spatial) for image in (truth, guess))
    inner = tuple(slice(window // 2, -(window // 2)) if index != axis else slice(None) for index in range(truth.ndim))
    return float(structural_similarity(*filled, full=True, **options)[1][inner][~missing[inner]].mean())


def _pair(reference: Any, estimate: Any) -> tuple[np.ndarray, np.ndarray]:
    truth, guess = np.atleast_1d(np.asarray(as_real(reference, "reference")), np.asarray(as_real(estimate, "estimate")))
    if truth.shape != guess.shape:
        raise ValueError(f"reference has shape {truth.shape} and estimate {guess.shape}. Pass arrays of one shape.")
    return truth, guess


def _data_range(truth: np.ndarray, given: float | None) -> float:
    if given is not None:
        if check_amount(given, "data_range") == 0:
            raise ValueError("data_range=0 is not valid. Pass the distance from black to white, such as 1 or 255.")
        return float(given)
    low, high = np.nanmin(truth), np.nanmax(truth)
    if truth.dtype.kind in "iu":
        limits = np.iinfo(truth.dtype)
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
