from pathlib import Path

import numpy as np
import pytest
import rasterio
import tifffile
from drawing import discs, scattered, write_raster
from PIL import ExifTags, Image

from scalecount.errors import ScalecountWarning
from scalecount.images.opening import open_image, page_count, pages_are_sequence
from scalecount.images.source import read_whole

SIZE = (320, 240)
PAGES = [discs(SIZE, scattered(count, SIZE, 30, count)) for count in (0, 5, 9)]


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
    ("kind", "axes"),
    [("imagej", "ZCYX"), ("imagej", "TCYX"), ("ome", "ZCYX"), ("ome", "CTYX"), ("shaped", "ZCYX")],
)
@pytest.mark.parametrize("compression", [None, "zlib"])
def test_channels_make_one_colour_page(kind, axes, compression):
    planes, path = np.moveaxis(np.array(PAGES), -1, axes.index("C")), Path("a&b.tif")
    options = {kind: True, "photometric": "minisblack", "compression": compression}
    tifffile.imwrite(path, planes, metadata={"axes": axes}, **options)
    assert_pages(path, PAGES)
    assert_pages(path, [np.array(page)[..., ::-1] for page in PAGES], bands=[3, 2, 1])
    assert pages_are_sequence(path)


def test_stage_positions_are_separate_colour_pages():
    with tifffile.TiffWriter(path := Path("a.ome.tif")) as file:
        for page in PAGES:
            planes = np.moveaxis(np.array(page), -1, 0)
            file.write(planes, photometric="minisblack", metadata={"axes": "CYX"})
    assert_pages(path, PAGES)
    assert not pages_are_sequence(path)


def test_one_file_of_an_ome_set_is_read_alone():
    data = '<TiffData FirstT="{0}"><UUID FileName="{0}.tif">urn:uuid:{0}</UUID></TiffData>'
    description = (
        '<?xml version="1.0"?><OME UUID="urn:uuid:0"><Image><Pixels DimensionOrder="XYCZT" '
        'SizeX="320" SizeY="240" SizeC="3" SizeZ="3" SizeT="2" Type="uint8">'
        f"{data.format(0)}{data.format(1)}</Pixels></Image></OME>"
    )
    planes = [plane for page in PAGES for plane in page.split()]
    assert_pages(path := written("0.tif", planes, description=description), PAGES)
    assert pages_are_sequence(path)


@pytest.mark.parametrize("name", ["a.tif", "a.gif", "a.png", "a.webp"])
def test_animations_are_sequences_and_plain_pages_are_not(name):
    assert pages_are_sequence(written(name, PAGES)) == (name != "a.tif")
    assert not pages_are_sequence(written(name, PAGES[:1]))


def test_a_closed_page_lets_go_of_its_file_and_can_be_read_again():
    page = open_image(written("a.tif", PAGES), page=2)
    page.close()
    assert page._file.closed
    assert np.array_equal(read_whole(page, 1), PAGES[2])


def test_two_channels_of_16_bits_are_red_and_green():
    planes = [Image.fromarray(np.array(plane, np.uint16) * 257) for plane in PAGES[1].split()[:2]]
    path = written("a.tif", planes, description="ImageJ=1.54\nimages=2\nchannels=2\n")
    assert_pages(path, [np.array(PAGES[1]) * (1, 1, 0)])


def test_grey_slices_stay_pages():
    slices = [page.convert("L") for page in PAGES]
    path = written("a.tif", slices, description="ImageJ=1.54\nimages=3\nslices=3\n")
    assert_pages(path, [each.convert("RGB") for each in slices])
    assert pages_are_sequence(path)


def test_a_stack_with_one_directory_says_what_is_missing():
    options = {"imagej": True, "truncate": True, "metadata": {"axes": "ZYX"}}
    tifffile.imwrite("a.tif", np.array(PAGES)[..., 0], **options)
    with pytest.warns(ScalecountWarning, match="only 1 of its 3 images"):
        assert page_count(Path("a.tif")) == 1
