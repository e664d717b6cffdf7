"""The public calls for signals: checking arguments, and cutting the work into blocks."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from denoise.arrays import as_real, check_amount, check_axis, is_lazy, rewrap, to_dtype
from denoise.blas import single_threaded_blas
from denoise.blocks import map_blocks, regions, worker_count
from denoise.progress import Progress, reporting, share_of
from denoise.signal.channels import ChannelModel
from denoise.signal.noise import structure, written_level
from denoise.signal.timing import at_times, held_readings

FEWEST_SAMPLES = 16
_EVEN = 0.05  # of a step
_CLEARER, _LONGER = 0.2, 4  # in structure, and times, by which the first axis shows that it is time
_GLANCE = 1024
_BLOCK = 1 << 16
_MARGIN = 1 << 11
_BUNDLE = 64  # channels that are fitted and held in memory together
_SAMPLE_PIECES, _SAMPLE_PIECE = 16, 4096


def denoise_signal(
    signal: Any,
    *,
    sigma: ArrayLike | None = None,
    strength: float = 1.0,
    n_components: int | float | str | None = None,
    window: int | None = None,
    times: ArrayLike | None = None,
    axis: int | None = None,
    workers: int | None = None,
    progress: Progress = False,
) -> Any:
    """Remove white noise from a signal.

    By default each channel's noise is measured, windows of many lengths compete at every moment, and similar
    windows are rebuilt from their own principal components. Channels that share a signal help each other. Hum,
    drift, spikes and coloured noise look like signal and stay; a signal that is itself white looks like noise.

    Parameters
    ----------
    signal : array, (time,) or (channels, time)
        Real numbers, in any units; NaN marks a missing sample. A Dask array gives a lazy result, after a bounded
        sample of it has been read.
    sigma : float or array of (channels,), optional
        The noise's standard deviation in the signal's units. Measured by default.
    strength : float
        Scales the noise level: under 1 keeps more noise, over 1 smooths more, and 0 changes nothing.
    n_components : int, float or "auto", optional
        Use the textbook method (singular spectrum analysis) and keep this many components, this share of the
        variance, or those above the noise. Channels share one basis, so they should share a unit.
    window : int, optional
        The textbook method's window in samples: 64 by default, fewer for short signals or over 16 channels.
    times : array of (time,), optional
        Each sample's time, as numbers or dates, if they are uneven or out of order. By default, a pandas index of
        dates, durations or floats.
    axis : int, optional
        The time axis. By default, a DataFrame's index; of an array the last, unless only the first has a course.
    workers : int, optional
        The number of threads; all cores by default. The result does not depend on it.
    progress : bool or callable
        Show a bar, or call this with the finished fraction.

    Returns
    -------
    array
        The shape, dtype, units and container of `signal`.

    Examples
    --------
    >>> clean = np.sin(np.linspace(0, 12, 2000) ** 2)
    >>> noisy = clean + np.random.default_rng(0).normal(0, 0.3, clean.size)
    >>> bool(np.std(denoise_signal(noisy) - clean) < 0.07)
    True
    >>> denoise_signal(noisy, window=32, n_components=3).shape
    (2000,)
    """
    data, time_axis = _checked(signal, axis)
    channels = _time_last(data, time_axis)
    check_options(sigma, strength, n_components, window, workers)
    if n_components is None:
        _check_length(channels)
        levels = _sigma_per_channel(sigma, len(channels))
        even = partial(_adaptive, strength=float(strength), workers=worker_count(workers), progress=progress)
        clock = _checked_times(times, signal if time_axis == 0 else None, channels)
        cleaned = _in_time(channels, clock, levels, even) if strength else channels.copy()
    elif times is not None:
        raise ValueError(f"times does not apply with n_components={n_components!r}. Leave one of them out.")
    else:
        from denoise.signal.top_k import top_k  # loads scikit-learn

        cleaned = top_k(channels, n_components, window, workers=workers, progress=progress)
    return rewrap(cleaned[0] if data.ndim == 1 else _time_last(cleaned, time_axis), signal)


def estimate_signal_noise(signal: Any, *, axis: int | None = None) -> Any:
    """Measure the standard deviation of a signal's white noise, as `denoise_signal` does.

    Parameters
    ----------
    signal : array, (time,) or (channels, time)
    axis : int, optional
        As for `denoise_signal`.

    Returns
    -------
    float or array of (channels,)
        In the signal's units, and near 0 for a signal without noise.

    Examples
    --------
    >>> noisy = np.sin(np.arange(50_000) / 9) + np.random.default_rng(0).normal(0, 0.3, 50_000)
    >>> round(estimate_signal_noise(noisy), 2)
    0.3
    """
    data, time_axis = _checked(signal, axis)
    channels = _time_last(data, time_axis)
    _check_length(channels)
    samples = (_sample(channels[bundle]) for bundle in regions(channels.shape, (_BUNDLE, None)))
    levels = [written_level(channel) for sample in samples for channel in sample]
    return levels[0] if data.ndim == 1 else np.array(levels)


def check_options(sigma: Any, strength: float, n_components: Any, window: int | None, workers: int | None) -> None:
    """Refuse options that no signal could make right."""
    check_amount(strength, "strength")
    worker_count(workers)
    for level in [] if sigma is None else np.ravel(sigma).tolist():
        check_amount(level, "sigma")
    if n_components is None and window is not None:
        raise ValueError(f"window={window!r} applies only with n_components. Pass both, or leave window out.")
    if n_components is not None and (sigma is not None or strength != 1):
        option = f"strength={strength}" if sigma is None else f"sigma={sigma}"
        raise ValueError(f"{option} does not apply with n_components={n_components!r}. Leave one of them out.")


def _in_time(channels: Any, times: np.ndarray | None, sigma: np.ndarray | None, even: Callable[..., Any]) -> Any:
    """Put the samples in order, a step apart and each reading once, for `even` to denoise."""
    if is_lazy(channels):
        return even(channels, sigma)
    if times is not None:
        order, cleaned = np.argsort(times, kind="stable"), np.empty(channels.shape)
        in_step = partial(_in_time, times=None, even=even)
        cleaned[:, order] = at_times(channels[:, order].astype(float), times[order], sigma, in_step)
        return to_dtype(cleaned, channels.dtype)
    cleaned = even(channels, sigma)
    for row, channel in enumerate(channels):
        if (starts := held_readings(channel)) is not None:
            readings = even(channel[None, starts], None if sigma is None else sigma[[row]], progress=False)[0]
            cleaned[row] = readings.repeat(np.diff(starts, append=len(channel)))
    return cleaned


def _checked_times(times: Any, indexed: Any, channels: Any) -> np.ndarray | None:
    """Return the times as floats, or None if they are even. Without `times`, a pandas index may give them."""
    is_given, index = times is not None, getattr(indexed, "index", None)
    if not is_given and (
        getattr(getattr(index, "dtype", None), "kind", "") not in tuple("fmM") or getattr(index, "hasnans", False)
    ):
        return None
    source = times if is_given else index
    stamps = np.asarray(source, "datetime64[ns]" if hasattr(getattr(source, "dtype", None), "tz") else None)
    if stamps.shape != channels.shape[1:] or stamps.dtype.kind not in "iufmM" or not np.isfinite(stamps).all():
        raise ValueError(f"times must hold a number or a date for each of the {channels.shape[1]} samples.")
    seconds = (stamps - stamps.min()).astype(float)
    if np.ptp(np.diff(seconds)) <= _EVEN * abs(np.mean(np.diff(seconds))):
        return None
    if is_lazy(channels):
        raise ValueError("Uneven times do not apply to a Dask array. Compute it first.")
    return seconds


def _adaptive(channels: Any, sigma: np.ndarray | None, strength: float, workers: int, progress: Progress) -> Any:
    # Threads share out the blocks of a long signal, and the channels of a short one.
    by_block = is_lazy(channels) or len(channels) == 1 or channels.shape[1] >= 2 * workers * _BLOCK
    block_workers, channel_workers = (workers, 1) if by_block else (1, workers)
    bundles, parts = regions(channels.shape, (_BUNDLE, None)), []
    with reporting(progress) as report, single_threaded_blas():
        for index, (bundle, _) in enumerate(bundles):
            model = ChannelModel.fit(_sample(channels[bundle]), None if sigma is None else sigma[bundle])
            part = map_blocks(
                partial(model.clean, strength=strength, workers=channel_workers),
                channels[bundle],
                block=(None, _BLOCK),
                margin=(0, _MARGIN),
                workers=block_workers,
                progress=share_of(report, index, len(bundles)),
            )
            parts.append(part)
    return parts[0] if len(parts) == 1 else np.concatenate(parts).astype(channels.dtype, copy=False)


def _sample(channels: Any) -> np.ndarray:
    """Return short channels whole, and evenly spread pieces of long ones, as floats in memory."""
    n_samples = channels.shape[1]
    if n_samples <= _SAMPLE_PIECES * _SAMPLE_PIECE:
        return np.asarray(channels).astype(float, order="C")
    starts = np.linspace(0, n_samples - _SAMPLE_PIECE, _SAMPLE_PIECES).astype(int)
    pieces = np.concatenate([channels[:, start : start + _SAMPLE_PIECE] for start in starts], axis=1)
    sample = np.asarray(pieces).astype(float, order="C")
    sample[:, _SAMPLE_PIECE::_SAMPLE_PIECE] = np.nan  # so that no window is measured across a join
    return sample


def _checked(signal: Any, axis: int | None) -> tuple[Any, int]:
    if hasattr(signal, "ch_names"):
        raise TypeError(f"signal is an MNE {type(signal).__name__}. Use eeg.clean, or pass its get_data().")
    if hasattr(signal, "select_dtypes") and (others := list(signal.select_dtypes(exclude=["number", "bool"]))):
        raise ValueError(f"signal has columns that are not numbers: {others}. Select the signals first.")
    data = as_real(signal, "signal")
    if data.ndim not in (1, 2):
        raise ValueError(f"signal has shape {data.shape}. Pass (time,) or (channels, time).")
    if axis is None:
        return data, 0 if hasattr(signal, "columns") else time_axis_of(data)
    return data, check_axis(axis, data.ndim, "axis")


def time_axis_of(data: Any) -> int:
    """Return the last axis, unless it is too short for time, or the values follow a course only along the first."""
    if data.ndim != 2 or len(data) < FEWEST_SAMPLES:
        return data.ndim - 1
    if data.shape[1] < FEWEST_SAMPLES:
        return 0
    corner = np.nan_to_num(np.asarray(data[:_GLANCE, :_GLANCE], float))
    # What all channels share, and each one's offset, would look like a course across either axis.
    corner = corner - corner.mean(axis=0) - corner.mean(axis=1, keepdims=True) + corner.mean()
    lead = structure(corner.T) - structure(corner)
    return 0 if lead > _CLEARER or (lead >= 0 and len(data) >= _LONGER * data.shape[1]) else 1


def _time_last(data: Any, time_axis: int) -> Any:
    return data[None] if data.ndim == 1 else data.T if time_axis == 0 else data


def _check_length(channels: Any) -> None:
    n_channels, n_samples = channels.shape
    if n_samples < FEWEST_SAMPLES:
        advice = ", or set axis to the one that holds time" if n_channels >= FEWEST_SAMPLES else ""
        raise ValueError(f"signal has {n_samples} samples in time. Pass at least {FEWEST_SAMPLES}{advice}.")


def _sigma_per_channel(sigma: Any, n_channels: int) -> np.ndarray | None:
    if sigma is None:
        return None
    levels = np.atleast_1d(sigma)
    if levels.shape not in ((1,), (n_channels,)):
        raise ValueError(f"sigma has shape {levels.shape}. Pass one number, or one for each of {n_channels} channels.")
    return np.broadcast_to(levels.astype(float), n_channels)
