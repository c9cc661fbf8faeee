"""Reading a few example boxes, in any label format, to count things like them."""

import os
import warnings
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path, PureWindowsPath

import numpy as np
from numpy.typing import NDArray

from scalecount.errors import LabelError, NoLabelsError, ScalecountWarning
from scalecount.images.finding import IMAGE_SUFFIXES, files_under
from scalecount.images.opening import image_size
from scalecount.images.signature import is_ours
from scalecount.images.source import Box
from scalecount.labels.catalogue import Catalogue, folded
from scalecount.labels.collecting import class_counts, note_other_size
from scalecount.labels.format import Entry, LabelFile
from scalecount.labels.recognising import FORMATS, entries, recognise

_IMAGE_FOLDERS = ("images", "Images", "JPEGImages", "img")


def _is_image(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES and os.path.isfile(path)


def _usual_images(label: Path) -> list[Path]:
    """The images in the places where labelling tools keep them, other than beside the file."""
    folder = label.parent if label.parent.name else label.parent.resolve()
    trees = [parent / name for parent in (folder, folder.parent) for name in _IMAGE_FOLDERS]
    # COCO has annotations/instances_val2017.json, and YOLO labels/train/a.txt.
    trees.append(folder.parent / label.stem.split("_")[-1])
    trees.append(folder.parent.parent / "images" / folder.name)
    files = [file for tree in trees if os.path.isdir(tree) for file in files_under(tree)]
    files += sorted(folder.parent.glob("[!.]*"))
    return list({file.resolve(): file for file in files if _is_image(file)}.values())


class _InputsFirst(Catalogue):
    """Looks a name up among a command's inputs, and then around the label file."""

    def __init__(self, inputs: Sequence[Path], label: Path) -> None:
        super().__init__(dict.fromkeys(inputs))
        self._label = label

    @cached_property
    def beside(self) -> Catalogue:
        return Catalogue(filter(_is_image, sorted(self._label.parent.glob("[!.]*"))))

    @cached_property
    def _further(self) -> Catalogue:
        return Catalogue(_usual_images(self._label))

    def knows(self, name: str) -> bool:
        return super().knows(name) or self.beside.knows(name) or self._further.knows(name)

    def stems(self) -> set[str]:
        return super().stems() | self.beside.stems() | self._further.stems()

    def find(self, name: str, label: Path) -> Path | None:
        if image := super().find(name, label):
            return image
        if _is_image(stated := label.parent / PureWindowsPath(name.strip()).as_posix()):
            return stated
        return self.beside.find(name, label) or self._further.find(name, label)


def _read(file: LabelFile) -> list[Entry]:
    try:
        label_format, _, _ = recognise(file.path, [file], None)
    except NoLabelsError as error:
        known = ", ".join(FORMATS)
        raise LabelError(f"{file.path}: holds no boxes in a known format ({known})") from error
    return list(entries(label_format, file))


def _locate(path: Path, images: Sequence[Path]) -> tuple[LabelFile, list[Entry]]:
    """Read the file. Boxes on a map that lie on no input are laid on the rasters beside it."""
    catalogue = _InputsFirst(images, path)
    file = LabelFile(path, catalogue, default_image=next(iter(images), None))
    found, failure = [], None
    try:
        found = _read(file)
    except LabelError as error:
        failure = error
    if not any(entry.image or entry.name for entry in found):
        with suppress(LabelError):
            beside = [image for image in catalogue.beside.images if not is_ours(image)]
            again = LabelFile(path, Catalogue(beside), default_image=file.default_image)
            found_again = _read(again)
            if any(entry.image for entry in found_again):
                return again, found_again
    if failure:
        raise failure
    return file, found


def read_examples(path: Path, images: Sequence[Path]) -> dict[Path, dict[str, NDArray[np.float64]]]:
    """For each image and class, (N, 4) axis-aligned boxes x0, y0, x1, y1 in upright pixels.

    `images` are the command's inputs. The file's images are sought among them, and then around
    the file; one that names no image is for the first. A class without a name is "". Boxes are
    as the file has them, so they may be empty, inverted or outside the image.
    """
    if not os.path.isfile(path):
        raise LabelError(f"{path}: {'is not a file' if os.path.exists(path) else 'no such file'}")
    file, found = _locate(path, images)
    spellings = {folded(name): name for name in class_counts(m for e in found for m in e.marks)}
    boxes: dict[Path, dict[str, list[Box]]] = defaultdict(lambda: defaultdict(list))
    problems, missing = file.problems, []
    for entry in found:
        for mark in entry.marks:
            if not (box := mark.aligned_box()):
                problems.note("points without a box were skipped")
            elif entry.image:
                boxes[entry.image][spellings.get(folded(mark.kind), "")].append(box)
            else:
                missing.append(entry.name or path.stem)
        if entry.image and entry.size:
            note_other_size(problems, entry, image_size(entry.image))
    if missing and not boxes:
        raise LabelError(
            f"{path}: its boxes are on '{missing[0]}', which is not among the inputs or beside it"
        )
    for name in missing:
        problems.note("boxes on images that are not there were skipped", f"'{name}'")
    notes = "; ".join(problems.lines())
    if not boxes:
        cause = f" ({notes})" if notes else ""
        raise LabelError(f"{path}: holds no boxes{cause}; draw a box around each example")
    if notes:
        warnings.warn(f"{path}: {notes}", ScalecountWarning, stacklevel=2)
    return {
        image: {name: np.array(rows, np.float64) for name, rows in classes.items()}
        for image, classes in boxes.items()
    }
