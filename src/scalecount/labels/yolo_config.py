"""What a YOLO dataset says about itself: class names, key points and the images of each split."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import Any

from scalecount.errors import LabelError
from scalecount.images.finding import IMAGE_SUFFIXES, files_under
from scalecount.labels.parsing import read_text, read_yaml
from scalecount.labels.problems import Problems

YAML_SUFFIXES = (".yaml", ".yml")
_USUAL_STEMS = ("data", "dataset")
_NAME_FILES = ("classes.txt", "obj.names", "_darknet.labels")
_SPLITS = {"train": "train", "val": "val", "valid": "val", "validation": "val", "test": "test"}
_FOLDERS_UP = 3


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


def _path(text: str) -> Path:
    return Path(PureWindowsPath(text.strip()).as_posix())


def _tails(path: Path) -> list[Path]:
    """Ever shorter ends of a path, which may be from another machine."""
    return [Path(*path.parts[start:]) for start in range(1, len(path.parts))]


@dataclass(frozen=True)
class YoloConfig:
    """A dataset's YAML file."""

    path: Path
    names: dict[int, str]
    keypoint_values: int
    """How many values follow the box in a row of a pose dataset; otherwise 0."""
    root: str
    sources: list[tuple[str, str]]
    """A split, and a folder, an image or a text file of images that is in it."""

    @classmethod
    def read(cls, path: Path) -> "YoloConfig":
        content = read_yaml(path)
        content = content if isinstance(content, dict) else {}
        names = content.get("names")
        try:
            pairs = names.items() if isinstance(names, dict) else enumerate(_listed(names))
            names = {int(index): str(name).strip() for index, name in pairs}
        except (ValueError, TypeError, OverflowError) as error:
            raise LabelError(f"{path}: 'names' must be a list, or map numbers to names") from error
        try:
            points, values = map(int, content.get("kpt_shape") or (0, 0))
        except (ValueError, TypeError, OverflowError) as error:
            raise LabelError(f"{path}: 'kpt_shape' must be two numbers, such as [17, 3]") from error
        sources = [
            (split, str(source))
            for key, split in _SPLITS.items()
            for source in _listed(content.get(key))
        ]
        return cls(path, names, points * values, str(content.get("path") or ""), sources)

    def _bases(self) -> list[Path]:
        """Where `path` may be. Ultralytics takes it from its own folder of datasets."""
        folder, root = self.path.parent, _path(self.root)
        return [folder / root, folder / root.name, folder, folder / ".." / "datasets" / root.name]

    def _find(self, name: str, bases: list[Path], within: Path | None) -> Path | None:
        path = _path(name)
        is_foreign = bool(PureWindowsPath(name).anchor) or ".." in path.parts
        tails = _tails(path) if is_foreign or path.suffix.lower() in IMAGE_SUFFIXES else []
        for place in (base / tail for tail in (path, *tails) for base in bases):
            inside = not within or Path(os.path.abspath(place)).is_relative_to(within)
            if inside and os.path.exists(place):
                return Path(os.path.normpath(place))
        return None

    def _images(self, source: str, within: Path | None) -> Iterator[Path | str]:
        """The images in a source, and the name of whatever is not there."""
        place = self._find(source, self._bases(), within)
        if place and place.is_dir():
            yield from (f for f in files_under(place) if f.suffix.lower() in IMAGE_SUFFIXES)
        elif place and place.suffix.lower() not in IMAGE_SUFFIXES:
            bases = [place.parent, *self._bases()]
            lines = filter(str.strip, read_text(place).splitlines())
            yield from (self._find(line, bases, within) or line for line in lines)
        else:
            yield place or source

    def splits(self, folder: Path | None = None) -> tuple[dict[Path, str], list[str]]:
        """The split of each listed image, and whatever is listed but not there.

        With `folder`, nothing outside it is found. An image in two splits is in the first.
        """
        within = Path(os.path.abspath(folder)) if folder else None
        splits: dict[Path, str] = {}
        missing = []
        for split, source in self.sources:
            for image in self._images(source, within):
                if isinstance(image, Path):
                    splits.setdefault(image, split)
                else:
                    missing.append(image)
        return splits, missing


def label_paths(image: Path) -> list[Path]:
    """Where YOLO's tools look for an image's labels."""
    beside = image.with_suffix(".txt")
    if "images" not in (folders := image.parent.parts):
        return [beside]
    at = len(folders) - 1 - folders[::-1].index("images")
    return [Path(*folders[:at], "labels", *folders[at + 1 :], beside.name), beside]


def _describes_a_dataset(path: Path) -> bool:
    if path.suffix.lower() not in YAML_SUFFIXES or not os.path.isfile(path):
        return False
    if path.stem in _USUAL_STEMS:
        return True
    try:
        return bool(re.search(r"^(names|kpt_shape) *:|^train *: *\S", read_text(path), re.M))
    except LabelError:
        return False


@dataclass
class YoloConfigs:
    """Finds the settings that apply to a label file, and reads each file of them once."""

    root: Path | None = None
    """The dataset's folder."""
    given: YoloConfig | None = None
    """The file that the user named, which applies to every label."""
    _configs: dict[Path, YoloConfig | None] = field(default_factory=dict)
    _names: dict[Path, dict[int, str]] = field(default_factory=dict)
    _damaged: set[Path] = field(default_factory=set)
    problems: Problems = field(default_factory=Problems)

    def in_folder(self, folder: Path) -> YoloConfig | None:
        if folder not in self._configs:
            paths = list(filter(_describes_a_dataset, sorted(folder.glob("[!.]*.[yY]*"))))
            paths = [path for path in paths if path.stem in _USUAL_STEMS][:1] or paths
            if len(paths) > 1:
                pair = f"{paths[0].name} and {paths[1].name}"
                self.problems.note(
                    "YAML files were not read; name the one to use", pair, len(paths)
                )
            self._configs[folder] = YoloConfig.read(paths[0]) if len(paths) == 1 else None
        return self._configs[folder]

    def readable_in(self, folder: Path) -> YoloConfig | None:
        """A damaged file is only a problem to report, where the class names are elsewhere."""
        try:
            return None if folder in self._damaged else self.in_folder(folder)
        except LabelError as error:
            self.problems.note("YAML files were not read", str(error))
            self._damaged.add(folder)
            return None

    def _names_in(self, folder: Path) -> dict[int, str]:
        if folder not in self._names:
            files = {path.name.lower(): path for path in folder.glob("*.*")}
            lists = [files[name] for name in _NAME_FILES if name in files]
            if lists:
                names = dict(enumerate(map(str.strip, read_text(lists[0]).splitlines())))
            else:
                names = config.names if (config := self.in_folder(folder)) else {}
            self._names[folder] = names
        return self._names[folder]

    def _folders(self, label: Path) -> Iterator[Path]:
        for steps, folder in enumerate(label.parents):
            if steps < _FOLDERS_UP or (self.root and folder.is_relative_to(self.root)):
                yield folder

    def names(self, label: Path) -> dict[int, str]:
        if self.given and self.given.names:
            return self.given.names
        return next(filter(None, map(self._names_in, self._folders(label))), {})

    def keypoint_values(self, label: Path) -> int:
        config = self.given or next(filter(None, map(self.readable_in, self._folders(label))), None)
        return config.keypoint_values if config else 0
