"""Small random and picture tools for the simulation. Pictures are float32 (height, width[, 3]), mostly from 0 to 1."""

import cv2
import numpy as np

cv2.setNumThreads(1)


class Dice(np.random.Generator):
    """A generator with the draws that the simulation uses most."""

    def __init__(self, seed):
        super().__init__(np.random.SFC64(seed))

    def chance(self, probability):
        return self.random() < probability

    def between(self, low, high):
        return float(self.uniform(low, high))

    def ratio(self, low, high):
        """Draw evenly on a logarithmic scale."""
        return float(low * (high / low) ** self.random())

    def pick(self, options):
        """Choose from a list, or from a dictionary of weights."""
        keys = list(options)
        weights = np.array(list(options.values()), float) if isinstance(options, dict) else np.ones(len(keys))
        return keys[self.choice(len(keys), p=weights / weights.sum())]

    def white(self, *shape):
        return self.standard_normal(shape, np.float32)

    def field(self, side, scale):
        """Return a smooth random picture of about unit variance, with features `scale` pixels across."""
        return resized(self.white(*[int(side / scale) + 2] * 2), side)

    def clouds(self, side, finest, slope=0.7):
        """Return a random picture with features of every size from `finest` up."""
        total = sum(self.field(side, finest * 2.2**level) * 2 ** (slope * level) for level in range(5))
        return (total - total.mean()) / total.std()

    def colour(self, vividness=0.4):
        return np.clip(self.uniform(0.08, 0.9) * np.exp(self.normal(0, vividness * self.random(), 3)), 0, 1).astype(
            "f4"
        )

    def window(self, picture, side):
        top, left = (self.integers(length - side + 1) for length in picture.shape[:2])
        return picture[top : top + side, left : left + side]


def blurred(picture, width):
    return cv2.GaussianBlur(picture, (0, 0), width) if width > 0.25 else picture


def resized(picture, side):
    shrinking = side < len(picture)
    return cv2.resize(picture, (side, side), interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_CUBIC)


def warped(dice, picture, amount, scale=40):
    side = len(picture)
    y, x = np.mgrid[:side, :side].astype(np.float32)
    moved = (axis + amount * dice.field(side, scale) for axis in (x, y))
    return cv2.remap(picture, *moved, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)


def luma_of(picture):
    return picture @ np.float32([0.3, 0.59, 0.11]) if picture.ndim == 3 else picture


def like(plane, picture):
    """Let a plane broadcast against a picture."""
    return plane[..., None] if picture.ndim == 3 else plane


def in_bytes(picture):
    return np.clip(picture * 255 + 0.5, 0, 255).astype(np.uint8)
