"""A candidate beside the bundled model, on every place."""

import shutil

import pytest
from drawing import disc_counter, shapes_seen, write_dataset

from scalecount.counting.card import BUNDLED, GRAPH
from scalecount.labels.dataset import read_dataset


@pytest.fixture
def images(tmp_path):
    return read_dataset(write_dataset(tmp_path / "discs", 4)).images


@pytest.fixture
def scanner(recipe, tmp_path):
    def scanner(name, counter):
        counter.decoder.folder = tmp_path / name
        counter.decoder.folder.mkdir(exist_ok=True)
        (counter.decoder.folder / GRAPH).write_text(name)
        return recipe("scanning").Scanner(counter, tmp_path / "scans")

    return scanner


def blind_to_small_discs():
    counter = disc_counter()
    predictor = counter.decoder.graphs[GRAPH]
    counter.decoder.graphs[GRAPH] = lambda pixels: (
        (maps := predictor(pixels)) | {"density": maps["density"] * (pixels.shape[1] > 150)}
    )
    return counter


def test_only_the_place_that_got_worse_is_named(recipe, scanner, images, capsys):
    place, halves = recipe("places").Place, recipe("places").in_turn(images)
    places = {"plain": place(halves, jpeg_quality=90), "small": place(halves, 0.3)}
    bundled, candidate = scanner("old", disc_counter()), scanner("new", blind_to_small_discs())
    compare = recipe("compare").compare
    assert compare(bundled, candidate, places, "choosing") == ["small"]
    plain, small = capsys.readouterr().out.splitlines()
    assert "JPEG shift 0.0 -> 0.0" in plain
    assert ("WORSE" in plain, "WORSE" in small) == (False, True)
    assert compare(candidate, bundled, places, "reporting") == []


def test_a_graph_scans_each_image_once(recipe, scanner, images):
    place = recipe("places").Place(recipe("places").in_turn(images))
    first, again, other = (scanner(name, disc_counter()) for name in ("old", "old", "new"))
    counts = [each.finding(images[0], place).count for each in (first, again, other)]
    assert counts == [4, 4, 4]
    assert [bool(shapes_seen(each.counter)) for each in (first, again, other)] == [
        True,
        False,
        True,
    ]


def test_a_scene_is_in_one_half(recipe):
    halves = recipe("places").by_scene(["a1", "b1", "a2", "c1", "b2"], lambda name: name[0])
    assert halves == (["a1", "a2", "c1"], ["b1", "b2"])


def test_a_candidate_in_the_current_folder_is_not_taken_for_the_bundled_model(recipe, monkeypatch):
    shutil.copytree(BUNDLED / "buildings", "ships")
    compare, compared = recipe("compare"), []
    monkeypatch.setitem(compare.PLACES, "ships", lambda *_: {})
    monkeypatch.setattr(compare, "compare", lambda *scanners: compared.extend(scanners[:2]))
    monkeypatch.setattr("sys.argv", ["compare.py", "ships", "data", ".", "ships"])
    compare.main()
    assert [each.counter.card.object for each in compared] == ["ships", "buildings"]


def test_a_run_without_its_images_is_told_how_to_get_them(recipe, monkeypatch, tmp_path):
    monkeypatch.setattr("sys.argv", ["compare.py", "buildings", str(tmp_path), str(tmp_path)])
    with pytest.raises(SystemExit, match=r"towns.*buildings/build\.sh gathers"):
        recipe("compare").main()
