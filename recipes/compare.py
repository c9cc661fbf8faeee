"""Score a candidate beside the bundled model on every place, and name those that got worse.

RUN is the folder in which NAME's recipe gathered its images. The exit status is 1 if a place got
worse. Without a candidate, the bundled model is scored alone.
"""

import argparse
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
from places import PLACES, Halves, Images, Place
from scanning import SCANS, Scanner

import scalecount
from scalecount.counting.card import BUNDLED
from scalecount.errors import LabelError
from scalecount.evaluation.metrics import summarise
from scalecount.training.interval import LEVEL

FEW = 2
"""Where no image has more objects than this, the share of exact counts is scored."""


class Measure(NamedTuple):
    title: str
    format: str
    lower_is_better: bool = False
    tolerance: float | None = None
    """A smaller change for the worse is taken for chance. None if the measure is only shown."""
    relative_tolerance: float = 0
    """So is one within this share of the bundled model's figure."""
    enough: float = np.inf
    """A figure that reaches this is never worse."""

    def is_worse(self, bundled: float, candidate: float) -> bool:
        if self.tolerance is None or candidate >= self.enough:
            return False
        loss = candidate - bundled if self.lower_is_better else bundled - candidate
        return loss > max(self.tolerance, self.relative_tolerance * bundled)


MAE = Measure("MAE", ".1f", lower_is_better=True, tolerance=0.1, relative_tolerance=0.1)
JPEG_SHIFT = MAE._replace(title="JPEG shift")
F1 = Measure("F1", ".3f", tolerance=0.02)
EXACT = Measure("exact", ".0%", tolerance=0.06)
HOLDS = Measure("holds", ".0%", tolerance=0.06, enough=LEVEL)
HALF_WIDTH = Measure("half-width", ".0%")
DOUBTED = Measure("doubted", ".0%")

Figures = dict[Measure, float]


def score(scanner: Scanner, place: Place, images: Images) -> Figures:
    outcomes, doubted = zip(*(scanner.outcome(labels, place) for labels in images), strict=True)
    scores = summarise(outcomes)
    truth, count = np.array([(row.truth, row.count) for row in scores.per_image]).T
    figures = {MAE: scores.mae}
    if truth.any():
        figures[F1] = scores.f1
    if truth.max() <= FEW:
        figures[EXACT] = np.mean(count == truth)
    if place.jpeg_quality:
        unchanged = place._replace(jpeg_quality=None)
        before = [scanner.finding(labels, unchanged).count for labels in images]
        figures[JPEG_SHIFT] = np.abs(count - before).mean()
    interval = {HOLDS: scores.coverage, HALF_WIDTH: scores.half_width, DOUBTED: np.mean(doubted)}
    return figures | interval


def compare(
    bundled: Scanner, candidate: Scanner | None, places: Mapping[str, Place], half: str
) -> list[str]:
    """Print a line for each place. Returns the names of those where the candidate is worse."""
    worse = []
    for name, place in places.items():
        if not (images := getattr(place.halves, half)):
            continue
        old = score(bundled, place, images)
        new = score(candidate, place, images) if candidate else None
        cells = []
        for measure, figure in old.items():
            cell = f"{measure.title} {figure:{measure.format}}"
            if new:
                cell += f" -> {new[measure]:{measure.format}}"
                if measure.is_worse(figure, new[measure]):
                    cell += " WORSE"
                    worse.append(name)
            cells.append(cell)
        mean = np.mean([len(labels.points) for labels in images])
        print(f"{name} ({len(images)} images of {mean:.1f}): {'; '.join(cells)}", flush=True)
    return list(dict.fromkeys(worse))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=PLACES)
    parser.add_argument("data", type=Path)
    parser.add_argument("run", type=Path)
    parser.add_argument("candidate", type=Path, nargs="?", help="a model's folder")
    parser.add_argument("--half", choices=Halves._fields, default="choosing")
    parser.add_argument("--threads", type=int)
    given = parser.parse_args()

    def scanner(model: Path) -> Scanner:
        return Scanner(scalecount.load(model, threads=given.threads), given.run / SCANS)

    candidate = scanner(given.candidate) if given.candidate else None
    try:
        places = PLACES[given.name](given.data, given.run)
    except LabelError as error:
        sys.exit(f"{error}. RUN needs the images that {given.name}/build.sh gathers.")
    if worse := compare(scanner(BUNDLED / given.name), candidate, places, given.half):
        sys.exit(f"Worse on: {'; '.join(worse)}")
    if candidate:
        print("No place got worse.")


if __name__ == "__main__":
    main()
