"""`scalecount evaluate`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from scalecount.cli.options import (
    Areas,
    Bands,
    Classes,
    Dataset,
    Json,
    LabelFormat,
    Line,
    ObjectSize,
    Resolution,
    Threads,
)
from scalecount.cli.terminal import band_numbers, named_lines, numbers, print_json, print_table, say

if TYPE_CHECKING:
    from scalecount.evaluation.scoring import Evaluation
    from scalecount.evaluation.track_metrics import TrackScores

_TRACKING = {
    "input": "Video",
    "frames": "Frames",
    "true_crossings": "True crossings",
    "crossings": "Found",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "true_unique": "True things",
    "unique": "Found",
    "unique_ratio": "Ratio",
    "idf1": "IDF1",
}
_OUTLINES = {
    "images": "Images",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "median_iou": "Median IoU",
}
HEADINGS = {
    "images": "Images",
    "mae": "MAE",
    "rmse": "RMSE",
    "nae": "NAE",
    "bias": "Bias",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "ece": "ECE",
    "coverage": "Coverage",
    "half_width": "Half-width",
}


def evaluate(
    dataset: Dataset,
    model: Annotated[
        str | None,
        Option("--model", "-m", help="A bundled name or a folder.", show_default="people"),
    ] = None,
    shots: Annotated[
        int | None,
        Option(metavar="N", help="Count each image from so many of its own boxes."),
    ] = None,
    split: Annotated[
        str | None, Option(help="train, val, test or all.", show_default="test if any, else all")
    ] = None,
    zoom: Annotated[str, Option(metavar="0.4,1,4", help="Resize the images by each.")] = "1",
    radius: Annotated[
        float | None,
        Option(help="Match within this many px.", show_default="half a box's diagonal, or 8"),
    ] = None,
    object_size: ObjectSize = None,
    resolution: Resolution = None,
    predictions: Annotated[
        Path | None, Option(help="Score another tool's points or counts instead of a model.")
    ] = None,
    label_format: LabelFormat = None,
    classes: Classes = None,
    areas: Areas = None,
    bands: Bands = None,
    threads: Threads = None,
    line: Line = None,
    per_image: Annotated[bool, Option("--per-image", help="Add a row for each image.")] = False,
    as_json: Json = False,
) -> None:
    """Score a model on labelled images that it was not trained on, or on labelled videos."""
    from scalecount.counting.counting_lines import checked_lines
    from scalecount.evaluation import scoring
    from scalecount.evaluation.track_metrics import TrackScores

    scored = scoring.evaluate(
        dataset,
        model,
        shots=shots,
        split=split,
        zoom=numbers(zoom, "--zoom"),
        radius=radius,
        object_size=object_size,
        resolution=resolution,
        predictions=predictions,
        format=label_format,
        classes=classes or (),
        areas=areas,
        bands=band_numbers(bands),
        threads=threads,
        lines=checked_lines(named_lines(line)),
    )
    if isinstance(scored[0], TrackScores):
        _print_tracking(scored, as_json)
    else:
        _print_counting(scored, bool(predictions), per_image, as_json)


def _print_tracking(scored: "list[TrackScores]", as_json: bool) -> None:
    if as_json:
        for scores in scored:
            print_json(asdict(scores))
        return
    table = [[getattr(each, key) for key in _TRACKING] for each in scored]
    print_table(list(_TRACKING.values()), table)


def _print_counting(
    scored: "list[Evaluation]", predictions: bool, per_image: bool, as_json: bool
) -> None:
    first = scored[0]
    if first.left_out:
        say(f"Left out {first.left_out} images that the model was trained on.")
    if first.trained_on:
        say(f"The model was trained on {first.trained_on} of these images, which flatters it.")
    if first.trained_on is None and not predictions and first.split != "test":
        say("The model does not record its training images, so any that are here were scored.")
    if as_json:
        for scores in scored:
            print_json({k: v for k, v in asdict(scores).items() if per_image or k != "per_image"})
        return
    if per_image:
        rows = []
        for scores in scored:
            for row in scores.per_image:
                interval = row.interval and "{} to {}".format(*row.interval)
                rows.append(
                    [row.input, f"{scores.zoom:g}", row.truth, row.count, row.matched, interval]
                )
        print_table(["Input", "Zoom", "Truth", "Count", "Matched", "90% interval"], rows)
        print()
    table = [
        [each.split, f"{each.zoom:g}", *(getattr(each, key) for key in HEADINGS)] for each in scored
    ]
    print_table(["Split", "Zoom", *HEADINGS.values()], table)
    _print_outlines(scored)


def _print_outlines(scored: "list[Evaluation]") -> None:
    table = []
    for each in scored:
        if outlines := each.outlines:
            errors = (outlines.d10_error, outlines.d50_error, outlines.d90_error)
            percents = [None if error is None else f"{error:+.1%}" for error in errors]
            overlaps = [getattr(outlines, key) for key in _OUTLINES]
            table.append([f"{each.zoom:g}", *overlaps, *percents])
    if table:
        print("\nOutlines, matched at an IoU of 0.5:")
        print_table(["Zoom", *_OUTLINES.values(), "D10 error", "D50 error", "D90 error"], table)
