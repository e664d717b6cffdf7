"""Figures that show what PCA found and did. Each function takes `ax`, returns the figure and never shows it."""

from denoise.plot.loadings import components
from denoise.plot.noise import noise_by_brightness, noise_by_frequency
from denoise.plot.projection import scores, scree
from denoise.plot.sweep import rank_sweep

__all__ = ["components", "noise_by_brightness", "noise_by_frequency", "rank_sweep", "scores", "scree"]
