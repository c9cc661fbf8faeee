"""Drawn stands of trees, as clouds of leaves that the sun lights and that cast shadows.

The real plots are few, mostly closed, and in equalised colours. These add open stands on bright
ground with long shadows, where a model otherwise takes the shadow for the tree.
"""

import numpy as np
from PIL import Image
from scipy.ndimage import find_objects, gaussian_filter, maximum_filter

SIDE, MARGIN = 512, 64
"""Trees in the margin are cut off, but lean and cast shadows into the picture."""
WHOLE = SIDE + 2 * MARGIN
SOILS = (205, 190, 170), (175, 150, 125), (150, 135, 125), (190, 180, 130), (135, 150, 100)
LEAVES = (130, 150, 90), (105, 130, 90), (150, 160, 105), (120, 140, 115), (85, 115, 70)
DEAD_LEAVES = (175, 165, 160), (180, 140, 105), (190, 175, 100)
LEAST_SHOWN = 0.3
"""A crown has a label if this share of its disc is seen."""


def mottled(rng: np.random.Generator, coarsest: int) -> np.ndarray:
    """Noise with a spread of 1, in blots of up to `coarsest` px."""
    total, slope = np.zeros((WHOLE, WHOLE), np.float32), rng.uniform(0, 0.5)
    for width in 2 ** np.arange(1, np.log2(coarsest) + 1):
        layer = Image.fromarray(rng.standard_normal((int(WHOLE / width),) * 2, np.float32))
        total += width**slope * np.asarray(layer.resize((WHOLE, WHOLE), Image.Resampling.BICUBIC))
    return total / total.std()


def tint(rng: np.random.Generator, colours: tuple, spread: float = 0.04) -> np.ndarray:
    return rng.choice(colours) * np.exp(rng.normal(0, 0.1) + rng.normal(0, spread, 3))


def draw_ground(rng: np.random.Generator) -> np.ndarray:
    ground = tint(rng, SOILS)
    for colours in (SOILS, SOILS + LEAVES):
        cover = (rng.uniform(0.5, 3) * (mottled(rng, 128) - rng.uniform(0, 1.2))).clip(0, 1)
        ground = ground + cover[..., None] * (tint(rng, colours) - ground)
    return ground * np.exp(rng.uniform(0.03, 0.14) * mottled(rng, 16))[..., None]


def foliage(rng: np.random.Generator, radius: float, is_conifer: bool, full: float) -> np.ndarray:
    """The x, y and z of leaves in tufts, from the crown's top."""
    tufts = int(rng.uniform(25, 90))
    angle, out = rng.uniform(0, 2 * np.pi, tufts), rng.random(tufts) ** 0.55
    depth = out * rng.uniform(1.5, 3) if is_conifer else 1.1 * (1 - np.sqrt(1 - out**2))
    out *= 0.85 + 0.12 * np.sin(rng.integers(2, 6) * angle + rng.uniform(0, 7))
    centres = np.c_[out * np.cos(angle), out * np.sin(angle), rng.normal(-depth, 0.13)]
    leaves = centres[rng.integers(tufts, size=int(full * radius**2) + 1)]
    if is_conifer:
        leaves[:, :2] *= rng.uniform(0.65, 1.1, (len(leaves), 1))
    return radius * (leaves + rng.normal(0, 0.55 / tufts**0.5, leaves.shape))


def plant(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The places and radii of trees, which may stand in clumps."""
    usual, spread, gap = 2 ** rng.uniform(3.3, 5), rng.uniform(0.12, 0.4), rng.uniform(0.65, 0.95)
    tries = int((WHOLE / usual) ** 2 * 2 ** rng.uniform(-3.7, -0.3))
    is_wooded, places, radii = mottled(rng, 256) > rng.uniform(-2, 0), np.zeros((0, 2)), np.zeros(0)
    for place in rng.integers(WHOLE, size=(tries, 2)):
        radius = usual * np.exp(rng.normal(0, spread)).clip(0.5, 2.4)
        if is_wooded[*place] and (np.hypot(*(places - place).T) > gap * (radii + radius)).all():
            places, radii = np.r_[places, [place]], np.r_[radii, radius]
    return places, radii


def topmost(leaves: np.ndarray, slant: np.ndarray) -> np.ndarray:
    """For each pixel of a view at this slant, the index of the highest leaf, or -1."""
    x, y = (leaves[:, :2] + leaves[:, 2:] * slant).round().astype(int).T
    order = np.argsort(leaves[:, 2])
    order = order[((np.minimum(x, y) >= 0) & (np.maximum(x, y) < WHOLE))[order]]
    seen = np.full((WHOLE, WHOLE), -1)
    seen[y[order], x[order]] = order
    return seen


def lighting(
    rng: np.random.Generator, leaves: np.ndarray, seen: np.ndarray, lean: np.ndarray
) -> np.ndarray:
    """Sunlight where no leaf is in its way, and bluer light from the sky."""
    angle = rng.uniform(0, 2 * np.pi)
    sun = rng.uniform(0.25, 1.1) * np.array([np.cos(angle), np.sin(angle)])
    # The ground's index is -1, so its height goes last.
    heights, shading = (np.r_[leaves[:, 2], 0][each] for each in (seen, topmost(leaves, sun)))
    x, y = np.indices(seen.shape)[::-1] + heights * (sun - lean)[:, None, None]
    above = shading[*np.round([y, x]).astype(int).clip(0, WHOLE - 1)]
    sunlit = np.exp(-(above - heights).clip(0) / np.where(seen < 0, 1, rng.uniform(6, 40)))
    open_sky = np.exp(-(maximum_filter(heights, 5) - heights) / rng.uniform(40, 200))
    sky = rng.uniform(0.2, 0.6) * np.exp(rng.uniform(0, 0.3) * np.array([-0.6, -0.3, 1]))
    return sky * open_sky[..., None] + (1.1 - sky) * sunlit[..., None]


def draw_stand(rng: np.random.Generator) -> tuple[Image.Image, np.ndarray]:
    """A picture, and the boxes of its crowns. Low shrubs have none."""
    places, radii = plant(rng)
    trees, shrubs = len(radii), int(rng.choice([0, 60, 400]))
    places = np.r_[places, rng.uniform(0, WHOLE, (shrubs, 2))]
    radii = np.r_[radii, rng.uniform(1.5, 4, shrubs)]
    conifer_share, dead_share = rng.choice([0, 0.5, 1, 1]), rng.choice([0, 0.03, 0.2])
    tall, full, green = rng.uniform(2.5, 5), rng.uniform(5, 14), tint(rng, LEAVES)
    clouds, colours = [], []
    for number, (place, radius) in enumerate(zip(places, radii, strict=True)):
        is_dead, height = rng.random() < dead_share, radius * (tall if number < trees else 1)
        cloud = foliage(rng, radius, rng.random() < conifer_share, full / (1 + is_dead))
        cloud += *place, height * rng.uniform(0.85, 1.15)
        clouds.append(cloud.clip((-np.inf, -np.inf, 0.1)))
        colours.append(tint(rng, DEAD_LEAVES) if is_dead else tint(rng, (green,), 0.025))
    leaves, lean = np.concatenate(clouds), rng.normal(0, 0.07, 2)
    seen = topmost(leaves, lean)
    # The ground's owner is -1. It gets the last plant's colour, until it is painted over.
    owners = np.r_[np.repeat(np.arange(len(clouds)), list(map(len, clouds))), -1][seen]
    crowns = np.array(colours)[owners] * np.exp(0.1 * mottled(rng, 4))[..., None]
    values = np.where(seen[..., None] < 0, draw_ground(rng), crowns)
    values = values * lighting(rng, leaves, seen, lean)
    values = gaussian_filter(values, (*[rng.uniform(0.5, 1)] * 2, 0))
    values += rng.uniform(0, 0.3) * (170 - values)
    inner = (slice(MARGIN, -MARGIN),) * 2
    owners = owners[inner] + 1
    areas = np.bincount(owners.ravel(), minlength=trees + 1)[1:]
    boxes = [
        (box[1].start, box[0].start, box[1].stop, box[0].stop)
        for box, area, radius in zip(find_objects(owners, trees), areas, radii, strict=False)
        if area > LEAST_SHOWN * np.pi * radius**2
    ]
    return Image.fromarray(values[inner].clip(0, 255).astype(np.uint8)), np.reshape(boxes, (-1, 4))
