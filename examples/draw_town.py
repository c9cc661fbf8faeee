"""Draw `town.tif` and `districts.geojson`: a made-up suburb with a known number of trees."""

import json
from itertools import product
from pathlib import Path

import numpy as np
import rasterio
from PIL import Image, ImageDraw, ImageFilter, ImageFont
from rasterio.warp import transform_geom

TREES = 120
SIDE = 192
"""In metres, like every length here."""
PIXEL, FINE = 0.3, 0.15
CRS, WEST, NORTH = "EPSG:32611", 430_000, 3_770_000
ROOFS = [(150, 110, 95), (125, 122, 120), (185, 178, 168), (105, 98, 96)]


def box(x: float, y: float, width: float, height: float) -> list[float]:
    return [value / FINE for value in (x, y, x + width, y + height)]


def draw_ground(draw: ImageDraw.ImageDraw, rng: np.random.Generator) -> np.ndarray:
    """Streets, plots and houses. Returns the houses' centres."""
    houses = []
    for x, top, row in product(range(0, SIDE, 24), range(0, SIDE, 64), (10, 37)):
        y, dry = top + row, rng.uniform(0, 30)
        draw.rectangle(box(x, y, 24, 27), tuple(map(round, (128 + dry, 130 + dry / 2, 100 + dry))))
        x, y, roof = x + rng.uniform(2, 9), y + rng.uniform(5, 12), ROOFS[rng.integers(4)]
        draw.rectangle(box(x - 1, y - 1.5, 13, 10), (58, 62, 68))
        draw.rectangle(box(x, y, 13, 10), roof)
        draw.rectangle(box(x, y + 5, 13, 5), tuple(value + 22 for value in roof))
        houses.append((x + 6.5, y + 5))
    for top in range(0, SIDE, 64):
        draw.rectangle(box(0, top, SIDE, 10), (176, 172, 164))
        draw.rectangle(box(0, top + 1.5, SIDE, 7), (112, 112, 114))
    return np.array(houses)


def draw_tree(draw: ImageDraw.ImageDraw, centre: np.ndarray, rng: np.random.Generator) -> None:
    radius, green = rng.uniform(2.0, 3.1), np.array([66, 86, 58]) + rng.normal(0, 4, 3)
    draw.circle(((centre - (0.7, 1.1)) / FINE).tolist(), radius / FINE, (42, 50, 54))
    for _ in range(90):
        angle = rng.uniform(0, 2 * np.pi)
        offset = rng.random() ** 0.5 * np.array([np.cos(angle), np.sin(angle)])
        light = 1 + offset @ (0.14, 0.22) + rng.normal(0, 0.1)
        colour = tuple((green * light).astype(int).tolist())
        draw.circle(((centre + 0.85 * radius * offset) / FINE).tolist(), 0.7 / FINE, colour)


def draw_town() -> np.ndarray:
    rng = np.random.default_rng(0)
    sheet = Image.new("RGB", (round(SIDE / FINE),) * 2)
    draw, trees = ImageDraw.Draw(sheet), np.zeros((0, 2))
    houses = draw_ground(draw, rng)
    while len(trees) < TREES:
        tree = rng.uniform((4, 12), SIDE - 4)
        clear = tree[1] % 64 > 11 and (np.abs(houses - tree) > (9, 7.5)).any(axis=1).all()
        if clear and (np.linalg.norm(trees - tree, axis=1) > 8).all():
            trees = np.vstack([trees, tree])
            draw_tree(draw, tree, rng)
    picture = sheet.filter(ImageFilter.GaussianBlur(1.2)).reduce(round(PIXEL / FINE))
    label = f"A drawing, not a photo: {TREES} trees"
    ImageDraw.Draw(picture).text((420, 8), label, "white", ImageFont.load_default(14))
    noisy = np.asarray(picture) + rng.normal(0, 2.5, (*picture.size, 1))
    return noisy.clip(0, 255).astype(np.uint8)


def district(name: str, left: float, right: float) -> dict:
    corners = [(left, 0), (left, SIDE), (right, SIDE), (right, 0), (left, 0)]
    outline = {"type": "Polygon", "coordinates": [[(WEST + x, NORTH - y) for x, y in corners]]}
    geometry = transform_geom(CRS, "EPSG:4326", outline, precision=7)
    return {"type": "Feature", "properties": {"name": name}, "geometry": geometry}


if __name__ == "__main__":
    here, bands = Path(__file__).parent, draw_town().transpose(2, 0, 1)
    place = CRS, rasterio.Affine(PIXEL, 0, WEST, 0, -PIXEL, NORTH)
    options = {"dtype": "uint8", "compress": "jpeg", "photometric": "ycbcr", "tiled": True}
    with rasterio.open(
        here / "town.tif", "w", "GTiff", *bands.shape[::-1], *place, **options
    ) as file:
        file.write(bands)
    features = [district("West", 0, 72), district("East", 72, SIDE)]
    districts = json.dumps({"type": "FeatureCollection", "features": features})
    (here / "districts.geojson").write_text(districts + "\n")
