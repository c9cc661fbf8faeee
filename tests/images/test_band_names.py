import numpy as np
import pytest
import tifffile

from scalecount.images.bands import described_colours
from scalecount.images.opening import open_image
from scalecount.images.source import read_whole


@pytest.mark.parametrize(
    ("names", "colours"),
    [("B2 B3 B4 B8", [3, 2, 1]), ("B01 B02 B03 B04 B8A", [4, 3, 2]), ("B1 B2 B3 B4", None)],
)
def test_a_satellites_band_numbers(names, colours):
    assert described_colours(names.split()) == colours


def test_omes_channel_names():
    pixels = np.random.default_rng(0).integers(1, 255, (40, 50, 3), np.uint8)
    metadata = {"axes": "CYX", "Channel": {"Name": ["Blue", "Green", "Red"]}}
    planes = np.moveaxis(pixels[..., ::-1], -1, 0)
    tifffile.imwrite("a.ome.tif", planes, photometric="minisblack", metadata=metadata)
    assert np.array_equal(read_whole(open_image("a.ome.tif"), 1), pixels)
