"""Doubts: each from its own sign, and shown wherever a count is."""

from pathlib import Path

import numpy as np
import pytest
import shapely
from drawing import disc_counter, discs, scattered
from PIL import Image

from scalecount.counter import Counter
from scalecount.counting.card import GRAPH, Calibration

POINTS = scattered(20, (400, 300), 36)
PLAIN = discs((400, 300), POINTS, 16)


def with_density(counter, factor):
    """`factor` gets the width of what the network is shown."""
    predictor = counter.decoder.graphs[GRAPH]

    def changed(pixels):
        maps = predictor(pixels)
        return maps | {"density": maps["density"] * np.float32(factor(pixels.shape[1]))}

    counter.decoder.graphs[GRAPH] = changed
    return counter


def test_a_plain_scene_and_an_empty_one_have_none(counter):
    assert counter.count(PLAIN).doubts == ()
    assert counter.count(Image.new("RGB", (99, 99))).doubts == ()


def test_tiny_objects(counter):
    (doubt,) = counter.count(discs((400, 300), POINTS, 3), object_size=4).doubts
    assert "under 4 px" in doubt


def test_zooms_that_disagree():
    # Discs of 22 px are trusted about equally at half and at full size.
    picture = discs((400, 300), POINTS, 22)
    agreeing, disagreeing = disc_counter(object_size_px=20), disc_counter(object_size_px=20)
    with_density(disagreeing, lambda width: 0.4 if 150 < width < 250 else 1.3)
    assert not agreeing.count(picture).doubts
    (doubt,) = disagreeing.count(picture).doubts
    assert "zooms disagree" in doubt


def test_faint_peaks(counter):
    (doubt,) = with_density(counter, lambda width: 0.2).count(PLAIN).doubts
    assert "faint traces" in doubt


def test_a_sign_widens_the_interval_and_its_zones_only_if_the_card_says_so():
    def faintly(**numbers):
        counter = with_density(disc_counter(), lambda width: 0.2)
        calibration = counter.card.calibration.model_copy(update=numbers)
        card = counter.card.model_copy(update={"calibration": calibration})
        counter = Counter(type(counter.decoder)(card, counter.decoder.graphs))
        return counter.count(PLAIN, zones={"all": shapely.box(0, 0, 400, 300)})

    plain, widened = faintly(), faintly(shared_by_faint=7)
    assert plain.count == widened.count == 4
    assert plain.margin.shared == pytest.approx(0.1 * 4)
    assert plain.interval[1] < len(POINTS) <= widened.interval[1]
    assert widened.zones["all"].interval == widened.interval


def test_a_large_expected_error(counter):
    predictor = counter.decoder.graphs[GRAPH]
    counter.decoder.graphs[GRAPH] = lambda pixels: (
        (maps := predictor(pixels)) | {"variance": 100 * maps["variance"]}
    )
    (doubt,) = counter.count(PLAIN).doubts
    assert "one by one" in doubt


def test_clear_things_of_another_size_from_above():
    result = disc_counter(overhead=True).count(discs((400, 300), POINTS, [8] * 8 + [24] * 12))
    assert result.count == 12
    assert ["differ in size" in doubt for doubt in result.doubts] == [True]


def test_a_model_that_is_not_calibrated(counter):
    card = counter.card.model_copy(update={"calibration": Calibration()})
    (doubt,) = Counter(type(counter.decoder)(card, counter.decoder.graphs)).count(PLAIN).doubts
    assert "not calibrated" in doubt


@pytest.mark.parametrize(("zoom", "is_doubted"), [(1, False), (0.15, True)])
def test_the_command_shows_those_of_a_bundled_model(run, root, zoom, is_doubted):
    crowd = Image.open(root / "examples" / "crowd.jpg")
    crowd.resize([round(side * zoom) for side in crowd.size]).save("crowd.png")
    (line,) = run("count", "crowd.png", "--json", "-o", "report.html").lines
    assert bool(line["doubts"]) == is_doubted
    for text in (run("count", "crowd.png").stdout, Path("report.html").read_text()):
        assert ("Doubt" in text) == is_doubted
        assert all(doubt in text for doubt in line["doubts"])
