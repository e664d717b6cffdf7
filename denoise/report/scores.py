"""The numbers that stand beside each result."""

import numpy as np

from denoise.metrics import psnr, snr, ssim
from denoise.subjects.kinds import Subject
from denoise.subjects.values import removed_part, rms

_SHIFTS = (1, 2, 3)


def against_input(subject: Subject, noisy: np.ndarray, output: np.ndarray) -> dict[str, float]:
    """Return what can be said with no truth in hand: how much was removed, and how much structure is in that."""
    removed = removed_part(noisy, output)
    return {"removed": rms(removed), "structure": structure(removed, subject.axes)}


def against_reference(subject: Subject, reference: np.ndarray, output: np.ndarray, peak: float) -> dict[str, float]:
    """Return PSNR and SNR, and for pictures SSIM, averaged over the planes of a stack."""
    scores = {"psnr": psnr(reference, output, data_range=peak), "snr": snr(reference, output)}
    if subject.kind == "image" and min(reference.shape[1:3]) >= 3:
        planes = zip(reference, output, strict=True)
        scores["ssim"] = float(np.mean([ssim(*pair, data_range=peak, channel_axis=-1) for pair in planes]))
    return scores


def structure(removed: np.ndarray, axes: tuple[int, ...]) -> float:
    """Return the strongest correlation of `removed` with itself, moved by 1 to 3 samples along one of `axes`.

    White noise gives about 0, and edges or waves up to 1.

    Examples
    --------
    >>> round(structure(np.sin(np.arange(1000) / 20), (0,)), 2)
    1.0
    """
    # At unit level, single precision can hold the products whatever the data's units.
    scaled = np.nan_to_num(removed / (rms(removed) or 1), copy=False)
    moved = [np.moveaxis(scaled, axis, 0) for axis in axes]
    sums = [abs(np.sum(values[shift:] * values[:-shift], dtype=float)) for values in moved for shift in _SHIFTS]
    return float(max(sums) / max(np.count_nonzero(~np.isnan(removed)), 1))
