"""Draw `flight/`: overlapping photos of a made-up orchard, with GPS tags like a drone's."""

import runpy
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageDraw, ImageFilter
from rasterio.warp import transform

TOWN = runpy.run_path(str(Path(__file__).with_name("draw_town.py")))
PIXEL, FINE = 0.2, TOWN["FINE"]
"""In metres, like every length here."""
PHOTO, STEP = np.array([96, 72]), np.array([44, 36])
"""The ground in a photo, and the way from one photo to the next."""
MARGIN = 10


def draw_land(size: np.ndarray, rng: np.random.Generator) -> tuple[Image.Image, int]:
    """Patchy grass with stones, and trees that keep away from its edge."""
    width, height = (size / FINE).astype(int).tolist()
    patches = rng.normal(0, 4, (height // 24, width // 24, 1)) + np.array([136, 133, 105])
    tint = Image.fromarray(patches.astype(np.uint8))
    sheet = tint.resize((width, height), Image.Resampling.BICUBIC)
    draw, trees = ImageDraw.Draw(sheet), np.zeros((0, 2))
    for stone in rng.uniform(0, size, (int(size.prod() / 25), 2)):
        draw.circle((stone / FINE).tolist(), rng.uniform(1, 3), (int(rng.uniform(150, 200)),) * 3)
    for tree in rng.uniform(2 * MARGIN, size - 2 * MARGIN, (int(size.prod() / 260), 2)):
        if (np.linalg.norm(trees - tree, axis=1) > 8).all():
            trees = np.vstack([trees, tree])
            TOWN["draw_tree"](draw, tree, rng)
    return sheet.filter(ImageFilter.GaussianBlur(1.2)), len(trees)


def gps_tags(place: np.ndarray) -> Image.Exif:
    east, north = [TOWN["WEST"] + place[0]], [TOWN["NORTH"] - place[1]]
    (longitude,), (latitude,) = transform(TOWN["CRS"], "EPSG:4326", east, north)

    def sexagesimal(degrees: float) -> tuple[float, ...]:
        minutes, seconds = divmod(abs(degrees) * 3600, 60)
        return *divmod(minutes, 60), round(seconds, 4)

    tags = Image.Exif()
    tags[ExifTags.IFD.GPSInfo] = {
        1: "N",
        2: sexagesimal(latitude),
        3: "W",
        4: sexagesimal(longitude),
    }
    return tags


def draw_flight(folder: Path, columns: int = 4, photos: int = 12) -> int:
    """The drone flies to and fro, and never quite straight. Returns the number of trees."""
    rng, size = np.random.default_rng(0), (PHOTO / PIXEL).astype(int)
    land, trees = draw_land(PHOTO + STEP * (columns - 1, photos // columns - 1) + 2 * MARGIN, rng)
    folder.mkdir(exist_ok=True)
    for number in range(photos):
        row, along = divmod(number, columns)
        centre = MARGIN + PHOTO / 2 + STEP * (columns - 1 - along if row % 2 else along, row)
        angle = np.radians(180 * (row % 2) + rng.uniform(-6, 6))
        turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) * PIXEL
        terms = (np.c_[turn, centre - turn @ size / 2] / FINE).ravel().tolist()
        photo = land.transform(
            size.tolist(), Image.Transform.AFFINE, terms, Image.Resampling.BICUBIC
        )
        photo.save(
            folder / f"{number + 1:02}.jpg", quality=85, exif=gps_tags(rng.normal(centre, 1))
        )
    return trees


if __name__ == "__main__":
    print(f"{draw_flight(Path(__file__).with_name('flight'))} trees")
