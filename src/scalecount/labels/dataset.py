"""Reading a folder of images and labels."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from scalecount.errors import LabelError, ScalecountWarning
from scalecount.images.finding import IMAGE_SUFFIXES, files_under
from scalecount.images.opening import image_size
from scalecount.labels.catalogue import Catalogue
from scalecount.labels.format import Entry, LabelFile
from scalecount.labels.formats.dots import is_dot_mask
from scalecount.labels.formats.gis import GIS, overlay
from scalecount.labels.labelled import LabelledImage, Mark
from scalecount.labels.recognising import entries, recognise
from scalecount.labels.splits import is_split_list, listed_splits, split_in

if TYPE_CHECKING:
    from shapely import Geometry

_MODEL_FILES = ("card.json", "checkpoint.safetensors")


@dataclass(frozen=True)
class Dataset:
    path: Path
    format: str
    images: list[LabelledImage]
    classes: dict[str, int]
    """Objects of each named class, before any were left out."""
    problems: list[str]

    def warn(self) -> None:
        if self.problems:
            message = f"{self.path}: {'; '.join(self.problems)}"
            warnings.warn(message, ScalecountWarning, stacklevel=2)


def _listing(root: Path) -> list[Path]:
    """A dataset's files, without the folder of a model that was trained into it."""
    files = files_under(root)
    models = {file.parent for file in files if file.name in _MODEL_FILES} - {root}
    return [file for file in files if models.isdisjoint(file.parents)] if models else files


def _is_areas(path: Path) -> bool:
    return path.stem.lower().split(".")[-1] == "areas" and path.suffix.lower() in GIS.suffixes


def _areas(files: Sequence[LabelFile]) -> dict[Path, "Geometry"]:
    import shapely

    from scalecount.labels.vectors import read_layer

    found = defaultdict(list)
    for file in files:
        layer = read_layer(file.path)
        if not len(layer.geometries) or not (shapely.area(layer.geometries) > 0).all():
            raise LabelError(f"{file.path}: labelled areas must be polygons")
        try:
            for image, _, shapes in overlay(file, layer):
                found[image] += list(shapely.make_valid(shapes))
        except ValueError as error:
            raise LabelError(f"{file.path}: {error}") from error
    return {image: shapely.union_all(shapes) for image, shapes in found.items()}


def _strays(label: Path, image: Path, size: tuple[int, int], marks: Sequence[Mark]) -> int:
    """How many points lie outside the image. Most of them doing so is no slip of the hand."""
    xy = np.array([mark[:2] for mark in marks]).reshape(-1, 2)
    if not np.isfinite(xy).all():
        raise LabelError(f"{label}: a position on {image.name} is not a number")
    beyond = np.maximum(-xy, xy - size).max(axis=1, initial=0)
    if (beyond > 0.1 * max(size)).sum() > len(xy) / 2:
        (x0, y0), (x1, y1) = xy.min(axis=0), xy.max(axis=0)
        raise LabelError(
            f"{label}: misses {image}: the labels span ({x0:.8g}, {y0:.8g}) to "
            f"({x1:.8g}, {y1:.8g}), and the image (0, 0) to {size} in pixels"
        )
    return int((beyond > 0).sum())


def read_dataset(
    path: Path,
    label_format: str | None = None,
    classes: Sequence[str] = (),
    areas: Path | None = None,
    images: Sequence[Path] | None = None,
) -> Dataset:
    """Read a folder, or one label file and the images around it (or the given `images`).

    Only objects of `classes` are kept, if any are named. `areas` is a vector file of the parts
    that were labelled.
    """
    if not path.exists():
        raise LabelError(f"{path}: no such folder or file")
    root = path if path.is_dir() else path.parent
    listing = _listing(root) if images is None or path.is_dir() else []
    if images is None:
        pictures = [file for file in listing if file.suffix.lower() in IMAGE_SUFFIXES]
        images = [file for file in pictures if not is_dot_mask(file)] or pictures
    if not images:
        raise LabelError(f"{root}: holds no images")
    catalogue, known = Catalogue(images), set(images)
    others = [LabelFile(file, catalogue) for file in listing if file not in known]
    area_files = (
        [LabelFile(areas, catalogue)] if areas else [f for f in others if _is_areas(f.path)]
    )
    splits = listed_splits(file for file in others if is_split_list(file.path))
    taken = {file.path.resolve() for file in area_files}
    candidates = [f for f in others if not is_split_list(f.path) and f.path.resolve() not in taken]
    chosen, files, problems = recognise(
        path, candidates if path.is_dir() else [LabelFile(path, catalogue)], label_format
    )

    found: dict[Path, Entry] = {}
    sizes: dict[Path, tuple[int, int]] = {}
    tally: Counter[str] = Counter()
    for file in files:
        for entry in entries(chosen, file):
            if entry.image is None:
                tally["labels for images that are not there were ignored"] += 1
                continue
            sizes[entry.image] = size = sizes.get(entry.image) or image_size(entry.image)
            strays = _strays(file.path, entry.image, size, entry.marks)
            tally["points outside their image were moved to its edge"] += strays
            if entry.image in found:
                # Files may hold a class each, but a copy of a file must not double the count.
                earlier = found[entry.image].marks
                seen = {mark[:2] for mark in earlier}
                entry = entry._replace(
                    marks=earlier + [m for m in entry.marks if m[:2] not in seen]
                )
            found[entry.image] = entry
            if split := split_in([file.path.stem]):
                splits.setdefault(entry.image, split)
    if not found:
        raise LabelError(f"{path}: none of its {chosen.name} labels is for an image that is there")

    kinds = Counter(mark.kind for entry in found.values() for mark in entry.marks if mark.kind)
    wanted = {kind.strip().casefold() for kind in classes}
    if unknown := wanted - {kind.casefold() for kind in kinds}:
        raise LabelError(
            f"{path}: has no class '{min(unknown)}', only: {', '.join(kinds) or 'none'}"
        )
    plots = _areas(area_files) if area_files else {}
    labelled = []
    for image in images:
        if image not in found:
            fate = "count as having no objects" if chosen.absent_means_empty else "were left out"
            tally[f"images without labels {fate}"] += 1
            if not chosen.absent_means_empty:
                continue
        _, marks, area = found.get(image) or Entry(image, [])
        marks = [mark for mark in marks if not wanted or mark.kind.casefold() in wanted]
        tally["empty boxes were kept as points"] += sum(0 in mark[2:4] for mark in marks)
        folders = image.relative_to(root).parent.parts if image.is_relative_to(root) else ()
        split = split_in(folders) or splits.get(image)
        item = LabelledImage.of(image, sizes.get(image) or image_size(image), marks, split)
        area = plots.get(image, area)
        # One file of areas speaks for the whole dataset; one beside an image, for that image.
        if area is None and any(not file.path.stem.endswith(".areas") for file in area_files):
            tally["images outside the labelled areas were left out"] += 1
        elif area is None or (item := item.within(area)).area.area:  # type: ignore[union-attr]
            labelled.append(item)
    if not labelled:
        raise LabelError(f"{path}: no labelled area lies on a labelled image")
    problems += [f"{count} {problem}" for problem, count in tally.items() if count]
    return Dataset(path, chosen.name, labelled, dict(kinds.most_common()), problems)
