"""The built-in image denoisers. Each takes a picture of any dtype, and settings in the picture's own units."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import ndimage
from skimage import restoration

from denoise.extract.patches import DEFAULT_PATCH_SIZE
from denoise.image import denoise_image
from denoise.report.rivals.methods import Knob, Method, counts, doublings, on_floats
from denoise.subjects.kinds import ImageSubject
from denoise.subjects.values import squeezed


def _by_plane(function: Callable[[np.ndarray, Any], np.ndarray]) -> Callable[..., np.ndarray]:
    """Run a filter on each plane of a stack, as (height, width) or (height, width, 3) floats."""

    @on_floats(ImageSubject)
    def run(planes: np.ndarray, setting: float) -> np.ndarray:
        return np.stack([function(squeezed(plane), setting).reshape(plane.shape) for plane in planes])

    return run


def _on_unit_range(function: Callable[[np.ndarray, float], np.ndarray]) -> Callable[..., np.ndarray]:
    """Bring a plane and its setting to 0-1 and back, for a filter that assumes that range."""

    @_by_plane
    def run(plane: np.ndarray, setting: float) -> np.ndarray:
        low, span = plane.min(), np.ptp(plane)
        return function((plane - low) / span, float(setting / span)) * span + low if span and setting else plane

    return run


def _channel_axis(plane: np.ndarray) -> int | None:
    return -1 if plane.ndim == 3 else None


def _top_k(image: np.ndarray, n_components: int) -> np.ndarray:
    _, height, width, channels = ImageSubject(image).values(image).shape
    side = min(DEFAULT_PATCH_SIZE, height, width)
    return denoise_image(image, n_components=min(n_components, side * side * channels), patch_size=side)


@_on_unit_range
def _nl_means(plane: np.ndarray, sigma: float) -> np.ndarray:
    return restoration.denoise_nl_means(
        plane, patch_size=5, patch_distance=6, h=0.7 * sigma, sigma=sigma, channel_axis=_channel_axis(plane)
    )


@_on_unit_range
def _wavelet(plane: np.ndarray, sigma: float) -> np.ndarray:
    return restoration.denoise_wavelet(
        plane, sigma, "sym4", convert2ycbcr=plane.ndim == 3, channel_axis=_channel_axis(plane)
    )


@_on_unit_range
def _total_variation(plane: np.ndarray, weight: float) -> np.ndarray:
    # scikit-image's stopping rule can fire after three steps, which costs a whole dB.
    return restoration.denoise_tv_chambolle(plane, weight, eps=0, max_num_iter=30, channel_axis=_channel_axis(plane))


@_on_unit_range
def _bilateral(plane: np.ndarray, sigma_color: float) -> np.ndarray:
    # scikit-image's spatial weights are off centre, which blurs sideways unless they are nearly flat.
    return restoration.denoise_bilateral(
        plane, 5, sigma_color, sigma_spatial=10, mode="reflect", channel_axis=_channel_axis(plane)
    )


@_by_plane
def _gaussian(plane: np.ndarray, width: float) -> np.ndarray:
    return ndimage.gaussian_filter(plane, width, axes=(0, 1))


@_by_plane
def _median(plane: np.ndarray, radius: float) -> np.ndarray:
    disc = np.hypot(*np.ogrid[-int(radius) : int(radius) + 1, -int(radius) : int(radius) + 1]) <= radius
    return ndimage.median_filter(plane, footprint=disc, axes=(0, 1))


@_on_unit_range
def _opencv(plane: np.ndarray, h: float) -> np.ndarray:
    import cv2

    # These two take 8 bits only, and colour as BGR.
    levels = np.rint(plane * 255).astype(np.uint8)
    if plane.ndim == 2:
        return cv2.fastNlMeansDenoising(levels, h=255 * h) / np.float32(255)
    return cv2.fastNlMeansDenoisingColored(levels[..., ::-1], h=255 * h, hColor=255 * h)[..., ::-1] / np.float32(255)


@_on_unit_range
def _bm3d(plane: np.ndarray, sigma: float) -> np.ndarray:
    import bm3d

    return (bm3d.bm3d_rgb if plane.ndim == 3 else bm3d.bm3d)(plane, sigma)


def _in_sigmas(name: str, centre: float = 1) -> Knob:
    return Knob(name, doublings(centre / 4, centre * 4), per_sigma=True)


IMAGE_METHODS = {
    "pca-fast": Method("PCA fast", partial(denoise_image, quality="fast"), ours=True),
    "pca-balanced": Method("PCA balanced", partial(denoise_image, quality="balanced"), ours=True),
    "pca-best": Method("PCA best", partial(denoise_image, quality="best"), ours=True),
    "top-k": Method("Textbook top-k", _top_k, Knob("k", counts(48, 1))),
    "nl-means": Method("Non-local means", _nl_means, _in_sigmas("sigma")),
    "wavelet": Method("Wavelets", _wavelet, _in_sigmas("sigma", 1.5)),
    "tv": Method("Total variation", _total_variation, _in_sigmas("weight")),
    "bilateral": Method("Bilateral", _bilateral, _in_sigmas("sigma_color", 1.5)),
    "gaussian": Method("Gaussian filter", _gaussian, Knob("width", doublings(0.25, 4))),
    "median": Method("Median filter", _median, Knob("radius", [1, 1.5, 2, 2.5, 3, 4])),
    "opencv": Method("OpenCV NLM", _opencv, _in_sigmas("h"), needs=("cv2", "opencv-python-headless")),
    "bm3d": Method("BM3D", _bm3d, _in_sigmas("sigma", 1.5), needs=("bm3d", "bm3d"), slow=True),
}
