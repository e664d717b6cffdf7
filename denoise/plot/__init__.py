"""Figures that show what PCA found and did. Each function takes `ax`, returns the figure and never shows it."""

from .loadings import components
from .noise import noise_by_brightness, noise_by_frequency
from .projection import scores, scree
from .sweep import rank_sweep

__all__ = ["components", "noise_by_brightness", "noise_by_frequency", "rank_sweep", "scores", "scree"]
