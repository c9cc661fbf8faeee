"""Which images are for training, validation and testing."""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import filterfalse
from pathlib import Path

import numpy as np

from scalecount.errors import LabelError
from scalecount.labels.format import LabelFile
from scalecount.labels.labelled import LabelledImage

_SPLITS = {
    "train": "train",
    "training": "train",
    "val": "val",
    "valid": "val",
    "validation": "val",
    "test": "test",
    "testing": "test",
}
FEWEST_WHOLE_IMAGES = 5
_GRID = 4

Seen = Callable[[LabelledImage], bool]


def split_in(names: Iterable[str]) -> str | None:
    """The split that a name such as `test`, `train_data` or `instances_val2017` stands for."""
    for name in names:
        found = re.fullmatch(r"(?:instances_)?([a-z]+)(?:\d{4}|_data|_set)?", name.lower())
        if found and found[1] in _SPLITS:
            return _SPLITS[found[1]]
    return None


def is_split_list(path: Path) -> bool:
    return path.suffix.lower() == ".txt" and path.stem.lower() in _SPLITS


def listed_splits(lists: Iterable[LabelFile]) -> dict[Path, str]:
    """Images by the `train.txt`, `val.txt` or `test.txt` that names them.

    Pascal VOC has such lists for each of its tasks. Those in `Main` have the last word.
    """
    return {
        image: _SPLITS[file.path.stem.lower().split("_")[0]]
        for file in sorted(lists, key=lambda file: file.path.parent.name == "Main")
        for _, words in file.rows()
        if (image := file.image(" ".join(words), words[0]))
    }


def class_splits(files: Iterable[LabelFile], classes: Sequence[str]) -> dict[Path, str]:
    """Images by RSOC's lists, such as `train_ship.txt`, of the subset of one class."""
    names = {f"{split}_{classes[0].lower()}.txt" for split in _SPLITS} if len(classes) == 1 else ()
    listed = listed_splits(file for file in files if file.path.name.lower() in names)
    # Where the lists have no test split, RSOC's papers test on the validation images.
    renamed = {} if "test" in listed.values() else {"val": "test"}
    return {image: renamed.get(split, split) for image, split in listed.items()}


def _nothing_seen(image: LabelledImage) -> bool:
    return False


def _by_area(
    image: LabelledImage, seed: int, seen: Seen
) -> tuple[LabelledImage, list[LabelledImage]]:
    """Cut an image's labelled area into squares, and hold back about an eighth of them."""
    import shapely

    whole = shapely.box(0, 0, *image.size) if image.area is None else image.area
    squares = []
    for plot in shapely.get_parts(whole):
        left, top, right, bottom = plot.bounds
        xs, ys = np.linspace(left, right, _GRID + 1), np.linspace(top, bottom, _GRID + 1)
        boxes = shapely.box(xs[:-1, None], ys[:-1], xs[1:, None], ys[1:]).ravel() & plot
        squares += [image.within(box) for box in boxes if box.area]
    if not (held := _one_in(8, squares, seed, seen)):
        return image, []
    return image.within(whole - shapely.union_all([square.area for square in held])), held


def _one_in(
    step: int, images: Sequence[LabelledImage], seed: int, seen: Seen
) -> list[LabelledImage]:
    """Unseen ones, evenly from the emptiest to the fullest, so that a small sample is typical."""
    ranked = sorted(filterfalse(seen, images), key=lambda image: len(image.points))
    step = max(1, min(step * len(ranked) // len(images), len(ranked)))
    return ranked[(step // 2 + seed) % step :: step]


def training_and_validation(
    images: Sequence[LabelledImage], seed: int = 0, seen: Seen = _nothing_seen
) -> tuple[list[LabelledImage], list[LabelledImage]]:
    """A dataset's own validation split if it has one, else a tenth of its training images.

    No image that a model has `seen` in training is for validation, so there may be none.
    """
    training = sorted((i for i in images if i.split in (None, "train")), key=lambda i: i.path)
    validation = [image for image in images if image.split == "val" and not seen(image)]
    if validation or not training:
        return training, validation
    if len(training) < FEWEST_WHOLE_IMAGES:
        parts = [_by_area(image, seed, seen) for image in training]
        return [rest for rest, _ in parts], [square for _, held in parts for square in held]
    validation = _one_in(10, training, seed, seen)
    held_back = set(validation)
    return [image for image in training if image not in held_back], validation


def split_named(images: Sequence[LabelledImage], name: str | None) -> str:
    """The usual spelling of `name`. By default the test split if there is one, else `all`."""
    if name is None:
        return "test" if any(image.split == "test" for image in images) else "all"
    return _SPLITS.get(name.lower(), name)


def choose_split(
    images: Sequence[LabelledImage], name: str | None, seed: int = 0, seen: Seen = _nothing_seen
) -> list[LabelledImage]:
    """The images of `split_named`. Without a `val` split, that is what training holds back."""
    split = split_named(images, name)
    chosen = [image for image in images if split in ("all", image.split or "train")]
    if split == "val" and not chosen:
        chosen = training_and_validation(images, seed, seen)[1]
        chosen = chosen or training_and_validation(images, seed)[1]
    if not chosen:
        present = sorted({image.split or "train" for image in images})
        raise LabelError(f"the dataset has no split '{name}'; it has {', '.join(present)}")
    return chosen
