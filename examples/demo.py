"""Denoise the sample photo and the sample recording, print the scores, and write what changed into demo/."""

from pathlib import Path

import imageio.v3 as iio
import mne
import numpy as np

from denoise import denoise_image, eeg, estimate_noise, psnr, snr, ssim
from denoise.image import is_compiled
from denoise.report import eeg_report

SAMPLES = Path(__file__).parents[1] / "sample_data"
OUTPUT = Path("demo")

OUTPUT.mkdir(exist_ok=True)
mne.set_log_level("warning")
if not is_compiled():
    print("Compiling for this machine. Only the first run waits for that.", flush=True)

noisy, clean = (iio.imread(SAMPLES / f"astronaut_{name}.png") for name in ("noisy", "clean"))
denoised = denoise_image(noisy)
iio.imwrite(OUTPUT / "before-after.png", np.hstack([noisy, denoised]))
print(f"Photo: {estimate_noise(noisy)}")
print(f"  PSNR {psnr(clean, noisy):.2f} -> {psnr(clean, denoised):.2f} dB")
print(f"  SSIM {ssim(clean, noisy):.3f} -> {ssim(clean, denoised):.3f}")

raw, truth = (mne.io.read_raw(SAMPLES / f"simulated_eeg_{name}_raw.fif") for name in ("noisy", "clean"))
cleaner = eeg.Cleaner().fit(raw)
cleaned = cleaner.apply(raw)
eeg_report(raw, cleaned, summary=cleaner.summary_, title="Simulated EEG").save(OUTPUT / "eeg.html", overwrite=True)
before, after = (snr(truth.get_data("eeg"), each.get_data("eeg")) for each in (raw, cleaned))
print("Simulated EEG:", *str(cleaner.summary_).splitlines(), f"SNR {before:.2f} -> {after:.2f} dB", sep="\n  ")

print(f"Open {OUTPUT / 'before-after.png'} and {OUTPUT / 'eeg.html'}")
