"""Open up what PCA finds in a photo: as one page, and as figures of your own."""

from pathlib import Path

import imageio.v3 as iio
from matplotlib import pyplot

from denoise import PCAProjector, plot
from denoise.extract import PatchExtractor
from denoise.report import explain

SAMPLES = Path(__file__).parents[1] / "sample_data"

noisy, clean = (iio.imread(SAMPLES / f"camera_{name}.png") for name in ("noisy", "clean"))
explain(noisy, reference=clean).save("explained.html", overwrite=True)

projector = PCAProjector(12).fit(PatchExtractor(8, stride=4).extract(noisy))
figure, (left, right) = pyplot.subplots(1, 2, figsize=(11, 4), layout="constrained")
plot.scree(projector, ax=left)
plot.components(projector, ax=right)
figure.savefig("components.png")

plot.rank_sweep(noisy, clean).savefig("rank_sweep.png")
print(f"Kept {projector.n_components_} components; wrote components.png and rank_sweep.png")
