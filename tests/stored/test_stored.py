"""Files as each format version wrote them. They must open whole for ever, so never edit one."""

import json
import shutil
from pathlib import Path

import pytest

from scalecount.counting.card import read_card
from scalecount.decoders import decoder_for
from scalecount.errors import OutputError
from scalecount.fewshot.patches import Patches
from scalecount.labels.saved import read_saved
from scalecount.stored import read_stored
from scalecount.studies.record import Record

HERE = Path(__file__).parent


@pytest.mark.parametrize(("version", "threshold"), [(1, None), (2, 0.41), (3, 0.41)])
def test_a_card_opens_whole(version, threshold):
    path = Path(shutil.copy(HERE / f"card-{version}.json", "card.json"))
    card = read_card(Path())
    opened = card.model_dump(mode="json", exclude_unset=True)
    stored = json.loads(path.read_text()) | {"format_version": 3}
    # Their `output` and `trust` have become the decoder.
    stored = {key: stored[key] for key in stored.keys() - {"output", "trust"}}
    assert card.decoder == "pyramid"
    assert {key: opened[key] for key in stored} == stored
    assert card.constants == json.loads((HERE / "card-3.json").read_text())["constants"]
    assert card.calibration.threshold == threshold


@pytest.mark.parametrize(
    ("output", "trust", "decoder"),
    [
        ("density", True, "pyramid"),
        ("density", False, "density"),
        ("field", False, "implicit"),
        ("mask", False, "mask"),
        ("number", False, "scalar"),
    ],
)
def test_an_older_card_gets_its_decoder_and_every_constant(output, trust, decoder):
    keys = {"output": output, "trust": trust}
    Path("card.json").write_text(json.dumps(json.loads((HERE / "card-2.json").read_text()) | keys))
    card = read_card(Path())
    assert card.decoder == decoder
    assert card.constants.keys() == decoder_for(card).CONSTANTS.model_fields.keys()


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
