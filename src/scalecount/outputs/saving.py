"""Choosing a format by extension, naming files, and writing them safely."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from scalecount.atomic import replacing
from scalecount.errors import UsageError
from scalecount.images.opening import files_read
from scalecount.outputs.coco import write_coco
from scalecount.outputs.density import write_density
from scalecount.outputs.features import write_geojson, write_geopackage
from scalecount.outputs.keeping import make_way
from scalecount.outputs.overlay import write_overlay
from scalecount.outputs.report import write_report
from scalecount.outputs.table import write_points
from scalecount.outputs.video import write_video
from scalecount.result import Result
from scalecount.series import busiest, by_frame


class Writer(NamedTuple):
    write: Callable[[Path, Sequence[Result]], None]
    """It gets a result for each input, frame and name."""
    holds_many: bool
    """Whether one file takes the results of many inputs."""


def _of_one_image(write: Callable[[Path, Result], None]) -> Writer:
    return Writer(lambda path, results: write(path, busiest(by_frame(results))), holds_many=False)


WRITERS = {
    ".csv": Writer(write_points, holds_many=True),
    ".json": Writer(write_coco, holds_many=True),
    ".geojson": Writer(write_geojson, holds_many=True),
    ".gpkg": Writer(write_geopackage, holds_many=True),
    ".html": Writer(write_report, holds_many=True),
    **dict.fromkeys((".jpg", ".jpeg", ".png", ".webp"), _of_one_image(write_overlay)),
    **dict.fromkeys((".tif", ".tiff"), _of_one_image(write_density)),
    ".mp4": Writer(write_video, holds_many=False),
}


def writer_for(path: Path) -> Writer:
    if path.suffix.lower() not in WRITERS:
        raise UsageError(f"{path}: unknown kind of output; choose from {', '.join(WRITERS)}")
    return WRITERS[path.suffix.lower()]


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


def save(path: Path, writer: Writer, results: Sequence[Result]) -> None:
    with replacing(path) as scratch:
        writer.write(scratch, results)
        make_way(path, scratch)


def save_result(result: Result, path: Path) -> None:
    refuse_inputs([path], result.files)
    save(path, writer_for(path), list(result.by_object.values()))
