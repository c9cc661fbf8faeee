"""A drawn field of red discs, and photos of parts of it."""

from pathlib import Path

import numpy as np
from drawing import scattered
from PIL import ExifTags, Image, ImageDraw
from rasterio.warp import transform
from scipy.ndimage import gaussian_filter

UTM, EAST, NORTH, METRES = "EPSG:32611", 400_000, 3_760_000, 0.1
PHOTO = 320, 240


def field(size, points, seed=0):
    """Discs on mottled ground, which has no red in it."""
    noise = np.random.default_rng(seed).normal(size=size[::-1])
    mottle = sum(gaussian_filter(noise, sigma) * sigma for sigma in (2, 5))
    green = (130 + 45 * mottle / mottle.std()).clip(30, 255)
    image = Image.fromarray(np.dstack([green / 2, green, green / 2]).astype(np.uint8))
    for point in points:
        ImageDraw.Draw(image).circle(np.subtract(point, 0.5).tolist(), 8, (250, 20, 20))
    return image


def site(count=40, size=(720, 520), seed=0):
    """The field and its discs, which keep away from its edge."""
    points = scattered(count, np.subtract(size, 200), 24, seed) + 100
    return field(size, points, seed), points


def to_field(centre, turn=0, tilt=0):
    """The homography from a photo's pixels to the field's. `turn` is in degrees, clockwise."""
    cos, sin = np.cos(np.radians(turn)), np.sin(np.radians(turn))
    centred = [[1, 0, -PHOTO[0] / 2], [0, 1, -PHOTO[1] / 2], [0, 0, 1]]
    tilted = [[1, 0, 0], [0, 1, 0], [0, tilt / PHOTO[1], 1]]
    return np.array([[cos, -sin, centre[0]], [sin, cos, centre[1]], [0, 0, 1]]) @ tilted @ centred


def photo(ground, matrix):
    terms = (matrix / matrix[2, 2]).ravel()[:8].tolist()
    return ground.transform(PHOTO, Image.Transform.PERSPECTIVE, terms, Image.Resampling.BICUBIC)


def on_map(points):
    return np.multiply(points, (METRES, -METRES)) + np.array([EAST, NORTH])


def gps_tags(point):
    """Of a camera above that pixel of the field."""
    (longitude,), (latitude,) = transform(UTM, "EPSG:4326", *on_map([point]).T)

    def sexagesimal(degrees):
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


def fly(ground, folder="flight", gps=True, seed=0):
    """Nine turned and tilted photos, and each one's homography to the field."""
    rng, matrices = np.random.default_rng(seed), {}
    Path(folder).mkdir()
    for number, (y, x) in enumerate((y, x) for y in (150, 260, 370) for x in (190, 360, 530)):
        path = f"{folder}/{number}.jpg"
        matrices[path] = to_field(
            (x, y), rng.uniform(-12, 12) + 180 * (y == 260), rng.uniform(-0.08, 0.08)
        )
        tags = {"exif": gps_tags(rng.normal((x, y), 5))} if gps else {}
        photo(ground, matrices[path]).save(path, quality=95, **tags)
    return matrices
