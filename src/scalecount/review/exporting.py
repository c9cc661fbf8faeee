"""Files of the corrected points, which say what they leave out."""

import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from scalecount.errors import ScalecountError, UsageError
from scalecount.outputs.saving import sink_for
from scalecount.outputs.table import CountsTable
from scalecount.review.decoded import decoded_pixels, require_one_page
from scalecount.review.errors import (
    NotCountedError,
)
from scalecount.review.label_store import LabelStore
from scalecount.review.results import Reviewed
from scalecount.review.workspace import Workspace
from scalecount.tally import Tally

_ON_A_MAP = ("geojson", "gpkg")
_ROW_A_POINT = ("csv", "geojson", "gpkg")
_PICTURED = ("html", "jpg", "png", "webp")


class Export(NamedTuple):
    name: str
    content: bytes
    left_out: dict[str, str]
    """Why, for each image that is not in it."""


def _results(workspace: Workspace, labels: LabelStore, image: str, format: str) -> list[Tally]:
    path = workspace.image(image)
    results = Reviewed(labels.read(image), path, image).results()
    if not results:
        require_one_page(path)
        raise NotCountedError(f"{image}: not counted yet")
    if format in _ON_A_MAP and not results[0].crs:
        raise UsageError(f"{image}: has no georeferencing, so it has no place on a map")
    if format == "html":
        with workspace.decoded.open(path):  # A picture that is cut short shows it only now.
            pass
    return results


def _with_doubts(tally: Tally) -> Tally:
    """Each point has its count's doubts in a column, if there are any."""
    if not tally.doubts:
        return tally
    table = tally.detections
    doubts = np.array([" ".join(each.doubts) for each in tally.classes], object)[table.class_ids]
    return replace(tally, detections=replace(table, columns={**table.columns, "doubts": doubts}))


def _file_name(stem: str, format: str) -> str:
    return f"{stem}-counts.csv" if format == "counts" else f"{stem}-points.{format}"


def export(workspace: Workspace, labels: LabelStore, format: str, image: str | None) -> Export:
    """Of one image, or of all that can be exported."""
    kind = CountsTable if format == "counts" else sink_for(Path(f"a.{format}"))
    if not image and not kind.HOLDS_MANY:
        raise UsageError("that format takes one image")
    images, left_out = [image] if image else workspace.images(), {}
    pictured = images if format in _PICTURED else []
    with (
        workspace.decoded.room_for(_most_pixels(workspace, pictured)),
        tempfile.TemporaryDirectory() as folder,
    ):
        sink = kind(path := Path(folder, _file_name("export", format)))
        for each in images:
            try:
                tally = Tally.joined(_results(workspace, labels, each, format))
            except (ScalecountError, OSError) as error:
                if image:
                    raise
                left_out[each] = workspace.explain(error)
            else:
                sink.write(_with_doubts(tally) if format in _ROW_A_POINT else tally)
        if len(left_out) == len(images):
            causes = [cause for cause in left_out.values() if not cause.endswith("not counted yet")]
            raise NotCountedError(causes[0] if causes else "nothing is counted")
        for each, cause in left_out.items():
            sink.leave_out(each, cause)
        sink.render(path)
        stem = f"{len(images) - len(left_out)}-of-{len(images)}-images" if left_out else "all"
        name = _file_name(Path(image).stem if image else stem, format)
        return Export(name, path.read_bytes(), left_out)


def _most_pixels(workspace: Workspace, images: Sequence[str]) -> int:
    most = 0
    for image in images:
        with suppress(ScalecountError, OSError):  # It is left out, with the cause.
            most = max(most, decoded_pixels(workspace.image(image)))
    return most
