"""Fit a trained model's interval across places, and rewrite its card.

Usage: python calibrate.py NAME DATA RUN
RUN is the folder in which NAME's recipe was run, with the trained model in RUN/NAME. What was
chosen on validation images is in NAME/chosen.toml. The interval is fitted on each place's choosing
half, and the card's scores are of the reporting halves.
"""

import math
import sys
import tomllib
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from places import PLACES, Place
from scanning import SCANS, Scanner
from scipy.optimize import minimize

from scalecount.counter import Counter
from scalecount.counting.card import CARD, Calibration, Card, read_card
from scalecount.counting.decoders.pyramid.decoder import PyramidDecoder
from scalecount.counting.findings import Finding
from scalecount.counting.predictor import Hardware
from scalecount.evaluation.metrics import summarise
from scalecount.training.calibration import FEWEST_IMAGES
from scalecount.training.interval import LEVEL

Counted = list[tuple[int, Finding]]
"""The true count of each image of a place, and what was found in it."""
LEAST = {
    "independent": 1.6,
    "shared": 0.04,
    "shared_by_variance": 0.1,
    "shared_by_drift": 0,
    "shared_by_faint": 0,
    "shared_by_clutter": 0,
}
"""The numbers that are fitted, and the least that each may be. A recipe may ask for more."""


def _settings(name: str, stem: str) -> dict[str, Any]:
    return tomllib.loads((Path(__file__).parent / name / f"{stem}.toml").read_text())


def first_card(name: str, folder: Path) -> Card:
    recipe, chosen = _settings(name, name), _settings(name, "chosen")
    card = read_card(folder).model_dump(mode="json") | {"limits": recipe["limits"]}
    card["training"] |= {key: recipe[key] for key in ("data", "terms")}
    card["calibration"] |= chosen["calibration"]
    constants = PyramidDecoder.CONSTANTS(**card["constants"] | chosen["constants"])
    return Card(**card | {"constants": constants.model_dump(mode="json")})


def _errors_in_half_widths(
    counted: Counted, numbers: Mapping[str, float]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Each image's error as a share of its half-width, and that half-width."""
    calibration = Calibration.model_construct(**numbers)
    margins = [calibration.margin(f.count, f.variances.sum(), f.signs) for _, f in counted]
    # A half-width is rounded, so it holds an error of up to half an object more.
    half_widths = np.hypot(*np.transpose(margins)) + 0.5
    return np.abs([truth - found.count for truth, found in counted]) / half_widths, half_widths


def fit_across_places(
    places: list[Counted], in_domain: list[Counted], least: Mapping[str, float]
) -> dict[str, float]:
    """The likeliest numbers, widened until they hold in each place that is in domain.

    Every place weighs the same, and every miss counts, with a doubt or without. Errors are taken
    to have a Laplace distribution, of which a share `LEVEL` lies within the half-width.
    """

    def cost(values: NDArray[np.float64]) -> float:
        numbers = dict(zip(least, values, strict=True))
        fits = (_errors_in_half_widths(counted, numbers) for counted in places)
        return np.mean([np.mean(np.log(half) - math.log(1 - LEVEL) * e) for e, half in fits])

    start = list(least.values())
    likeliest = minimize(cost, start, bounds=[(each, None) for each in start], tol=1e-12).x
    for scale in np.geomspace(1, 10, 100):
        numbers = dict(zip(least, (scale * likeliest).round(3).tolist(), strict=True))
        if all(np.mean(_errors_in_half_widths(c, numbers)[0] < 1) >= LEVEL for c in in_domain):
            return numbers
    sys.exit("No interval holds in domain, even at ten times the likeliest width.")


def calibrated(scanner: Scanner, places: list[Place], least: Mapping[str, float]) -> Calibration:
    large = [place for place in places if len(place.halves.choosing) >= FEWEST_IMAGES]
    counted = [
        [(len(labels.points), scanner.finding(labels, place)) for labels in place.halves.choosing]
        for place in large
    ]
    in_domain = [own for own, place in zip(counted, large, strict=True) if place.in_domain]
    images = {labels.path for place in large for labels in place.halves.choosing}
    fitted = fit_across_places(counted, in_domain, least) | {"images": len(images)}
    return scanner.counter.card.calibration.model_copy(update=fitted)


def scored(scanner: Scanner, name: str, place: Place) -> dict[str, Any]:
    figures = asdict(summarise([scanner.outcome(i, place)[0] for i in place.halves.reporting]))
    del figures["per_image"], figures["zoom"]
    return {"dataset": name, "split": "val", **{k: round(v, 3) for k, v in figures.items()}}


def main(name: str, data: Path, run: Path) -> None:
    def scanner_with(card: Card) -> Scanner:
        return Scanner(Counter(PyramidDecoder.open(run / name, card, Hardware(1))), run / SCANS)

    card, places = first_card(name, run / name), PLACES[name](data, run)
    least = LEAST | _settings(name, "chosen").get("least", {})
    calibration = calibrated(scanner_with(card), list(places.values()), least)
    card = card.model_copy(update={"calibration": calibration})
    scanner = scanner_with(card)
    scores = [scored(scanner, key, place) for key, place in places.items() if place.in_domain]
    card = card.model_copy(update={"scores": scores})
    (run / name / CARD).write_text(card.model_dump_json(indent=2) + "\n", "utf-8")


if __name__ == "__main__":
    main(sys.argv[1], *map(Path, sys.argv[2:]))
