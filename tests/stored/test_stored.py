"""Files as each format version wrote them. They must open whole for ever, so never edit one."""

import json
import shutil
from pathlib import Path

from scalecount.counting.card import read_card
from scalecount.errors import OutputError
from scalecount.labels.saved import read_saved
from scalecount.stored import read_stored
from scalecount.studies.running import Record

HERE = Path(__file__).parent


def test_a_version_1_card_opens_whole():
    path = Path(shutil.copy(HERE / "card-1.json", "card.json"))
    assert read_card(Path()).model_dump(mode="json") == json.loads(path.read_text())


def test_version_1_labels_open_whole():
    path = HERE / "labels-1.json"
    assert read_saved(path).model_dump(mode="json") == json.loads(path.read_text())


def test_a_version_1_study_run_opens_whole():
    path = HERE / "run-1.json"
    assert read_stored(path, Record, OutputError).model_dump() == json.loads(path.read_text())
