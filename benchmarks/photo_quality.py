"""Mean PSNR on the public sets: white noise, real noise, shot noise, and pictures that need no denoising.

python -m benchmarks.photo_quality [white] [order] [real] [blind] [shot] [harm] [light]
"""

import sys
from collections.abc import Callable
from functools import partial

import numpy as np
from PIL import Image
from scipy import ndimage
from skimage import data

from denoise import denoise_image
from denoise.dsp.counts import restore, stabilise

from .measure import data_folder, print_table, print_versions
from .photo_sets import REAL_SETS, clean_photos, half_of, real_pairs, score, with_noise

QUALITIES = ("fast", "balanced", "best")


def scores(photos: list[np.ndarray], sigma: float, denoiser: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    return np.array([score(clean, denoiser(with_noise(clean, sigma, seed))) for seed, clean in enumerate(photos)])


def given(photos: list[np.ndarray], sigma: float, quality: str) -> np.ndarray:
    return scores(photos, sigma, partial(denoise_image, sigma=sigma, quality=quality))


def white() -> None:
    """Known sigma. The even-numbered pictures and scikit-image's had no part in tuning."""
    import bm3d

    grey, colour = clean_photos("Set12"), clean_photos("Kodak24")
    rows = [
        (quality, *(given(grey, sigma, quality).mean() for sigma in (15, 25, 50)), given(colour, 25, quality).mean())
        for quality in QUALITIES
    ]
    print_table(["Quality", "Set12, 15", "Set12, 25", "Set12, 50", "Kodak24, 25"], rows)
    samples = [getattr(data, name)() for name in ("camera", "moon", "coins", "brick", "grass", "coffee", "chelsea")]
    sets = {"Set12, odd (tuned on)": grey[::2], "Set12, even": grey[1::2], "Kodak24, even": colour[1::2]}
    rows = []
    for name, photos in (sets | {"scikit-image": samples}).items():
        crops = [photo[:256, :256] for photo in photos]
        rival = scores(crops, 25, lambda noisy: (bm3d.bm3d_rgb if noisy.ndim == 3 else bm3d.bm3d)(noisy, 25))
        margins = [given(crops, 25, quality) - rival for quality in QUALITIES]
        rows.append((name, *(f"{margin.mean():+.2f} ({margin.min():+.2f})" for margin in margins)))
    print_table(["Over BM3D at sigma 25: mean (worst)", *QUALITIES], rows)


def order() -> None:
    """The three qualities from little noise to much, on pictures that had no part in tuning."""
    sets = clean_photos("Set12")[1::2], [photo[:256, :256] for photo in clean_photos("Kodak24")[1::2]]
    rows = (
        (
            sigma,
            *(" / ".join(f"{given(photos, sigma, quality).mean():.2f}" for quality in QUALITIES) for photos in sets),
        )
        for sigma in (5, 10, 25, 50, 75)
    )
    print_table(["Sigma", "Grey: fast / balanced / best", "Colour"], rows)


def real() -> None:
    """Real noise, with no argument but the quality. Settings were chosen on the first half of each set."""
    rows = []
    for name in REAL_SETS:
        halves = [
            np.array(
                [
                    [score(clean, noisy), *(score(clean, denoise_image(noisy, quality=q)) for q in QUALITIES)]
                    for noisy, clean in real_pairs(name, half)
                ]
            )
            for half in (0, 1)
        ]
        both = np.concatenate(halves)
        weak = np.count_nonzero((both[:, 0] < 36) & (both[:, 2] < both[:, 0] + 1))
        rows.append((name, *both.mean(axis=0), *(half[:, 2].mean() for half in halves), f"{weak} of {len(both)}"))
    print_table(
        ["Set", "Noisy", *QUALITIES, "balanced, first half", "second half", "Under 36 dB, gaining under 1"], rows
    )


def blind() -> None:
    """What it costs not to know sigma."""
    sets = clean_photos("Set12"), clean_photos("Kodak24")[1::2]
    losses = (
        (sigma, [scores(photos, sigma, denoise_image) - given(photos, sigma, "balanced") for photos in sets])
        for sigma in (10, 25, 50)
    )
    rows = ((sigma, *(f"{loss.mean():+.2f} ({loss.min():+.2f})" for loss in both)) for sigma, both in losses)
    print_table(["Sigma", "Blind less given, Set12: mean (worst)", "Kodak24, even"], rows)


def shot() -> None:
    """Blind on Poisson-Gaussian noise, against BM3D with an Anscombe transform that knows the parameters."""
    import bm3d

    rows = []
    for photons, read_noise in ((5, 0.3), (30, 1), (200, 2)):
        margins = []
        for clean in [photo[:256, :256] for photo in clean_photos("Set12")[1::2] + clean_photos("Kodak24")[1::8]]:
            rng = np.random.default_rng(0)
            counts = rng.poisson(clean / 255 * photons) + rng.normal(0, read_noise, clean.shape)
            roots = (bm3d.bm3d_rgb if clean.ndim == 3 else bm3d.bm3d)(stabilise(counts, 1, -(read_noise**2)), 1)
            ours, theirs = denoise_image(counts), restore(roots, 1, -(read_noise**2))
            margins.append(score(clean, ours * 255 / photons) - score(clean, theirs * 255 / photons))
        rows.append((photons, *(f"{np.mean(part):+.2f} ({min(part):+.2f})" for part in (margins[:6], margins[6:]))))
    print_table(["Photons at white", "Over BM3D, grey: mean (worst)", "Colour"], rows)


def harm() -> None:
    """How close a picture with no added noise stays to itself."""
    paths = sorted((data_folder() / "clean").iterdir())
    sets = {
        f"clean, {name} half": [np.array(Image.open(path)) for path in half_of(paths, half)]
        for half, name in enumerate(("first", "second"))
    }
    sets |= {name: clean_photos(name) for name in ("Kodak24", "Set12")}
    results = {
        name: np.array([score(photo, denoise_image(photo)) for photo in photos]) for name, photos in sets.items()
    }
    rows = (
        (name, len(each), int(np.isinf(each).sum()), int(np.sum(each < 40)), each.min())
        for name, each in results.items()
    )
    print_table(["Set", "Pictures", "Unchanged", "Under 40 dB", "Worst"], rows)


def light() -> None:
    """The share of its light that a spot keeps, on a background of 20 photons, and that a picture of counts keeps."""
    rng, points, rows = np.random.default_rng(0), np.zeros((512, 512)), []
    points[16::32, 16::32] = 1
    for width in (0.7, 1, 1.5, 2):
        aperture, kept = ndimage.distance_transform_edt(points == 0) <= max(2.5 * width, 2), []
        for photons in (5 * np.sqrt(20) * 2 * np.pi * width**2, 5 * np.sqrt(20 * 4 * np.pi) * width, 100):
            counts = rng.poisson(20 + photons * ndimage.gaussian_filter(points, width))
            kept.append(np.sum(denoise_image(counts)[aperture] - 20) / np.sum(counts[aperture] - 20))
        rows.append((width, *kept))
    print_table(["Spot's sigma, pixels", "Peak at 5 times the noise", "Matched filter at 5 times", "100 photons"], rows)
    scene = data.camera() / data.camera().mean()
    shots = {photons: rng.poisson(scene * photons).astype(np.uint16) for photons in (0.1, 0.3, 0.5, 2, 20)}
    print_table(
        ["Photons a pixel", "Light kept"], ((n, f"{denoise_image(x).sum() / x.sum():.3f}") for n, x in shots.items())
    )


if __name__ == "__main__":
    print_versions()
    for section in (white, order, real, blind, shot, harm, light):
        if section.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            section()
