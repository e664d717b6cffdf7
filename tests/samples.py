"""Small pictures and metadata for the tests of image files."""

import numpy as np
from PIL import Image, ImageCms
from PIL.ExifTags import GPS, IFD, Base

ICC = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
XMP = b'<x:xmpmeta xmlns:x="adobe:ns:meta/">sample</x:xmpmeta>'


def exif(orientation=6):
    tags = Image.Exif()
    tags[Base.Orientation], tags[Base.Make] = orientation, "Maker"
    tags[IFD.Exif] = {Base.DateTimeOriginal: "2020:01:02 03:04:05", Base.ISOSpeedRatings: 3200}
    tags[IFD.GPSInfo] = {GPS.GPSLatitudeRef: "N"}
    return tags.tobytes()


def scene(height=48, width=64, channels=3):
    """Smooth floats from 40 to 215, unlike any of their own turns and mirror images."""
    rows, columns = np.mgrid[:height, :width]
    planes = [np.sin(rows / (9 + 2 * shift) + shift) + np.cos(columns / 11 + 2 * shift) for shift in range(channels)]
    return (127.5 + 43.75 * np.stack(planes, axis=-1)).squeeze()


def noisy(clean, rng, sigma=12):
    return np.clip(np.rint(clean + rng.normal(0, sigma, clean.shape)), 0, 255).astype(np.uint8)


def error(a, b):
    return float(np.sqrt(np.mean((np.asarray(a, float) - np.asarray(b, float)) ** 2)))
