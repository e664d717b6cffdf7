"""What the page's picture viewer needs, at a size that opens quickly whatever the photo's."""

from math import ceil, isqrt, sqrt
from typing import Any

import numpy as np

from denoise.plot.pictures import Shown, Window, busiest_window, checked_crop, difference_limit
from denoise.plot.style import brightness_limits
from denoise.report.pages.packing import pack
from denoise.subjects.kinds import ImageSubject
from denoise.subjects.values import difference, middle

_VALUES = 16_000_000  # in all layers together: about 14 MB of page
_LARGEST_DETAIL = 512


def image_view(
    subject: ImageSubject, noisy: Shown, results: list[Shown], reference: Shown | None, featured: int, crop: Any = None
) -> dict[str, Any]:
    """Return every pixel of each version or, for a large picture, an overview and a few details at full size."""
    shown = [noisy, *([reference] if reference else []), *results]
    planes = [middle(subject.values(layer.data)) for layer in shown]
    height, width, channels = planes[0].shape
    featured += len(shown) - len(results) if results else 0
    pixels = _VALUES // (len(shown) * channels)
    chosen = checked_crop(subject, crop)
    tiles: dict[str, tuple[Window, int]] = {"Whole": ((slice(0, height), slice(0, width)), 1)}
    notes = ["The middle plane of the stack is shown."] if len(subject.values(noisy.data)) > 1 else []
    if height * width > pixels:
        stride = ceil(sqrt(height * width / min(pixels // 2, 1_000_000)))
        side = min(isqrt(pixels // 4), _LARGEST_DETAIL)
        tiles["Whole"] = (tiles["Whole"][0], stride)
        tiles["Detail"] = (busiest_window(planes[featured], side), 1)
        tiles["Flat area"] = (busiest_window(planes[featured], side, calmest=True), 1)
        notes.append(
            f"To keep the page small, it holds one pixel in {stride} each way, and all inside the yellow frames."
        )
    if chosen:
        tiles["Your crop"] = (chosen, 1)

    cuts = [[plane[window][::stride, ::stride] for window, stride in tiles.values()] for plane in planes]
    overviews = [cut[0] for cut in cuts]
    low, high = brightness_limits(overviews[1 if reference else 0])
    removed = difference_limit([difference(overviews[0], overview) for overview in overviews[1:]])
    error = difference_limit([difference(overview, overviews[1]) for overview in overviews]) if reference else removed
    finest = min(high - low, 2 * removed, 2 * error) / 256
    step = 1.0 if all(plane.dtype.kind in "iu" for plane in planes) and finest < 4 else 2 ** np.floor(np.log2(finest))

    def layer(version: Shown, cut: list[np.ndarray]) -> dict[str, Any]:
        # Denoised channels rise and fall together; noise does not.
        axes = (2,) if version is noisy else (0, 2)
        packed = [pack(np.moveaxis(tile, -1, 0), step, axes) for tile in cut]
        return {"label": version.label, "score": version.caption, "tiles": packed}

    return {
        "kind": "images",
        "width": width,
        "height": height,
        "channels": channels,
        "tiles": [
            {
                "name": name,
                "x": left.start,
                "y": top.start,
                "stride": stride,
                "width": tile.shape[1],
                "height": len(tile),
            }
            for (name, ((top, left), stride)), tile in zip(tiles.items(), cuts[0], strict=True)
        ],
        "layers": [layer(*pair) for pair in zip(shown, cuts, strict=True)],
        "reference": 1 if reference else None,
        "featured": featured,
        "limits": {"result": (low, high), "removed": (-removed, removed), "error": (-error, error)},
        "digits": 10 if step == 1 else 3,
        "note": " ".join(notes),
    }
