"""Quality against time on photos with white noise, beside the rivals in the same run.

    python -m benchmarks.photos [--plot docs/images/quality-time.png]

Every method is given, or tuned for, the true noise level. Rivals are tuned against the clean picture on a crop.
"""

import argparse
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from skimage import data

from denoise.report.rivals.images import IMAGE_METHODS
from denoise.report.rivals.tuning import best_setting

from .measure import measure, print_table, print_versions
from .photo_sets import clean_photos, score, with_noise

SIGMA = 25
NAMES = ["pca-fast", "pca-balanced", "pca-best", "bm3d", "opencv", "nl-means", "tv", "wavelet", "top-k"]
Row = tuple[str, float, float, float, float | None]


def tuned(name: str, clean: np.ndarray, noisy: np.ndarray) -> partial:
    """Return the method as a function of the noisy picture."""
    method = IMAGE_METHODS[name]
    if method.ours:
        return partial(method.run, sigma=SIGMA)
    if name == "bm3d":
        import bm3d

        return partial(bm3d.bm3d_rgb if clean.ndim == 3 else bm3d.bm3d, sigma_psd=SIGMA)
    crop = np.s_[128:384, 128:384]
    setting = best_setting(
        method.knob.settings(SIGMA), lambda value: -score(clean[crop], method.run(noisy[crop], value))
    )
    return partial(lambda image: method.run(image, setting))


def rows_for(clean: np.ndarray) -> Iterator[Row]:
    """Yield the label, PSNR, wall and CPU seconds on `clean`, and the wall seconds on 5 megapixels of it."""
    noisy = with_noise(clean, SIGMA).astype(np.float32)
    large = with_noise(np.tile(clean, (4, 5, 1)[: clean.ndim]), SIGMA).astype(np.float32)
    for name in NAMES:
        method = IMAGE_METHODS[name]
        if method.missing:
            print(f"{method.label} is left out: {method.missing}")
            continue
        run = tuned(name, clean, noisy)
        run(noisy[:64, :64])
        small = measure(partial(run, noisy), repeat=2 if method.slow else 5)
        seconds = None if method.slow else measure(partial(run, large)).seconds
        yield method.label, score(clean, small.result), small.seconds, small.cpu_seconds, seconds


def draw(tables: dict[str, list[Row]], path: Path) -> None:
    """Plot PSNR against time, with ours joined by a line."""
    figure = Figure(figsize=(11, 4), layout="constrained")
    for axes, (title, rows) in zip(figure.subplots(1, 2), tables.items(), strict=True):
        axes.plot([row[2] for row in rows[:3]], [row[1] for row in rows[:3]], color="C0")
        for (label, decibels, seconds, *_), marker in zip(rows, "osD*^vPXp", strict=False):
            axes.plot(seconds, decibels, marker, color="C0" if label.startswith("PCA") else "0.35", ms=8, label=label)
        axes.set(title=title, xscale="log", xlabel="Wall time (s)", ylabel="PSNR (dB)")
        axes.margins(0.15, 0.1)
        axes.grid(alpha=0.3)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center", frameon=False)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plot", type=Path, default=Path("docs/images/quality-time.png"))
    options = parser.parse_args()
    print_versions("scikit-image")
    pictures = {"Grey, 512x512 (Set12, 08)": clean_photos("Set12")[7], "Colour, 512x512 (astronaut)": data.astronaut()}
    tables = {title: list(rows_for(clean)) for title, clean in pictures.items()}
    for title, rows in tables.items():
        slowest = next((seconds for label, _, seconds, *_ in rows if label == "BM3D"), np.nan)
        header = [title, "PSNR, dB", "Seconds", "CPU seconds", "Seconds on 5.2 MP", "Times BM3D's speed"]
        print_table(header, ((*row, f"{slowest / row[2]:.0f}") for row in rows))
    draw(tables, options.plot)

    print("Two workers against one")
    rows = []
    for name in NAMES[:3]:
        speedups = []
        for tiles in ((1, 1, 1), (4, 5, 1)):
            noisy = with_noise(np.tile(data.astronaut(), tiles), SIGMA).astype(np.float32)
            run = partial(IMAGE_METHODS[name].run, noisy, sigma=SIGMA)
            one, two = (measure(partial(run, workers=count), repeat=5 if tiles[0] == 1 else 1) for count in (1, 2))
            assert np.array_equal(one.result, two.result)
            speedups.append(one.seconds / two.seconds)
        rows.append((IMAGE_METHODS[name].label, *speedups))
    print_table(["Colour", "512x512", "5.2 MP"], rows)


if __name__ == "__main__":
    main()
