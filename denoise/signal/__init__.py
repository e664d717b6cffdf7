"""Denoising signals of one or many channels."""

from denoise.signal.api import denoise_signal, estimate_signal_noise

__all__ = ["denoise_signal", "estimate_signal_noise"]
