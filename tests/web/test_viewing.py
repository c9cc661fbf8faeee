"""Tiles of large and of dark images, and the bound on decoded pictures."""

import io
import weakref
from pathlib import Path

import numpy as np
import pytest
from drawing import discs, write_raster
from PIL import ExifTags, Image

from scalecount.review.decoded import DecodedImages
from scalecount.review.errors import BusyError
from scalecount.web.viewing import TilePyramid


@pytest.fixture(autouse=True)
def _small_limits(monkeypatch):
    monkeypatch.setattr("scalecount.web.viewing._OVERVIEW_PIXELS", 100_000)
    monkeypatch.setattr("scalecount.review.decoded._LARGE_PIXELS", 100_000)
    monkeypatch.setattr("scalecount.web.previews._MOST_DECODED_PIXELS", 300_000)


def pixels(tile):
    return np.array(Image.open(io.BytesIO(tile.jpeg)))


@pytest.mark.parametrize("options", [{}, {"compress": "deflate"}, {"nodata": 0}])
def test_a_large_raster_is_shown_roughly_first(options):
    write_raster("a.tif", np.array(discs((1024, 768), [(800, 200)], 200)), **options)
    view = TilePyramid(Path("a.tif"), DecodedImages())
    tiles = [view.tile(2, 0, 0, quick) for quick in (True, False, True)]
    assert [tile.is_rough for tile in tiles] == [True, False, False]
    for tile in map(pixels, tiles):
        assert tile.shape == (192, 256, 3)
        np.testing.assert_allclose(
            tile[[50, 150], [200, 50]], [(250, 20, 20), (20, 140, 60)], atol=9
        )


def test_one_large_picture_is_in_memory_and_another_is_still_shown():
    turned = Image.Exif()
    turned[ExifTags.Base.Orientation] = 6
    for name in ("a.jpg", "b.jpg"):
        discs((1024, 512), [(900, 100)], 150).save(name, exif=turned)
    decoded = DecodedImages()
    view = TilePyramid(Path("b.jpg"), decoded)
    with decoded.open(Path("a.jpg")) as first:
        kept = weakref.ref(first)
        rough = view.tile(0, 0, 1, quick=True)
        with pytest.raises(BusyError), decoded.open(Path("b.jpg"), wait=False):
            pass
    del first
    sharp = view.tile(0, 0, 1, quick=True)
    assert (rough.is_rough, sharp.is_rough, kept()) == (True, False, None)
    assert min(pixels(rough)[388, 412, 0], pixels(sharp)[388, 412, 0]) > 200


@pytest.mark.parametrize(("kind", "brightened"), [(np.uint16, True), (np.uint8, False)])
def test_a_dark_raster_of_many_bits_is_brightened(kind, brightened):
    values = np.tile(np.linspace(100, 1100, 256), (256, 1))
    values[:2, :100], values[200:] = 2500, 0
    write_raster("a.tif", (values / (1 if brightened else 16)).astype(kind), nodata=0)
    shown = pixels(TilePyramid(Path("a.tif"), DecodedImages()).tile(0, 0, 0))
    assert shown[100, 128, 0] == pytest.approx(128 if brightened else 37, abs=8)
    assert shown[230, 128, 0] == pytest.approx(118, abs=3)
