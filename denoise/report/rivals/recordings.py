"""The built-in EEG and MEG cleaners. Each takes and returns an MNE object."""

from typing import Any

import mne
import numpy as np
from scipy.signal import welch

from denoise import eeg
from denoise.eeg.channels import eog_names
from denoise.pca import fit
from denoise.report.rivals.methods import Knob, Method, doublings
from denoise.subjects.kinds import RecordingSubject

_FRONTAL = ("fpz", "fp1", "fp2", "afz", "af7", "af8", "af3", "af4", "fz", "f7", "f8")
_MOST_SOURCES = 20
_ASR_CUTOFF = Knob("ASR cutoff", [40, 20, 10, 5])
_ASR_PACKAGE = ("mne_denoise", "mne-denoise")


def _top_k(inst: Any, share: float) -> Any:
    return eeg.clean(inst, n_components=share)


def _notched(inst: Any) -> RecordingSubject:
    """Notch the mains frequency and its harmonics: the one in `info`, or whichever of 50 and 60 Hz stands out more."""
    recording = RecordingSubject(inst)
    values, sfreq = recording.values(inst), recording.sfreq
    frequencies, power = welch(values, sfreq, nperseg=min(round(2 * sfreq), recording.length))

    def prominence(mains: float) -> float:
        level = np.interp([mains - 3, mains, mains + 3], frequencies, np.log(power.mean(axis=0)))
        return float(level[1] - level[::2].mean())

    mains = inst.info["line_freq"] or max((50.0, 60.0), key=prominence)
    harmonics = np.arange(mains, sfreq / 2 - 2, mains)
    if not len(harmonics):
        return recording
    if recording.is_raw:
        return RecordingSubject(inst.notch_filter(harmonics, picks=recording.picks))
    for frequency in harmonics:  # an FIR notch is longer than an epoch
        inst.filter(frequency + 2, frequency - 2, picks=recording.picks, method="iir")
    return recording


def _low_pass(notched: RecordingSubject, cutoff: float) -> Any:
    inst = notched.data.copy()
    # Just under the Nyquist frequency, the filter would be endlessly long.
    return inst.filter(None, cutoff, picks=notched.picks) if cutoff < 0.47 * notched.sfreq else inst


def _fitted_ica(inst: Any) -> tuple[Any, Any, np.ndarray]:
    """Fit ICA above 1 Hz, as MNE advises, and score its sources by how well they follow the eyes."""
    recording, steady = RecordingSubject(inst), inst.copy()
    eyes = eog_names(inst.info) or [_most_frontal(recording)]
    steady.filter(1, None, picks=list({*recording.names, *eyes}), method="iir")
    values = recording.values(steady)
    spread = fit(np.corrcoef(values[np.ptp(values, axis=1) > 0])).variances
    rank = int(np.count_nonzero(spread > 1e-6 * spread[0]))
    ica = mne.preprocessing.ICA(min(_MOST_SOURCES, rank), max_iter="auto", random_state=0)
    ica.fit(steady, picks=recording.picks, decim=max(int(recording.sfreq // 128), 1))
    scores = np.abs(np.atleast_2d(ica.find_bads_eog(steady, ch_name=eyes)[1])).max(axis=0)
    return inst, ica, scores


def _most_frontal(recording: RecordingSubject) -> str:
    forward = np.nan_to_num([recording.data.info["chs"][pick]["loc"][1] for pick in recording.picks])
    if forward.any():
        return recording.names[int(forward.argmax())]
    for site in _FRONTAL:
        for name in recording.names:
            if site in name.lower():
                return name
    raise ValueError("no EOG channel, montage or frontal channel name shows which sources are the eyes")


def _without_eyes(fitted: tuple[Any, Any, np.ndarray], count: int) -> Any:
    inst, ica, scores = fitted
    return ica.apply(inst.copy(), exclude=np.argsort(-scores)[:count].tolist())


def _before_asr(inst: Any) -> Any:
    """Notch, low-pass at 40 Hz, and remove the sources that follow the eyes closely: the usual chain."""
    fitted = _fitted_ica(_low_pass(_notched(inst), 40))
    return _without_eyes(fitted, int(np.count_nonzero(fitted[2] > 0.7)))


def _asr(inst: Any, cutoff: float) -> Any:
    from mne_denoise.asr import ASR

    # ASR needs data without drift; what it takes from that is then taken from the input.
    recording = RecordingSubject(inst)
    steady = inst.copy().filter(0.5, None, picks=recording.picks, method="iir")
    cleaned = ASR(cutoff=cutoff, picks=recording.names).fit_transform(steady.copy())
    return recording.rebuild(recording.values(inst) - recording.values(steady) + recording.values(cleaned))


RECORDING_METHODS = {
    "pca": Method("PCA adaptive", eeg.clean, ours=True),
    "top-k": Method("Textbook top-k", _top_k, Knob("variance kept", [0.999, 0.99, 0.98, 0.95, 0.9, 0.8])),
    "notch": Method("Notch and low-pass", _low_pass, Knob("cutoff in Hz", doublings(160, 20)), prepare=_notched),
    "ica": Method("ICA", _without_eyes, Knob("eye sources removed", [1, 2, 3, 4]), prepare=_fitted_ica),
    "asr": Method("ASR", _asr, _ASR_CUTOFF, needs=_ASR_PACKAGE),
    "chain": Method("Notch, ICA and ASR", _asr, _ASR_CUTOFF, prepare=_before_asr, needs=_ASR_PACKAGE),
}
