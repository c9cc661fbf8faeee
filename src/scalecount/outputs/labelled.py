"""A labelled image with its labels drawn on it."""

from functools import partial
from pathlib import Path

from scalecount.images.opening import open_image
from scalecount.labels.labelled import LabelledImage
from scalecount.labels.sizes import object_sizes
from scalecount.outputs.saving import save, writer_for
from scalecount.result import Located, Margin, Result, ZoneCount


def save_labelled(path: Path, labels: LabelledImage) -> None:
    count = len(labels.points)
    zones = {"labelled": ZoneCount(count, 1, labels.area, Margin(0, 0), 0)} if labels.area else {}
    as_result = Result(
        count=count,
        located=Located(labels.points, object_sizes(labels), labels.scores),
        shape=labels.size[::-1],
        object="labels",
        zones=zones,
        margin=Margin(0, 0),
        open_source=partial(open_image, labels.path),
    )
    save(path, writer_for(path), [as_result])
