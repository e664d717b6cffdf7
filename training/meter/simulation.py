"""One training picture: a scene, a source of noise, and what happens to pictures afterwards."""

import cv2
import matplotlib
import numpy as np

from denoise.dsp.gaps import fill_gaps
from denoise.image.colour import OPPONENT
from denoise.image.noise.cells import CELL
from denoise.image.noise.network import TRAITS

from . import drawings, photos, sensors
from .sensors import Exposure
from .specimens import night_sky, specimen
from .tools import Dice, blurred, in_bytes, like, luma_of, resized

_MARGIN = 16
_PHOTOS = {photos.photo: 44, photos.objects: 26, photos.busy_photo: 9, photos.textured: 13, photos.tissue: 2}
_PHOTOS[night_sky] = 2
_DRAWINGS = {drawings.chart: 10, drawings.screen: 4, drawings.heat_map: 5, drawings.small_print: 2, drawings.pattern: 1}
_HARD_TO_SPARE = {photos.photo: 12, photos.objects: 3, photos.busy_photo: 25, photos.textured: 35, photos.tissue: 12}
_SAMPLINGS = [getattr(cv2, f"IMWRITE_JPEG_SAMPLING_FACTOR_{name}") for name in (420, 420, 422, 444)]


def _editing(dice, sharpen, rescale, compress, grey=0.12):
    """Return what software does to a picture of 0 to 1, each step with the given chance."""
    amount, radius = dice.chance(sharpen) * dice.ratio(0.2, 2), dice.ratio(0.6, 2)
    scale = dice.ratio(0.75, 1.8) if dice.chance(rescale) else 1
    quality = dice.pick([75, dice.integers(55, 95), dice.integers(88, 100)]) if dice.chance(compress) else 0
    options = [cv2.IMWRITE_JPEG_QUALITY, int(quality), cv2.IMWRITE_JPEG_SAMPLING_FACTOR, dice.pick(_SAMPLINGS)]
    grey, in_floats = dice.chance(grey), not quality and dice.chance(0.1)

    def edited(picture):
        side, luma = len(picture), luma_of(picture)
        picture = luma if grey else picture
        picture = picture + amount * like(luma - blurred(luma, radius), picture) if amount else picture
        if scale != 1:
            picture = resized(picture, round(side * scale))[:side, :side]
            picture = cv2.copyMakeBorder(picture, *[0, side - len(picture)] * 2, cv2.BORDER_REFLECT)
        if in_floats:
            return picture * 255
        picture = in_bytes(picture)
        if quality:  # OpenCV's order is blue, green, red
            flip = np.s_[..., ::-1] if picture.ndim == 3 else ...
            picture = cv2.imdecode(cv2.imencode(".jpg", picture[flip], options)[1], cv2.IMREAD_UNCHANGED)[flip]
        return picture

    return edited


def _scene(dice, side, kinds, drawn):
    return dice.pick(_DRAWINGS if dice.chance(drawn) else kinds)(dice, side).astype(np.float32)


def _edited(exposure, editing):
    return Exposure(lambda: editing(exposure.shoot()))


def clean(dice, side):
    kind = dice.pick({"photo": 56, "drawing": 34, "labels": 5, "specimen": 5})
    if kind == "labels":
        picture = drawings.labels(dice, side)
    elif kind == "specimen":
        picture = specimen(dice, side)
        picture = in_bytes(picture / np.quantile(picture, 0.999)) if dice.chance(0.5) else picture
    elif kind == "drawing":
        picture = _editing(dice, 0, 0.1, 0.15, grey=0.3)(_scene(dice, side, {}, 1))
    else:
        picture = _editing(dice, 0.5, 0.1, 0.55)(
            blurred(_scene(dice, side, _HARD_TO_SPARE, 0), dice.between(-0.5, 0.7))
        )
    return Exposure(lambda: picture, level=np.zeros(picture.shape, np.float32))


def photographed(dice, side):
    return _edited(sensors.camera(dice, _scene(dice, side, _PHOTOS, 0.06)), _editing(dice, 0.5, 0.12, 0.55))


def grainy(dice, side):
    scene = _scene(dice, side, _PHOTOS, 0.05)
    source = dice.pick({sensors.grain: 3, sensors.added_noise: 1})
    exposure = source(dice, luma_of(scene) if dice.chance(0.35) else scene)
    return _edited(exposure, _editing(dice, 0.25, 0.2, 0.5 if source is sensors.grain else 1))


def with_added_noise(dice, side):
    scene = _scene(dice, side, _PHOTOS | {photos.busy_photo: 25, photos.textured: 12}, 0.25)
    scene = _editing(dice, 0.2, 0, 0.2)(luma_of(scene) if dice.chance(0.4) else scene) / np.float32(255)
    exposure = sensors.added_noise(dice, scene)
    store = dice.pick([in_bytes, in_bytes, lambda x: x * 255, lambda x: x * 255, lambda x: np.clip(x, 0, 1) * 255])
    return Exposure(lambda: store(exposure.shoot()), exposure.traits, exposure.level * 255)


def measured(dice, side):
    kind = dice.pick({"grey": 78, "magnitude": 7, "channels": 6, "linear colour": 4, "false colour": 5})
    if kind == "channels":
        light = np.dstack([specimen(dice, side) * dice.pick({1: 3, dice.ratio(0.02, 1): 2, 0: 1}) for _ in range(3)])
    else:
        light = photos.photo(dice, side) * 2 if kind == "linear colour" else specimen(dice, side)
    exposure = (sensors.magnitude if kind == "magnitude" else sensors.detector)(dice, light)
    trial = exposure.shoot()
    low, high = np.quantile(
        trial, [dice.pick([0, 0, dice.ratio(0.001, 0.3)]), dice.pick([1, 1, dice.between(0.97, 1)])]
    )
    span = float(max(high - low, 1e-3))
    if kind == "false colour":
        hue = np.outer(np.linspace(0, 1, 256), dice.pick([[0, 1, 0], [1, 0, 1], [1, 0, 0], [0, 1, 1]]))
        table = in_bytes(dice.pick([hue, hue, matplotlib.colormaps[dice.pick(["hot", "afmhot"])](range(256))[:, :3]]))
        return Exposure(lambda: table[in_bytes((exposure.shoot() - low) / span)])
    if dice.chance(0.08):  # prepared for display
        gamma = dice.between(0.45, 1)
        shown = Exposure(lambda: np.clip((exposure.shoot() - float(low)) / span, 0, 1) ** gamma)
        return _edited(shown, _editing(dice, 0.1, 0.3, 0.8))
    gain = dice.pick([1, dice.ratio(0.3, 20), 255 / span * dice.ratio(0.3, 1)]) if kind != "magnitude" else 255 / span
    gain = gain * np.exp(dice.white(3) * dice.pick([0, 0.4, 4])) if light.ndim == 3 else gain
    store = np.rint if dice.chance(0.8) and np.min(gain) * trial.std() > 0.25 else np.asarray
    limits = (float(low), float(high)) if dice.chance(0.5) else (-np.inf, np.inf)
    level = None if exposure.level is None else exposure.level * gain
    return Exposure(lambda: store(np.clip(exposure.shoot(), *limits) * gain), exposure.traits, level)


def _overlay(dice, picture):
    """Return a mask and clean paint for it: a border, a bar with a caption, or a corner without data."""
    side, (low, high) = len(picture), np.quantile(picture[::4, ::4], [0, 1])
    y, x = np.rot90(np.mgrid[:side, :side], dice.integers(4), (1, 2))
    depth = dice.ratio(4, side / 2.2)
    corner, frame = (x < depth) & (y < depth * dice.ratio(0.5, 3)), np.minimum(np.minimum(x, y), side - x) < depth / 2
    mask = dice.pick([y < depth, y < depth, corner, frame, x + y < 2 * depth, drawings.ink(dice, side, 2) > 0.5])
    paint = dice.pick(
        [0 * x, 0 * x + 1, 0 * x + dice.random(), x / side, x // 20 * 20 / side, drawings.ink(dice, side)]
    )
    paint = low + (high - low) * paint
    if picture.dtype != np.uint8 and dice.chance(0.3):
        paint = 0 * x + low - (high - low) * dice.ratio(0.1, 1e6)
    return like(mask, picture), like(paint, picture).astype(picture.dtype)


def _defects(dice, picture, level):
    """Add hot pixels and stripes, which the meter is to look past."""
    flawed, side = picture.astype(np.float32), len(picture)
    if dice.chance(0.5):
        flawed[dice.random(picture.shape) < dice.ratio(1e-4, 5e-3)] += level * dice.ratio(8, 100)
    else:
        flawed += like(dice.white(*dice.pick([(side, 1), (1, side)])), picture) * level * dice.ratio(0.1, 1.2)
    return in_bytes(flawed / 255) if picture.dtype == np.uint8 else flawed


def _with_gaps(dice, picture):
    """Lose lines or scattered pixels, and fill them as the denoiser does."""
    side = len(picture)
    lost = dice.random(dice.pick([(side, 1), (1, side), (side, side)])) < dice.ratio(0.01, 0.3)
    return fill_gaps(picture, (0, 1), missing=np.broadcast_to(like(lost, picture), picture.shape))


def _cell_means(values):
    return cv2.resize(values, None, fx=1 / CELL, fy=1 / CELL, interpolation=cv2.INTER_AREA).reshape(
        len(values) // CELL, len(values) // CELL, -1
    )


def _octave_variances(noise):
    """Return (rows, columns, channels, octaves): the variance of white noise with as much detail at that scale."""
    noise = noise @ OPPONENT.T if noise.ndim == 3 else noise
    side, variances = len(noise), []
    for octave in range(4):
        coarse = resized(noise, len(noise) // 2)
        detail = noise - coarse.repeat(2, axis=0).repeat(2, axis=1)
        variance = resized(np.square(detail), side // CELL) * (4**octave * 4 / 3)
        variances.append(np.atleast_3d(blurred(variance, (0, 0, 0.6, 1)[octave])))  # a cell holds few coarse values
        noise = coarse
    return np.stack(variances, axis=-1)


def example(seed, side):
    """Return a picture of (channels, side, side), its noise's levels in each cell, and its traits."""
    dice = Dice(seed)
    source = dice.pick({clean: 27, photographed: 35, grainy: 7, with_added_noise: 15, measured: 16})
    exposure = source(dice, side + _MARGIN)
    top, left = dice.integers(_MARGIN, size=2)  # so that neither the mosaic's nor the JPEG's grid lies still
    inner = np.s_[top : top + side, left : left + side]
    picture = exposure.shoot()[inner]
    picture = picture if picture.dtype == np.uint8 else picture.astype(np.float32)
    mask, paint = (
        _overlay(dice, picture) if dice.chance(0.25 if source is with_added_noise else 0.1) else (False, picture)
    )
    if exposure.level is None:
        difference = np.where(mask, 0, np.subtract(picture, exposure.shoot()[inner], dtype=np.float32))
        variances = _octave_variances(difference) / 2
    else:
        variances = _cell_means(np.square(np.where(mask, 0, exposure.level[inner]), dtype=np.float32))
        variances = (variances @ (OPPONENT**2).T if picture.ndim == 3 else variances)[..., None].repeat(4, axis=-1)
    if source is not clean and dice.chance(0.08):
        picture = _defects(dice, picture, float(np.sqrt(np.median(variances[..., 0, 0]))))
    picture = _with_gaps(dice, picture) if dice.chance(0.025) else picture
    picture = np.moveaxis(np.atleast_3d(np.where(mask, paint, picture)), -1, 0)
    return picture.copy(), np.sqrt(variances, dtype=np.float32), [name in exposure.traits for name in TRAITS]
