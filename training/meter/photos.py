"""Clean scenes as a camera meets them: photos, soft objects, and textures that are easily taken for noise."""

from functools import cache

import cv2
import numpy as np

from benchmarks.measure import data_folder

from .tools import blurred, luma_of, resized, warped


@cache
def library():
    return [cv2.imread(str(path))[..., ::-1].copy() for path in sorted(data_folder().glob("scenes/*/*"))]


def photo(dice, side, zoom=None):
    """A part of a photo. The library's are reduced, so enlarging one gives the softness of a camera's own pixels."""
    source = dice.pick(library())
    zoom = zoom or dice.pick({1: 4, dice.ratio(1, 4): 5, dice.ratio(0.5, 1): 1})
    part = resized(dice.window(source, min(round(side / zoom), *source.shape[:2])).astype(np.float32) / 255, side)
    return varied(dice, part)


def busy_photo(dice, side):
    """The most detailed of several parts."""
    parts = [photo(dice, side, dice.pick([1, 1, dice.ratio(0.4, 1)])) for _ in range(3)]
    return max(parts, key=lambda part: np.median(np.abs(np.diff(part[::4, :, 1]))))


def varied(dice, picture):
    picture = picture[..., dice.permutation(3)] if dice.chance(0.3) else picture
    luma = luma_of(picture)[..., None]
    picture = luma + (picture - luma) * dice.between(0.4, 1.5)
    return np.clip(picture * dice.between(0.6, 1.2), 0, 1) ** dice.ratio(0.7, 1.5)


def surface(dice, side):
    """One evenly painted surface, under uneven light and perhaps with a faint relief."""
    light = dice.field(side, dice.ratio(60, 400)) * dice.between(0, 0.25)
    if dice.chance(0.3):
        light += dice.clouds(side, dice.ratio(3, 12), dice.between(0.2, 1)) * dice.ratio(0.005, 0.08)
    return dice.colour(0.9) * np.exp(light)[..., None]


def shape_mask(dice, side):
    mask, corners = np.zeros((side, side), np.uint8), dice.integers(-side // 3, side * 4 // 3, (dice.integers(3, 6), 2))
    kind = dice.integers(4)
    if kind == 0:
        cv2.fillPoly(mask, [corners], 255, cv2.LINE_AA)
    elif kind == 1:
        cv2.polylines(mask, [corners], False, 255, int(dice.ratio(1, 25)), cv2.LINE_AA)
    elif kind == 2:
        axes = [int(dice.ratio(3, side / 2)) for _ in range(2)]
        cv2.ellipse(
            mask, dice.integers(side, size=2).tolist(), axes, dice.between(0, 180), 0, 360, 255, -1, cv2.LINE_AA
        )
    else:
        return np.clip((dice.clouds(side, 8, 1.2) - dice.between(0, 1.5)) * 25, 0, 1)
    return mask / np.float32(255)


def layered(dice, ground, paints, most):
    for _ in range(dice.integers(most + 1)):
        mask = blurred(shape_mask(dice, len(ground)), dice.pick([0, dice.ratio(0.4, 5)]))[..., None]
        ground = ground + mask * (dice.pick(paints)(dice, len(ground)) - ground)
    return ground


def objects(dice, side):
    return layered(dice, surface(dice, side), {surface: 8, photo: 2, texture: 0.5}, 5)


def grains(dice, side):
    """Sand, gravel and foliage: grains that hide and shade each other."""
    size, relief = dice.ratio(0.7, 5), np.zeros((side, side), np.float32)
    for level in range(dice.integers(2, 5)):
        scale = size * 1.9**level
        cover = np.clip((dice.field(side, scale) - 0.2 - 0.55 * level) * 4, 0, 1)
        relief += cover * (dice.field(side, 2 * scale) - relief)
    shading = relief - np.roll(relief, dice.integers(-1, 2, 2), (0, 1)) * dice.between(0, 0.7)
    return shading / shading.std()


def fibres(dice, side):
    """Fur, grass and wood."""
    big = side * 3 // 2
    strands = cv2.resize(dice.white(int(big / dice.ratio(4, 30)) + 2, int(big / dice.ratio(0.8, 3))), (big, big))
    turn = cv2.getRotationMatrix2D((big / 2, big / 2), dice.between(0, 180), 1) - [[0, 0, side / 4]] * 2
    strands = warped(dice, cv2.warpAffine(strands, turn, (side, side)), dice.ratio(1, 14), dice.ratio(15, 80))
    return strands / strands.std() + dice.between(0, 0.6) * dice.clouds(side, 3)


def pile(dice, side):
    """Plush, carpet and felt: short curled hairs that cross each other."""
    canvas, length, lie = np.zeros((side * 2, side * 2), np.uint8), dice.ratio(4, 30), dice.between(0, 7)
    count = min(int(side**2 / length * dice.ratio(0.15, 0.7)), 2500)
    angles = lie + dice.normal(0, dice.ratio(0.3, 3), (count, 1)) + dice.normal(0, 0.35, (count, 4)).cumsum(axis=1)
    paths = (
        dice.random((count, 1, 2)) * 2 * side + np.dstack([np.cos(angles), np.sin(angles)]).cumsum(axis=1) * length / 2
    )
    width = int(dice.ratio(2, 7))
    for hairs in np.array_split(paths.astype(np.int32), 24):
        cv2.polylines(canvas, list(hairs), False, int(dice.integers(40, 256)), width)
    hairs = blurred(resized(canvas, side).astype(np.float32), dice.between(0, 1.3))
    return (hairs - hairs.mean()) / hairs.std()


def weave(dice, side):
    """Fabric, meshes, halftones and other fine regular patterns."""
    y, x = np.mgrid[:side, :side].astype(np.float32)
    angle, period, loose = (
        dice.pick([0, dice.between(0, np.pi)]),
        dice.ratio(2.1, 14),
        dice.pick([0, dice.ratio(0.1, 2)]),
    )
    first, second = (
        np.sin((x * float(np.cos(turn)) + y * float(np.sin(turn))) * (6.283 / length) + loose * dice.field(side, 25))
        for turn, length in ((angle, period), (angle + np.pi / 2, period * dice.pick([1, dice.ratio(1, 3)])))
    )
    pattern = dice.pick([first, first * second, first + second, np.maximum(first, second)])
    pattern = np.tanh(pattern * dice.ratio(0.5, 4))
    return (pattern - pattern.mean()) / (pattern.std() + 1e-3) + dice.pick([0, dice.between(0, 0.6)]) * fibres(
        dice, side
    )


def texture(dice, side):
    relief = dice.pick({grains: 5, fibres: 3, pile: 2.5, weave: 2})(dice, side)
    if dice.chance(0.5):  # part of it is out of focus
        relief += np.clip(dice.field(side, side), 0, 1) * (blurred(relief, dice.between(0.7, 2.5)) - relief)
    relief *= dice.ratio(0.045, 0.6) * np.exp(dice.field(side, dice.ratio(12, 100)) * dice.between(0.05, 0.5))
    relief += dice.clouds(side, 4, dice.between(0.2, 1)) * relief.std() * dice.between(0.1, 0.8)
    tint = 1 + dice.white(3) * dice.between(0, 0.25)
    other = dice.field(side, dice.ratio(2, 12))[..., None] * dice.white(3) * relief.std() * dice.between(0, 0.2)
    base = surface(dice, side) if dice.chance(0.6) else blurred(photo(dice, side), dice.between(0, 3))
    return np.clip(base * np.exp(np.clip(relief[..., None] * tint + other, -3, 1.2)), 0, 1)


def textured(dice, side):
    return layered(dice, texture(dice, side), [surface, busy_photo, texture], 3)


def tissue(dice, side):
    """A stained section: fibres and nuclei that each absorb their own colour."""
    size = dice.ratio(0.8, 4)
    stroma = np.abs(warped(dice, dice.clouds(side, size, dice.between(0, 0.7)), 2.5 * size, 8 * size))
    stroma = np.tanh(stroma * dice.ratio(0.7, 3)) + dice.between(0, 0.25) * fibres(dice, side)
    stroma *= np.clip(dice.clouds(side, 6 * size) * 3 + dice.between(1, 7), 0, 1)
    nuclei = dice.field(side, 4 * size) + 0.6 * dice.field(side, 60) - dice.between(0.6, 2)
    nuclei = np.clip(3 * nuclei, 0, 1) * (1 + 0.3 * dice.field(side, size))
    counter = dice.pick([[0.1, 0.8, 0.3], [0.35, 0.6, 0.9], dice.uniform(0.1, 0.9, 3)])
    stains = np.float32([counter, [0.7, 0.9, 0.35]]) * dice.uniform(0.4, 1.3, (2, 1)).astype("f4")
    return np.clip(np.exp(-np.dstack([stroma, nuclei]) @ stains) * dice.between(0.85, 1), 0, 1)
