"""The calibration that a microscope leaves in a TIFF."""

from pathlib import Path

import numpy as np
import pytest
import rasterio
import tifffile
from drawing import discs, write_raster
from grains import grain_counter

from scalecount.counting.request import CountRequest
from scalecount.images.opening import open_image
from scalecount.images.zoomed import resized

PIXELS = np.array(discs((120, 80), [(60, 40)], 40))
FEI = "[Scan]\r\nPixelWidth=2.5e-008\r\nPixelHeight=2.5e-008\r\n"
ZEISS = "0\r\nAP_IMAGE_PIXEL_SIZE\r\nImage Pixel Size = 1.5 \xb5m\r\n".encode("cp1252")


def imagej(unit, across, down=None, **more):
    return {
        "imagej": True,
        "resolution": (across, down or across),
        "metadata": {"unit": unit},
    } | more


def ome(**sizes):
    return {"ome": True, "metadata": {f"PhysicalSize{key}": each for key, each in sizes.items()}}


def plain(unit, across):
    return {"resolution": (across, across), "resolutionunit": unit}


def written(options, path="a.tif"):
    tifffile.imwrite(path, PIXELS, **options)
    return path


@pytest.mark.parametrize(
    ("options", "metres"),
    [
        (imagej("micron", 2), 0.5e-6),
        (imagej("\\u00B5m", 2), 0.5e-6),
        (imagej("nm", 0.05), 20e-9),
        (imagej("cm", 50), 0.2e-3),
        (imagej("pixel", 1), None),
        (imagej("inch", 300), None),
        (imagej("cm", 118.11), None),
        (imagej("micron", 0), None),
        (ome(X=0.25, Y=0.25), 0.25e-6),
        (ome(X=20, XUnit="nm"), 20e-9),
        (ome(X=352.7778), None),
        (ome(X="wide"), None),
        (ome(), None),
        ({"extratags": [(34682, "s", 0, FEI)]}, 25e-9),
        ({"extratags": [(34118, "s", 0, ZEISS)]}, 1.5e-6),
        (plain("centimeter", 20_000), 0.5e-6),
        (plain("centimeter", 100), None),
        (plain("centimeter", 4800 / 2.54), None),
        (plain("inch", 4800), None),
        ({}, None),
    ],
)
def test_a_calibration_is_used_and_a_nominal_dpi_is_not(options, metres):
    found = CountRequest().open(written(options)).metres_per_pixel
    assert found == (metres and pytest.approx(metres, rel=1e-6, abs=0))


def test_a_given_resolution_wins_and_so_does_a_map():
    path = written(imagej("um", 2))
    assert CountRequest.of(resolution="20nm").open(path).metres_per_pixel == 20e-9
    write_raster("map.tif", PIXELS)
    with rasterio.open("map.tif", "r+") as file:
        file.update_tags(TIFFTAG_XRESOLUTION=20_000, TIFFTAG_RESOLUTIONUNIT=3)
    assert CountRequest().open("map.tif").metres_per_pixel == pytest.approx(0.5, rel=0.01)


def test_it_holds_for_a_dataset_a_resized_copy_and_a_folder_of_frames():
    Path("frames").mkdir()
    path, counter = Path(written(imagej("um", 2), "frames/a.tif")), grain_counter()
    with pytest.warns(rasterio.errors.NotGeoreferencedWarning), rasterio.open(path) as file:
        opened = counter.count(file)
    (frame,) = counter.count_video("frames", fps=1)
    halved = CountRequest().on(resized(open_image(path), 0.5, "a"), path)
    found = opened.view.resolution, frame.view.resolution, halved.metres_per_pixel
    assert found == pytest.approx((0.5e-6, 0.5e-6, 1e-6))


def test_each_image_of_an_ome_tiff_has_its_own():
    with tifffile.TiffWriter("a.ome.tif") as file:
        for side in (0.5, 2):
            file.write(PIXELS, metadata={"PhysicalSizeX": side, "PhysicalSizeY": side})
    found = [each.view.resolution for each in grain_counter().count_pages("a.ome.tif")]
    assert found == pytest.approx([0.5e-6, 2e-6])


@pytest.mark.parametrize("orientation", [1, 6])
def test_a_disc_in_pixels_that_are_not_square_is_round(orientation):
    squeezed = np.array(discs((120, 80), [(60, 40)], 40).resize((60, 80)))
    tifffile.imwrite("a.tif", squeezed, **imagej("um", 1, 2, extratags=[(274, 3, 1, orientation)]))
    (row,) = grain_counter().count("a.tif", min_size="19um", max_size="22um").to_pandas().iloc
    assert [row.diameter_m, row.length_m, row.width_m] == pytest.approx([20e-6] * 3, rel=0.06)
    assert (row.x, row.y) == pytest.approx((30, 40) if orientation == 1 else (40, 30), abs=1)
