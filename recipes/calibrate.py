"""Fit a trained model's interval across places, and put the model among the bundled ones.

Usage: python calibrate.py NAME DATA RUN
RUN is the folder in which NAME's recipe was run, with the trained model in RUN/NAME. What was
chosen on validation images is in NAME/chosen.toml.
"""

import shutil
import sys
import tomllib
from dataclasses import asdict
from pathlib import Path

import numpy as np
from places import PLACES, Place

from scalecount.counting.card import BUNDLED, CARD, GRAPH, WEIGHTS, Card, read_card
from scalecount.counting.counter import Counter
from scalecount.counting.decoders.pyramid.decoder import PyramidDecoder
from scalecount.counting.detections import Detections
from scalecount.counting.request import CountRequest
from scalecount.evaluation.metrics import Outcome, summarise
from scalecount.evaluation.scoring import zoomed_task
from scalecount.images.opening import open_image
from scalecount.labels.labelled import LabelledImage
from scalecount.training.interval import fit_interval

Counted = list[tuple[LabelledImage, Detections]]


def first_card(name: str, folder: Path) -> Card:
    recipe, chosen = (
        tomllib.loads((Path(__file__).parent / name / f"{stem}.toml").read_text())
        for stem in (name, "chosen")
    )
    card = read_card(folder).model_dump(mode="json") | {"limits": recipe["limits"]}
    card["training"] |= {key: recipe[key] for key in ("data", "terms")}
    card["calibration"] |= chosen["calibration"]
    constants = PyramidDecoder.CONSTANTS(**card["constants"] | chosen["constants"])
    return Card(**card | {"constants": constants.model_dump(mode="json")})


def counted(counter: Counter, place: Place) -> Counted:
    found = []
    for labels in place.images:
        task, _ = zoomed_task(open_image(labels.path), labels, place.zoom, CountRequest())
        found.append((labels, *counter.decoder.finish(task, counter.scan(task))))
    return found


def samples(images: Counted) -> tuple[np.ndarray, int]:
    """An interval need not hold where there is a doubt."""
    rows = [
        (1, len(labels.points), found.count, found.variances.sum())
        for labels, found in images
        if not found.doubts
    ]
    return np.array(rows), len(rows)


def scored(name: str, images: Counted, card: Card) -> dict:
    outcomes = []
    for labels, found in images:
        interval = card.calibration.margin(found.count, found.variances.sum()).around(found.count)
        outcomes.append(Outcome.of(labels, found.located.points, found.located.scores, interval))
    figures = asdict(summarise(outcomes))
    del figures["per_image"], figures["zoom"]
    return {"dataset": name, "split": "val", **{k: round(v, 3) for k, v in figures.items()}}


def main(name: str, data: Path, run: Path) -> None:
    card, places = first_card(name, run / name), PLACES[name](data, run)
    counter = Counter(PyramidDecoder.open(run / name, card))
    found = {key: counted(counter, place.half(second=False)) for key, place in places.items()}
    home = {key: images for key, images in found.items() if places[key].at_home}
    abroad = [each for key, images in found.items() if key not in home for each in images]
    # A few foreign images make no dataset of their own, so they are pooled.
    groups = [samples(each) for each in (*home.values(), abroad)]
    groups = [group for group in groups if group[1] >= 9]
    fitted = fit_interval(*groups) | {"images": sum(images for _, images in groups)}
    card = card.model_copy(update={"calibration": card.calibration.model_copy(update=fitted)})
    card = card.model_copy(update={"scores": [scored(*each, card) for each in home.items()]})
    for file in (GRAPH, WEIGHTS):
        shutil.copyfile(run / name / file, BUNDLED / name / file)
    (BUNDLED / name / CARD).write_text(card.model_dump_json(indent=2) + "\n", "utf-8")


if __name__ == "__main__":
    main(sys.argv[1], *map(Path, sys.argv[2:]))
