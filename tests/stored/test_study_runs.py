"""Records as each format version wrote them. They must open whole for ever, so never edit one."""

import json
from pathlib import Path

import pytest

from scalecount.errors import OutputError
from scalecount.stored import read_stored
from scalecount.studies.record import Record

HERE = Path(__file__).parent


@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_study_run_opens_whole(version):
    path = HERE / f"run-{version}.json"
    opened = read_stored(path, Record, OutputError)
    assert opened.model_dump(mode="json", exclude_unset=True) == json.loads(path.read_text())
