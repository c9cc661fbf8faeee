"""Files of the corrected points, which say what they leave out."""

import shutil
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from scalecount.errors import ScalecountError, UsageError
from scalecount.images.opening import open_image
from scalecount.outputs.saving import sink_for
from scalecount.outputs.sink import FileSink
from scalecount.review.decoded import most_pixels
from scalecount.review.errors import NotCountedError
from scalecount.review.export_sinks import ExportFacts, ReviewedCounts, ReviewedGeoPackage
from scalecount.review.folder import ReviewFolder
from scalecount.review.results import Reviewed
from scalecount.review.reviewed_images import ReviewedImages
from scalecount.review.states import state_of
from scalecount.review.zone_file import folder_zones
from scalecount.survey.layout import Layout
from scalecount.tally import Tally
from scalecount.written import remember_written

_ON_A_MAP = ("geojson", "outlines", "gpkg")
_ROW_A_POINT = ("csv", *_ON_A_MAP)
_PICTURED = ("html", "jpg", "png", "webp", "yaml")
_ENDINGS = {"counts": "counts.csv", "outlines": "all.outlines.geojson", "yaml": "yolo.zip"}


class Export(NamedTuple):
    name: str
    file: IO[bytes]
    """A temporary one, which goes when it is closed. A dataset may not fit in memory."""
    left_out: dict[str, str]
    """Why, for each image that is not in it."""


def _file_name(stem: str, format: str) -> str:
    return f"{stem}-{_ENDINGS.get(format, f'points.{format}')}"


def _packed(path: Path) -> IO[bytes]:
    """A copy of the file. That of a dataset's YAML is a ZIP archive, with its images and labels."""
    packed = tempfile.TemporaryFile()  # noqa: SIM115
    if path.suffix == ".yaml":
        with zipfile.ZipFile(packed, "w") as archive:
            for each in (path, *sorted(path.with_suffix("").glob("*/*"))):
                archive.write(each, each.relative_to(path.parent))
    else:
        with path.open("rb") as file:
            shutil.copyfileobj(file, packed)
    packed.seek(0)
    return packed


def _has_no_sizes(results: Sequence[Tally]) -> bool:
    sizes = np.concatenate([each.sizes for each in results])
    return len(sizes) > 0 and bool(np.isnan(sizes).all())


class Exporter:
    """Makes one file."""

    def __init__(self, folder: ReviewFolder, format: str) -> None:
        self._folder, self._workspace, self._format = folder, folder.workspace, format
        self._facts = ExportFacts()

    def export(self, image: str | None) -> Export:
        """Of one image, or of all that can be exported, with each thing once."""
        workspace, site, format = self._workspace, self._folder.site, self._format
        images, left_out = [image] if image else workspace.images(), dict[str, Exception]()
        layout = self._layout_of(image) if image else site.layout()
        audits, unused = (
            self._folder.audits.for_export() if len(workspace.images()) == len(images) else ([], {})
        )
        reviewed = ReviewedImages(workspace, self._folder.labels, images, layout)
        is_decoded = format in _PICTURED or layout.overlaps
        pixels = most_pixels(map(workspace.image, images)) if is_decoded else 0

        def counts() -> Iterator[list[Tally]]:
            for each in images:
                try:
                    yield self._results(each, reviewed.open(each))
                except (ScalecountError, OSError) as error:
                    left_out[each] = error.with_traceback(None)

        with workspace.decoded.room_for(pixels), tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "set.yaml" if format == "yaml" else _file_name("export", format))
            sink = self._sink(path)
            if not image and not sink.HOLDS_MANY:
                raise UsageError("that format takes one image")
            for tally in site.merged(counts(), layout):
                sink.write(self._facts.on_points(tally) if format in _ROW_A_POINT else tally)
            if len(left_out) == len(images):
                causes = [e for e in left_out.values() if image or type(e) is not NotCountedError]
                raise causes[0] if causes else NotCountedError("nothing is counted")
            reasons = {each: workspace.explain(error) for each, error in left_out.items()}
            for each, reason in (reasons | unused).items():
                sink.leave_out(each, reason)
            for audited in audits:
                sink.add_audit(audited)
            sink.render(path)
            # Saved beside the images, points that nobody has checked must not pass for labels.
            if any(row["state"] != "checked" for row in self._facts.of_counts.values()):
                remember_written(path)
            stem = f"{len(images) - len(left_out)}-of-{len(images)}-images" if left_out else "all"
            name = _file_name(Path(image).stem if image else stem, format)
            return Export(name, _packed(path), reasons)

    def _sink(self, path: Path) -> FileSink:
        if self._format == "counts":
            return ReviewedCounts(path, self._facts)
        if self._format == "gpkg":
            return ReviewedGeoPackage(path, self._facts)
        return sink_for(path)(path)

    def _layout_of(self, image: str) -> Layout:
        """Of one image by itself."""
        place = self._folder.site.photo_place(image)
        return Layout(places={self._workspace.image(image): place} if place else {})

    def _results(self, image: str, reviewed: Reviewed) -> list[Tally]:
        if not (results := reviewed.results()):
            if failure := self._folder.counting.failures.get(image):
                raise ScalecountError(failure)
            raise NotCountedError(f"{image}: not counted yet")
        if self._format in _ON_A_MAP and not results[0].crs:
            raise UsageError(f"{image}: has no georeferencing, so it has no place on a map")
        if self._format == "yaml" and _has_no_sizes(results):
            raise UsageError(f"{image}: its points have no sizes, which YOLO needs; count it first")
        if self._format in ("html", "yaml"):
            # A picture that is cut short shows it only now.
            open_image(self._workspace.image(image))
        for each in reviewed.saved.objects:
            model = each.last_count and (each.last_count.model or "examples")
            self._facts.of_counts[image, each.object] = {"state": state_of([each]), "model": model}
        if not self._facts.of_zones and (loaded := folder_zones(self._workspace)):
            names = set(reviewed.file_zones)
            self._facts.add_zones(loaded.fields_of(names) if names else {})
        return results
