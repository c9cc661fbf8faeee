"""`evaluate` and what a model was trained on."""

import shutil
from pathlib import Path

import pytest
from drawing import disc_counter, write_dataset
from PIL import Image

import scalecount
from scalecount.errors import LabelError
from scalecount.evaluation.trained_on import TrainedOn
from scalecount.labels.dataset import read_dataset
from scalecount.labels.splits import training_and_validation


def trained_on(images):
    counter = disc_counter()
    training = counter.card.training.model_copy(update=TrainedOn().including(images).for_card())
    counter.decoder.card = counter.card.model_copy(update={"training": training})
    return counter


@pytest.fixture
def images():
    return read_dataset(write_dataset(Path("set"), 6)).images


@pytest.mark.parametrize(
    ("split", "expected"),
    [(None, ("unseen", 2, 4, 0)), ("all", ("all", 6, 0, 4)), ("train", ("train", 6, 0, 4))],
)
def test_training_images_are_known_by_their_pixels_and_scored_only_if_asked(
    images, split, expected
):
    counter = trained_on(images[:4])
    Image.open("set/0.png").save("set/renamed.tif")
    Path("set/0.png").unlink()
    shutil.move("set/0.csv", "set/renamed.csv")
    (scores,) = scalecount.evaluate("set", counter, split=split)
    assert (scores.split, scores.images, scores.left_out, scores.trained_on) == expected


def test_a_copy_of_a_training_image_is_no_test_image(images):
    write_dataset(Path("set/test"), 3, seed=0)
    (scores,) = scalecount.evaluate("set", trained_on(images[:1]))
    assert (scores.split, scores.images, scores.left_out) == ("test", 2, 1)


def test_parts_that_were_held_back_are_scored_as_val():
    training, held = training_and_validation(read_dataset(write_dataset(Path("set"), 2)).images, 3)
    counter = trained_on(training)
    with pytest.raises(LabelError, match=r"trained on all 2 images.*--split val"):
        scalecount.evaluate("set", counter)
    (scores,) = scalecount.evaluate("set", counter, split="val")
    assert [row.truth for row in scores.per_image] == [len(part.points) for part in held]
    assert (scores.images, scores.trained_on) == (4, 0)


def test_the_command_names_the_split_and_what_it_left_out(images, run, monkeypatch):
    monkeypatch.setattr("scalecount.evaluation.scoring.load", lambda *_, **__: counter)
    counter = trained_on(images[:4])
    done = run("evaluate", "set")
    assert "unseen" in done.stdout
    assert "Left out 4 images" in done.stderr
    counter = disc_counter()
    done = run("evaluate", "set", "--json")
    assert (done.lines[0]["split"], done.lines[0]["trained_on"]) == ("all", None)
    assert "does not record its training images" in done.stderr


def test_the_cards_bands_are_used(images):
    for image in images:
        red, green, blue = Image.open(image.path).split()
        Image.merge("RGB", (green, blue, red)).save(image.path)
    assert scalecount.evaluate("set", disc_counter(bands=(3, 1, 2)))[0].f1 == 1
    assert scalecount.evaluate("set", disc_counter())[0].f1 < 0.5
