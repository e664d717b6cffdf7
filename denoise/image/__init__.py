"""Denoising photos, stacks and multichannel pictures."""

from .denoising import denoise_image, estimate_noise
from .kernels import is_compiled
from .model import NoiseModel

__all__ = ["NoiseModel", "denoise_image", "estimate_noise", "is_compiled"]
