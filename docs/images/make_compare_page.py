"""Make compare-page.jpg: the top of the page for the sample photo, zoomed in. Needs Playwright and Chromium."""

import shutil
import tempfile
from pathlib import Path

import imageio.v3 as iio
from playwright.sync_api import sync_playwright

from denoise import compare

HERE = Path(__file__).parent
SAMPLES = HERE.parents[1] / "sample_data"

noisy, clean = (iio.imread(SAMPLES / f"astronaut_{name}.png") for name in ("noisy", "clean"))
methods = ["pca-balanced", "top-k", "nl-means", "wavelet", "tv", "bilateral", "median"]
result = compare(noisy, methods, reference=clean)

with tempfile.TemporaryDirectory() as folder, sync_playwright() as driver:
    browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_page(viewport={"width": 1100, "height": 900})
    page.goto(result.save(Path(folder, "page.html")).as_uri())
    page.wait_for_selector("body[data-ready]")
    for key in ["+", "+", "ArrowLeft", *["ArrowUp"] * 6]:
        page.press("#main", key)
    page.locator("#main").blur()
    page.locator("#viewer").screenshot(path=HERE / "compare-page.jpg", quality=88)
