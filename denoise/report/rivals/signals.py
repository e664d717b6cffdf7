"""The built-in signal denoisers."""

import numpy as np
import pywt
from scipy import signal

from denoise.dsp.courses import robust_scale
from denoise.report.rivals.methods import Knob, Method, counts, doublings, on_floats
from denoise.signal import denoise_signal
from denoise.subjects.kinds import SignalSubject

_SHIFTS = 8  # averaging over shifts removes the wavelet grid's ripples (Coifman and Donoho, 1995)
_WINDOW = 64


@on_floats(SignalSubject)
def _adaptive(values: np.ndarray) -> np.ndarray:
    return denoise_signal(values, axis=-1)


@on_floats(SignalSubject)
def _top_k(values: np.ndarray, n_components: int) -> np.ndarray:
    window = min(_WINDOW, values.shape[1] // 2)
    return np.stack([denoise_signal(row, n_components=min(n_components, window), window=window) for row in values])


@on_floats(SignalSubject)
def _low_pass(values: np.ndarray, cutoff: float) -> np.ndarray:
    sections = signal.butter(4, cutoff, output="sos")
    return signal.sosfiltfilt(sections, values, padtype="even", padlen=min(round(6 / cutoff), values.shape[1] - 1))


@on_floats(SignalSubject)
def _savitzky_golay(values: np.ndarray, window: int) -> np.ndarray:
    return signal.savgol_filter(values, min(window, (values.shape[1] - 1) | 1), polyorder=3)


@on_floats(SignalSubject)
def _wavelet(values: np.ndarray, threshold: float) -> np.ndarray:
    total = np.zeros(values.shape)
    for shift in range(_SHIFTS):
        coarse, *details = pywt.wavedec(np.pad(values, [(0, 0), (shift, 0)], mode="symmetric"), "sym8")
        sigma = robust_scale(details[-1])[:, None] if details else 0
        kept = [np.where(np.abs(detail) > threshold * sigma, detail, 0) for detail in details]
        total += pywt.waverec([coarse, *kept], "sym8")[:, shift : shift + values.shape[1]]
    return total / _SHIFTS


SIGNAL_METHODS = {
    "pca": Method("PCA adaptive", _adaptive, ours=True),
    "top-k": Method("Textbook top-k", _top_k, Knob("k", counts(_WINDOW, 1))),
    "low-pass": Method("Low-pass", _low_pass, Knob("cutoff / Nyquist", doublings(0.9, 0.002))),
    "savitzky-golay": Method("Savitzky-Golay", _savitzky_golay, Knob("window", [2 * n + 1 for n in counts(2, 512)])),
    "wavelet": Method("Wavelets", _wavelet, Knob("threshold / sigma", doublings(0.75, 12))),
}
