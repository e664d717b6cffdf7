"""TIFF, BigTIFF, ImageJ and OME-TIFF. A copy has the same pages, in the same order, each with its own tags."""

from denoise.io.images.codecs.tiff.reader import read
from denoise.io.images.codecs.tiff.writer import write

__all__ = ["read", "write"]
