"""Image files in and out, with their bit depth, alpha, colour profile, EXIF, resolution, axes and frames."""

from denoise.io.images.files import read_image, write_image
from denoise.io.images.formats import IMAGE_SUFFIXES
from denoise.io.images.picture import ImageFile, Picture

__all__ = ["IMAGE_SUFFIXES", "ImageFile", "Picture", "read_image", "write_image"]
