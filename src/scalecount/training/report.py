"""Pictures that show how a run went."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from matplotlib.figure import Figure

from scalecount.evaluation.metrics import Scores
from scalecount.labels.labelled import LabelledImage
from scalecount.outputs.keeping import writing_output
from scalecount.outputs.overlay import draw_overlay, save_signed
from scalecount.outputs.plots import save_plot
from scalecount.result import Result
from scalecount.written import is_as_written

WORST = 4


class Mistakes(NamedTuple):
    """How many objects were missed or invented in a validation image."""

    objects: int
    result: Result
    labels: LabelledImage


def mistakes_in(
    results: Sequence[Result], images: Sequence[LabelledImage], scores: Scores
) -> list[Mistakes]:
    return [
        Mistakes(round(row.truth + row.count) - 2 * row.matched, result, labels)
        for row, result, labels in zip(scores.per_image, results, images, strict=True)
        if row.matched is not None
    ]


def write_report(
    folder: Path, losses: Sequence[tuple[int, float]], datasets: Sequence[Sequence[Mistakes]]
) -> None:
    """The learning curve, and overlays of each dataset's worst validation images."""
    for outdated in filter(is_as_written, folder.glob("worst-[0-9]-*.jpg")):
        outdated.unlink()
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.add_subplot(xlabel="Step", ylabel="Loss on training crops")
    axes.plot([step for step, _ in losses], [loss for _, loss in losses], marker=".")
    axes.grid(alpha=0.3)
    save_plot(figure, folder / "learning-curve.png")
    for mistakes in datasets:
        worst = sorted(mistakes, key=lambda each: -each.objects)[:WORST]
        for rank, (_, result, labels) in enumerate(worst, 1):
            overlay = draw_overlay(result, longest=1600, truth=labels.points)
            with writing_output(folder / f"worst-{rank}-{labels.path.stem[:100]}.jpg") as scratch:
                save_signed(overlay, scratch)
