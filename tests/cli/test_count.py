import csv
import os
import subprocess
import sys
from pathlib import Path

import av
import geopandas
import numpy as np
import pytest
import shapely
from affine import Affine
from drawing import (
    HALF_METRE,
    UTM,
    assert_same_points,
    discs,
    scattered,
    shapes_seen,
    write_raster,
)
from filming import write_video
from PIL import Image

import scalecount
from scalecount.images.opening import open_image
from scalecount.images.source import read_whole


def table(name):
    return list(csv.DictReader(Path(name).read_text().splitlines()))


def draw(name, count):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    discs((200, 160), scattered(count, (200, 160), 24)).save(name)


def film(name, counts, rotation=0):
    with av.open(name, "w") as container:
        stream = container.add_stream("h264", rate=2, width=200, height=160)
        if rotation:
            stream.set_display_rotation(rotation)
        for count in counts:
            scene = discs((200, 160), scattered(count, (200, 160), 24))
            container.mux(stream.encode(av.VideoFrame.from_image(scene)))
        container.mux(stream.encode())


def test_the_command_agrees_with_the_library(run, crowd):
    crowd.save("crowd.png")
    result = scalecount.count(crowd)
    (line,) = run("count", "crowd.png", "--json", "-o", "points.csv", "-o", "seen.jpg").lines
    assert (line["input"], line["count"]) == ("crowd.png", result.count)
    assert tuple(line["interval"]) == result.interval
    points = [(float(row["x"]), float(row["y"])) for row in table("points.csv")]
    np.testing.assert_allclose(points, result.points, atol=0.01)
    assert Image.open("seen.jpg").width >= crowd.width
    assert "{} to {}".format(*result.interval) in run("count", "crowd.png").stdout


def test_bad_inputs_get_a_line_each_and_the_rest_are_written(run, exact):
    draw("good.png", 5)
    Path("cut.png").write_bytes(Path("good.png").read_bytes()[:300])
    Path("text.jpg").write_text("hello")
    Path("empty.jpg").touch()
    names = "gone.jpg", "cut.png", "good.png", "text.jpg", "empty.jpg"
    done = run("count", *names, "--json", "-o", "all.csv", status=1)
    assert [line["count"] for line in done.lines] == [len(table("all.csv"))] == [5]
    causes = (
        "gone.jpg: no such",
        "cut.png: damaged",
        "text.jpg: not an image",
        "empty.jpg: the file",
    )
    for line, cause in zip(done.stderr.splitlines(), causes, strict=True):
        assert cause in line


def test_each_image_of_a_folder_has_its_own_row_and_picture(run, exact):
    counts = {"in/a.1.png": 1, "in/a.2.png": 2, "in/x/b.png": 3, "in/y/b.png": 0, "in/é [1].png": 4}
    for name, count in counts.items():
        draw(name, count)
    for _ in range(2):
        done = run("count", "in", "-o", "in/seen/", "-o", "report.html", "--counts", "counts.csv")
    assert {row["input"]: int(row["count"]) for row in table("counts.csv")} == counts
    assert len(list(Path("in/seen").iterdir())) == 5
    assert done.stdout.splitlines()[-1].split()[:6] == "Sum of 5 images discs 10".split()


@pytest.mark.parametrize(
    "words",
    [
        ["-o", "a.png"],
        ["-o", "a.xyz"],
        ["-o", "a.mp4"],
        ["--object-size", "big"],
        ["--bands", "1,2"],
        ["--every", "0"],
        ["--nonsense"],
    ],
)
def test_wrong_usage_is_refused_before_any_work(run, exact, words):
    draw("a.png", 1)
    run("count", "a.png", *words, status=2)
    assert not shapes_seen(exact)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".tif"])
def test_only_our_own_pictures_are_skipped_and_replaced(run, exact, suffix):
    draw("in/a.png", 1)
    draw("in/out/b.bmp", 2)
    for _ in range(2):
        assert [
            line["count"] for line in run("count", "in", "-o", f"in/out{suffix}", "--json").lines
        ] == [1, 2]
    draw(f"other/a{suffix}", 3)
    assert "overwritten" in run("count", "in", "-o", f"other{suffix}", status=2).stderr


def test_an_unknown_model_lists_the_bundled_ones(run):
    draw("a.png", 1)
    assert "people" in run("count", "a.png", "-m", "persons", status=1).stderr


def test_models_shows_the_card(run):
    assert "ShanghaiTech" in run("models").stdout
    assert run("models", "people", "--json").lines[0]["format_version"] == 4


def test_help_imports_nothing_heavy():
    script = "import sys, scalecount.cli.app; assert 'numpy' not in sys.modules"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_a_missing_extra_names_its_install_command(run, monkeypatch):
    monkeypatch.setattr("scalecount.extras.find_spec", lambda module: None)
    assert 'pip install ".[train]"' in run("train", ".", "-o", "model", status=1).stderr


def test_a_video_has_a_count_for_each_frame(run, exact):
    film("a.mp4", [1, 1, 1, 6, 6, 6, 6, 6, 2, 2])
    lines = run("count", "a.mp4", "--json", "-o", "seen.mp4", "-o", "report.html").lines
    assert [line["count"] for line in lines] == [1, 1, 1, 6, 6, 6, 6, 6, 2, 2]
    assert (lines[3]["frame"], lines[3]["time"], lines[3]["smoothed"]) == (3, 1.5, 4)
    with av.open("seen.mp4") as container:
        assert [frame.time for frame in container.decode()] == [line["time"] for line in lines]
    assert "The count over time" in Path("report.html").read_text()
    assert [line["frame"] for line in run("count", "a.mp4", "--every", 2, "--json").lines] == [
        0,
        4,
        8,
    ]
    assert "Smoothed peak, at 2.50 s" in run("count", "a.mp4").stdout


def test_a_turned_video_is_counted_upright(counter):
    film("a.mp4", [3], rotation=-90)
    (result,) = counter.count_video("a.mp4")
    assert_same_points(result.points, [(160 - y, x) for x, y in scattered(3, (200, 160), 24)], 2)


def test_frames_reuse_the_zoom_and_are_searched_afresh_in_time(counter):
    points = scattered(3, (1280, 960), 240)
    with av.open("a.mp4", "w") as container:
        stream = container.add_stream("h264", rate=1, width=1280, height=960)
        for _ in range(3):
            container.mux(stream.encode(av.VideoFrame.from_image(discs((1280, 960), points, 130))))
        container.mux(stream.encode())
    widest = []
    for result in counter.count_video("a.mp4"):
        assert_same_points(result.points, points, 10)
        widest.append(np.max(shapes_seen(counter)))
        shapes_seen(counter).clear()
    assert widest == [640, 160, 640]


@pytest.mark.parametrize("kind", ["batch", "raster"])
def test_an_interrupted_count_resumes_with_the_same_result(run, exact, monkeypatch, kind):
    for count in range(4):
        draw(f"batch/{count}.png", count + 1)
    scene = discs((4400, 200), scattered(60, (4400, 200), 40))
    write_raster("raster", np.array(scene))
    words = "count", kind, "--object-size", "16px", "-o"
    run(*words, "whole.csv")
    predictor = exact.decoder.graphs["model.onnx"]
    passes = len(predictor.shapes)

    def failing(pixels):
        if len(predictor.shapes) == passes + 3:
            raise KeyboardInterrupt
        return predictor(pixels)

    monkeypatch.setattr("scalecount.jobs.journal.SAVE_SECONDS", 0)
    exact.decoder.graphs["model.onnx"] = failing
    run(*words, "resumed.csv", status=130)
    exact.decoder.graphs["model.onnx"] = predictor
    assert "Resuming" in run(*words, "resumed.csv").stderr
    assert len(predictor.shapes) == 2 * passes
    assert table("resumed.csv") == table("whole.csv")
    assert "Resuming" not in run(*words, "resumed.csv").stderr


def test_counting_works_where_no_cache_can_be_written(run, exact, monkeypatch):
    draw("a.png", 2)
    monkeypatch.setenv("XDG_CACHE_HOME", str(Path("a.png").absolute()))
    monkeypatch.setattr("scalecount.jobs.journal.SAVE_SECONDS", 0)
    assert run("count", "a.png", "--json").lines[0]["count"] == 2


def test_a_picture_among_rasters_does_not_cost_the_map(run, exact):
    draw("in/preview.png", 1)
    write_raster("in/a.tif", np.array(discs((200, 160), scattered(3, (200, 160), 24))))
    assert "preview.png is not georeferenced" in run("count", "in", "-o", "all.geojson").stderr
    assert Path("all.geojson").read_text().count('"Point"') == 3


def test_zones_in_degrees_do_not_fit_a_plain_picture(run, exact):
    draw("a.png", 1)
    corners = [[13.4, 52.5], [13.5, 52.5], [13.5, 52.6], [13.4, 52.5]]
    Path("berlin.geojson").write_text(f'{{"type": "Polygon", "coordinates": [{corners}]}}')
    done = run("count", "a.png", "--zones", "berlin.geojson", status=1)
    assert "no georeferencing" in done.stderr


def test_a_killed_count_resumes_with_the_same_result(root, run):
    write_raster(
        "a.tif", np.tile(read_whole(open_image(root / "examples/town.tif"), 1)[:96], (7, 1))
    )
    words = ["count", "a.tif", "-m", "trees", "--threads", "1", "-o"]
    script = """
import os
from scalecount.cli.app import app
from scalecount.jobs import journal
save = journal.Journal._save
journal.SAVE_SECONDS = 0
journal.Journal._save = lambda self: (save(self), os.kill(os.getpid(), 9))
app()
"""
    assert subprocess.run([sys.executable, "-c", script, *words, "a.csv"], check=False).returncode
    assert not Path("a.csv").exists()
    assert "Resuming" in run(*words, "a.csv").stderr
    run(*words, "whole.csv")
    assert len(table("a.csv")) > 20
    assert table("a.csv") == table("whole.csv")


def test_a_video_that_ends_early_says_so(run, exact):
    film("a.mkv", range(1, 13))
    assert "cut short" not in run("count", "a.mkv", "--every", 9).stderr
    Path("b.mkv").write_bytes((whole := Path("a.mkv").read_bytes())[: len(whole) // 2])
    assert "cut short" in run("count", "b.mkv", "--every", 9).stderr


def test_each_page_has_its_own_count(run, exact):
    first, *others = (discs((200, 160), scattered(n, (200, 160), 24)) for n in (0, 3, 5))
    first.save("a.tif", save_all=True, append_images=others)
    words = "count", "a.tif", "--counts", "counts.csv", "-o", "a.csv", "-o", "a.json", "-o", "a.png"
    lines = run(*words, "--json").lines
    assert [(line["page"], line["count"]) for line in lines] == [(1, 0), (2, 3), (3, 5)]
    assert [row["page"] for row in table("counts.csv")] == ["1", "2", "3"]
    assert [row["page"] for row in table("a.csv")] == ["2"] * 3 + ["3"] * 5
    assert "a.tif, page 3" in run(*words).stdout
    assert [result.count for result in exact.count_pages("a.tif")] == [0, 3, 5]
    with pytest.warns(scalecount.ScalecountWarning, match="first of its 3 pages"):
        assert exact.count("a.tif").count == 0


def test_a_video_with_wide_pixels_says_where_its_points_are(run, exact):
    points = scattered(4, (200, 160), 24)
    write_video("a.mp4", [discs((200, 160), points).resize((100, 160))], aspect=2)
    assert "stored 100 by 160" in run("count", "a.mp4", "-o", "a.csv", "-o", "seen.mp4").stderr
    found = np.array([(2 * float(row["x"]), float(row["y"])) for row in table("a.csv")])
    assert_same_points(found, points, 2)
    with av.open("seen.mp4") as container:
        assert container.streams.video[0].sample_aspect_ratio == 2


def test_districts_over_the_tiles_of_a_map(run, exact):
    for number in range(3):
        pixels = np.array(discs((200, 160), scattered(number + 2, (200, 160), 24)))
        write_raster(
            f"{number}.tif", pixels, transform=HALF_METRE @ Affine.translation(250 * number, 0)
        )
    shapes = [shapely.box(x, 3_759_900, x + 230, 3_760_010) for x in (400_000, 500_000)]
    districts = geopandas.GeoDataFrame({"code": [7, 8]}, geometry=shapes, crs=UTM)
    districts.to_crs(4326).to_file("z.gpkg")
    zones = "--zones", "z.gpkg", "--zone-field", "code"
    done = run("count", "?.tif", *zones, "-o", "out.gpkg", "--counts", "counts.csv")
    assert done.stderr == "warning: 2.tif: lies outside every zone, so it is skipped\n"
    rows = [(row["input"], row["zone"], row["count"]) for row in table("counts.csv")]
    tiles = [("0.tif", "", "2"), ("0.tif", "7", "2"), ("1.tif", "", "3"), ("1.tif", "7", "3")]
    assert rows == [*tiles, ("", "8", "")]
    assert done.stdout.splitlines()[-1].split() == ["8", "(not", "covered)", "discs", "-", "-"]
    layer = geopandas.read_file("out.gpkg", layer="zones")
    assert layer["zone"].tolist() == ["7", "8"]
    np.testing.assert_array_equal(layer[["count"]], [[5], [np.nan]])
    assert layer.area.tolist() == pytest.approx(districts.area.tolist())
    assert len(geopandas.read_file("out.gpkg", layer="points")) == 5
    assert "misses 2.tif" in run("count", "2.tif", *zones, status=1).stderr


def test_no_failure_of_a_library_ends_a_batch(run, exact, monkeypatch):
    draw("a.png", 1)
    draw("b.png", 2)
    opened = Image.open
    monkeypatch.setattr(
        Image, "open", lambda path, **k: {}["odd"] if path.stem == "a" else opened(path, **k)
    )
    done = run("count", "a.png", "b.png", "--json", status=1)
    assert [line["count"] for line in done.lines] == [2]
    assert done.stderr == "error: a.png: could not be counted: KeyError: 'odd'\n"


def test_a_closed_pipe_a_narrow_encoding_and_no_home_cost_nothing():
    draw("写真.png", 1)
    script = """
import sys
if sys.platform != "win32":
    import pwd
    pwd.getpwuid = lambda uid: {}[uid]
from scalecount.cli.app import app
from scalecount.jobs import journal
journal.SAVE_SECONDS = 0
app()
"""
    homeless = {k: v for k, v in os.environ.items() if k != "HOME" and not k.startswith("XDG_")}
    options = {"env": homeless | {"PYTHONIOENCODING": "cp1252"}, "check": True}
    words = [sys.executable, "-c", script, "count", "写真.png", "--object-size", "64px"]
    assert rb"\u5199" in subprocess.run(words, capture_output=True, **options).stdout
    reader, writer = os.pipe()
    os.close(reader)
    subprocess.run([*words, "--json", "-o", "a.jpg"], stdout=writer, stderr=writer, **options)
    os.close(writer)
    assert sorted(os.listdir()) == ["a.jpg", "写真.png"]
