"""Clean an MNE recording, see what was done, and go on to an evoked response."""

from pathlib import Path

import mne

from denoise import eeg, snr

SAMPLES = Path(__file__).parent.parent / "sample_data"
mne.set_log_level("warning")

raw = mne.io.read_raw(SAMPLES / "simulated_eeg_noisy_raw.fif")
truth = mne.io.read_raw(SAMPLES / "simulated_eeg_clean_raw.fif").get_data("eeg")

cleaner = eeg.Cleaner().fit(raw)  # eeg.clean(raw) does both, when the summary is not needed
cleaned = cleaner.apply(raw)
print(cleaner.summary_)

# Textbook PCA keeps the largest components, and in EEG those are the artifacts.
textbook = eeg.clean(raw, n_components=8)
for name, result in (("noisy", raw), ("top 8 components", textbook), ("cleaned", cleaned)):
    print(f"{name:>17}: {snr(truth, result.get_data('eeg')):5.1f} dB")

epochs = mne.Epochs(cleaned, mne.find_events(cleaned), tmin=-0.2, tmax=0.8)
channel, latency = eeg.denoise_erp(epochs).average().get_peak()
print(f"The evoked response peaks at {channel}, {1000 * latency:.0f} ms after the stimulus.")

# In MNE's browser, cleaned.plot() now shades what each step changed.
cleaned.set_annotations(cleaner.summary_.annotations).save("cleaned_raw.fif", overwrite=True)
