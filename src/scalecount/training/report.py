"""Pictures that show how a run went."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from scalecount.evaluation.metrics import Scores
from scalecount.labels.labelled import LabelledImage
from scalecount.outputs.overlay import draw_overlay, save_signed
from scalecount.outputs.plots import save_plot
from scalecount.result import Result

WORST = 4


def plot_learning_curve(losses: Sequence[tuple[int, float]], path: Path) -> None:
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.add_subplot(xlabel="Step", ylabel="Loss on training crops")
    axes.plot([step for step, _ in losses], [loss for _, loss in losses], marker=".")
    axes.grid(alpha=0.3)
    save_plot(figure, path)


def draw_worst(
    results: Sequence[Result], images: Sequence[LabelledImage], scores: Scores, folder: Path
) -> None:
    """Overlays of the validation images with the most missed and invented objects."""
    mistakes = [row.truth + row.count - 2 * (row.matched or 0) for row in scores.per_image]
    ranked = sorted(zip(mistakes, results, images, strict=True), key=lambda each: -each[0])
    for rank, (_, result, labels) in enumerate(ranked[:WORST], 1):
        overlay = draw_overlay(result, longest=1600, truth=labels.points)
        save_signed(overlay, folder / f"worst-{rank}-{labels.path.stem[:100]}.jpg")
