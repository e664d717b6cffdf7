"""The part of a picture or a stack that stands for it in a report."""

from dataclasses import replace

import numpy as np

from denoise.io.images.convert import as_displayed
from denoise.io.images.picture import Extra, Picture


def excerpt(picture: Picture, most_planes: int) -> tuple[np.ndarray, str]:
    """Return neighbouring planes of one channel as they are displayed, and words for them unless they are everything.

    The planes come from the middle of a stack. An animation gives its first frame.
    """
    long = [place for place, axis in enumerate(picture.axes) if axis not in "YXS" and picture.pixels.shape[place] > 1]
    depth = max((place for place in long if picture.axes[place] not in "CE"), default=None)
    index, words = [slice(None)] * len(picture.axes), []
    for place in long:
        length, is_channel = picture.pixels.shape[place], picture.axes[place] in "CE"
        count = min(most_planes, length) if place == depth and not picture.durations else 1
        first = 0 if is_channel or picture.durations else length // 2 - count // 2
        index[place] = slice(first, first + count)
        if count < length:
            name = "channel" if is_channel else "plane" if place == depth else "stack"
            chosen = f"{name} {first + 1}" if count == 1 else f"{name}s {first + 1} to {first + count}"
            words.append(f"{chosen} of {length}")
    planes = as_displayed(replace(picture, pixels=np.asarray(picture.pixels[tuple(index)])))
    if picture.colour == "grey" and Extra.DATA in picture.extras:
        words.append(f"channel 1 of {1 + picture.extras.count(Extra.DATA)}")
    return planes[0] if len(planes) == 1 else planes, ", ".join(words)
