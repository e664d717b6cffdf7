"""Make before-after.png: the sample photo (NASA, public domain), and what `denoise_image` makes of it unaided."""

from pathlib import Path

import imageio.v3 as iio
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from denoise import denoise_image, psnr

HERE = Path(__file__).parent
SAMPLES = HERE.parents[1] / "sample_data"
LEFT, TOP, SIDE, ZOOM = 186, 72, 80, 3
GAP, HEADER, DPI = 12, 40, 100

noisy, clean = (iio.imread(SAMPLES / f"astronaut_{name}.png") for name in ("noisy", "clean"))
size, inset = len(noisy), SIDE * ZOOM
width, height = 2 * size + GAP, size + HEADER
figure = Figure(figsize=(width / DPI, height / DPI), dpi=DPI)
panels = {"Noisy, sigma 25": noisy, "denoise_image(photo)": denoise_image(noisy)}

for index, (label, image) in enumerate(panels.items()):
    # Whole pixels throughout, so that nothing is smoothed by drawing it.
    shown = image.copy()
    shown[-inset:, -inset:] = image[TOP : TOP + SIDE, LEFT : LEFT + SIDE].repeat(ZOOM, axis=0).repeat(ZOOM, axis=1)
    ax = figure.add_axes((index * (size + GAP) / width, 0, size / width, size / height), xticks=[], yticks=[])
    ax.imshow(shown, interpolation="nearest")
    ax.set_frame_on(False)
    for corner, side in (((LEFT, TOP), SIDE), ((size - inset, size - inset), inset - 1)):
        ax.add_patch(Rectangle(corner, side, side, fill=False, color="white", linewidth=1.5))
    ax.set_title(f" {label}", loc="left", size=14, pad=9)
    ax.set_title(f"PSNR {psnr(clean, image):.1f} dB ", loc="right", size=14, pad=9, color="#5b6575")

figure.savefig(HERE / "before-after.png", pil_kwargs={"optimize": True})
