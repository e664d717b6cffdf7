"""Blind `denoise_signal` against rivals that are tuned with the truth in hand.

python -m benchmarks.signal_quality [--seeds 3]
"""

import argparse
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pywt
from scipy.signal import savgol_filter

import denoise
from benchmarks.measure import print_table

LENGTH = 8192


def standard_signals():
    """The eight signals that the method was tuned on. The ECG needs DENOISE_DATA."""
    samples = np.arange(LENGTH)
    signals = {}
    ecg = Path(os.environ.get("DENOISE_DATA", "")) / "files/signals/ecg_mitbih_100.csv"
    if ecg.exists():
        signals["ECG"] = pd.read_csv(ecg)["MLII_mV"].to_numpy()
    else:
        print("Skipping the ECG: DENOISE_DATA does not hold files/signals/ecg_mitbih_100.csv")
    tones = ((1, 0.011), (0.6, 0.037), (0.4, 0.093))
    signals["Three tones"] = sum(size * np.sin(2 * np.pi * frequency * samples) for size, frequency in tones)
    signals["Chirp"] = np.sin(2 * np.pi * (0.002 * samples + 0.04 * samples**2 / LENGTH))
    return signals | wavelab("Doppler", "Bumps", "Blocks", "HeaviSine", "Piece-Regular")


def other_signals():
    """Signals that played no part in tuning."""
    return wavelab("Ramp", "HiSine", "TwoChirp", "QuadChirp", "MishMash", "Piece-Polynomial", "LinChirp", "HypChirps")


def wavelab(*names):
    return {name: pywt.data.demo_signal(name, LENGTH) for name in names}


def wavelet_estimates(noisy, sigma):
    """Fully cycle-spun thresholding, hard and soft, over depths and thresholds."""
    margin = 1024
    padded = np.pad(noisy, (margin, margin + -noisy.size % 512), "symmetric")
    for wavelet in ("db1", "sym8"):
        for level in (3, 5, 7, 9):
            coarse, *details = pywt.swt(padded, wavelet, level, trim_approx=True)
            for mode, factors in (("hard", (2.5, 3, 3.5, 4)), ("soft", (1, 1.5, 2))):
                for factor in factors:
                    kept = [pywt.threshold(detail, factor * sigma, mode) for detail in details]
                    yield pywt.iswt([coarse, *kept], wavelet)[margin : margin + noisy.size]


def savgol_estimates(noisy, sigma):
    for order in (2, 4):
        for window in np.geomspace(7, 801, 20).astype(int) | 1:
            yield savgol_filter(noisy, window, order)


def ssa_estimates(noisy, sigma):
    for window in (32, 128, 512):
        for count in (1, 2, 3, 4, 6, 8, 12, 16, 24, 32):
            yield denoise.denoise_signal(noisy, window=window, n_components=count)


RIVALS = {"wavelets": wavelet_estimates, "Savitzky-Golay": savgol_estimates, "top-k SSA": ssa_estimates}


def score(clean, input_snr, seed):
    sigma = clean.std() / 10 ** (input_snr / 20)
    noisy = clean + np.random.default_rng(seed).normal(0, sigma, clean.size)
    scores = {name: max(denoise.snr(clean, guess) for guess in rival(noisy, sigma)) for name, rival in RIVALS.items()}
    ours = denoise.snr(clean, denoise.denoise_signal(noisy))
    return scores | {"denoise_signal": ours, "margin": ours - max(scores.values())}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3, help="noise draws for each signal")
    seeds = range(100, 100 + parser.parse_args().seeds)
    for title, signals in (("Standard signals", standard_signals()), ("Other signals", other_signals())):
        signals = {name: clean - clean.mean() for name, clean in signals.items()}
        for input_snr in (5, 15):
            draws = {name: pd.DataFrame([score(x, input_snr, seed) for seed in seeds]) for name, x in signals.items()}
            table = pd.DataFrame({name: scores.mean() for name, scores in draws.items()}).T
            table["worst draw"] = [scores["margin"].min() for scores in draws.values()]
            table.loc["Mean"] = table.mean()
            header = [f"{title}, {input_snr} dB in", *table.columns]
            print_table(header, ([name, *(f"{value:.1f}" for value in row)] for name, row in table.iterrows()))
        unharmed = {name: round(denoise.snr(x, denoise.denoise_signal(x)), 1) for name, x in signals.items()}
        print(f"With no noise added, dB between input and output: {unharmed}\n")


if __name__ == "__main__":
    main()
