"""Denoising what a file holds: which axes are a stack and which are channels, and which values must not change."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from denoise.arrays import is_lazy, working_dtype
from denoise.extract.layout import ImageLayout
from denoise.image import NoiseModel, denoise_image
from denoise.image.measuring import sample_noise, sample_tiles
from denoise.image.rounding import round_like
from denoise.io.images.picture import Extra, ImageFile, Picture, flip_lab_signs
from denoise.progress import Report, share_of

_CHANNEL_AXES = "SCE"  # Samples, channels and wavelengths: the first that a picture has is denoised jointly.
_NEXT_TO_NOTHING = 0.05  # of the mean step from pixel to pixel


def denoise_pictures(image: ImageFile, progress: Report, **options: Any) -> tuple[ImageFile, list[str]]:
    """Denoise every picture with the options of `denoise_image`, and say what noise each had."""
    pictures, found = [], list[str]()
    for number, picture in enumerate(image.pictures):
        # A reduced copy has less noise than the level that the user gave for the picture.
        own = options | {"sigma": None} if picture.reduced else options
        pictures.append(_denoise_picture(picture, found, share_of(progress, number, len(image.pictures)), own))
    return replace(image, pictures=pictures), found


def _denoise_picture(picture: Picture, found: list[str], progress: Report, options: dict[str, Any]) -> Picture:
    if picture.pixels.dtype == bool or picture.white == 1:
        found.append("black and white only, so left as it is")
        return picture
    arranged, order, n_apart = _arranged(picture)
    parts = list(_parts(arranged, n_apart))
    cleaned = [
        _denoise_part(part, picture, found, share_of(progress, number, len(parts)), options)
        for number, part in enumerate(parts)
    ]
    joined = _join(cleaned, arranged.shape[:n_apart])
    pixels = (joined if joined.ndim == len(order) else joined[..., 0]).transpose(np.argsort(order).tolist())
    return replace(picture, pixels=pixels)


def _arranged(picture: Picture) -> tuple[Any, list[int], int]:
    """Return the pixels as (parts..., stack..., rows, columns, channels), the axes' order, and how many part them."""
    channels = next((axis for axis in _CHANNEL_AXES if picture.length(axis) > 1), None)
    separate = _CHANNEL_AXES + "I" * ("I" in picture.axes and not _pages_are_alike(picture))
    apart = [
        place
        for place, (axis, length) in enumerate(zip(picture.axes, picture.pixels.shape, strict=True))
        if axis not in ("Y", "X", channels) and (axis in separate or length == 1)
    ]
    last = [picture.axes.index(axis) for axis in "YX" + (channels or "")]
    order = apart + [place for place in range(len(picture.axes)) if place not in apart + last] + last
    arranged = picture.pixels.transpose(order)
    return arranged if channels else arranged[..., None], order, len(apart)


def _data_channels(part: Any, picture: Picture) -> list[int]:
    extras = [Extra.DATA] * (part.shape[-1] - len(picture.extras)) + list(picture.extras)
    return [channel for channel, extra in enumerate(extras) if extra == Extra.DATA]


def _parts(array: Any, n_axes: int) -> Iterator[Any]:
    return (array[index] for index in np.ndindex(array.shape[:n_axes]))


def _join(parts: list[Any], shape: tuple[int, ...]) -> Any:
    return np.stack(parts).reshape(*shape, *parts[0].shape) if shape else parts[0]


def _pages_are_alike(picture: Picture) -> bool:
    """Tell a stack from the pages of a document or an album, which TIFF stores alike but which share no noise."""
    height, width = picture.length("Y") // 8, picture.length("X") // 8
    if is_lazy(picture.pixels) or min(height, width) < 2:
        return True
    frames = picture.frames()
    # Means of 8x8 pixels have little noise left, and planes of one specimen agree on them.
    blocks = frames[:, : 8 * height, : 8 * width].reshape(len(frames), height, 8, width, 8, -1)
    coarse = np.nan_to_num(blocks.mean(axis=(2, 4, 5))).reshape(len(frames), -1)
    coarse -= coarse.mean(axis=1, keepdims=True)
    sizes = np.linalg.norm(coarse, axis=1)
    return bool(np.einsum("ij,ij->", coarse[1:], coarse[:-1]) >= 0.5 * sizes[1:] @ sizes[:-1])


def _denoise_part(part: Any, picture: Picture, found: list[str], progress: Report, options: dict[str, Any]) -> Any:
    """Denoise (stack..., rows, columns, channels), leaving alpha exactly as it is."""
    data, n_samples = _data_channels(part, picture), part.shape[-1]
    colours = part if len(data) == n_samples else part[..., data]
    if picture.colour == "Lab":
        cleaned = flip_lab_signs(_denoise(flip_lab_signs(colours), picture, found, progress, options))
    else:
        cleaned = _denoise(colours, picture, found, progress, options)
    if picture.white:
        cleaned = np.minimum(cleaned, picture.white)
    if Extra.PREMULTIPLIED_ALPHA in picture.extras:  # A colour above its alpha would glow.
        alpha = picture.extras.index(Extra.PREMULTIPLIED_ALPHA) - len(picture.extras)
        cleaned = np.minimum(cleaned, np.maximum(colours, part[..., [alpha]]))
    if len(data) < n_samples:
        samples = [cleaned[..., data.index(place)] if place in data else part[..., place] for place in range(n_samples)]
        cleaned = np.stack(samples, axis=-1)
    return cleaned.astype(part.dtype, copy=False)


def _denoise(colours: Any, picture: Picture, found: list[str], progress: Report, options: dict[str, Any]) -> Any:
    values, channel_axis = _as_image(colours, picture)
    # A lazy array is computed as it is written, which is where threads and progress then apply.
    how = {"workers": None} if is_lazy(values) else {"progress": progress}
    cleaned = denoise_image(values, **(options | how), channel_axis=channel_axis)
    found.append(_account(values, cleaned, channel_axis, options))
    cleaned = cleaned[..., None] if channel_axis is None else cleaned
    if picture.missing is None:
        return cleaned
    if is_lazy(cleaned):
        return cleaned.map_blocks(_as_stored, colours.rechunk(cleaned.chunks), picture.missing, dtype=colours.dtype)
    return _as_stored(cleaned, colours, picture.missing)


def _as_image(colours: Any, picture: Picture) -> tuple[Any, Any]:
    """Return the array and the `channel_axis` that `denoise_image` takes, with NaN where data is missing."""
    n_channels = colours.shape[-1]
    values = colours[..., 0] if n_channels == 1 else colours
    if picture.missing is not None:
        values = np.where(values == picture.missing, np.nan, values.astype(working_dtype(values.dtype)))
    return values, None if n_channels == 1 else "auto" if picture.colour == "RGB" and n_channels == 3 else -1


def _as_stored(cleaned: np.ndarray, colours: np.ndarray, missing: float) -> np.ndarray:
    rounded = round_like(np.moveaxis(cleaned, -1, 0), np.moveaxis(colours, -1, 0), colours.dtype)
    stored = np.where(np.isnan(cleaned), colours, np.moveaxis(rounded, 0, -1))
    # A valid pixel that lands on the mark takes one step back towards its old value.
    old = colours[landed := (stored == missing) & (colours != missing)]
    step = np.nextafter(stored[landed], old) if old.dtype.kind == "f" else missing + np.sign(old - missing)
    stored[landed] = step
    return stored


def _account(values: Any, cleaned: Any, channel_axis: Any, options: dict[str, Any]) -> str:
    """Say what noise there was, and say so if next to nothing was removed."""
    if options.get("n_components") is not None:
        return f"textbook PCA, n_components {options['n_components']}"
    planes, sigma = ImageLayout.of(values.shape, channel_axis).planes, options.get("sigma")
    noise = sample_noise(planes(values)) if sigma is None else sigma
    text = str(noise) if isinstance(noise, NoiseModel) else f"noise sigma {noise:g}"
    if sigma is not None:
        text += ", as given"
    if is_lazy(values):
        unchanged = getattr(noise, "sigma", noise) == 0
    else:
        before, after = (sample_tiles(planes(each)).astype(float) for each in (values, cleaned))
        unchanged = np.nansum(np.abs(after - before)) <= _NEXT_TO_NOTHING * np.nansum(np.abs(np.diff(before)))
    return f"{text}; next to nothing was removed" if unchanged else text


def noise_of(image: ImageFile) -> NoiseModel:
    """Measure the first part of a file that `denoise_pictures` would denoise as one."""
    picture = image.pictures[0]
    arranged, _, n_apart = _arranged(picture)
    colours = next(_parts(arranged, n_apart))
    colours = colours[..., _data_channels(colours, picture)]
    values, channel_axis = _as_image(flip_lab_signs(colours) if picture.colour == "Lab" else colours, picture)
    return sample_noise(ImageLayout.of(values.shape, channel_axis).planes(values))
