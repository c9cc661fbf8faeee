"""Reading a folder of images and labels."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from scalecount.errors import LabelError, ScalecountWarning
from scalecount.images.finding import IMAGE_SUFFIXES, files_under, find_inputs, is_video
from scalecount.images.opening import image_size
from scalecount.images.signature import is_ours
from scalecount.labels.catalogue import Catalogue
from scalecount.labels.collecting import Found, collect, keep_classes
from scalecount.labels.format import LabelFile
from scalecount.labels.formats.dots import is_dot_mask
from scalecount.labels.formats.gis import GIS, overlay
from scalecount.labels.formats.table import TABLE
from scalecount.labels.labelled import LabelledImage
from scalecount.labels.recognising import recognise
from scalecount.labels.splits import class_lists, is_split_list, listed_splits, split_in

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

    found: dict[Path, list[Geometry]] = defaultdict(list)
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


def _within_areas(
    images: Sequence[LabelledImage], files: Sequence[LabelFile]
) -> list[LabelledImage]:
    """A file of areas speaks for the whole dataset; `a.areas.geojson` for the image `a` alone."""
    plots = _areas(files)
    others_stay = all(file.path.stem.endswith(".areas") for file in files)
    return [
        image.within(plots[image.path]) if image.path in plots else image
        for image in images
        if others_stay or image.path in plots
    ]


def read_dataset(
    path: Path,
    label_format: str | None = None,
    classes: Sequence[str] = (),
    areas: Path | None = None,
    images: Sequence[Path] | None = None,
    without: Path | None = None,
) -> Dataset:
    """Read a folder, or one label file and the images around it.

    Only objects of `classes` are kept, if any are named. `areas` is a vector file of the parts
    that were labelled. The file or folder `without` is passed over.

    With `images`, it reads a tool's predictions on those. They need not cover every image, and are
    narrowed to `classes` only if they go by any of those names.
    """
    predicted = images is not None
    if not path.exists():
        raise LabelError(f"{path}: no such folder or file")
    if path.suffix.lower() in (".yaml", ".yml") and path.is_file():  # As YOLO's tools take it.
        path = path.parent
    root = path if path.is_dir() else path.parent
    listing = _listing(root) if images is None or path.is_dir() else []
    if without and not root.resolve().is_relative_to(without := without.resolve()):
        listing = [file for file in listing if not file.resolve().is_relative_to(without)]
    if images is None:
        pictures = [file for file in listing if file.suffix.lower() in IMAGE_SUFFIXES]
        pictures = [file for file in pictures if not is_ours(file)]
        images = [file for file in pictures if not is_dot_mask(file)] or pictures
    if not images:
        raise LabelError(
            f"{root}: holds no images; give the folder that has both them and the labels"
        )
    catalogue, known = Catalogue(images), set(images)
    others = [LabelFile(file, catalogue) for file in listing if file not in known]
    area_files = (
        [LabelFile(areas, catalogue)] if areas else [f for f in others if _is_areas(f.path)]
    )
    splits = listed_splits(file for file in others if is_split_list(file.path))
    if listed := listed_splits(class_lists(others, classes)):
        # Where the lists have no test split, RSOC's papers test on the validation images.
        renamed = {} if "test" in listed.values() else {"val": "test"}
        splits = {image: renamed.get(split, split) for image, split in listed.items()}
        images = [image for image in images if image in listed]
    taken = {file.path.resolve() for file in area_files}
    candidates = [f for f in others if not is_split_list(f.path) and f.path.resolve() not in taken]
    chosen, files, problems = recognise(
        path, candidates if path.is_dir() else [LabelFile(path, catalogue)], label_format
    )

    tally: Counter[str] = Counter()
    found = collect(chosen, files, tally)
    if not found:
        sought = next((f"'{f.last_sought}' in {f.path.name}" for f in files if f.last_sought), "")
        raise LabelError(
            f"{path}: none of its {chosen.name} labels is for an image that is there"
            + (f", such as {sought}" if sought else "")
            + ("; a table for many images needs a column 'image'" if chosen is TABLE else "")
        )
    numbered = {str(at): name for file in files for at, name in file.class_names.items()}
    classes = [name if name in numbered.values() else numbered.get(name, name) for name in classes]
    kinds = keep_classes(path, found, classes, strict=not predicted)
    fate = "count as having no objects" if chosen.absent_means_empty else "were left out"
    tally[f"images without labels {fate}"] = 0 if predicted else len(known - found.keys())
    labelled = []
    for image in images:
        if image in found or chosen.absent_means_empty:
            size, marks, area, split = found.get(image) or Found(image_size(image), [])
            tally["empty boxes were kept as points"] += sum(0 in mark[2:4] for mark in marks)
            folders = image.relative_to(root).parent.parts if image.is_relative_to(root) else ()
            item = LabelledImage.of(
                image,
                size,
                marks,
                (None if listed else split_in(folders)) or splits.get(image, split),
            )
            labelled.append(item if area is None else item.within(area))
    inside = _within_areas(labelled, area_files) if area_files else labelled
    inside = [image for image in inside if image.area is None or image.area.area]
    tally["images outside the labelled areas were left out"] = len(labelled) - len(inside)
    if not inside:
        raise LabelError(f"{path}: no labelled area lies on a labelled image")
    problems += [f"{count} {problem}" for problem, count in tally.items() if count]
    return Dataset(path, chosen.name, inside, dict(kinds.most_common()), problems)


def without_labels(folder: Path) -> list[LabelledImage]:
    """A folder's images, as if they held no objects."""
    paths = sorted(path for path in find_inputs(str(folder)) if not is_video(path))
    if not paths:
        raise LabelError(f"{folder}: holds no images")
    return [LabelledImage.of(path, image_size(path), []) for path in paths]
