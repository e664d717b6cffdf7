"""Set EEG cleaning beside a notch filter and ICA, and add what it did to an `mne.Report`."""

from pathlib import Path

import mne

from denoise import compare, eeg
from denoise.report import eeg_report

SAMPLES = Path(__file__).parents[1] / "sample_data"

mne.set_log_level("warning")
raw, truth = (mne.io.read_raw(SAMPLES / f"simulated_eeg_{name}_raw.fif") for name in ("noisy", "clean"))

result = compare(raw, ["pca", "notch", "ica"], reference=truth, title="Simulated EEG")
print(result)
result.save("eeg.html", overwrite=True)

cleaner = eeg.Cleaner().fit(raw)
cleaned = cleaner.apply(raw)
report = mne.Report(title="Subject 1")
eeg_report(raw, cleaned, summary=cleaner.summary_).add_to(report)
report.save("subject_1.html", open_browser=False, overwrite=True)
