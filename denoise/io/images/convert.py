"""Fitting an image into a format that cannot hold all of it, and saying what was lost."""

from dataclasses import replace
from io import BytesIO
from typing import Any

import numpy as np
from PIL import ExifTags, Image

from denoise.io.images.formats import Format
from denoise.io.images.picture import Extra, ImageFile, Picture, flip_lab_signs
from denoise.io.images.pillow import parse_exif

_TAG_NAMES = {
    "icc": "the colour profile",
    "cicp": "the wide-gamut or HDR colour tag",
    "exif": "EXIF",
    "xmp": "XMP",
    "dpi": "the resolution",
}


def check_fits(image: ImageFile, target: Format) -> None:
    """Raise ValueError where writing `target` would throw away measurements, not just metadata or precision."""
    picture = image.pictures[0]
    if not target.depths or image.format == target.name:
        return
    if picture.pixels.dtype.kind not in "bu" or picture.pixels.dtype.itemsize > 2:
        problem = f"{picture.pixels.dtype.name} values"
    elif picture.n_frames > 1 and not picture.durations:
        problem = f"a stack of {picture.n_frames} planes"
    elif Extra.DATA in picture.extras or len(picture.extras) > 1:
        problem = f"{picture.length('S')} channels"
    elif (side := max(map(picture.length, "YX"))) > target.longest_side:
        problem = f"a side of {side} pixels"
    else:
        return
    raise ValueError(f"{target.name} cannot hold {problem}. Write .tif, .npy or .zarr instead.")


def convert(image: ImageFile, target: Format) -> ImageFile:
    """Return what `target` can hold of `image`, with a note for each loss."""
    if image.format == target.name:
        return image
    check_fits(image, target)
    pictures, lost, changes = image.pictures, list(image.private), list[str]()
    if len(pictures) > 1 and not target.can_hold("pictures"):
        lost.append(f"{len(pictures) - 1} further picture(s)")
        pictures = pictures[:1]
    for picture in pictures[1:]:
        check_fits(replace(image, pictures=[picture]), target)
    if target.depths:
        pictures = [_fit_pixels(picture, target, lost, changes) for picture in pictures]
    elif target.can_hold("colour"):
        pictures = [_fill_range(picture, changes) for picture in pictures]
    pictures = [_fit_tags(picture, target, lost) for picture in pictures]
    notes = [f"{target.name} cannot hold {change}." for change in dict.fromkeys(changes)]
    if lost:
        notes.append(f"Not kept in {target.name}: {', '.join(dict.fromkeys(lost))}.")
    return ImageFile(target.name, pictures, notes=image.notes + notes)


def as_displayed(picture: Picture) -> np.ndarray:
    """Return every frame upright, as grey or RGB, without alpha."""
    frames = picture.frames()
    colours = _to_grey_or_rgb(picture, frames[..., : frames.shape[-1] - len(picture.extras)])
    colours = upright(colours, picture.exif)
    if colours.dtype == bool:
        colours = colours * np.uint8(255)
    return np.array(colours[..., 0] if colours.shape[-1] == 1 else colours, order="C")


def rescale(values: np.ndarray, old_white: int, new_white: int) -> np.ndarray:
    """Map 0..old_white onto 0..new_white, in the smallest unsigned type."""
    table = np.rint(np.arange(old_white + 1) * (new_white / old_white)).astype(np.min_scalar_type(new_white))
    return values.astype(table.dtype, copy=False) if old_white == new_white else table[values.clip(0, old_white)]


def upright(frames: np.ndarray, exif: bytes | None) -> np.ndarray:
    orientation = parse_exif(exif).get(ExifTags.Base.Orientation)
    frames = frames.swapaxes(1, 2) if orientation in (5, 6, 7, 8) else frames
    return frames[:, :: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1]


def _fit_tags(picture: Picture, target: Format, lost: list[str]) -> Picture:
    dropped: dict[str, Any] = {tag: None for tag in _TAG_NAMES if getattr(picture, tag) and not target.can_hold(tag)}
    exif = parse_exif(picture.exif)
    dpi_in_exif = target.can_hold("exif") and ExifTags.Base.XResolution in exif
    lost += [_TAG_NAMES[tag] for tag in dropped if not (tag == "dpi" and dpi_in_exif)]
    if "exif" in dropped and not target.depths and exif.get(ExifTags.Base.Orientation) in range(2, 9):
        lost.append("the orientation")
    if picture.durations and not target.can_hold("animation"):
        lost.append("the timing of frames")
    if not target.depths and not target.can_hold("colour") and picture.colour not in ("grey", "RGB"):
        lost.append(f"the mark that the values are {picture.colour}")
    return replace(picture, native=None, **dropped)


def _fill_range(picture: Picture, changes: list[str]) -> Picture:
    """Few programs open a TIFF of 10 or 12 bits, and with the values as they are one of 16 would look black."""
    full = replace(picture, white=None)
    if not picture.white or picture.white == full.top:
        return full
    changes.append(f"a white of {picture.white}, so the values are scaled to {full.top}")
    return replace(full, pixels=rescale(picture.pixels, picture.white, full.top))


def _fit_pixels(picture: Picture, target: Format, lost: list[str], changes: list[str]) -> Picture:
    """Bring the frames, colours, alpha and depth within what a format for display can hold."""
    frames, white, colour, icc = np.asarray(picture.frames()), picture.top, picture.colour, picture.icc
    frames = frames.view(np.uint8) if frames.dtype == bool else frames
    if len(frames) > 1 and not target.can_hold("animation"):
        lost.append(f"{len(frames) - 1} further frame(s)")
        frames = frames[:1]
    if not target.can_hold("exif"):
        frames = upright(frames, picture.exif)
    colours, alpha = np.split(frames, [frames.shape[-1] - len(picture.extras)], axis=-1)
    if Extra.PREMULTIPLIED_ALPHA in picture.extras:
        colours = np.rint(colours * (np.float32(white) / np.maximum(alpha, 1))).clip(0, white).astype(colours.dtype)
    if not target.can_hold(colour) and colour not in ("grey", "RGB"):
        colours = _to_grey_or_rgb(picture, colours)
        if colour in ("CMYK", "Lab"):
            changes.append(f"{colour}, so the colours are converted to sRGB")
            icc = None
        colour = "grey" if colour == "inverted grey" else "RGB"
    if colour == "grey" and not target.can_hold("grey"):
        colours, colour = colours.repeat(3, axis=-1), "RGB"
        lost += ["the grey profile"] * bool(icc)
        icc = None
    if alpha.size and not target.can_hold("alpha"):
        if (alpha < white).any():
            changes.append("transparency, so the picture is laid on white")
            paper = 0 if colour == "CMYK" else white
            colours = np.rint(paper + (colours - np.float32(paper)) * (alpha / np.float32(white))).astype(colours.dtype)
        alpha = alpha[..., :0]
    bits = white.bit_length()
    depth = min((depth for depth in target.depths if depth >= bits), default=max(target.depths))
    if depth != bits:
        changes.append(f"{bits} bits, so the values are scaled to {depth}")
    fitted = Picture.from_frames(rescale(np.concatenate([colours, alpha], axis=-1), white, 2**depth - 1))
    return replace(
        picture,
        pixels=fitted.pixels,
        axes=fitted.axes,
        colour=colour,
        extras=(Extra.ALPHA,) * alpha.shape[-1],
        white=2**depth - 1,
        icc=icc,
    )


def _to_grey_or_rgb(picture: Picture, colours: np.ndarray) -> np.ndarray:
    """Convert (frames, rows, columns, colours), keeping the range of values."""
    if picture.colour in ("grey", "RGB") or colours.dtype.kind not in "bu":
        return colours[..., :3]
    if picture.colour == "inverted grey":
        return (picture.top - colours).astype(colours.dtype)
    from PIL import ImageCms

    converted = []
    for frame in rescale(flip_lab_signs(colours) if picture.colour == "Lab" else colours, picture.top, 255):
        bands = [Image.fromarray(np.ascontiguousarray(band)) for band in np.moveaxis(frame, -1, 0)]
        image = Image.merge("LAB" if picture.colour == "Lab" else picture.colour, bands)
        if picture.colour == "CMYK" and picture.icc:
            profiles = BytesIO(picture.icc), ImageCms.createProfile("sRGB")
            image = ImageCms.profileToProfile(image, *profiles, outputMode="RGB") or image
        converted.append(np.asarray(image.convert("RGB")))
    return rescale(np.stack(converted), 255, picture.top)
