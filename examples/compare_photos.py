"""Compare image denoisers, with one of your own among them, and save a page and a figure."""

from pathlib import Path

import imageio.v3 as iio
from scipy import ndimage

from denoise import compare
from denoise.report import Knob, Method

SAMPLES = Path(__file__).parents[1] / "sample_data"

noisy, clean = (iio.imread(SAMPLES / f"camera_{name}.png") for name in ("noisy", "clean"))

# A plain function would run as it is. With a knob, it is tuned as the built-in rivals are.
box = Method("Box filter", ndimage.uniform_filter, Knob("size", [1, 3, 5, 7]))
result = compare(noisy, ["pca-balanced", "top-k", "nl-means", box], reference=clean, title="Cameraman, sigma 25")

print(result)
result.save("photos.html", overwrite=True)
result.save("photos.pdf", crop=(190, 90, 160, 160), overwrite=True)
