"""A labelled image with its labels drawn on it."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from scalecount.detections import Detections
from scalecount.figures import ClassCount, Margin, ZoneCount
from scalecount.images.opening import open_image
from scalecount.labels.labelled import LabelledImage
from scalecount.labels.sizes import object_sizes
from scalecount.outputs.saving import save_tally
from scalecount.tally import Tally
from scalecount.view import View


def save_labelled(path: Path, labels: LabelledImage) -> None:
    count = len(labels.points)
    zones = {"labelled": ZoneCount(count, 1, labels.area, Margin(), 0)} if labels.area else {}
    view = View(labels.size[::-1], partial(open_image, labels.path))
    table = Detections.at(labels.points, object_sizes(labels), labels.scores)
    table = replace(table, outlines=labels.outlines)
    save_tally(Tally(view, table, (ClassCount("labels", count, Margin(), zones),)), path)
