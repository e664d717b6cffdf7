"""Data to rows and back: image patches, sliding windows and epochs."""

from denoise.extract.epochs import EpochExtractor
from denoise.extract.frames import Frames
from denoise.extract.patches import PatchExtractor
from denoise.extract.windows import WindowExtractor

__all__ = ["EpochExtractor", "Frames", "PatchExtractor", "WindowExtractor"]
