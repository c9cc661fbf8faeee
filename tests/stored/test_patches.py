"""SAFECount's examples, and a folder that release 0.4.2 trained on drawn discs."""

import tarfile
from pathlib import Path

import numpy as np
import pytest
from drawing import discs, scattered

import scalecount
from scalecount.counting.card import read_card
from scalecount.fewshot.patches import PatchFeatures
from scalecount.migrations.patches import unpacked
from scalecount.training.planning import planned
from scalecount.training.settings import Settings

HERE = Path(__file__).parent
POINTS = scattered(9, (192, 160), 22, 7)
IMAGE, BOXES = discs((192, 160), POINTS), np.c_[POINTS - 7, POINTS + 7][:3]
OWN_COUNT, COUNT_FROM_BOXES = pytest.approx(9.2618, abs=1e-3), pytest.approx(25.2189, abs=1e-3)
"""What that release counted."""


@pytest.fixture
def old():
    with tarfile.open(HERE / "safecount-1.tar.xz") as archive:
        Path("old").mkdir()
        for member in archive:
            Path("old", member.name).write_bytes(archive.extractfile(member).read())
    return Path("old")


def test_version_1_patches_open_whole():
    features = PatchFeatures.from_bytes((HERE / "patches-1.npz").read_bytes(), "patches")
    assert (features.name, features.zoom, features.size_m) == ("coins", 0.5, 0.02)
    inputs, stored = unpacked(features.kernels), np.load(HERE / "patches-1.npz")
    assert np.array_equal(inputs["patches"], stored["pixels"])
    assert inputs["sides"].tolist() == [[12, 10]]


def test_version_2_patches_open_whole():
    features = PatchFeatures.from_bytes((HERE / "patches-2.npz").read_bytes(), "patches")
    assert (features.name, features.zoom, features.size_m) == ("coins", 0.5, 0.02)
    assert np.array_equal(features.kernels, np.arange(2 * 32 * 9).reshape(2, 32, 3, 3))


def test_a_folder_with_pixels_counts_as_it_did(old):
    assert scalecount.count(IMAGE, old).classes[0].unrounded == OWN_COUNT
    assert scalecount.count(IMAGE, old, examples=BOXES).classes[0].unrounded == COUNT_FROM_BOXES


def test_what_is_saved_from_it_counts_alike_without_the_pixels(old):
    scalecount.load(old).save("again")
    scalecount.from_examples(IMAGE, BOXES, model=old).save("mine")
    for folder, examples, count in (("again", 2, OWN_COUNT), ("mine", 3, COUNT_FROM_BOXES)):
        assert scalecount.count(IMAGE, folder).classes[0].unrounded == count
        assert np.load(f"{folder}/patches.npz")["kernels"].shape == (examples, 32, 3, 3)
    assert scalecount.count(IMAGE, "again", examples=BOXES).classes[0].unrounded == COUNT_FROM_BOXES


def test_without_onnx_it_still_counts_and_refuses_to_copy_pixels(old, monkeypatch):
    monkeypatch.setattr("scalecount.extras.find_spec", lambda _: None)
    counter = scalecount.from_examples(IMAGE, BOXES, model=old)
    assert counter.count(IMAGE).classes[0].unrounded == COUNT_FROM_BOXES
    with pytest.raises(scalecount.ScalecountError, match="'train' extra"):
        counter.save("mine")
    assert not Path("mine").exists()


def test_training_on_from_it_keeps_the_attention_that_its_weights_learnt(old):
    further, new = planned(Settings(), 1, read_card(old)), planned(Settings(network="safecount"), 1)
    assert not further.network_options["released_attention"]
    assert new.network_options["released_attention"]
