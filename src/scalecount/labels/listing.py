"""Which files make up a dataset, and which of them are its images."""

import os
from collections.abc import Collection, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from scalecount.images.finding import IMAGE_SUFFIXES, files_under
from scalecount.images.signature import is_ours
from scalecount.labels.areas import is_areas
from scalecount.labels.formats.dots import is_dot_mask
from scalecount.labels.formats.masks import masked_stem
from scalecount.labels.yolo_config import YAML_SUFFIXES, YoloConfig, YoloConfigs, label_paths
from scalecount.written import is_as_written

_MODEL_FILES = ("card.json", "checkpoint.safetensors")
_OUTPUTS = (".csv", ".json", ".geojson", ".gpkg")
_YOLO_RUNS = {("runs", task) for task in ("detect", "segment", "pose", "obb")}
_VOC_DRAWINGS = ("SegmentationClass", "SegmentationObject", "AnnotationsVisualization")


def files_in(root: Path) -> list[Path]:
    """A dataset's files, without the folder of a model that was trained into it."""
    files = files_under(root)
    models = {file.parent for file in files if file.name in _MODEL_FILES} - {root}
    return [file for file in files if models.isdisjoint(file.parents)] if models else files


def without_yolo_runs(files: Sequence[Path], root: Path) -> list[Path]:
    """Ultralytics leaves plots and predictions in `runs`."""
    start = len(root.parts)
    kept = [file for file in files if _YOLO_RUNS.isdisjoint(pairwise(file.parts[start:]))]
    return kept or list(files)


def images_among(files: Sequence[Path]) -> list[Path]:
    """The pictures that are neither masks nor overlays."""
    pictures = [file for file in files if file.suffix.lower() in IMAGE_SUFFIXES]
    pictures = [file for file in pictures if not is_ours(file)]
    photos = [file for file in pictures if not file.parent.name.startswith(_VOC_DRAWINGS)]
    photos = [file for file in photos if not is_dot_mask(file)]
    # A photo may be called face_mask.png, so a mask must have its image.
    stems = {file.stem for file in photos if not masked_stem(file)}
    return [file for file in photos if masked_stem(file) not in stems] or pictures


def own_outputs(files: Sequence[Path]) -> set[Path]:
    """The tables and layers that scalecount wrote, and that nobody has changed since."""
    return {file for file in files if file.suffix.lower() in _OUTPUTS and is_as_written(file)}


def _place(path: Path) -> str:
    """The same for every way to write a file's path. A link to a file is a file of its own."""
    return os.path.join(os.path.realpath(path.parent), path.name)


def files_of(config: YoloConfig, around: Sequence[Path]) -> list[Path]:
    """The images that a YAML file lists, and their labels.

    The files `around` it are added if it does not say where everything is.
    """
    splits, missing = config.splits()
    labels = [path for image in splits for path in label_paths(image) if os.path.isfile(path)]
    others = [file for file in around if missing or not labels or is_areas(file)]
    files: dict[str, Path] = {}
    for file in (*others, *splits, *labels):
        files.setdefault(_place(file), file)
    return list(files.values())


class YamlSplits(NamedTuple):
    splits: dict[Path, str]
    unlisted: set[Path]
    """Images that a YAML file beside or above them leaves out."""


def yaml_splits(
    configs: YoloConfigs, files: Sequence[Path], images: Sequence[Path], labelled: Collection[Path]
) -> YamlSplits:
    """What the YAML file that was given, or else those among `files`, say about `images`."""
    folders = dict.fromkeys(file.parent for file in files if file.suffix.lower() in YAML_SUFFIXES)
    chosen = [configs.given] if configs.given else filter(None, map(configs.readable_in, folders))
    said = YamlSplits({}, set())
    by_place: dict[str, Path] = {}
    for config in chosen:
        by_place = by_place or {_place(image): image for image in images}
        splits, missing = config.splits(None if configs.given else configs.root)
        for name in missing:
            configs.problems.note("listed paths are not there", f"'{name}' in {config.path.name}")
        for path, split in splits.items():
            if image := by_place.get(_place(path)):
                said.splits.setdefault(image, split)
        if splits:
            below = {image for image in images if image.is_relative_to(config.path.parent)}
            # Where a listed folder is not there, the labelled images may be what it meant.
            said.unlisted.update(below.difference(labelled) if missing else below)
    said.unlisted.difference_update(said.splits)
    return said
