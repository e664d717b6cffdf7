"""The image command as a whole process: its first run, a small picture, and a 12-megapixel JPEG.

python -m benchmarks.photo_command
"""

import tempfile
from functools import partial
from pathlib import Path
from timeit import repeat

import numpy as np
from PIL import Image

from denoise import denoise_image, estimate_noise

from .measure import DENOISE, measure_process, print_table, print_versions
from .photo_sets import real_pairs

FAST = partial(denoise_image, quality="fast")


def main() -> None:
    print_versions()
    with tempfile.TemporaryDirectory() as folder:
        large, small = Path(folder, "large.jpg"), Path(__file__).parents[1] / "sample_data" / "astronaut_noisy.png"
        photo = np.tile(real_pairs("camera/full")[0][0], (2, 2, 1))[:3008, :4000]
        Image.fromarray(photo).save(large, quality=98, subsampling=0)
        runs = {
            "512x512, first run ever": [small],
            "512x512": [small],
            "12 MP JPEG, fast": [large, "--quality", "fast"],
            "12 MP JPEG, fast, sigma given": [large, "--quality", "fast", "--sigma", "8"],
            "12 MP JPEG": [large],
            "12 MP JPEG, sigma given": [large, "--sigma", "8"],
        }
        rows = []
        for label, (source, *options) in runs.items():
            command = [*DENOISE, "image", source, "-o", Path(folder, "out" + source.suffix), "--overwrite", *options]
            cost = measure_process(command, NUMBA_CACHE_DIR=folder)
            rows.append((label, cost.seconds, round(cost.peak_mb)))
        print_table(["Run", "Seconds", "Peak MB"], rows)
    denoise_image(photo[:256, :256], quality="fast")
    measuring, denoising = (min(repeat(partial(call, photo), number=1, repeat=3)) for call in (estimate_noise, FAST))
    print_table(["12 MP, warm", "Seconds"], [("estimate_noise", measuring), ("denoise_image, fast", denoising)])


if __name__ == "__main__":
    main()
