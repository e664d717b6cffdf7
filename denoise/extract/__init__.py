"""Data to rows and back: image patches, sliding windows and epochs."""

from .epochs import EpochExtractor
from .patches import PatchExtractor
from .windows import WindowExtractor

__all__ = ["EpochExtractor", "PatchExtractor", "WindowExtractor"]
