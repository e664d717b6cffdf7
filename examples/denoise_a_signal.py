"""Denoise a signal with no settings, and with textbook top-k PCA for contrast."""

from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd

from denoise import denoise_signal, snr
from denoise.signal import estimate_signal_noise

samples = Path(__file__).resolve().parents[1] / "sample_data"
noisy = pd.read_csv(samples / "signal_noisy.csv", index_col="time")["value"]
clean = pd.read_csv(samples / "signal_clean.csv", index_col="time")["value"]
print(f"Noise sigma: {estimate_signal_noise(noisy):.3f}")

results = {
    "Noisy": noisy,
    "Top 6 components of 32-sample windows": denoise_signal(noisy, window=32, n_components=6),
    "Adaptive": denoise_signal(noisy),
}

figure, axes = plt.subplots(len(results), figsize=(10, 6), sharex=True, sharey=True, layout="constrained")
for panel, (name, result) in zip(axes, results.items(), strict=True):
    title = f"{name}: {snr(clean, result):.1f} dB"
    print(title)
    panel.plot(clean.loc[4:8], color="0.7", linewidth=2.5, label="truth")
    panel.plot(result.loc[4:8], linewidth=0.8)
    panel.set_title(title)
axes[0].legend(loc="upper right")
axes[-1].set_xlabel("time (s)")
figure.savefig("denoised_signal.png", dpi=120)
print("Wrote denoised_signal.png")
