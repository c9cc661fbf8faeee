"""Choosing a format by extension, naming files, and writing them safely."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from scalecount.atomic import cannot_write
from scalecount.errors import UsageError
from scalecount.images.opening import files_read
from scalecount.outputs.coco import Coco
from scalecount.outputs.density import DensityRaster
from scalecount.outputs.features import GeoJson, GeoPackage
from scalecount.outputs.overlay import Overlay
from scalecount.outputs.report import Report
from scalecount.outputs.sink import FileSink
from scalecount.outputs.table import PointsTable
from scalecount.outputs.video import OverlayVideo
from scalecount.outputs.yolo import YoloDataset
from scalecount.tally import Tally

SINKS: dict[str, type[FileSink]] = {
    ".csv": PointsTable,
    ".json": Coco,
    ".geojson": GeoJson,
    ".gpkg": GeoPackage,
    ".html": Report,
    **dict.fromkeys((".yaml", ".yml"), YoloDataset),
    **dict.fromkeys((".jpg", ".jpeg", ".png", ".webp"), Overlay),
    **dict.fromkeys((".tif", ".tiff"), DensityRaster),
    ".mp4": OverlayVideo,
}


def sink_for(path: Path) -> type[FileSink]:
    if path.suffix.lower() not in SINKS:
        raise UsageError(f"{path}: unknown kind of output; choose from {', '.join(SINKS)}")
    return SINKS[path.suffix.lower()]


def refuse_inputs(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Stop if an output is one of the inputs or a file that they read, under any name or link."""

    def identity(path: Path) -> tuple[int, int] | None:
        return (os.stat(path).st_dev, os.stat(path).st_ino) if os.path.exists(path) else None

    existing = list(filter(identity, outputs))
    taken = {identity(file) for path in inputs for file in files_read(path)} if existing else ()
    for output in existing:
        if identity(output) in taken:
            raise UsageError(f"{output}: is an input, and would be overwritten")


def distinct_stems(paths: Sequence[Path]) -> list[str]:
    """A name for each path's own output, unique even where case is ignored."""
    uses = Counter(path.stem.casefold() for path in paths)
    stems: list[str] = []
    taken: set[str] = set()
    for path in paths:
        stem = path.stem
        if uses[stem.casefold()] > 1:
            stem = f"{path.absolute().parent.name}-{stem}-{path.suffix[1:]}".strip("-")
        name, repeats = stem, 1
        while name.casefold() in taken:
            repeats += 1
            name = f"{stem}-{repeats}"
        taken.add(name.casefold())
        stems.append(name)
    return stems


def save_tallies(
    tallies: Iterable[Tally], sink: FileSink, left_out: Mapping[str, str] | None = None
) -> None:
    """`left_out` are the inputs that have no count, each with the cause."""
    try:
        checked: set[Path] = set()
        for tally in tallies:
            refuse_inputs([sink.path], set(tally.view.files) - checked)
            checked.update(tally.view.files)
            sink.write(tally)
        for name, cause in (left_out or {}).items():
            sink.leave_out(name, cause)
        sink.close()
    except OSError as error:
        raise cannot_write(sink.path, error) from error
    finally:
        sink.discard()


def save_tally(tally: Tally, path: Path) -> None:
    save_tallies([tally], sink_for(path)(path))
