"""Reading a folder of images and labels."""

import math
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from scalecount.errors import LabelError, NoLabelsError, ScalecountWarning
from scalecount.images.finding import IMAGE_SUFFIXES, find_inputs, is_video
from scalecount.images.opening import image_size, page_count
from scalecount.labels.areas import is_areas, within_areas
from scalecount.labels.catalogue import Catalogue
from scalecount.labels.collecting import Found, collect, keep_classes
from scalecount.labels.format import Format, LabelFile
from scalecount.labels.formats.table import TABLE
from scalecount.labels.formats.yolo import YOLO
from scalecount.labels.labelled import LabelledImage
from scalecount.labels.listing import (
    files_in,
    files_of,
    images_among,
    own_outputs,
    without_yolo_runs,
    yaml_splits,
)
from scalecount.labels.problems import Problems
from scalecount.labels.recognising import entries, recognise
from scalecount.labels.splits import class_splits, is_split_list, listed_splits, split_in
from scalecount.labels.yolo_config import YAML_SUFFIXES, YoloConfig, YoloConfigs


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


def _contents(
    root: Path, configs: YoloConfigs, without: Path | None
) -> tuple[list[Path], list[Path]]:
    """A dataset's files, and the images among them. A YAML file may lead out of `root`."""
    files = without_yolo_runs(files_in(root), root)
    if not configs.given and not any(file.suffix.lower() in IMAGE_SUFFIXES for file in files):
        configs.given = configs.in_folder(root)
    if configs.given:
        files = files_of(configs.given, files)
    files = _without(files, root, without)
    return files, images_among(files)


def _without(files: list[Path], root: Path, without: Path | None) -> list[Path]:
    if not without or root.resolve().is_relative_to(without := without.resolve()):
        return files
    return [file for file in files if not file.resolve().is_relative_to(without)]


def _unmatched(path: Path, label_format: Format, files: Sequence[LabelFile]) -> LabelError:
    sought = (entry.sought(file.path) for file in files for entry in entries(label_format, file))
    example = next(sought, "")
    return LabelError(
        f"{path}: none of its {label_format.name} labels is for an image that is there"
        + (f", such as {example}" if example else "")
        + ("; a table for many images needs a column 'image'" if label_format is TABLE else "")
    )


def _only_outputs(path: Path, outputs: set[Path]) -> NoLabelsError:
    return NoLabelsError(
        f"{path}: no labels found; {min(outputs).name} is scalecount's own output, unedited. "
        f"Correct it, or if it is right as it is, give {min(outputs)} in place of the folder"
    )


def _uncorrected(outputs: set[Path], catalogue: Catalogue, found: dict[Path, Found]) -> set[Path]:
    """Where the labels are corrected output, images with uncorrected output are not empty."""
    if not outputs or all(math.isnan(mark.score) for own in found.values() for mark in own.marks):
        return set()
    tables = (LabelFile(path, catalogue) for path in outputs if path.suffix.lower() == ".csv")
    read = (entry for file in tables if TABLE.claims(file) for entry in entries(TABLE, file))
    return {entry.image for entry in read if entry.image and entry.image not in found}


def _refuse_pages(images: Iterable[Path]) -> None:
    for image in images:
        if (pages := page_count(image)) > 1:
            raise LabelError(
                f"{image}: holds {pages} pages or frames, and a dataset takes one picture from "
                "each file; save each page as an image of its own, or move the file out"
            )


def read_dataset(
    path: Path,
    label_format: str | None = None,
    classes: Sequence[str] = (),
    areas: Path | None = None,
    images: Sequence[Path] | None = None,
    without: Path | None = None,
) -> Dataset:
    """Read a folder, YOLO's YAML file, or one label file and the images around it.

    Only objects of `classes` are kept, if any are named. `areas` is a vector file of the parts
    that were labelled. The file or folder `without` is passed over, and so is scalecount's own
    unedited output in a folder.

    With `images`, it reads a tool's predictions on those. They need not cover every image, and are
    narrowed to `classes` only if they go by any of those names.
    """
    predicted, given = images is not None, None
    if not path.exists():
        raise LabelError(f"{path}: no such folder or file")
    if path.suffix.lower() in YAML_SUFFIXES and path.is_file():
        given, path = YoloConfig.read(path), path.parent
    root = path if path.is_dir() else path.parent
    configs = YoloConfigs(root, given)
    if images is None:
        listing, images = _contents(root, configs, without)
    else:
        listing = _without(files_in(root), root, without) if path.is_dir() else []
    if not images:
        if configs.given and (missing := configs.given.splits()[1]):
            raise LabelError(f"{configs.given.path}: lists '{missing[0]}', which is not there")
        raise LabelError(
            f"{root}: holds no images; give the folder that has both them and the labels"
        )

    catalogue, known = Catalogue(images), set(images)
    others = [LabelFile(file, catalogue, configs) for file in listing if file not in known]
    area_files = [LabelFile(areas, catalogue)] if areas else [f for f in others if is_areas(f.path)]
    taken = {file.path.resolve() for file in area_files}
    candidates = [f for f in others if not is_split_list(f.path) and f.path.resolve() not in taken]
    outputs = set() if predicted or path.is_file() else own_outputs([f.path for f in candidates])
    candidates = [file for file in candidates if file.path not in outputs]
    try:
        chosen, files, unreadable = recognise(
            path,
            candidates if path.is_dir() else [LabelFile(path, catalogue, configs)],
            label_format,
        )
    except NoLabelsError as error:
        raise _only_outputs(path, outputs) if outputs else error from None
    if outputs and not files:
        raise _only_outputs(path, outputs)
    problems = Problems()
    found = collect(chosen, files, problems, named=predicted or path.is_file())
    if not found:
        raise _unmatched(path, chosen, files)

    if chosen is TABLE and (uncorrected := _uncorrected(outputs, catalogue, found)):
        images, known = [image for image in images if image not in uncorrected], known - uncorrected
        problem = "images that have only scalecount's unedited output were left out"
        problems.note(problem, min(uncorrected).name, len(uncorrected))

    # A class's own lists, or else a YAML file, choose the images and overrule their folders.
    stated = class_splits(others, classes)
    if stated:
        images = [image for image in images if image in stated]
    elif not predicted and (chosen is YOLO or configs.given):
        stated, unlisted = yaml_splits(configs, listing, images, found)
        images, known = [image for image in images if image not in unlisted], known - unlisted
        dropped = [found.pop(image) for image in unlisted if image in found]
        problems.note(
            "labelled images that the YAML file does not list were left out", count=len(dropped)
        )
        problems.add(configs.problems)
    listed = listed_splits(file for file in others if is_split_list(file.path))

    numbered = {str(at): name for file in files for at, name in file.class_names.items()}
    classes = [name if name in numbered.values() else numbered.get(name, name) for name in classes]
    kinds = keep_classes(path, found, classes, strict=not predicted)
    fate = "count as having no objects" if chosen.absent_means_empty else "were left out"
    if not predicted:
        problems.note(f"images without labels {fate}", count=len(known - found.keys()))
    labelled = []
    for image in images:
        if image not in found and not chosen.absent_means_empty:
            continue
        own = found.get(image) or Found(image_size(image))
        if own.skipped and not own.marks:
            problems.note("images that have only skipped shapes were left out", image.name)
            continue
        problems.note("empty boxes were kept as points", count=sum(0 in m[2:4] for m in own.marks))
        folders = image.relative_to(root).parent.parts if image.is_relative_to(root) else ()
        split = stated.get(image) or split_in(folders) or listed.get(image, own.split)
        item = LabelledImage.of(image, own.size, own.marks, split)
        labelled.append(item if own.area is None else item.within(own.area))
    if not labelled:
        raise LabelError("; ".join([f"{path}: no labelled image is left", *problems.lines()]))

    inside = within_areas(labelled, area_files) if area_files else labelled
    inside = [image for image in inside if image.area is None or image.area.area]
    problems.note(
        "images outside the labelled areas were left out", count=len(labelled) - len(inside)
    )
    if not inside:
        raise LabelError(f"{path}: no labelled area lies on a labelled image")
    if not predicted:
        _refuse_pages(image.path for image in inside)
    return Dataset(
        path, chosen.name, inside, dict(kinds.most_common()), unreadable + problems.lines()
    )


def without_labels(folder: Path) -> list[LabelledImage]:
    """A folder's images, as if they held no objects."""
    paths = sorted(path for path in find_inputs(str(folder)) if not is_video(path))
    if not paths:
        raise LabelError(f"{folder}: holds no images")
    _refuse_pages(paths)
    return [LabelledImage.of(path, image_size(path), []) for path in paths]
