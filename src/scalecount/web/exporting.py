"""Files of the corrected points, which say what they leave out."""

import csv
import html
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from starlette.exceptions import HTTPException

from scalecount.errors import ScalecountError
from scalecount.outputs.saving import Writer, save, writer_for
from scalecount.outputs.table import write_counts, write_rows
from scalecount.result import Result
from scalecount.web.decoded import decoded_pixels
from scalecount.web.label_store import LabelStore
from scalecount.web.results import Reviewed
from scalecount.web.workspace import Workspace

_ON_A_MAP = ("geojson", "gpkg")
_PICTURED = ("html", "jpg", "png", "webp")


class Export(NamedTuple):
    name: str
    content: bytes
    left_out: dict[str, str]
    """Why, for each image that is not in it."""


def _results(workspace: Workspace, labels: LabelStore, image: str, format: str) -> list[Result]:
    path = workspace.image(image)
    results = Reviewed(labels.read(image), path, image).results()
    if not results:
        raise HTTPException(400, f"{image}: not counted yet")
    if format in _ON_A_MAP and not results[0].georeference:
        raise HTTPException(400, f"{image}: has no georeferencing, so it has no place on a map")
    if format == "html":
        with workspace.decoded.open(path):  # A picture that is cut short shows it only now.
            pass
    return results


def _add_rows(table: Path, left_out: Mapping[str, str]) -> None:
    """A row without a count for each image, and a column that says why."""
    with table.open(encoding="utf-8", newline="") as file:
        reader = csv.DictReader(file)
        rows, columns = list(reader), [*(reader.fieldnames or ()), "note"]
    rest = [{"input": image, "note": cause} for image, cause in left_out.items()]
    write_rows(table, columns, [*rows, *rest])


def _add_list(report: Path, left_out: Mapping[str, str]) -> None:
    items = "".join(f"<li>{html.escape(cause)}" for cause in left_out.values())
    section = f"<h2>Images that are not in this report: {len(left_out)}</h2><ul>{items}</ul>"
    start, end, rest = report.read_text("utf-8").rpartition("</html>")
    report.write_text(start + section + end + rest, "utf-8")


def _file_name(stem: str, format: str) -> str:
    return f"{stem}-counts.csv" if format == "counts" else f"{stem}-points.{format}"


def _gather(
    workspace: Workspace, labels: LabelStore, images: Sequence[str], format: str
) -> tuple[list[Result], dict[str, str]]:
    results, left_out = [], {}
    for image in images:
        try:
            results += _results(workspace, labels, image, format)
        except (ScalecountError, HTTPException, OSError) as error:
            left_out[image] = workspace.explain(error)
    if not results:
        causes = [cause for cause in left_out.values() if not cause.endswith("not counted yet")]
        raise HTTPException(400, causes[0] if causes else "nothing is counted")
    return results, left_out


def export(
    workspace: Workspace, labels: LabelStore, format: str, image: str | None, list_rest: bool
) -> Export:
    """Of one image, or of all that can be exported. `list_rest` gives the others table rows."""
    writer = Writer(write_counts, True) if format == "counts" else writer_for(Path(f"a.{format}"))
    left_out: dict[str, str] = {}
    if image:
        results, stem = _results(workspace, labels, image, format), Path(image).stem
    elif not writer.holds_many:
        raise HTTPException(400, "that format takes one image")
    else:
        images = workspace.images()
        results, left_out = _gather(workspace, labels, images, format)
        stem = f"{len(images) - len(left_out)}-of-{len(images)}-images" if left_out else "all"
    name = _file_name(stem, format)
    pictured = {str(result.input) for result in results} if format in _PICTURED else set()
    pixels = max((decoded_pixels(workspace.image(each)) for each in pictured), default=0)
    with workspace.decoded.room_for(pixels), tempfile.TemporaryDirectory() as folder:
        save(path := Path(folder, f"export{Path(name).suffix}"), writer, results)
        if left_out and format == "counts" and list_rest:
            _add_rows(path, left_out)
        if left_out and format == "html":
            _add_list(path, left_out)
        return Export(name, path.read_bytes(), left_out)
