"""How fairly `compare` tunes its rivals, how long it takes, and how large its pages grow.

python -m benchmarks.comparing [tuning] [command] [pages]
"""

import shutil
import sys
import tempfile
import time
from pathlib import Path

import imageio.v3 as iio
import mne
import numpy as np
from skimage import data

from denoise import compare, psnr
from denoise.report import eeg_report
from denoise.report.rivals.images import IMAGE_METHODS
from denoise.report.rivals.tuning import best_setting

from .measure import DENOISE, data_folder, measure, measure_process, print_table, print_versions

SAMPLES = Path(__file__).parents[1] / "sample_data"
RIVALS = [name for name, method in IMAGE_METHODS.items() if method.knob and not method.slow and not method.missing]


def tuning():
    """The dB that rivals lose against tuning on the whole picture with the truth in hand."""
    rng, folder = np.random.default_rng(0), data_folder()
    grey = [iio.imread(path) for path in sorted((folder / "gaussian/Set12").iterdir())[9:12]]
    shots = sorted((folder / "camera/cc15").glob("*_clean.png"))[::6]
    sets = {
        "Set12 10-12, sigma 25": [(np.clip(c + rng.normal(0, 25, c.shape), 0, 255).astype(np.uint8), c) for c in grey],
        "CC15 1, 7, 13": [(iio.imread(str(path).replace("_clean", "_noisy")), iio.imread(path)) for path in shots],
    }
    lines = []
    for name, pairs in sets.items():
        losses = np.hstack([_losses(*pair) for pair in pairs])
        lines.append([name, *(f"{loss.mean():.2f} (worst {loss.max():.2f})" for loss in losses)])
    print_table(["Pictures", "With a reference", "Self-supervised"], lines)


def _losses(noisy, clean):
    def ideal(method):
        settings = method.knob.settings(np.std(noisy - clean.astype(float)))
        return psnr(clean, method.run(noisy, best_setting(settings, lambda s: -psnr(clean, method.run(noisy, s)))))

    best = np.array([ideal(IMAGE_METHODS[name]) for name in RIVALS])
    results = [compare(noisy, RIVALS, reference=reference) for reference in (clean, None)]
    return np.array([best - [psnr(clean, row.output) for row in result.rows] for result in results])


def command():
    """`denoise compare` on a 512x512 colour photo as a whole process, once the kernels are compiled."""
    lines = []
    with tempfile.TemporaryDirectory() as folder:
        start = [*DENOISE, "compare", str(SAMPLES / "astronaut_noisy.png"), "-o", f"{folder}/page.html", "--overwrite"]
        measure_process([*start, "--methods", "pca-fast"])
        for name, more in {"given": ["--reference", str(SAMPLES / "astronaut_clean.png")], "none": []}.items():
            cost = measure_process([*start, *more])
            lines.append([name, f"{cost.seconds:.1f}", f"{cost.cpu_seconds:.1f}", f"{cost.peak_mb:.0f}"])
    print_table(["Reference", "Seconds", "CPU seconds", "Peak MB"], lines)


def pages():
    """The size of pages, and the time to write and to open them. Cheap filters stand in for the methods."""
    rng = np.random.default_rng(0)
    photo = np.tile(data.astronaut(), (8, 12, 1))[:4000, :6000]
    samples = rng.standard_normal((64, 3600 * 500)) * 1e-5
    hour = mne.io.RawArray(samples, mne.create_info(64, 500, "eeg"), verbose="error")
    cleaned = hour.copy().filter(None, 40, verbose="error")
    blends = {f"blend {n}": lambda image, n=n: image // 2 + np.roll(image, n, axis=1) // 2 for n in range(1, 12)}
    makers = {
        "512x512 photo, 11 methods": lambda: compare(photo[:512, :512], blends, add_noise=10),
        "24-megapixel photo, 11 methods": lambda: compare(photo + rng.integers(0, 9, photo.shape, np.uint8), blends),
        "An hour of 64 channels at 500 Hz": lambda: eeg_report(hour, cleaned),
    }
    lines = []
    with tempfile.TemporaryDirectory() as folder:
        for name, make in makers.items():
            result, path = make(), Path(folder, "page.html")
            cost = measure(lambda result=result, path=path: result.save(path, overwrite=True))
            lines.append([name, f"{path.stat().st_size / 1e6:.1f}", f"{cost.seconds:.1f}", _opening(path)])
    print_table(["Page", "MB", "Seconds to write", "Seconds to open"], lines)


def _opening(path):
    from playwright.sync_api import sync_playwright

    if not (program := shutil.which("chromium")):
        return "no Chromium"
    with sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=program).new_page()
        start = time.perf_counter()
        page.goto(path.as_uri())
        page.wait_for_selector("body[data-ready]")
        return f"{time.perf_counter() - start:.1f}"


if __name__ == "__main__":
    parts = {part.__name__: part for part in (tuning, command, pages)}
    print_versions("scikit-image", "mne")
    for part in sys.argv[1:] or parts:
        parts[part]()
