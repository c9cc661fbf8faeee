"""Saving into a folder that holds examples already."""

import io
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from drawing import boxes_around, discs, scattered

import scalecount
from scalecount.errors import OutputError
from scalecount.fewshot.interface import FewShotDecoder

POINTS = scattered(8, (200, 120), 28)
DISCS, BOXES = discs((200, 120), POINTS, 22), boxes_around(POINTS, 22)


@pytest.fixture(scope="module")
def first():
    return scalecount.from_examples(DISCS, BOXES[:3])


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def assert_refused(counter):
    before = contents()
    with pytest.raises(OutputError, match="would be lost"):
        counter.save("model")
    assert contents() == before


@pytest.mark.parametrize(
    ("image", "boxes"),
    [
        (DISCS, BOXES[1:4]),
        (DISCS, BOXES[:2]),
        (DISCS, boxes_around(POINTS[:3], 26)),
        (DISCS, {"coins": BOXES[:3]}),
        (DISCS.point(lambda value: 255 - value), BOXES[:3]),
    ],
    ids=["other", "fewer", "larger", "renamed", "elsewhere"],
)
def test_other_examples_are_kept(first, image, boxes):
    first.save("model")
    assert_refused(scalecount.from_examples(image, boxes))


def test_the_same_program_saves_twice_on_any_hardware():
    for threads in (1, 2):
        counter = scalecount.from_examples(DISCS, BOXES[:3], threads=threads)
        counter.corrected(DISCS, removed=POINTS[5] + threads / 1000).save("model")
    assert scalecount.count(DISCS, "model").count < 8


def test_corrections_are_lost_only_if_they_were_taken_back(first):
    first.save("model")
    rival = scalecount.load("model").corrected(DISCS, removed=POINTS[6])
    first.corrected(DISCS, added=(4, 4)).save("model")
    assert_refused(first)
    assert_refused(rival)
    scalecount.load("model").corrected(DISCS, removed=(4, 4)).save("model")
    assert scalecount.count(DISCS, "model").count == 8


def test_the_users_files_and_edits_stay(first):
    first.save("model")
    Path("model/notes.txt").write_text("mine")
    card = Path("model/card.json")
    card.write_text(card.read_text().replace('"threshold": -0.6', '"threshold": -0.5'))
    assert_refused(first)
    before = contents()
    scalecount.load("model").corrected(DISCS, added=(4, 4)).save("model")
    changed = [path.name for path, content in contents().items() if before.get(path) != content]
    assert changed == ["examples.npz"]


@pytest.mark.parametrize("name", ["model.onnx", "examples.npz", "card.json"])
def test_a_file_that_was_replaced_is_kept(first, name):
    first.save("model")
    Path("model", name).write_text("mine")
    assert_refused(first)


def test_by_default_only_the_last_digits_may_differ():
    def packed(features, name="coins"):
        np.savez(buffer := io.BytesIO(), features=features, name=name)
        return buffer.getvalue()

    features = np.random.default_rng(0).normal(size=(3, 8))
    decoder = SimpleNamespace(packed_examples=lambda: packed(features))
    assert FewShotDecoder.supersedes(decoder, packed(features + 1e-5))
    for other in (packed(features + 0.1), packed(features[:2]), packed(features, "nuts")):
        assert not FewShotDecoder.supersedes(decoder, other)
