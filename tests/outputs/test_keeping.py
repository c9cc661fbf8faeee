"""Nothing is lost when an output takes a file's place."""

import os
import shutil
import signal
import sqlite3
import warnings
from contextlib import closing
from pathlib import Path

import geopandas
import numpy as np
import pytest
import rasterio
import rasterio.shutil
import shapely
from drawing import UTM, discs, scattered, write_dataset, write_raster
from filming import write_video

from scalecount.errors import OutputError, ScalecountWarning, UsageError

SCENE = discs((400, 300), scattered(15, (400, 300), 40))
SUFFIXES = [".csv", ".json", ".geojson", ".gpkg", ".html", ".jpg", ".png", ".webp", ".tif", ".mp4"]


@pytest.fixture
def result(counter, suffix):
    if suffix == ".mp4":
        return next(counter.count_video(write_video("site.mp4", [SCENE])))
    return counter.count(write_raster("site.tif", SCENE), zones=shapely.box(0, 0, 300, 300))


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_users_file_is_kept_and_our_own_is_replaced(result, suffix):
    path = Path(f"out/a{suffix}")
    path.parent.mkdir()
    for kept in (f"a.original{suffix}", f"a.original-2{suffix}"):
        path.write_text(f"image,x,y\n{kept},1,2")
        with pytest.warns(ScalecountWarning, match=f"kept as out.{kept}"):
            result.save(path)
        assert kept in Path("out", kept).read_text()
    result.save(path)
    assert len(os.listdir("out")) == 3


@pytest.mark.parametrize("name", ["a.csv", "a.geojson", "a.gpkg"])
def test_our_own_file_without_points_is_replaced(counter, name):
    result = counter.count(write_raster("site.tif", discs((99, 99), [])))
    result.save(name)
    result.save(name)
    assert sorted(os.listdir()) == [name, "site.tif"]


@pytest.mark.parametrize("suffix", [".gpkg"])
def test_a_geopackage_that_gained_a_layer_is_kept(result):
    result.save("a.gpkg")
    geopandas.GeoSeries([shapely.Point(1, 2)], crs=UTM).to_file("a.gpkg", layer="wells")
    with pytest.warns(ScalecountWarning, match="kept as"):
        result.save("a.gpkg")
    assert len(geopandas.read_file("a.original.gpkg", layer="wells")) == 1


@pytest.mark.parametrize("suffix", [".gpkg"])
def test_a_geopackages_log_goes_with_it(result):
    result.save("open.gpkg")
    with closing(sqlite3.connect("open.gpkg")) as database:
        database.executescript("PRAGMA journal_mode = WAL; CREATE TABLE notes AS SELECT 7")
        for ending in ("", "-wal"):
            shutil.copy(f"open.gpkg{ending}", f"a.gpkg{ending}")
    with pytest.warns(ScalecountWarning, match="kept as"):
        result.save("a.gpkg")
    assert len(geopandas.read_file("a.gpkg", layer="points")) == result.count
    with closing(sqlite3.connect("a.original.gpkg")) as database:
        assert database.execute("SELECT * FROM notes").fetchall() == [(7,)]


@pytest.mark.parametrize("suffix", [".tif"])
def test_old_overviews_do_not_outlive_a_density(result):
    result.save("a.tif")
    write_raster("a.tif.ovr", np.ones((150, 200), np.float32))
    result.save("a.tif")
    with rasterio.open("a.tif") as file:
        assert not file.overviews(1)


def test_a_tile_of_a_vrt_is_an_input(run, counter):
    rasterio.shutil.copy(write_raster("tile.tif", SCENE), "a.vrt", driver="VRT")
    assert "is an input" in run("count", "a.vrt", "-o", "tile.tif", status=2).stderr
    with rasterio.open("a.vrt") as dataset:
        for image in ("a.vrt", dataset):
            with pytest.raises(UsageError, match="is an input"):
                counter.count(image).save("tile.tif")


def test_inspect_keeps_a_users_picture(run):
    write_dataset(Path("data"), images=1)
    Path("out").mkdir()
    SCENE.save("out/0-labels.jpg")
    photo = Path("out/0-labels.jpg").read_bytes()
    assert "kept as" in run("inspect", "data", "-o", "out").stderr
    assert Path("out/0-labels.original.jpg").read_bytes() == photo


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("room", [0.5, 0.99])
def test_a_full_disk_is_an_error_and_leaves_the_old_file(result, suffix, room):
    resource = pytest.importorskip("resource")
    result.save(path := Path(f"out/a{suffix}"))
    old, limits = path.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    assert signal.getsignal(signal.SIGXFSZ) == signal.SIG_IGN
    with warnings.catch_warnings(action="ignore"):
        resource.setrlimit(resource.RLIMIT_FSIZE, (int(room * len(old)), limits[1]))
        try:
            with pytest.raises(OutputError, match="cannot be written"):
                result.save(path)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (os.listdir("out"), path.read_bytes()) == ([path.name], old)
