"""Drawn towns, with heights, so that roofs are shaded and shadows fall across cars.

The real frames show little but streets. A model that has seen only those counts dormers, hedges,
zebra crossings and shadows. All is drawn upright, since training turns each crop.

A scene is an array with five channels: red, green, blue, the height, and the size of a vehicle at
its middle pixel. A plot is a view of it, turned so that it is wider than it is tall.
"""

from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFilter
from scipy.ndimage import gaussian_filter
from things import (
    LENGTH,
    SIDE,
    box_side,
    colour,
    draw_bus,
    draw_car,
    draw_fitting,
    pick,
    recoloured,
    rng,
    slanted,
)

HEIGHT, LABEL = 3, 4
TILES = (165, 90, 65), (125, 85, 70), (190, 120, 90), (80, 80, 85), (130, 130, 130), (190, 190, 185)
GREENS = (85, 115, 60), (60, 85, 50), (125, 135, 85), (140, 125, 95)
WHITE, GLASS = (230, 230, 225), (40, 48, 65)


class Stock(NamedTuple):
    cars: list[Image.Image]
    buses: list[Image.Image]
    grounds: list[Image.Image]
    photos: list[Image.Image]
    """Sources of clutter. The rare vehicle in them is seen from the side, and gets no label."""
    woods: list[Image.Image]
    lean: tuple[float, float] = 0, 0
    """How far the roof of a car seems to move, in px, if the camera is not straight above."""


def noise(shape: tuple, blot: float) -> np.ndarray:
    small = rng.standard_normal([int(side / blot) + 2 for side in shape[:2]], np.float32)
    return np.asarray(Image.fromarray(small).resize(shape[1::-1]))


def scrap(photos: list[Image.Image], size: tuple) -> Image.Image:
    photo = pick(photos)
    extent = np.multiply(size, min(2 ** rng.uniform(-0.5, 2), *np.divide(photo.size, size) * 0.99))
    corner = rng.uniform(0, photo.size - extent)
    return photo.resize(size, box=(*corner, *corner + extent))


def cover(plot: np.ndarray, paint: tuple, roughness: float) -> None:
    mottle = sum(rng.uniform(0, roughness) * noise(plot.shape, blot) for blot in (2, 9, 40))
    plot[..., :3] = np.exp(rng.normal(0, 0.1) + rng.normal(0, 0.03, 3) + mottle[..., None]) * paint


def pave(plot: np.ndarray, stock: Stock) -> None:
    cover(plot, colour(4), 0.06)
    ground = np.asarray(pick(stock.grounds).resize(plot.shape[1::-1]))
    plot[..., :3] += pick([0, 0.3, 0.7]) * (ground - plot[..., :3])


def put(plot: np.ndarray, thing: Image.Image, at: tuple, height: float, angle: float = 0) -> bool:
    """Stand an RGBA thing on the plot, if it fits. A vehicle whose middle it hides is gone."""
    values = np.asarray(thing.rotate(angle, Image.Resampling.BICUBIC, expand=True), np.float32)
    left, top = int(at[0] - values.shape[1] / 2), int(at[1] - values.shape[0] / 2)
    under = plot[max(top, 0) : top + values.shape[0], max(left, 0) : left + values.shape[1]]
    if min(left, top) < 0 or under.shape[:2] != values.shape[:2]:
        return False
    under[..., :3] += values[..., 3:] / 255 * (values[..., :3] - under[..., :3])
    hidden = values[..., 3] > 127
    under[hidden, HEIGHT], under[hidden, LABEL] = plot[int(at[1]), int(at[0]), HEIGHT] + height, 0
    return True


def shaped(thing: Image.Image, size: tuple, roundness: float) -> Image.Image:
    thing = thing.resize([max(round(side), 2) for side in size])
    mask = Image.new("L", (2 * thing.width, 2 * thing.height))
    ImageDraw.Draw(mask).rounded_rectangle((0, 0, *mask.size), roundness * min(mask.size), 255)
    thing.putalpha(mask.reduce(2))
    return thing


def park(plot: np.ndarray, stock: Stock, at: tuple, angle: float, long: float = 1) -> None:
    """`long` is the vehicle's length in cars."""
    thing = draw_car(stock.cars) if long == 1 else draw_bus(stock.cars, stock.buses)
    length = LENGTH * rng.uniform(0.82, 1.15)
    width = length * (thing.height / thing.width if long == 1 else 0.55) * rng.uniform(0.9, 1.1)
    angle += rng.normal(0, 2 / long) + pick([0, 180])
    if long == 1 and any(stock.lean):
        length *= rng.uniform(0.72, 1)
        thing, angle = slanted(shaped(thing, (length, width), 0.3), angle, np.array(stock.lean)), 0
    else:
        thing = shaped(thing, (long * length, width), rng.uniform(0.15, 0.35) / long)
    if put(plot, thing, at, rng.uniform(3, 10), angle):
        plot[int(at[1]), int(at[0]), LABEL] = box_side(length, long)


def park_anyhow(plot: np.ndarray, stock: Stock) -> None:
    """One car near the middle, at any angle."""
    park(plot, stock, rng.uniform(0.25, 0.75, 2) * plot.shape[1::-1], rng.uniform(0, 180))


def scatter(plot: np.ndarray, stock: Stock, rows: int) -> None:
    """Rows of skylights, dormers, bins, hedges, sheds and scraps of photos."""
    for _ in range(rows):
        size = rng.uniform((0.12, 0.12), (1.2, 0.7)) * LENGTH
        kind = rng.choice(["fitting", "plain", "dormer", "photo", "hedge"])
        thing = draw_fitting(stock.grounds) if kind == "fitting" else scrap(stock.photos, (48, 24))
        if kind in ("plain", "dormer"):
            thing = Image.new("RGB", (48, 24), pick([WHITE, GLASS, colour(20), *GREENS, *TILES]))
        if kind == "hedge":
            leaves = scrap(stock.woods, (48, 24))
            thing = Image.blend(leaves, Image.new("RGB", (48, 24), pick(GREENS)), rng.random())
        if kind == "dormer":
            draw = ImageDraw.Draw(thing)
            draw.rectangle((0, 0, *pick([(47, 11), (9, 23)])), pick([GLASS, colour(10)]))
            draw.rectangle((0, 0, 47, 23), outline=colour(10), width=pick([0, 2, 3]))
        thing, angle = shaped(thing, size, pick([0, 0, 0.1, 0.5])), pick([0, 90])
        height, (x, y) = pick([0, 2, 6, 12]), rng.uniform(0, plot.shape[1::-1])
        step = size[angle // 90] * rng.uniform(1.05, 2.5)
        for number in range(pick([1, 1, 2, 4, 9])):
            put(plot, thing, (x + number * step, y), height, angle)


def plant(plot: np.ndarray, stock: Stock, count: int, largest: float) -> None:
    """Trees, bushes and hedges of up to `largest` px."""
    for _ in range(count):
        width = int(rng.uniform(12, largest))
        size = width, int(width * pick([1, 1, rng.uniform(0.35, 1)]))
        leaves = Image.blend(scrap(stock.woods, size), Image.new("RGB", size, pick(GREENS)), 0.55)
        out = np.hypot(*np.meshgrid(*(np.linspace(-1, 1, side) for side in size)))
        outline = 4 * (0.95 - out + 0.1 * noise(out.shape, 5))
        leaves.putalpha(Image.fromarray((255 * outline.clip(0, 1)).astype(np.uint8)))
        put(plot, leaves, rng.uniform(0, plot.shape[1::-1]), size[1] * 0.4, rng.uniform(0, 180))


def road(plot: np.ndarray, stock: Stock) -> None:
    pave(plot, stock)
    plot[:5, :, :3] = plot[-5:, :, :3] = colour(5)
    lanes, paint = np.linspace(5, len(plot) - 5, len(plot) // 24 + 1), pick([WHITE, colour(30)])
    dash, along = rng.uniform(10, 50), np.arange(plot.shape[1])
    for edge in lanes[1:-1].astype(int) if rng.random() < 0.6 else ():
        plot[edge : edge + pick([1, 2]), along % (2 * dash) < dash, :3] = paint
    for left in rng.integers(plot.shape[1], size=pick([0, 1, 2])):
        bar = rng.uniform(3, 9)
        plot[np.arange(len(plot)) % (2 * bar) < bar, left : left + rng.integers(20, 50), :3] = paint
    scatter(plot[:14], stock, 2)
    for middle in (lanes[1:] + lanes[:-1]) / 2:
        x, full = rng.uniform(0, LENGTH), pick([0, 0.1, 0.3, 0.8])
        while x < plot.shape[1]:
            long = rng.uniform(1.6, 2.8) if rng.random() < 0.04 else 1
            if rng.random() < full:
                park(plot, stock, (x + long * LENGTH / 2, middle), 0, long)
            x += long * LENGTH + rng.uniform(7, 18)


def car_park(plot: np.ndarray, stock: Stock) -> None:
    pave(plot, stock)
    bay, full, paint = rng.uniform(21, 27), pick([0.15, 0.5, 0.9]), pick([WHITE, colour(), None])
    slant = pick([0, 0, rng.uniform(-40, 40)])
    for y in np.arange(26, len(plot) - 24, pick([50, 70, 100])).astype(int):
        for x in np.arange(bay, plot.shape[1] - bay / 2, bay / np.cos(np.radians(slant))):
            if paint and not slant:
                plot[y - 22 : y + 22, int(x - bay / 2), :3] = paint
            if rng.random() < full:
                park(plot, stock, (x, y + rng.uniform(-2, 2)), 90 + slant)


def depot(plot: np.ndarray, stock: Stock) -> None:
    pave(plot, stock)
    long, bay = rng.uniform(1.6, 2.6), rng.uniform(25, 32)
    for x in np.arange(bay, plot.shape[1] - bay / 2, bay):
        if rng.random() < 0.85:
            park(plot, stock, (x, len(plot) / 2 + rng.uniform(-3, 3)), 90, long)


def garden(plot: np.ndarray, stock: Stock) -> None:
    cover(plot, pick(GREENS), 0.16)
    plot[: pick([0, 2, 8]), :, : HEIGHT + 1] = *pick([*GREENS, colour(8)]), 10
    scatter(plot, stock, pick([0, 1, 3]))
    plant(plot, stock, rng.integers(8), 50)


def yard(plot: np.ndarray, stock: Stock) -> None:
    pave(plot, stock)
    scatter(plot, stock, rng.integers(7))
    plant(plot, stock, rng.integers(3), 45)
    if rng.random() < 0.6:
        park_anyhow(plot, stock)


def house(plot: np.ndarray, stock: Stock) -> None:
    pick([garden, garden, pave])(plot, stock)
    margins = rng.uniform(0.02, 0.25, 4) * np.repeat(plot.shape[:2], 2)
    top, bottom, left, right = margins.astype(int)
    roof = plot[top : len(plot) - bottom, left : plot.shape[1] - right]
    cover(roof, pick(TILES), 0.07)
    y, x = np.indices(roof.shape[:2])
    roof[(pick([x, y]) % rng.integers(3, 14)) == 0, :3] *= rng.uniform(0.75, 1.1)
    inwards = np.minimum(y, y[::-1]), np.minimum(x, x[:, ::-1])
    rise = pick([inwards[0], inwards[0], np.minimum(*inwards), -3 * (np.minimum(*inwards) > 2)])
    roof[..., HEIGHT] = rng.uniform(20, 70) + rng.uniform(0.3, 0.9) * rise
    scatter(roof, stock, rng.integers(8))


def photo(plot: np.ndarray, stock: Stock) -> None:
    plot[..., :3] = recoloured(scrap(stock.photos, plot.shape[1::-1]))
    if rng.random() < 0.4:
        park_anyhow(plot, stock)


def develop(plot: np.ndarray, stock: Stock) -> None:
    """Divide a plot until it is small, with roads between the large parts, and fill each."""
    is_tall = len(plot) > plot.shape[1]
    plot = np.rot90(plot, pick([1, 3] if is_tall else [0, 2]))
    if plot.shape[1] < rng.uniform(110, 330):
        uses = {house: 0.35, garden: 0.15, yard: 0.2, car_park: 0.17, depot: 0.03, photo: 0.1}
        rng.choice(list(uses), p=list(uses.values()))(plot, stock)
        return
    half = rng.integers(18, 50) if len(plot) > 250 and plot.shape[1] > 400 else 0
    middle = int(plot.shape[1] * rng.uniform(0.35, 0.65))
    develop(plot[:, : middle - half], stock)
    develop(plot[:, middle + half :], stock)
    if half:
        road(np.rot90(plot[:, middle - half : middle + half]), stock)


def sunlit(scene: np.ndarray) -> np.ndarray:
    heights, angle, steepness = scene[..., HEIGHT], rng.uniform(0, 7), rng.uniform(0.7, 2.5)
    towards = np.array([np.sin(angle), np.cos(angle)])
    padded, horizon = np.pad(heights, 100, "edge"), heights
    for away in range(2, 100, 2):
        top, left = (100 + away * towards).round().astype(int)
        horizon = np.maximum(horizon, padded[top:, left:][:SIDE, :SIDE] - away * steepness)
    slope = np.tensordot(towards, np.clip(np.gradient(heights), -0.9, 0.9), 1)
    direct = (horizon <= heights + 1) * (1 - 0.7 * slope / steepness)
    sky = rng.uniform(0.25, 0.85) * np.exp(rng.uniform(0, 0.15) * np.array([-1, -0.3, 1]))
    return scene[..., :3] * (sky + (1.05 - sky) * gaussian_filter(direct, 0.8)[..., None])


def draw_town(stock: Stock) -> tuple[Image.Image, np.ndarray]:
    """A picture, and the boxes of its vehicles."""
    scene = np.zeros((SIDE, SIDE, 5), np.float32)
    develop(scene, stock._replace(lean=tuple(rng.normal(0, pick([0, 0, 3, 6, 9]), 2))))
    plant(scene, stock, pick([0, 5, 15]), 110)
    values = sunlit(scene)
    values += rng.uniform(0, 0.25) * (150 - values) + rng.normal(0, 2, values.shape)
    picture = Image.fromarray(values.clip(0, 255).astype(np.uint8))
    y, x = np.nonzero(scene[..., LABEL])
    half = scene[y, x, LABEL] / 2
    blur = ImageFilter.GaussianBlur(rng.uniform(0.4, 1.1))
    return picture.filter(blur), np.c_[x - half, y - half, x + half, y + half]
