import csv
import json
from pathlib import Path

import av
import numpy as np
import pytest
import rasterio
from drawing import boxes_around, discs, scattered, write_dataset, write_raster
from PIL import Image, ImageColor, ImageDraw

import scalecount
from scalecount.evaluation.shots import choose_shots
from scalecount.fewshot.matcher import Matcher
from scalecount.images.digest import image_digest
from scalecount.labels.dataset import read_dataset
from scalecount.outputs.overlay import NAME_COLOURS

POINTS = scattered(14, (300, 200), 28)
BOXES = boxes_around(POINTS, 22).round(1)
TYPED = [word for box in BOXES[:3] for word in ("--example", ",".join(map(str, box)))]


@pytest.fixture(autouse=True)
def _images(_own_folder):
    discs((300, 200), POINTS, 22).save("a.png")
    discs((300, 200), scattered(9, (300, 200), 36, 5), 30).save("b.png")


def write_boxes(name, rows):
    lines = ["image,xmin,ymin,xmax,ymax,class"]
    lines += [f"{image},{','.join(map(str, box))},{kind}" for image, box, kind in rows]
    Path(name).write_text("\n".join(lines))


def counts(done):
    return [(line["input"], line["object"], line["count"]) for line in done.lines]


def test_typed_boxes_count_every_input_and_can_be_saved(run):
    words = "--object", "discs", "--save-model", "model", "--json"
    done = run("count", "a.png", "b.png", *TYPED, *words)
    assert counts(done) == [("a.png", "discs", 14), ("b.png", "discs", 9)]
    assert run("count", "a.png", "b.png", "-m", "model", "--json").lines == done.lines
    assert "discs" in run("models", "model").stdout


def test_a_label_file_names_objects_in_every_output(run):
    picture = discs((300, 200), POINTS[:8], 22)
    for box in BOXES[8:]:
        ImageDraw.Draw(picture).regular_polygon((*box[:2] + 11, 14), 3, fill="white")
    write_raster("c.tif", np.array(picture))
    kinds = {"disc": BOXES[:2], "=peak": BOXES[8:10]}
    write_boxes("boxes.csv", [("c.tif", box, kind) for kind in kinds for box in kinds[kind]])
    outputs = ["p.csv", "p.json", "p.geojson", "seen.png", "density.tif", "report.html"]
    words = [word for name in outputs for word in ("-o", name)]
    done = run("count", "c.tif", "--examples", "boxes.csv", *words, "--json")
    assert counts(done) == [("c.tif", "disc", 8), ("c.tif", "=peak", 6)]
    names = [row["object"] for row in csv.DictReader(Path("p.csv").read_text().splitlines())]
    assert names == ["disc"] * 8 + ["'=peak"] * 6
    assert [each["name"] for each in json.loads(Path("p.json").read_text())["categories"]] == [
        *kinds
    ]
    assert Path("p.geojson").read_text().count("=peak") == 6
    with rasterio.open("density.tif") as file:
        assert file.read().sum(axis=(1, 2)) == pytest.approx([8, 6], abs=0.01)
    seen = np.array(Image.open("seen.png"))
    for colour in NAME_COLOURS[:2]:
        marks = (seen == ImageColor.getrgb(colour)).all(axis=2)
        assert marks[:50, :25].any(), "in the key"
        assert marks[60:].any()


def test_several_models_share_one_overlay(run):
    run("count", "a.png", *TYPED, "--object", "discs", "--save-model", "model")
    run("count", "a.png", "-m", "people", "-m", "model", "-o", "seen.png")
    seen = np.array(Image.open("seen.png"))
    assert (seen[60:] == ImageColor.getrgb(NAME_COLOURS[1])).all(axis=2).any()
    assert sorted(path.name for path in Path("seen").iterdir()) == ["a-model1.png", "a-model2.png"]


def test_examples_may_lie_in_an_image_that_is_not_counted_or_harmed(run):
    write_boxes("boxes.csv", [("a.png", box, "disc") for box in BOXES[:3]])
    words = "count", "b.png", "--examples", "boxes.csv"
    assert counts(run(*words, "--json")) == [("b.png", "disc", 9)]
    for name in ("boxes.csv", "a.png"):
        assert "is an input" in run(*words, "-o", name, status=2).stderr


def test_boxes_on_a_video_are_on_its_first_frame(run):
    with av.open("clip.mp4", "w") as container:
        stream = container.add_stream("h264", rate=2, width=300, height=200)
        for count in (14, 10, 6):
            frame = av.VideoFrame.from_image(discs((300, 200), POINTS[-count:], 22))
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    done = run("count", "clip.mp4", *TYPED, "--json")
    assert [line["count"] for line in done.lines] == [14, 10, 6]


def test_an_interrupted_count_resumes(run, monkeypatch):
    words = "count", "a.png", "b.png", *TYPED, "--json"
    expected, scan, scanned = run(*words).lines, Matcher.candidates, []

    def noting(matcher, tiler, *rest, **named):
        scanned.append(image_digest(tiler.source))
        if is_interrupted and len(set(scanned)) == 2:
            raise KeyboardInterrupt
        return scan(matcher, tiler, *rest, **named)

    monkeypatch.setattr("scalecount.jobs.journal.SAVE_SECONDS", 0)
    monkeypatch.setattr(Matcher, "candidates", noting)
    is_interrupted = True
    run(*words, status=130)
    is_interrupted, first = False, scanned[0]
    scanned.clear()
    resumed = run(*words)
    assert "Resuming" in resumed.stderr
    assert resumed.lines == expected
    assert scanned.count(first) == 1, "for its examples, and not to count it again"


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        (["--example", "1,2,3"], 2, "four numbers"),
        (["--example", "a,b"], 2, "--example takes numbers"),
        (["--example", "90,90,20,20"], 2, "inverted"),
        (["--save-model", "model"], 2, "need --example"),
        (["--examples", "none.csv"], 1, "no such file"),
        (["-m", "examples"], 1, "--example"),
        ([*TYPED, "--save-model", "a.png"], 1, "in use"),
    ],
)
def test_wrong_usage_gets_one_line(run, words, status, cause):
    (line,) = run("count", "a.png", *words, status=status).stderr.splitlines()
    assert cause in line


def test_training_from_examples_says_what_to_do_instead(run):
    run("count", "a.png", *TYPED, "--save-model", "model")
    write_dataset(Path("discs"))
    assert (
        "without --from" in run("train", "discs", "-o", "new", "--from", "model", status=2).stderr
    )
    assert not Path("new").exists()


def test_shots_are_seeded_boxes_of_each_image(run):
    Path("set").mkdir()
    for name in ("a.png", "b.png"):
        Path(name).rename(Path("set", name))
    others = boxes_around(scattered(9, (300, 200), 36, 5), 30)
    write_boxes(
        "set/labels.csv", [*(("a.png", b, "") for b in BOXES), *(("b.png", b, "") for b in others)]
    )
    lines = run("evaluate", "set", "--shots", 3, "--zoom", "1,2", "--json").lines
    assert [(line["images"], line["mae"], line["f1"]) for line in lines] == [(2, 0, 1)] * 2
    labels = read_dataset(Path("set")).images[0]
    assert np.array_equal(choose_shots(labels, 5)[:3], choose_shots(labels, 3))
    assert len(choose_shots(labels, 99)) == 14
    assert "from 1" in run("evaluate", "set", "--shots", 0, status=2).stderr


def test_shots_among_bare_points_need_a_size():
    write_dataset(Path("discs"), 2)
    with pytest.raises(scalecount.ScalecountError, match="object size"):
        scalecount.evaluate("discs", shots=2)
    assert scalecount.evaluate("discs", shots=2, object_size=16)[0].f1 == 1
