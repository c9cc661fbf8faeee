"""How well counting from examples does on kinds and places that its network never learnt from.

Usage: python benchmarks/examples.py DATA KINDS [MEASURE...]
KINDS is validation, on which the settings were chosen, or test, on which nothing was.
The measures are corrections, shots, outlines, other-images, absent and two-kinds; all by default.
"""

import runpy
import sys
from collections import defaultdict
from itertools import chain, permutations
from pathlib import Path

import numpy as np
from PIL import Image

import scalecount
from scalecount.evaluation.matching import pairs
from scalecount.evaluation.metrics import match_radii
from scalecount.evaluation.outline_metrics import OutlineOutcome, summarise_outlines
from scalecount.evaluation.shots import choose_shots, choose_spread_shots
from scalecount.labels.labelled import LabelledImage

RECIPE = runpy.run_path(str(Path(__file__).parents[1] / "recipes" / "examples" / "held_out.py"))
KINDS = {"validation": RECIPE["HELD_OUT"], "test": RECIPE["SCORED_ONCE"]}
CORRECTIONS = 10
Kinds = dict[str, list[LabelledImage]]


def paired(result: scalecount.Result, labels: LabelledImage) -> np.ndarray:
    return pairs(result.points, labels.points, match_radii(labels))


def scores(result: scalecount.Result, labels: LabelledImage) -> list[float]:
    """F1, the count's relative error, whether the interval holds, its half-width, and any doubt."""
    truth, (low, high) = len(labels.points), result.interval
    f1 = 2 * (paired(result, labels) >= 0).sum() / (result.count + truth)
    half_width = (high - low) / 2 / max(1, result.count)
    return [
        f1,
        abs(result.count / truth - 1),
        low <= truth <= high,
        half_width,
        bool(result.doubts),
    ]


def report(title: str, by_kind: dict[str, list[list[float]]]) -> None:
    print(title)
    for name, rows in (by_kind | {"all": list(chain(*by_kind.values()))}).items():
        f1, error, holds, half_width, doubted = np.array(rows).T
        print(
            f"  {name} ({len(rows)}): F1 {f1.mean():.3f}; count error: median "
            f"{np.median(error):.1%}, mean {error.mean():.1%}; the interval holds on "
            f"{holds.mean():.0%}, at a median of ±{np.median(half_width):.0%}; "
            f"doubted {doubted.mean():.0%}",
            flush=True,
        )


def counter_of(labels: LabelledImage, shots: int = 3) -> scalecount.Counter:
    return scalecount.from_examples(labels.path, choose_shots(labels, shots))


def shots(kinds: Kinds) -> None:
    for boxes in (1, 6):
        rows = {
            kind: [scores(counter_of(each, boxes).count(each.path), each) for each in kinds[kind]]
            for kind in kinds
        }
        report(f"Examples: {boxes}", rows)


def corrections(kinds: Kinds) -> None:
    """A simulated user mends one mistake at a time, chosen at random."""
    before, after = defaultdict(list), defaultdict(list)
    for kind, images in kinds.items():
        for labels in images:
            rng, counter = np.random.default_rng(0), counter_of(labels)
            before[kind].append(scores(result := counter.count(labels.path), labels))
            for _ in range(CORRECTIONS):
                found = paired(result, labels)
                mistakes = [{"added": point} for point in labels.points[found < 0]]
                mistakes += [{"removed": p} for p in np.delete(result.points, found[found >= 0], 0)]
                if mistakes:
                    counter = counter.corrected(
                        labels.path, **mistakes[rng.integers(len(mistakes))]
                    )
                    result = counter.count(labels.path)
            after[kind].append(scores(result, labels))
    report("Examples: 3", before)
    report(f"After {CORRECTIONS} corrections", after)


def outlines(kinds: Kinds) -> None:
    print("Outlines, from a small, a middling and a large box")
    for kind, images in kinds.items():
        outcomes = []
        for labels in (each for each in images if each.outlines is not None):
            result = scalecount.count(labels.path, examples=choose_spread_shots(labels))
            outcomes.append(OutlineOutcome.of(labels, result.outlines, paired(result, labels)))
        if scored := summarise_outlines(outcomes):
            print(
                f"  {kind} ({scored.images}): F1 {scored.f1:.3f}; median IoU "
                f"{scored.median_iou:.3f}; errors of D10 {scored.d10_error:+.0%}, "
                f"D50 {scored.d50_error:+.0%}, D90 {scored.d90_error:+.0%}",
                flush=True,
            )


def absent(kinds: Kinds) -> None:
    """Each kind's examples, on an image of each other kind."""
    counters = {kind: counter_of(images[0]) for kind, images in kinds.items()}
    results = [counters[own].count(kinds[other][1].path) for own, other in permutations(kinds, 2)]
    wrong = [result for result in results if result.count]
    doubted = sum(bool(result.doubts) for result in wrong)
    print(f"Absent ({len(results)} pairs): {len(wrong)} count something, {doubted} with a doubt")


def other_images(kinds: Kinds) -> None:
    """Each image is counted from the examples of the one before it."""
    rows = {
        kind: [
            scores(counter_of(kinds[kind][at - 1]).count(labels.path), labels)
            for at, labels in enumerate(kinds[kind])
        ]
        for kind in kinds
    }
    report("From another image's examples", rows)


def at_32_px(labels: LabelledImage) -> tuple[Image.Image, np.ndarray]:
    boxes, picture = choose_shots(labels, 3), Image.open(labels.path).convert("RGB")
    zoom = 32 / np.sqrt((boxes[:, 2:] - boxes[:, :2]).prod(axis=1)).mean()
    return picture.resize([round(side * zoom) for side in picture.size]), boxes * zoom


def two_kinds(kinds: Kinds) -> None:
    """Two images side by side, resized so that their objects are of one size."""
    wrong, named = [], []
    for turn, (first, second) in enumerate(permutations(kinds, 2)):
        left, own = at_32_px(kinds[first][turn % len(kinds[first])])
        right, others = at_32_px(kinds[second][turn % len(kinds[second])])
        both = Image.new("RGB", (left.width + right.width, max(left.height, right.height)), "grey")
        both.paste(left)
        both.paste(right, (left.width, 0))
        wrong.append((scalecount.count(both, examples=own).points[:, 0] > left.width).mean())
        examples = {"left": own, "right": others + np.array([left.width, 0] * 2)}
        parts = scalecount.count(both, examples=examples).by_object
        sides = [(parts[name].points[:, 0] < left.width) == (name == "left") for name in parts]
        named.append(np.concatenate(sides).mean())
    print(f"Two kinds ({len(wrong)} pairs): {np.mean(wrong):.1%} of the points on the wrong kind;")
    print(f"  with examples of both, {np.mean(named):.1%} named rightly")


if __name__ == "__main__":
    held_out = RECIPE["held_out"](Path(sys.argv[1]), KINDS[sys.argv[2]])
    for measure in (corrections, shots, outlines, other_images, absent, two_kinds):
        if measure.__name__.replace("_", "-") in sys.argv[3:] or not sys.argv[3:]:
            measure(held_out)
