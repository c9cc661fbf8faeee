from pathlib import Path

import numpy as np
import pytest
from drawing import UTM, assert_same_points, discs
from PIL import ExifTags, Image
from rasterio.crs import CRS

from scalecount.errors import ScalecountWarning
from scalecount.images.opening import files_read, open_georeference

SCENE = discs((200, 130), [(30, 40)])
WORLD = "0.5\n0\n0\n-0.5\n400000.25\n3759999.75\n"
ON_MAP = [(400_015, 3_759_980)]
WKT = CRS.from_string(UTM).to_wkt()


@pytest.mark.parametrize("crs_file", ["{name}.aux.xml", "a.prj"])
@pytest.mark.parametrize(
    ("name", "world"),
    [("a.jpg", "a.jgw"), ("a.JPG", "a.JGW"), ("a.png", "a.wld"), ("a.tif", "a.tfw")],
)
def test_a_picture_is_placed_by_the_files_beside_it(counter, name, world, crs_file):
    SCENE.save(name)
    Path(world).write_text(WORLD)
    crs_file = Path(crs_file.format(name=name))
    xml = f"<PAMDataset><SRS>{WKT}</SRS></PAMDataset>"
    crs_file.write_text(WKT if crs_file.suffix == ".prj" else xml)
    result = counter.count(name)
    assert result.crs == open_georeference(Path(name)).crs == UTM
    assert_same_points(result.map_points, ON_MAP, 1)
    assert set(files_read(Path(name))) == {Path(name), Path(world), crs_file}


@pytest.mark.parametrize("name", ["a.jpg", "a.tif"])
@pytest.mark.parametrize("orientation", range(2, 9))
def test_a_world_file_describes_the_stored_pixels(counter, name, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    SCENE.save(name, exif=exif)
    Path("a.wld").write_text(WORLD)
    Path("a.prj").write_text(WKT)
    np.testing.assert_allclose(counter.count(name).map_points, ON_MAP, rtol=0, atol=1)


def test_a_world_file_without_a_crs_is_not_passed_over_in_silence(counter):
    SCENE.save("a.png")
    Path("a.pgw").write_text(WORLD)
    with pytest.warns(ScalecountWarning, match="no CRS"):
        assert counter.count("a.png").crs is None
