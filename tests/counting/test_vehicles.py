"""The bundled model of vehicles, on a drawn car park and on real frames that it did not learn."""

from pathlib import Path

import numpy as np
import pytest
import rasterio
from drawing import write_raster
from PIL import Image, ImageDraw, ImageFilter

import scalecount
from scalecount.evaluation.matching import match
from scalecount.evaluation.scoring import score_images
from scalecount.labels.dataset import read_dataset
from scalecount.labels.splits import choose_split

SIZE, FINER = (320, 240), 4
CARS, LENGTH = 24, 30
PAINTS = [(235, 235, 232), (180, 184, 190), (215, 205, 175)]


def car_park(seed=0, cars=CARS):
    """Pale cars in wide bays, from above at 0.15 m to a pixel, and the (x, y) of each."""
    rng = np.random.default_rng(seed)
    sheet = Image.new("RGB", (SIZE[0] * FINER, SIZE[1] * FINER), (95, 96, 98))

    def patch(centre, box, colour, radius=0):
        corners = (np.reshape(box, (2, 2)) + centre) * FINER
        ImageDraw.Draw(sheet).rounded_rectangle(corners.ravel().tolist(), radius * FINER, colour)

    bays = np.array([(x, y) for y in (45, 120, 195) for x in range(25, 300, 30)])
    for bay in bays:
        for side in (-15, 15):
            patch(bay, (side - 0.3, -17, side + 0.3, 17), (200, 200, 195))
    centres = rng.choice(bays, cars, replace=False) + rng.uniform(-1.5, 1.5, (cars, 2))
    for centre in centres:
        paint = PAINTS[rng.integers(len(PAINTS))]
        patch(centre, (-5, -13.5, 8, 16.5), (50, 52, 58), 4)  # Shadow
        patch(centre, (-6, -15, 6, 15), paint, 4)
        patch(centre, (-5.2, -8, 5.2, 11), (55, 65, 78), 3)  # Windows
        patch(centre, (-4.4, -3, 4.4, 7.5), paint, 1)  # Roof
    picture = sheet.filter(ImageFilter.GaussianBlur(2)).reduce(FINER)
    noisy = np.asarray(picture) + rng.normal(0, 3, (SIZE[1], SIZE[0], 1))
    return Image.fromarray(noisy.clip(0, 255).astype(np.uint8)), centres


@pytest.fixture(scope="module")
def vehicles():
    return scalecount.load("vehicles")


def assert_found(result, centres, zoom=1):
    assert result.count == pytest.approx(CARS, abs=1)
    assert match(result.points / zoom, centres, np.full(CARS, LENGTH / 4)).sum() >= CARS - 1


@pytest.mark.parametrize("zoom", [0.7, 1, 2])
def test_a_drawn_car_park_is_counted_at_any_resolution(vehicles, zoom):
    image, centres = car_park()
    result = vehicles.count(image.resize([round(side * zoom) for side in SIZE]))
    assert result.object == "vehicles"
    assert_found(result, centres, zoom)
    assert np.median(result.sizes) == pytest.approx(LENGTH * zoom, rel=0.25)


def test_a_map_of_a_car_park_is_counted_by_the_length_of_a_car(vehicles):
    image, centres = car_park()
    transform = rasterio.Affine(0.15, 0, 400_000, 0, -0.15, 3_760_000)
    path = write_raster(Path("park.tif"), np.asarray(image), transform=transform)
    result = vehicles.count(path)
    assert_found(result, centres)
    assert np.array_equal(result.points, vehicles.count(image, object_size=LENGTH).points)


def test_empty_bays_are_no_cars(vehicles):
    assert vehicles.count(car_park(cars=0)[0]).count == 0


def test_real_validation_frames(vehicles, data):
    images = choose_split(read_dataset(data / "aerial-cars").images, "val")[::5]
    (scores,) = score_images(vehicles, images)
    assert scores.nae < 0.12
    assert scores.f1 > 0.85
