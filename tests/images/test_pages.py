from pathlib import Path

import numpy as np
import pytest
import rasterio
from drawing import discs, scattered, write_raster
from PIL import ExifTags, Image

from scalecount.images.opening import open_image, page_count
from scalecount.images.source import read_whole

SIZE = (320, 240)
PAGES = [discs(SIZE, scattered(count, SIZE, 30, count)) for count in (0, 5, 9)]
OME = '<OME><Pixels DimensionOrder="{}" SizeC="3" SizeT="1" SizeZ="3" Type="uint8"/></OME>'


def written(name, images, **options):
    images[0].save(name, save_all=True, append_images=images[1:], **options)
    return Path(name)


def assert_pages(path, expected, bands=None):
    assert page_count(path) == len(expected)
    for page, image in enumerate(expected):
        assert np.array_equal(read_whole(open_image(path, bands, page), 1), image)


@pytest.mark.parametrize("name", ["a.tif", "a.gif", "a.png", "a.webp"])
def test_each_page_is_read(name):
    assert_pages(written(name, PAGES, lossless=True), PAGES)


def test_turned_pages_are_set_upright():
    turned = [page.rotate(90, expand=True) for page in PAGES]
    assert_pages(written("a.tif", turned, tiffinfo={ExifTags.Base.Orientation: 6}), PAGES)


def test_a_smaller_page_with_another_picture_is_a_page():
    pages = [PAGES[1], PAGES[2].reduce(2)]
    assert_pages(written("a.tif", pages), pages)


def test_thumbnails_are_not_pages():
    images = [PAGES[1].reduce(4), PAGES[1], PAGES[2], PAGES[2].reduce(2), PAGES[2].reduce(4)]
    assert_pages(written("a.tif", images), PAGES[1:])


def test_overviews_and_masks_are_not_pages():
    with rasterio.open(path := write_raster(Path("a.tif"), PAGES[1]), "r+") as file:
        file.write_mask(True)
        file.build_overviews([2, 4])
    assert_pages(path, PAGES[1:2])


@pytest.mark.parametrize(
    "description", ["ImageJ=1.54\nimages=9\nchannels=3\nslices=3\n", OME.format("XYCZT")]
)
def test_channels_make_one_colour_page(description):
    planes = [plane for page in PAGES for plane in page.split()]
    path = written("a&b.tif", planes, description=description)
    assert_pages(path, PAGES)
    assert_pages(path, [np.array(page)[..., ::-1] for page in PAGES], bands=[3, 2, 1])


def test_channels_that_are_stored_one_after_another():
    planes = [page.getchannel(colour) for colour in "RGB" for page in PAGES]
    assert_pages(written("a.tif", planes, description=OME.format("XYZCT")), PAGES)


def test_two_channels_of_16_bits_are_red_and_green():
    planes = [Image.fromarray(np.array(plane, np.uint16) * 257) for plane in PAGES[1].split()[:2]]
    path = written("a.tif", planes, description="ImageJ=1.54\nimages=2\nchannels=2\n")
    assert_pages(path, [np.array(PAGES[1]) * (1, 1, 0)])


def test_grey_slices_stay_pages():
    slices = [page.convert("L") for page in PAGES]
    path = written("a.tif", slices, description="ImageJ=1.54\nimages=3\nslices=3\n")
    assert_pages(path, [each.convert("RGB") for each in slices])
