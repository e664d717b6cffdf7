"""HEIF and HEIC at 8, 10 or 12 bits, through the optional pillow-heif."""

import re
from pathlib import Path

import numpy as np

from denoise.io.images import pillow
from denoise.io.images.picture import Extra, ImageFile, Picture, check_size, unusual_cicp

try:
    import pillow_heif
except ImportError:
    raise ImportError("HEIC and HEIF files need pillow-heif: pip install 'pca-denoise[heif]'") from None

_COPIED = (
    "metadata",
    "thumbnails",
    "tiling",
    "pixel_aspect_ratio",
    "icc_profile_type",
    "content_light_level",
    "mastering_display_colour_volume",
    "ambient_viewing_environment",
)


def read(path: Path) -> ImageFile:
    try:
        return _read(path)
    except RuntimeError as error:
        # A cropped picture may be coded far larger than it says. libheif then applies a limit just above ours.
        if size := re.search(r"Image size (\d+)x(\d+) exceeds", str(error)):
            check_size(*map(int, size.groups()))
        raise


def _read(path: Path) -> ImageFile:
    file = pillow_heif.open_heif(path, convert_hdr_to_8bit=False, hdr_to_16bit=False)
    check_size(sum(image.size[0] * image.size[1] for image in file))
    images = sorted(file, key=lambda image: not image.info["primary"])
    has_maps = any(image.info["depth_images"] or image.info.get("aux") for image in images)
    notes = ["Not kept: the HDR gain map, depth map or mattes, which cannot be written."] * has_maps
    return ImageFile("HEIF", [_decode(image) for image in images], notes=notes)


def write(image: ImageFile, path: Path) -> None:
    file = pillow_heif.HeifFile()
    for picture in image.pictures:
        frame, bits = picture.frames()[0], picture.top.bit_length()
        alpha = "a" if Extra.PREMULTIPLIED_ALPHA in picture.extras else "A" * len(picture.extras)
        mode = ("L" if picture.colour == "grey" else "RGB") + alpha + f";{bits}" * (bits > 8)
        primaries, transfer = picture.cicp or (1, 13)
        colours = {"color_primaries": primaries, "transfer_characteristics": transfer}
        added = file.add_frombytes(mode, frame.shape[1::-1], frame.tobytes())
        added.info |= pillow.options_for(pillow.with_valid_orientation(picture)) | (picture.native or {})
        added.info |= {"bit_depth": bits, "nclx_profile": colours | {"matrix_coefficients": 6, "full_range_flag": 1}}
    # One quality serves colour and alpha, and only -1, lossless, keeps alpha exact. 75 is as close as JPEG at 95.
    quality = -1 if any(picture.extras for picture in image.pictures) else 75
    file.save(path, quality=quality, chroma=444, primary_index=0, enc_params={"preset": "ultrafast"})


def _decode(image: pillow_heif.HeifImage) -> Picture:
    pixels = np.atleast_3d(np.array(image))[None]
    pillow_heif.set_orientation(image.info)  # The decoder has turned the pixels; the tag must not turn them again.
    colours = image.info.get("nclx_profile", {})
    return Picture.from_frames(
        pixels,
        extras=(Extra.PREMULTIPLIED_ALPHA if image.premultiplied_alpha else Extra.ALPHA,) * image.has_alpha,
        white=2 ** image.info["bit_depth"] - 1,
        cicp=unusual_cicp(colours.get("color_primaries", 1), colours.get("transfer_characteristics", 13)),
        native={name: image.info[name] for name in _COPIED if name in image.info},
        **pillow.tags_of(image.info),
    )
