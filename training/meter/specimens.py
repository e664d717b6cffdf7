"""Clean scenes of the laboratory, in linear light: cells, stars, crystals and slices of a body."""

import cv2
import numpy as np

from .photos import objects, photo, shape_mask, textured, weave
from .tools import blurred, luma_of, warped


def points(dice, side, count, width):
    sky = np.zeros((side, side), np.float32)
    sky[*dice.integers(side, size=(2, count))] = np.minimum(dice.pareto(dice.ratio(0.8, 6), count) + 1, 300)
    return blurred(sky, width) * (6.3 * width**2)


def filaments(dice, side):
    canvas, direction = np.zeros((side, side), np.float32), dice.between(0, 7)
    for _ in range(int(dice.ratio(3, 120))):
        angles = direction + dice.normal(0, dice.ratio(0.1, 2)) + dice.normal(0, 0.25, 12).cumsum()
        path = dice.integers(side, size=2) + (np.c_[np.cos(angles), np.sin(angles)] * dice.ratio(2, 20)).cumsum(axis=0)
        cv2.polylines(canvas, [path.astype(np.int32)], False, dice.between(0.2, 1), dice.pick([1, 1, 2]))
    return canvas


def bodies(dice, side):
    outline = np.clip((dice.field(side, dice.ratio(12, 90)) - dice.between(-0.3, 1.4)) * dice.ratio(1, 12), 0, 1)
    return outline * np.exp(dice.clouds(side, dice.ratio(1.5, 8), dice.between(0, 0.8)) * dice.between(0.03, 0.6))


def fluorescence(dice, side):
    parts = [bodies, filaments, lambda dice, side: points(dice, side, int(dice.ratio(3, 400)), dice.ratio(0.8, 3))]
    light = sum(dice.pick(parts)(dice, side) * dice.ratio(0.2, 1) for _ in range(dice.integers(1, 4)))
    light = light * (bodies(dice, side) + 0.05) if dice.chance(0.3) else light
    return blurred(light, dice.ratio(0.6, 2.5)) + blurred(light, 6) * dice.pick([0, dice.ratio(0.1, 2)])


def stars(dice, side):
    glow = np.exp(dice.clouds(side, 6, 1)) * dice.pick([0, dice.ratio(0.01, 0.3)])
    return points(dice, side, int(dice.ratio(2, side * side / 40)), dice.ratio(0.6, 3)) + glow


def night_sky(dice, side):
    """Stars of several colours, as a scene for a camera."""
    light = sum(stars(dice, side)[..., None] * dice.colour(0.3) for _ in range(2)) * dice.ratio(0.02, 0.5)
    return np.minimum(light + dice.colour() * dice.ratio(0.005, 0.15), 1) ** 0.5


def crystal(dice, side):
    lattice = cv2.resize(weave(dice, side // 2), (side, side), interpolation=cv2.INTER_CUBIC)
    return np.exp(np.clip(lattice, -3, 3) * dice.between(0.2, 1)) * (0.2 + blurred(shape_mask(dice, side), 2))


def body_slice(dice, side):
    y, x = np.mgrid[-1 : 1 : side * 1j, -1 : 1 : side * 1j].astype(np.float32) * dice.between(0.4, 1.5)
    depth = 1 - np.hypot(x * dice.between(1, 1.4), y)
    folds = np.tanh(warped(dice, dice.clouds(side, dice.ratio(2, 10), 0.4), 3) * dice.ratio(1, 6))
    rim = np.exp(-(((depth - 0.05) * 25) ** 2))
    return blurred((depth > 0.12) * (1 + dice.between(0.1, 0.7) * folds) + rim, dice.between(0.4, 1.2))


def lit_photo(dice, side):
    grey = np.clip(luma_of(dice.pick({photo: 6, objects: 3, textured: 1})(dice, side)), 0, 1.2)
    return np.exp(grey * dice.between(3, 12)) if dice.chance(0.15) else grey ** dice.pick([1, 2.2])


def specimen(dice, side):
    """Return light of mean 1."""
    kinds = {fluorescence: 8, stars: 2, crystal: 0.7, body_slice: 1.5, lit_photo: 7}
    light = np.maximum(dice.pick(kinds)(dice, side), 0).astype(np.float32)
    light += light.mean() * dice.pick({0: 3, dice.ratio(0.02, 30): 4}) + 1e-6
    return light / light.mean()
