"""The public photo sets, their halves, and the protocol for adding noise and scoring."""

from pathlib import Path

import numpy as np
from PIL import Image

from denoise import psnr

from .measure import data_folder

REAL_SETS = ("camera/sidd", "camera/renoir", "camera/cc15", "camera/polyu", "microscope/fmd")


def clean_photos(name: str) -> list[np.ndarray]:
    """Return the pictures of Set12 or Kodak24."""
    return [np.array(Image.open(path)) for path in sorted((data_folder() / "gaussian" / name).glob("*.png"))]


def half_of(paths: list[Path], half: int | None) -> list[Path]:
    """Return half 0, on which settings are chosen, half 1, which only confirms them, or all.

    Files alternate, except that SIDD's go five pictures at a time, because neighbours show one scene.
    """
    places = [(int(path.name[:2]) - 1) // 5 if path.parent.name == "sidd" else n for n, path in enumerate(paths)]
    return [path for path, place in zip(paths, places, strict=True) if half in (None, place % 2)]


def real_pairs(name: str, half: int | None = None) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return the noisy shots in a folder, each with its reference."""
    paths = half_of(sorted((data_folder() / name).glob("*_noisy.*")), half)
    references = [path.with_name(path.name.replace("_noisy", "_clean")) for path in paths]
    return [
        (np.array(Image.open(shot)), np.array(Image.open(mean))) for shot, mean in zip(paths, references, strict=True)
    ]


def with_noise(clean: np.ndarray, sigma: float, seed: int = 0) -> np.ndarray:
    """Add white noise as floats, without clipping."""
    return clean + np.random.default_rng(seed).normal(0, sigma, clean.shape)


def score(clean: np.ndarray, estimate: np.ndarray) -> float:
    """Return the PSNR of an estimate clipped to 0-255."""
    return psnr(clean, np.clip(estimate, 0, 255), data_range=255)
