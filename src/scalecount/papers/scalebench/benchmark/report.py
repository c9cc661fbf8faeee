"""All the analyses of one dataset and model, as data and as one figure."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from scalecount.errors import NoLabelsError
from scalecount.labels.dataset import read_dataset, without_labels
from scalecount.labels.sizes import SIZE_EDGES
from scalecount.labels.splits import choose_split
from scalecount.loading import load
from scalecount.outputs.keeping import writing_output
from scalecount.outputs.plots import save_plot
from scalecount.papers.scalebench.benchmark.analyses import (
    accuracy,
    as_labels,
    predictions,
    shift,
    trends,
)

OUTSIDE_SHARE = 0.1
"""Images lie outside a model's experience if more than this share of their objects do."""

Report = dict[str, Any]


def analyse(
    path: Path,
    model: str,
    split: str | None,
    against: Path | None,
    label_format: str | None,
    classes: Sequence[str],
) -> Report:
    counter = load(model)
    others = read_dataset(against).images if against else None
    try:
        dataset = read_dataset(path, label_format, classes)
    except NoLabelsError:
        images = without_labels(path)
        images = list(map(as_labels, images, predictions(counter, images)))
        report: Report = {"sizes": "predicted"}
    else:
        dataset.warn()
        images = choose_split(dataset.images, split)
        boxed = all(np.isfinite(image.extents).all() for image in images)
        report = {"sizes": "boxes" if boxed else "estimated"}
        if counter.decoder.LOCATES:
            report |= accuracy(images, predictions(counter, images))
    report |= {"images": len(images), "objects": sum(len(image.points) for image in images)}
    report |= trends(images) | shift(images, counter, others)
    if "kl" in report:
        report["outside"] = report["too_small"] + report["too_large"] > OUTSIDE_SHARE
    return report


def _by_size(axes: Axes, report: Report) -> None:
    for key in ("f1", "precision", "recall"):
        rows = report["by_size"]
        axes.plot([row["size"][:-3] for row in rows], [row[key] for row in rows], "o-", label=key)
    axes.set(title="Accuracy against size", xlabel="Object size, px", ylim=(0, 1.02))
    axes.tick_params(axis="x", labelrotation=30)
    axes.legend()


def _calibration(axes: Axes, report: Report) -> None:
    rows = report["reliability"]
    axes.plot([0, 1], [0, 1], ":", color="grey")
    axes.plot([row["score"] for row in rows], [row["matched"] for row in rows], "o-")
    axes.set(title="Calibration", xlabel="Score", ylabel="Share of points matched")


def _counts(axes: Axes, report: Report) -> None:
    axes.loglog(*zip(*report["scale_and_count"], strict=True), ".", alpha=0.5)
    axes.set(
        title="Count against scale", xlabel="Mean box area, px²", ylabel="Objects in the image"
    )


def _places(axes: Axes, report: Report) -> None:
    for name, values in report["pearson"].items():
        axes.hist(values, bins=20, range=(-1, 1), alpha=0.6, label=name)
    axes.set(title="Scale against place", xlabel="Pearson correlation in an image", ylabel="Images")
    axes.legend()


def _scales(axes: Axes, report: Report) -> None:
    for shares, name in zip(report["histograms"], ("these images", "reference"), strict=True):
        axes.stairs(shares, SIZE_EDGES, fill=True, alpha=0.5, label=name)
    axes.set(title="Scale shift", xscale="log", xlabel="Object size, px", ylabel="Share of objects")
    axes.legend()


_PANELS = {
    "by_size": _by_size,
    "reliability": _calibration,
    "scale_and_count": _counts,
    "pearson": _places,
    "histograms": _scales,
}


def save_report(report: Report, folder: Path) -> None:
    panels = [draw for key, draw in _PANELS.items() if report.get(key)]
    figure = Figure(figsize=(14, 4 * (1 + (len(panels) > 3))), layout="constrained")
    for number, draw in enumerate(panels, 1):
        draw(figure.add_subplot(1 + (len(panels) > 3), 3, number), report)
    save_plot(figure, folder / "scale-report.png")
    with writing_output(folder / "scale-report.json") as scratch:
        scratch.write_text(json.dumps({"format_version": 1} | report) + "\n", "utf-8")
