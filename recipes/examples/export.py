"""Make a run of train.py into a model folder, with a card that is fitted on held-out kinds.

Usage: python export.py DATA RUN MODEL
"""

import sys
import tomllib
from pathlib import Path

from held_out import HELD_OUT, OTHER_PLACES, held_out
from kinds import TRAINING, read_boxes
from mosaics import mosaics
from safetensors import safe_open

from scalecount.counting.card import CARD, WEIGHTS, Card, Training
from scalecount.fewshot.constants import ExamplesConstants
from scalecount.networks.examples import BACKBONE, WORKING_SIZE
from scalecount.training.examples.calibration import calibrated
from scalecount.training.examples.export import export_examples
from scalecount.training.examples.outliner import OUTLINER_WEIGHTS


def first_card(data: Path, weights: Path) -> Card:
    text = tomllib.loads(Path(__file__).with_name("card.toml").read_text())
    with safe_open(weights, "np") as file:
        spent = file.metadata()
    images = sum(len(read_boxes(data / name)) for name in TRAINING)
    return Card(
        object="anything, from a few example boxes",
        network="matcher",
        trunk=BACKBONE,
        decoder="examples",
        constants=ExamplesConstants(**text["constants"]).model_dump(mode="json", by_alias=True),
        object_size_px=WORKING_SIZE,
        training=Training(**text["training"], settings={}, images=images, **spent),
        limits=text["limits"],
    )


def main(data: Path, run: Path, folder: Path) -> None:
    export_examples(run / WEIGHTS, run / OUTLINER_WEIGHTS, folder)
    kinds = held_out(data, HELD_OUT | OTHER_PLACES)
    widely_sized = mosaics(kinds, run / "mosaics")
    card = calibrated(first_card(data, run / WEIGHTS), folder, kinds, HELD_OUT, widely_sized)
    (folder / CARD).write_text(card.model_dump_json(indent=2) + "\n", "utf-8")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
