"""Denoising photos, stacks and multichannel pictures."""

from denoise.image.api import denoise_image, estimate_noise
from denoise.image.filter.kernels import is_compiled
from denoise.image.noise.model import NoiseModel

__all__ = ["NoiseModel", "denoise_image", "estimate_noise", "is_compiled"]
