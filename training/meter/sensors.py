"""Sources of noise. Each takes a clean scene and returns an `Exposure`, which can be shot again and again."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from .tools import blurred, like, luma_of

_BINOMIAL = np.float32([0.25, 0.5, 0.25])


@dataclass
class Exposure:
    shoot: Callable[[], np.ndarray]
    traits: frozenset = frozenset()
    level: np.ndarray | None = None  # of white noise, at each pixel, where it is known exactly


def _gain_field(dice, side):
    """Vignetting that was corrected, coils of an MRI scanner, or tiles of unlike exposure."""
    y, x = np.mgrid[:side, :side].astype(np.float32) / side - dice.random((2, 1, 1), np.float32)
    shapes = [dice.field(side, side * dice.ratio(0.5, 2)) / 2, x * x + y * y, x, np.sign(x) / 2]
    return np.exp(dice.pick(shapes) * dice.between(0.4, 1.6))


def added_noise(dice, scene):
    """White noise, as benchmarks add it: even, or changing with brightness or place."""
    sigma, law = dice.ratio(1.5, 80) / 255, dice.pick({"even": 6, "shot": 2, "curve": 1, "place": 1.5})
    bright = np.clip(scene, 0, 1)
    if law == "shot":
        level = sigma * np.sqrt(2 * bright + dice.ratio(0.002, 0.3))
    elif law == "curve":
        level = sigma * (dice.between(0.1, 0.5) + dice.pick([bright, np.sin(np.pi * bright) ** 2, 1 - bright]))
    else:
        level = sigma * np.ones_like(scene) * (like(_gain_field(dice, len(scene)), scene) if law == "place" else 1)
    unequal = scene.ndim == 3 and dice.chance(0.15)
    level = level * np.exp(dice.white(3) * 0.6) if unequal else level
    unmixed = {"unmixed"} if unequal or law in ("shot", "curve") else set()
    return Exposure(lambda: scene + level * dice.white(*scene.shape), frozenset({"white", law} | unmixed), level)


def grain(dice, scene):
    """Film, scanners and video: noise that is blurred, and more or less alike in the three colours."""
    side, sigma, width = (
        len(scene),
        dice.ratio(2, 28) / 255,
        dice.pick([0, dice.between(0.4, 1), dice.between(0.4, 1.6)]),
    )
    width = width or 0.45 * (scene.ndim == 2)
    shared, colour_width = dice.pick([0, 1, 1, dice.random()]), dice.pick([width, width, dice.ratio(0.7, 4)])
    own = (1 - shared) + dice.pick([0, dice.ratio(0.1, 0.8), dice.ratio(0.1, 0.8)])
    width = colour_width = max(width, 0.45) if shared < 0.5 else width
    bright = np.clip(luma_of(scene), 0, 1)
    level = sigma * dice.pick([1, 1, np.sqrt(bright + 0.05) * 1.4, 0.3 + 3 * bright * (1 - bright), 1.3 - bright])
    scene = blurred(scene, width * dice.between(0, 1.5))
    colour_width = colour_width if dice.chance(0.6) else dice.ratio(0.7, 4)

    def unit(noise):
        return noise / noise.std()

    def shoot():
        noise = unit(blurred(dice.white(side, side), width))
        if scene.ndim == 3:
            noise = shared * noise[..., None] + own * unit(blurred(dice.white(side, side, 3), colour_width))
        return scene + noise * (like(level, scene) if np.ndim(level) else level)

    return Exposure(shoot)


def _demosaiced(mosaic, sites, method, softness):
    if method != "chroma":
        whole = np.clip(mosaic * 20000 + 10000, 0, 65535).astype(np.uint16)
        return cv2.cvtColor(whole, method).astype(np.float32) / 20000 - 0.5
    # Colour differences are smooth, so each pixel's own sample can give all three.
    colours = cv2.sepFilter2D(mosaic[..., None] * sites, -1, _BINOMIAL, _BINOMIAL) * np.float32([4, 2, 4])
    colours = blurred(colours, softness)
    return colours + (mosaic - np.einsum("yxc,yxc->yx", colours, sites))[..., None]


def _smoothing(dice):
    """Return a camera's own noise reduction, which evens out what is small against the noise."""
    luma_share, reach = dice.pick([0, dice.between(0.3, 1), dice.between(0.6, 1)]), dice.between(1, 5)
    chroma_width, chroma_left, softness = (
        dice.ratio(0.8, 5),
        dice.ratio(0.02, 0.4),
        dice.pick([0, dice.between(0.4, 1)]),
    )
    coring, edges_stay = dice.chance(0.5), dice.chance(0.6)

    def cored(values, width, level):
        detail = values - blurred(values, width)
        return values - detail / (1 + (detail / level) ** 2)

    def smoothed(picture):
        luma = luma_of(picture)
        level = float(np.median(np.abs(luma[::4, 2:] - luma[::4, :-2]))) + 1e-4
        chroma = picture - luma[..., None]
        calm = cored(chroma, chroma_width, 8 * level) if edges_stay else blurred(chroma, chroma_width)
        even = cored(luma, 1.3, reach * level) if coring else cv2.bilateralFilter(luma, 5, reach * level, 2)
        return blurred(luma + luma_share * (even - luma), softness)[..., None] + calm + chroma_left * (chroma - calm)

    return smoothed


def camera(dice, scene):
    """A phone or camera: mosaic, shot and read noise, demosaicing, colour matrix, tone curve and noise reduction."""
    side, gamma, toe = len(scene), dice.between(1.8, 2.5), dice.ratio(0.01, 0.12)
    scene = np.clip(
        blurred(scene, dice.between(0.3, 1.4)) * dice.pick({1: 3, dice.ratio(0.15, 1): 2, 1.4: 0.4}), 0, 1.3
    )
    black = (toe / (1 + toe)) ** gamma
    crosstalk = dice.uniform(0.1, 0.9, (3, 3)) * [[1, 1, 0.3], [0.6, 1, 0.7], [0.2, 1, 1]] + np.eye(3) * dice.ratio(
        0.8, 4
    )
    crosstalk = (crosstalk / crosstalk.sum(axis=1, keepdims=True)).astype(np.float32)
    sites = np.eye(3, dtype=np.float32)[np.add.outer(np.arange(side) % 2, np.arange(side) % 2)]
    signal = np.einsum("yxc,yxc->yx", (((scene + toe) / (1 + toe)) ** gamma - black) @ crosstalk.T, sites)
    gain = sites @ np.float32([dice.between(1.1, 2.6), 1, dice.between(1.1, 3)])
    gain = gain * (_gain_field(dice, side) if dice.chance(0.15) else 1)
    reduces = dice.chance(0.55)
    electron = dice.ratio(1e-4, 6e-3) if reduces else dice.ratio(6e-5, 2.5e-2)
    spread = np.sqrt(electron * gain * np.maximum(signal, 0) + (electron * dice.ratio(0.5, 6) * gain) ** 2)
    method = dice.pick({"chroma": 5, cv2.COLOR_BayerBG2RGB: 2, cv2.COLOR_BayerBG2RGB_EA: 2})
    softness, lowest, contrast = dice.between(0, 1.2), dice.pick([0, -1]), dice.pick([0, dice.between(0, 0.6)])
    smoothed, to_colours = _smoothing(dice), np.linalg.inv(crosstalk).T

    def shoot():
        linear = _demosaiced(np.maximum(signal + spread * dice.white(side, side), lowest), sites, method, softness)
        picture = np.clip(linear @ to_colours + black, black, 1) ** (1 / gamma) * (1 + toe) - toe
        picture += contrast * picture * (1 - picture) * (2 * picture - 1)
        return smoothed(picture) if reduces else picture

    return Exposure(shoot)


def detector(dice, light):
    """A microscope, telescope or scanner that counts photons, in counts. `light` has a mean of 1."""
    photons = light * dice.pick([dice.ratio(0.03, 5), dice.ratio(1, 100), dice.ratio(20, 5000)])
    read = dice.pick({0: 2, dice.ratio(0.1, 3): 3, dice.ratio(1, 30): 1})
    excess = dice.pick({0: 3, dice.between(0.1, 1): 1})  # a multiplier's gain varies from photon to photon
    field = like(_gain_field(dice, len(light)), light) if dice.chance(0.08) else 1
    smear = dice.pick({"none": 14, "lines": 2, "blur": 2, "blotches": 1})
    lag, width = dice.between(0.15, 0.8), dice.between(0.4, 1.3)

    def shoot():
        counts = dice.poisson(photons / field).astype(np.float32)
        counts = dice.gamma(counts / excess, excess).astype(np.float32) if excess else counts
        counts = (counts + read * dice.white(*light.shape)) * field
        if smear == "lines":  # an amplifier is slower than the scan
            return cv2.filter2D(counts, -1, np.float32([[lag**2, lag, 1]]) / (1 + lag + lag**2))
        if smear == "blotches":
            return counts + lag * (blurred(counts, 2 * width) - counts)
        return blurred(counts, width) if smear == "blur" else counts

    if smear != "none":
        return Exposure(shoot, frozenset({"unmixed"}))
    level = np.sqrt(photons * field * (1 + excess) + (read * field) ** 2)
    law = (
        "place" if np.ndim(field) else "even" if np.ptp(np.quantile(level, [0, 0.999])) < 0.1 * level.min() else "shot"
    )
    if law == "even" and photons.mean() < 30 and read < 3:
        law = "shot"  # an even glow of few photons is still far from Gaussian
    return Exposure(shoot, frozenset({"white", "unmixed", law}), level)


def magnitude(dice, light):
    """MRI, ultrasound and radar: the size of a complex signal with noise, often from only part of its spectrum."""
    side, width = len(light), dice.pick([0, 0, dice.between(0.4, 1.2)])
    level = dice.ratio(0.02, 0.8) * (_gain_field(dice, side) if dice.chance(0.4) else 1)

    def shoot():
        real, imaginary = (blurred(part + level * dice.white(side, side), width) for part in (light, 0))
        return np.hypot(real, imaginary)

    return Exposure(shoot, frozenset() if width else frozenset({"white"}))
