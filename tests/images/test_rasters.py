import os
import sys
from pathlib import Path

import numpy as np
import pytest
import rasterio
import rasterio.shutil
from drawing import UTM, assert_same_points, discs, scattered, shapes_seen, write_raster
from rasterio import Affine
from rasterio.enums import Resampling
from rasterio.io import MemoryFile
from rasterio.vrt import WarpedVRT

from scalecount.errors import InputError, ScalecountWarning
from scalecount.images.opening import files_read, open_image
from scalecount.images.source import GREY, read_whole, read_zoomed

POINTS = scattered(15, (400, 300), 40)
SCENE = np.array(discs((400, 300), POINTS))


@pytest.mark.parametrize("tiled", [False, True])
@pytest.mark.parametrize("zoom", [0.1, 0.5, 1, 3.3])
def test_a_window_reads_as_from_a_picture(tmp_path, zoom, tiled):
    raster = open_image(write_raster(tmp_path / "a.tif", SCENE, tiled=tiled))
    window = (16, 0, 208, 160)
    ours, theirs = (read_zoomed(each, zoom, window) for each in (raster, open_image(SCENE)))
    assert np.abs(ours.astype(int) - theirs).mean() < 0.2


def test_overviews_give_the_same_points(counter, tmp_path):
    with rasterio.open(
        write_raster(tmp_path / "a.tif", SCENE.repeat(4, 0).repeat(4, 1)), "r+"
    ) as file:
        file.build_overviews([2, 4], Resampling.average)
    assert_same_points(counter.count(tmp_path / "a.tif", object_size=64).points, 4 * POINTS, 6)


@pytest.mark.parametrize(
    ("array", "options"),
    [
        (SCENE.astype(np.uint16) * 8, {}),
        (SCENE.astype(np.uint16) * 16, {}),
        (SCENE.astype(np.float32) / 900, {}),
        (np.dstack([SCENE, SCENE[..., 2]]), {"photometric": "RGB", "alpha": "UNSPECIFIED"}),
        (np.dstack([SCENE, SCENE[..., 2]]), {"photometric": "RGB", "alpha": "YES"}),
    ],
    ids=["11 bits", "12 bits", "reflectance", "infrared", "infrared tagged as alpha"],
)
def test_depths_and_a_fourth_band(counter, tmp_path, array, options):
    path = write_raster(tmp_path / "a.tif", array, **options)
    assert_same_points(counter.count(path).points, POINTS, 2)


def test_the_stretch_is_the_same_for_every_window(tmp_path):
    ramp = np.tile(np.arange(300, 1300, dtype=np.uint16), (20, 1))
    raster = open_image(write_raster(tmp_path / "a.tif", ramp))
    assert read_zoomed(raster, 1, (0, 0, 100, 20)).max() == pytest.approx(25, abs=1)
    assert read_zoomed(raster, 1, (900, 0, 1000, 20)).min() == pytest.approx(230, abs=1)


def test_bands_can_be_chosen(counter, tmp_path):
    path = write_raster(tmp_path / "a.tif", np.dstack([SCENE[..., ::-1]] * 2))
    assert counter.count(path).count == 0
    assert counter.count(path, bands=[3, 2, 1]).count == 15
    with pytest.raises(InputError, match="no band 7"):
        counter.count(path, bands=[7])


@pytest.mark.parametrize("kind", ["nodata", "alpha", "nan"])
def test_margins_hold_no_points_and_take_no_time(counter, tmp_path, kind):
    wide = np.pad(SCENE, [(0, 0), (0, 3600), (0, 0)])
    options = {"nodata": 0} if kind == "nodata" else {}
    if kind == "alpha":
        wide = np.dstack([np.tile(SCENE, (1, 10, 1)), 255 * wide.any(axis=2).astype(np.uint8)])
    if kind == "nan":
        wide = np.where(wide, wide, np.nan).astype(np.float32)
    result = counter.count(write_raster(tmp_path / "a.tif", wide, **options), object_size=16)
    assert_same_points(result.points, POINTS, 2)
    assert len(shapes_seen(counter)) == 1


@pytest.mark.parametrize(
    ("crs", "transform", "metres"),
    [
        ("EPSG:2229", Affine(2, 0, 6_480_000, 0, -2, 1_840_000), 0.6096),
        ("EPSG:3857", Affine(1, 0, 1_000_000, 0, -1, 8_399_738), 0.5009),
        ("EPSG:4326", Affine(2e-5, 0, 10, 0, -1e-5, 60), 1.115),
        ("EPSG:32611", Affine(0.3, 0.4, 500_000, 0.4, -0.3, 3_760_000), 0.5002),
    ],
    ids=["feet", "mercator at 60 north", "degrees at 60 north", "rotated"],
)
def test_ground_resolution_and_map_points(counter, tmp_path, crs, transform, metres):
    path = write_raster(tmp_path / "a.tif", SCENE, crs, transform)
    assert open_image(path).georeference.metres_per_pixel == pytest.approx(metres, rel=1e-3)
    result = counter.count(path, object_size=16)
    columns, rows = result.points.T
    expected = rasterio.transform.xy(transform, rows, columns, offset="ul")
    np.testing.assert_allclose(result.map_points.T, expected, rtol=1e-12)
    assert result.crs == crs


def test_metres_tagged_as_degrees_are_no_georeference(tmp_path):
    with pytest.warns(ScalecountWarning, match="degrees"):
        assert not open_image(write_raster(tmp_path / "a.tif", SCENE, "EPSG:4326")).georeference


def test_real_rasters(data):
    for name, metres in {"naip_rgbn": 0.6, "OSBS_029": 0.1, "spacenet_uint16": 0.5}.items():
        raster = open_image(data / "rasters" / f"{name}.tif")
        assert raster.georeference.metres_per_pixel == pytest.approx(metres, rel=0.01)
        assert read_whole(raster, 0.5).std() > 15


@pytest.mark.parametrize(("name", "large"), [("tiled.tif", 0), ("striped.tif", 1), ("a.vrt", 1)])
def test_strips_stay_cached_for_a_row_of_tiles(name, large, monkeypatch):
    monkeypatch.setattr("scalecount.images.raster._LEAST_CACHE", 0)
    pixels = np.zeros((600, 9000), np.uint8)
    write_raster("tiled.tif", pixels, tiled=True)
    rasterio.shutil.copy(write_raster("striped.tif", pixels), "a.vrt", driver="VRT")
    raster = open_image(name)
    raster.read((0, 0, 600, 600), (600, 600))
    assert (raster._cache >= pixels.size) == large


@pytest.mark.parametrize("other", ["alpha", "mask"])
def test_nodata_applies_together_with_another_mask(other):
    scene, shown = SCENE.copy(), np.full(SCENE.shape[:2], 255, np.uint8)
    scene[:20], shown[:, 200:] = 0, 0
    write_raster("a.tif", np.dstack([scene, shown]) if other == "alpha" else scene, nodata=0)
    if other == "mask":
        with rasterio.open("a.tif", "r+") as file:
            file.write_mask(shown)
    held = open_image("a.tif").holds(np.array([(50.0, 10), (250, 100), (50, 100)]))
    assert held.tolist() == [False, False, True]
    assert (read_whole(open_image("a.tif"), 1)[:, 200:] == GREY).all()


@pytest.mark.parametrize("photometric", ["MINISBLACK", "MINISWHITE"])
@pytest.mark.parametrize("bits", [1, 2, 4, 8, 16])
def test_grey_of_any_depth_and_either_polarity(bits, photometric):
    full = 2**bits - 1
    twin = np.tile([0, 255] if bits == 1 else [0, 85, 170, 255], (8, 4))
    values = twin * full // 255 if photometric == "MINISBLACK" else full - twin * full // 255
    values = values.astype(np.min_scalar_type(full))
    write_raster("a.tif", values, nbits=bits, photometric=photometric)
    assert (read_whole(open_image("a.tif"), 1) == twin[..., None]).all()


@pytest.mark.parametrize(
    "layout",
    [
        {"compress": "deflate"},
        {"compress": "lzw", "interleave": "band"},
        {"sparse_ok": True},
    ],
    ids=str,
)
def test_empty_blocks_are_not_decoded(layout, monkeypatch):
    wide = np.zeros((512, 4096, 3), np.uint8)
    wide[300, 3000] = (0, 0, 200)
    raster = open_image(write_raster("a.tif", wide, nodata=0, tiled=True, **layout))
    decoded, decode = [], raster._values
    monkeypatch.setattr(raster, "_values", lambda *given: decoded.append(given) or decode(*given))
    assert (read_zoomed(raster, 1, (0, 0, 2048, 512)) == GREY).all()
    assert [shape for _, shape in decoded] == [(256, 256)]
    assert read_zoomed(raster, 1, (2048, 0, 4096, 512))[300, 952].tolist() == [0, 0, 200]


def test_open_datasets(counter):
    path = Path(write_raster("a.tif", SCENE))
    with rasterio.open(path) as file, WarpedVRT(file) as warped:
        with MemoryFile(path.read_bytes()) as memory, memory.open() as in_memory:
            results = [counter.count(each) for each in (file, warped, in_memory)]
        assert not file.closed
    for result in results:
        assert_same_points(result.points, POINTS, 2)
        assert result.crs == UTM
    results[0].save("drawn.png")
    with pytest.raises(InputError, match="closed"):
        results[1].save("drawn.png")
    with pytest.raises(InputError, match="closed"):
        counter.count(file)


def test_a_vrt_reads_its_tiles_and_their_sidecars():
    rasterio.shutil.copy(write_raster("tile.tif", SCENE), "inner.vrt", driver="VRT")
    Path("outer.vrt").write_text(Path("inner.vrt").read_text().replace("tile.tif", "inner.vrt"))
    Path("tile.tfw").touch()
    names = {file.name for file in files_read(Path("outer.vrt"))}
    assert names == {"outer.vrt", "inner.vrt", "tile.tif", "tile.tfw"}


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_name_that_is_not_utf8_is_one_error():
    path = Path(write_raster("a.tif", SCENE)).rename(os.fsdecode(b"caf\xe9.tif"))
    with pytest.raises(InputError, match="not UTF-8"):
        open_image(path)


@pytest.mark.parametrize(
    ("names", "order"),
    [
        (("Blue", "Green", "Red", "NIR"), [2, 1, 0, 0]),
        (("B", "G", "R"), [2, 1, 0]),
        (("Red edge", "Coastal blue", "B2 (blue)", "SR_green", "RED 665 nm"), [1, 1, 2, 1, 0]),
        (("NIR", "Red", "Green"), [0, 1, 2]),
    ],
)
def test_descriptions_name_the_colours(names, order):
    with rasterio.open(write_raster("a.tif", SCENE[..., order]), "r+") as file:
        file.descriptions = names
    assert np.array_equal(read_whole(open_image("a.tif"), 1), SCENE)
