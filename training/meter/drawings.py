"""Clean scenes that were never photographed: charts, heat maps, pages, screens and maps of class labels."""

from functools import cache, partial
from pathlib import Path

import cv2
import matplotlib
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image, ImageDraw, ImageFont
from scipy import signal

from .photos import photo, shape_mask
from .tools import Dice, blurred, luma_of, resized

_COLOUR_MAPS = ["viridis"] * 3 + "magma plasma inferno jet turbo coolwarm RdBu Blues YlOrRd cividis Spectral".split()  # noqa: SIM905
_N_FIGURES = 700
_LETTERS = list("eeeettaaooiinnsshrdlcumwfgypbvk       TASM0123456789.,:(-")


def _values(dice, rows, columns):
    side = max(rows, columns, 8)
    smooth = dice.clouds(side, dice.ratio(1, 8))[:rows, :columns]
    spread = dice.pick([dice.normal, dice.uniform, dice.exponential])(size=(rows, columns))
    return dice.pick([0, 1, 2]) * smooth + spread * dice.pick([1, 1, 0.1])


def _plot(dice, ax):
    kind, count, colours = dice.integers(10), int(dice.ratio(30, 6000)), dice.pick([*_COLOUR_MAPS, "gray"])
    if kind == 0:
        lines = dice.normal(size=(count, dice.integers(1, 8)))
        ax.plot(lines.cumsum(axis=0) + lines * dice.pick([0, 8]), linewidth=dice.ratio(0.3, 2))
    elif kind == 1:
        x, y, z = dice.pick([dice.normal, dice.uniform])(size=(3, count * dice.pick([1, 8])))
        ax.scatter(x, y, s=dice.ratio(0.3, 12), c=dice.pick([None, z]), alpha=dice.pick([1, 0.4]), linewidths=0)
    elif kind == 2:
        ax.hexbin(*dice.normal(size=(2, 20 * count)), gridsize=int(dice.ratio(15, 130)), cmap=colours)
    elif kind == 3:
        wave = signal.chirp(np.arange(30 * count), 0, 30 * count, 0.4) + dice.normal(0, dice.ratio(0.01, 2), 30 * count)
        ax.specgram(wave, NFFT=dice.pick([128, 256, 512]), noverlap=64, cmap=dice.pick(_COLOUR_MAPS))
    elif kind == 4:
        ax.hist(
            dice.normal(size=(count, dice.integers(1, 3))), int(dice.ratio(10, 200)), hatch=dice.pick([None, "///"])
        )
    elif kind == 6:
        x, y, z = dice.random((3, count))
        dice.pick(
            [
                partial(ax.triplot, x, y, lw=0.3),
                partial(ax.quiver, x, y, z - 0.5, x - y),
                partial(ax.eventplot, dice.random((count // 60 + 2, 100)), lw=0.5),
            ]
        )()
    elif kind == 5:
        dice.pick([ax.contour, ax.contourf])(dice.clouds(60, dice.ratio(1, 8)), dice.integers(4, 25), cmap=colours)
    else:
        values = _values(dice, *(int(dice.ratio(8, 130 if colours == "gray" else 900)) for _ in range(2)))
        ax.figure.colorbar(ax.imshow(values, colours, aspect="auto", interpolation=dice.pick(["auto", "nearest"])))
    ax.grid(dice.chance(0.3))
    ax.set(title=words(dice, 20), xlabel=words(dice, 12))


@cache
def _figure(number):
    dice = Dice([number, 1])
    with matplotlib.rc_context({"font.size": dice.between(6, 12)}):
        figure = Figure(dice.uniform(4, 6.5, 2), dpi=dice.between(85, 120), facecolor=dice.pick(["w", "w", "w", "0.2"]))
        for ax in figure.subplots(*dice.pick([(1, 1), (1, 1), (2, 1), (2, 2)]), squeeze=False).flat:
            _plot(dice, ax)
        return np.frombuffer(FigureCanvasAgg(figure).print_to_buffer()[0], np.uint8).reshape(
            *figure.canvas.get_width_height()[::-1], 4
        )[..., :3]


def chart(dice, side):
    figure = _figure(int(dice.integers(_N_FIGURES)))
    size = min(round(side * dice.pick([1, 1, 1, dice.ratio(0.7, 1.8)])), *figure.shape[:2])
    return resized(dice.window(figure, size) / np.float32(255), side)


def heat_map(dice, side):
    """Values drawn as squares, as pixel art and bar codes are too."""
    name = dice.pick([*_COLOUR_MAPS, *["gray"] * 10, "hot", "tab20"])
    least = 2 if name in ("gray", "hot") else 1  # any finer, these are how a noisy measurement is shown
    sizes = [[dice.ratio(least, 10)] * 2, [int(dice.ratio(least, 8))] * 2, [dice.ratio(1, 6), dice.ratio(3, 40)]]
    tall, wide = dice.pick(sizes)
    values = _values(dice, int(side / tall) + 1, int(side / wide) + 1)
    values = (values - values.min()) / np.ptp(values)
    colours = matplotlib.colormaps[name](values.round() if dice.chance(0.15) else values)[..., :3].astype(np.float32)
    return colours[(np.arange(side) / tall).astype(int)][:, (np.arange(side) / wide).astype(int)]


def words(dice, length):
    return "".join(dice.choice(_LETTERS, length))


@cache
def _font(number, size):
    return ImageFont.truetype(sorted(Path(matplotlib.get_data_path()).glob("fonts/ttf/DejaVu*[!y].ttf"))[number], size)


def ink(dice, side, most_lines=99):
    """Return the share of each pixel that lines of text cover."""
    size, page = int(dice.ratio(6, 22)), Image.new("L", (side, side))
    pen, font = ImageDraw.Draw(page), _font(int(dice.integers(12)), size)
    pen.fontmode = dice.pick({"L": 6, "1": 1})
    for top in range(dice.integers(side // 4), side, int(size * dice.between(1, 2)))[:most_lines]:
        pen.text((dice.integers(-5, 12), top), words(dice, int(2 * side / size * dice.between(0.5, 1))), 255, font)
    return np.asarray(page, np.float32) / 255


def small_print(dice, side):
    """A page that was reduced until its letters are hard to read."""
    page = Image.fromarray(1 - ink(dice, int(side * dice.ratio(1.2, 3))))
    reduced = np.clip(page.resize((side, side), dice.pick([Image.Resampling.LANCZOS, Image.Resampling.BOX])), 0, 1)
    return np.dstack([reduced] * 3)


def pattern(dice, side):
    """A test chart: waves that grow finer, up to and past what the pixels resolve."""
    y, x = np.mgrid[:side, :side] + dice.uniform(-2 * side, side, (2, 1, 1))
    waves = np.cos((x * x + y * y * dice.pick([0, 1, 1, -1])) / (side * dice.ratio(0.4, 4)))
    return np.dstack([0.5 + dice.between(0.15, 0.5) * dice.pick([waves, waves, np.sign(waves)])] * 3)


def screen(dice, side):
    paper = dice.pick([np.ones(3, "f4"), dice.colour()])
    picture = np.ones((side, side, 1), "f4") * paper * np.linspace(dice.pick([1, 1, 0.6]), 1, side, dtype="f4")[:, None]
    for _ in range(dice.integers(7)):
        corners = dice.integers(side, size=(2, 2)).tolist()
        cv2.rectangle(picture, *corners, dice.colour(0.8).tolist(), dice.pick([-1, -1, 1]))
    if dice.chance(0.3):
        size = dice.integers(16, side)
        dice.window(picture, size)[...] = photo(dice, size, 0.5)
    return picture + ink(dice, side)[..., None] * ((paper < 0.5) * dice.between(0.7, 1) - picture).astype("f4")


def labels(dice, side):
    """Whole numbers that name classes or objects, with the speckle that a classifier leaves."""
    count = int(dice.ratio(2, 14))
    if dice.chance(0.5):
        values = blurred(luma_of(photo(dice, side)), dice.pick([0, 2]))
        values = values + dice.white(side, side) * dice.pick([0, dice.ratio(0.01, 0.2)])
        classes = np.digitize(values, np.quantile(values, np.sort(dice.uniform(0.1, 0.9, count - 1))))
    elif dice.chance(0.5):
        scale, doubt = dice.ratio(3, 30), dice.pick([0, dice.ratio(0.05, 0.7)])
        classes = np.argmax([dice.field(side, scale) + doubt * dice.white(side, side) for _ in range(count)], axis=0)
    else:
        blobs = dice.field(side, dice.ratio(3, 20)) + shape_mask(dice, side) > dice.between(0, 1.5)
        count, classes = cv2.connectedComponents(blobs.view(np.uint8))
    if dice.chance(0.2):
        classes = np.where(
            dice.random(classes.shape) < dice.ratio(0.003, 0.15), dice.choice(count, classes.shape), classes
        )
    names = dice.pick([np.arange(count), dice.permutation(count), dice.integers(256, size=count)])
    return dice.integers(256, size=(count, 3))[classes] if dice.chance(0.15) else names[classes]
