"""The public photo sets, and the protocol for adding noise and scoring."""

import numpy as np
from PIL import Image

from denoise import psnr

from .measure import data_folder


def clean_photos(name: str) -> list[np.ndarray]:
    """Return the pictures of Set12 or Kodak24."""
    return [np.array(Image.open(path)) for path in sorted((data_folder() / "gaussian" / name).glob("*.png"))]


def camera_pairs(name: str) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return the noisy shots of cc15, polyu or full, each with its averaged reference."""
    paths = sorted((data_folder() / "camera" / name).glob("*_noisy.*"))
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
