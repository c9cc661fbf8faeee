"""A model counts with the constants on its card, whatever its decoder's defaults have become."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from pydantic import create_model

import scalecount
from scalecount.counting.card import BUNDLED, CARD, GRAPH, bundled_names, read_card
from scalecount.counting.decoders.pyramid.decoder import PyramidDecoder
from scalecount.decoders import decoder_for
from scalecount.errors import ModelError

RETUNED = {"faintest_peak": 0.9}


def model_with(card):
    """A folder with this card, and the graph of `people`."""
    folder = Path("model")
    folder.mkdir(exist_ok=True)
    shutil.copy(BUNDLED / "people" / GRAPH, folder)
    (folder / CARD).write_text(json.dumps(card))
    return folder


@pytest.fixture
def card():
    return json.loads((BUNDLED / "people" / CARD).read_text())


@pytest.mark.parametrize("name", bundled_names())
def test_a_bundled_card_holds_every_constant(name):
    card = read_card(BUNDLED / name)
    assert card.constants.keys() == decoder_for(card).CONSTANTS.model_fields.keys()


@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_new_default_changes_no_stored_model(root, crowd, monkeypatch, version):
    model = model_with(json.loads((root / "tests/stored" / f"card-{version}.json").read_text()))
    before = scalecount.count(crowd, model)
    fields = {name: (float, value) for name, value in RETUNED.items()}
    retuned = create_model("Retuned", __base__=PyramidDecoder.CONSTANTS, **fields)
    monkeypatch.setattr(PyramidDecoder, "CONSTANTS", retuned)
    assert np.array_equal(scalecount.count(crowd, model).points, before.points)

    # The new default does matter, to a card that leaves the choice to the decoder.
    silent = read_card(model).model_dump(mode="json") | {"constants": {}}
    assert scalecount.count(crowd, model_with(silent)).count < before.count


def test_a_constant_on_the_card_changes_the_count(card, crowd):
    usual = scalecount.count(crowd, model_with(card)).count
    card["constants"] |= RETUNED
    assert scalecount.count(crowd, model_with(card)).count < usual


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("tile", 0, "greater than or equal to 64"),
        ("halo", 10, "multiple of 16"),
        ("same_object", "near", "valid number"),
        ("trust_sharpness", float("nan"), "finite"),
        ("gates", [], "at least 1"),
        ("gates", [[-1, 0.05, 0.8]], "greater than 0"),
    ],
)
def test_a_senseless_constant_is_named(card, name, value, cause):
    card["constants"][name] = value
    with pytest.raises(ModelError, match=rf"^model.card\.json: constants\.{name}.*{cause}.*$"):
        scalecount.load(model_with(card))


def test_constants_must_be_a_table(card):
    with pytest.raises(ModelError, match=r"card\.json: constants: "):
        scalecount.load(model_with(card | {"constants": [1024, 64]}))


def test_an_unknown_decoder_is_named_in_one_line(card, crowd, run):
    crowd.save("crowd.png")
    model = model_with(card | {"decoder": "hologram"})
    with pytest.raises(ModelError, match="decoder 'hologram'; upgrade scalecount"):
        scalecount.load(model)
    (line,) = run("count", "crowd.png", "-m", model, status=1).stderr.splitlines()
    assert "'hologram'" in line


def test_a_decoder_that_does_not_suit_the_graph_is_refused(card):
    with pytest.raises(ModelError, match=r"model\.onnx: not the graph that its card describes"):
        scalecount.load(model_with(card | {"decoder": "mask", "constants": {}}))
