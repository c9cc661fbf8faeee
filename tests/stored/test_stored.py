"""Files as each format version wrote them. They must open whole for ever, so never edit one."""

import json
import shutil
from pathlib import Path

import pytest

from scalecount.counting.card import read_card
from scalecount.errors import OutputError
from scalecount.labels.saved import read_saved
from scalecount.stored import read_stored
from scalecount.studies.running import Record

HERE = Path(__file__).parent


@pytest.mark.parametrize(("version", "threshold"), [(1, None), (2, 0.41)])
def test_a_card_opens_whole(version, threshold):
    path = Path(shutil.copy(HERE / f"card-{version}.json", "card.json"))
    card = read_card(Path())
    assert card.model_dump(mode="json", exclude_unset=True) == json.loads(path.read_text())
    assert card.calibration.threshold == threshold


def test_version_1_labels_open_whole():
    path = HERE / "labels-1.json"
    assert read_saved(path).model_dump(mode="json") == json.loads(path.read_text())


def test_a_version_1_study_run_opens_whole():
    path = HERE / "run-1.json"
    assert read_stored(path, Record, OutputError).model_dump() == json.loads(path.read_text())
