"""Files as each format version wrote them. They must open whole for ever, so never edit one."""

import json
from pathlib import Path

import pytest

from scalecount.errors import OutputError
from scalecount.fewshot.patches import Patches
from scalecount.labels.saved import read_saved
from scalecount.stored import read_stored
from scalecount.studies.record import Record

HERE = Path(__file__).parent


def test_version_1_labels_open_whole():
    path = HERE / "labels-1.json"
    assert read_saved(path).model_dump(mode="json") == json.loads(path.read_text())


@pytest.mark.parametrize("version", [1, 2])
def test_a_study_run_opens_whole(version):
    path = HERE / f"run-{version}.json"
    opened = read_stored(path, Record, OutputError)
    assert opened.model_dump(exclude_unset=True) == json.loads(path.read_text())


def test_version_1_patches_open_whole():
    patches = Patches.from_bytes((HERE / "patches-1.npz").read_bytes(), "patches")
    assert (patches.name, patches.zoom, patches.size_m) == ("coins", 0.5, 0.02)
    assert (patches.sides.tolist(), patches.pixels[0, 48, 48].tolist()) == ([[12, 10]], [200, 0, 0])
