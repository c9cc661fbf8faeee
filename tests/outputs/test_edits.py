"""An output that changed since it was written holds somebody's work."""

import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from drawing import discs, scattered, write_raster

from scalecount.errors import ScalecountWarning
from scalecount.written import is_as_written

EDITS = {
    "added": lambda rows: [*rows, rows[-1]],
    "deleted": lambda rows: rows[:-1],
    "changed": lambda rows: [*rows[:-1], rows[-1].replace(b"discs", b"dusts")],
}


@pytest.fixture
def result(counter):
    return counter.count(write_raster("site.tif", discs((300, 200), scattered(6, (300, 200), 30))))


@pytest.mark.parametrize("edit", EDITS.values(), ids=EDITS)
def test_edited_rows_are_kept(result, edit):
    result.save(path := Path("a.csv"))
    path.write_bytes(edited := b"".join(edit(path.read_bytes().splitlines(keepends=True))))
    with pytest.warns(ScalecountWarning, match="kept as"):
        result.save(path)
    assert Path("a.original.csv").read_bytes() == edited
    assert len(path.read_text().splitlines()) == 7


def test_a_deleted_feature_stays_deleted_in_the_kept_geopackage(result):
    result.save("a.gpkg")
    with closing(sqlite3.connect("a.gpkg")) as file, file:
        file.execute("DELETE FROM points WHERE fid = 1")
    with pytest.warns(ScalecountWarning, match="kept as"):
        result.save("a.gpkg")
    with closing(sqlite3.connect("a.original.gpkg")) as file:
        assert file.execute("SELECT count(*) FROM points").fetchone() == (5,)


@pytest.mark.parametrize("suffix", [".json", ".geojson", ".html", ".png", ".tif"])
def test_one_changed_byte_keeps_any_format(result, suffix):
    result.save(path := Path(f"a{suffix}"))
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    with pytest.warns(ScalecountWarning, match="kept as"):
        result.save(path)
    assert Path(f"a.original{suffix}").read_bytes() == content


def test_our_file_is_known_after_a_move(result):
    result.save("a.csv")
    assert is_as_written(Path(shutil.copy("a.csv", "b.csv")))
    assert not is_as_written(Path("site.tif"))


def test_without_a_record_only_an_equal_file_is_replaced(counter, result, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", os.devnull)
    result.save("a.csv")
    result.save("a.csv")
    assert sorted(os.listdir()) == ["a.csv", "site.tif"]
    with pytest.warns(ScalecountWarning, match="kept as"):
        counter.count(discs((99, 99), [])).save("a.csv")
