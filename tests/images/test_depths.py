from pathlib import Path

import cv2
import numpy as np
import pytest
import rasterio.shutil
import tifffile
from drawing import write_raster
from PIL import ExifTags, Image, ImageOps

from scalecount.errors import InputError
from scalecount.images.opening import open_image
from scalecount.images.picture import _upright
from scalecount.images.source import read_whole

NOISE = np.random.default_rng(0).random((40, 1100, 3))


def pixels(image):
    return read_whole(open_image(image), 1)


@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
@pytest.mark.parametrize("colour", [False, True])
@pytest.mark.parametrize(("low", "high"), [(0, 1023), (0, 4095), (500, 4900), (0, 16383), (9, 60)])
def test_the_same_values_give_the_same_pixels_in_any_container(low, high, colour):
    values = (low + (high - low) * (NOISE if colour else NOISE[..., 0])).astype(np.uint16)
    expected = pixels(write_raster("a.tif", values, None, None))
    assert np.abs(expected - 255 * (NOISE if colour else NOISE[..., :1])).max() < 7
    rasterio.shutil.copy("a.tif", "a.png", driver="PNG")
    rasterio.shutil.copy("a.tif", "a.jp2", driver="JP2OpenJPEG", reversible=True, quality=100)
    for name, most in {"a.ppm": 65535, "b.ppm": max(high, 256)}.items():
        header = f"P{6 if colour else 5} 1100 40 {most}\n".encode()
        Path(name).write_bytes(header + values.astype(">u2").tobytes())
    with Image.open("a.png") as image:
        twins = ["a.png", "a.jp2", "a.ppm", "b.ppm", values, values.astype(float), image, image]
        for twin in twins:
            assert np.array_equal(pixels(twin), expected), twin


def test_dim_fractions_are_stretched():
    values = (0.02 + 0.1 * NOISE).astype(np.float32)
    assert np.array_equal(pixels(values), pixels(write_raster("a.tif", values)))
    assert np.abs(pixels(values) - 255 * NOISE).max() < 2


@pytest.mark.parametrize("orientation", range(1, 9))
def test_deep_colour_is_set_upright(orientation):
    twin = Image.fromarray((255 * NOISE[:, :60]).astype(np.uint8))
    values = np.array(twin, np.uint16) * 16
    twin.getexif()[ExifTags.Base.Orientation] = orientation
    upright = np.array(ImageOps.exif_transpose(twin), np.uint16) * 16
    assert np.array_equal(_upright(values, orientation), upright)
    tag = (ExifTags.Base.Orientation, "H", 1, orientation, False)
    tifffile.imwrite("a.tif", np.stack([values // 2, values]), extratags=[tag])
    assert np.array_equal(read_whole(open_image("a.tif", page=1), 1), pixels(upright))


def test_deep_colour_keeps_its_transparency():
    values = (4095 * np.dstack([NOISE, np.ones(NOISE.shape[:2])])).astype(np.uint16)
    values[:, 500:, 3] = 0
    cv2.imwrite("a.png", values)
    assert open_image("a.png").holds(np.array([(9.0, 9), (600, 9)])).tolist() == [True, False]


@pytest.mark.parametrize("name", ["a.png", "a.ppm"])
def test_a_truncated_deep_picture_is_one_error(name, capfd):
    cv2.imwrite(name, (4095 * NOISE).astype(np.uint16))
    Path(name).write_bytes(Path(name).read_bytes()[:9000])
    with pytest.raises(InputError, match="damaged or truncated"):
        open_image(name)
    assert not capfd.readouterr().err
