"""Fit a trained model's interval across places, and put the model among the bundled ones.

Usage: python calibrate.py NAME DATA RUN
RUN is the folder in which NAME's recipe was run, with the trained model in RUN/NAME. What was
chosen on validation images is in NAME/chosen.toml.
"""

import shutil
import sys
import tomllib
from dataclasses import asdict
from itertools import product
from pathlib import Path

import numpy as np
from places import PLACES, Place

from scalecount.counter import Counter
from scalecount.counting.card import BUNDLED, CARD, GRAPH, WEIGHTS, Card, read_card
from scalecount.counting.decoders.pyramid.decoder import PyramidDecoder
from scalecount.counting.findings import Finding
from scalecount.counting.request import CountRequest
from scalecount.evaluation.metrics import Outcome, summarise
from scalecount.evaluation.scoring import zoomed_task
from scalecount.images.opening import open_image
from scalecount.labels.labelled import LabelledImage
from scalecount.training.calibration import FEWEST_IMAGES

Counted = list[tuple[LabelledImage, Finding]]
LEVEL = 0.9
LEAST_SHARED = {"vehicles": 0.2}
"""Its few validation places show little of how much a count can differ from place to place."""
# Few validation images are a blur, so the part that widens those is not allowed to vanish.
GRID = {
    "independent": np.linspace(1.6, 6, 23).round(2).tolist(),
    "shared": np.linspace(0.04, 0.4, 19).round(2).tolist(),
    "shared_by_variance": np.linspace(0.1, 0.6, 26).round(2).tolist(),
}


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


def narrowest_interval(
    found: dict[str, Counted], places: dict[str, Place], least_shared: float
) -> dict[str, float]:
    """The constants that hold often enough in every place. Out of domain, a doubt is as good."""
    tables = {
        key: np.array(
            [(len(i.points), f.count, f.variances.sum(), bool(f.doubts)) for i, f in images]
        ).T
        for key, images in found.items()
        if len(images) >= FEWEST_IMAGES
    }

    def width(constants: tuple[float, float, float]) -> float:
        independent, shared, by_variance = constants
        widths = []
        for key, (truth, count, variance, doubted) in tables.items():
            half = np.hypot(independent * variance**0.5, shared * count + by_variance * variance)
            excused = (doubted > 0) & (not places[key].in_domain)
            if ((np.abs(truth - count) <= half.round()) | excused).mean() < LEVEL:
                return np.inf
            widths.append(np.mean(half / (count + 5)))
        return np.mean(widths)

    best = min((each for each in product(*GRID.values()) if each[1] >= least_shared), key=width)
    return dict(zip(GRID, best, strict=True)) | {"images": sum(t.shape[1] for t in tables.values())}


def scored(name: str, images: Counted, card: Card) -> dict:
    outcomes = []
    for labels, found in images:
        interval = card.calibration.margin(found.count, found.variances.sum()).around(found.count)
        outcomes.append(
            Outcome.of(labels, found.detections.points, found.detections.scores, interval)
        )
    figures = asdict(summarise(outcomes))
    del figures["per_image"], figures["zoom"]
    return {"dataset": name, "split": "val", **{k: round(v, 3) for k, v in figures.items()}}


def main(name: str, data: Path, run: Path) -> None:
    card, places = first_card(name, run / name), PLACES[name](data, run)
    counter = Counter(PyramidDecoder.open(run / name, card))
    found = {key: counted(counter, place.half(second=False)) for key, place in places.items()}
    in_domain = {key: images for key, images in found.items() if places[key].in_domain}
    fitted = narrowest_interval(found, places, LEAST_SHARED.get(name, 0))
    card = card.model_copy(update={"calibration": card.calibration.model_copy(update=fitted)})
    card = card.model_copy(update={"scores": [scored(*each, card) for each in in_domain.items()]})
    for file in (GRAPH, WEIGHTS):
        shutil.copyfile(run / name / file, BUNDLED / name / file)
    (BUNDLED / name / CARD).write_text(card.model_dump_json(indent=2) + "\n", "utf-8")


if __name__ == "__main__":
    main(sys.argv[1], *map(Path, sys.argv[2:]))
