"""Make the public sets that NAME/sources.toml lists into datasets, each in a folder of RUN.

Usage: python gather.py NAME CLONES RUN [SET...]
CLONES holds a full clone of each repository, under its name. Some sets are only in its history.
"""

import random
import re
import sys
import tempfile
import tomllib
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np
from clones import file_at, git
from PIL import Image, ImageOps
from writing import write_scenes

from scalecount.labels.dataset import read_dataset, without_labels
from scalecount.labels.labelled import LabelledImage

LABELS = r".*\.(txt|json)|.*/masks/.*"
"""A pattern for the paths of label files."""


class Source(NamedTuple):
    """A table of sources.toml."""

    repository: str
    commit: str
    files: str
    """A pattern for the whole path of each image and label file."""
    classes: tuple[str, ...] = ()
    """Those to keep; by default all."""
    validation: str = ""
    """A pattern for the names of the photos that are held back. Without any, `train` chooses."""
    photos: int | None = None
    """If set, only so many are drawn."""
    most_objects: float = np.inf
    """Photos with more are left out."""
    box_scale: float = 1
    """Boxes grow by this factor, as from a face to its head."""
    aspect: float | None = None
    """Of the photos as they were taken, if they are stored stretched: the width over the height."""
    longest: int = 1024
    """Images with a longer side are reduced to this."""


def photo_of(path: PurePosixPath) -> str:
    """Roboflow's exports hold several changed copies of a photo, whose names agree up to here."""
    return path.stem.split(".rf.")[0]


def check_out(clone: Path, source: Source, folder: Path) -> None:
    """One copy of each photo goes to `images`, and its labels to `labels`."""
    listing = git(clone, "ls-tree", "-rz", "--name-only", source.commit).decode().split("\0")
    paths = [PurePosixPath(path) for path in sorted(listing) if re.fullmatch(source.files, path)]
    labels = {photo_of(path): path for path in paths if re.fullmatch(LABELS, str(path))}
    images = {photo_of(path): path for path in paths if not re.fullmatch(LABELS, str(path))}
    # Where each photo has a label file, one without is unlabelled, and not empty.
    if any(path.suffix != ".json" for path in labels.values()):
        images = {photo: path for photo, path in images.items() if photo in labels}
    left_out = random.Random(0).sample(list(images), len(images))[source.photos or len(images) :]
    for kind, files in (("images", images), ("labels", labels)):
        (folder / kind).mkdir()
        for photo in files.keys() - left_out:
            content = file_at(clone, source.commit, files[photo]).read()
            (folder / kind / f"{photo}{files[photo].suffix}").write_bytes(content)


def reduced(labels: LabelledImage, source: Source) -> tuple[Image.Image, np.ndarray]:
    """The picture, and upright boxes that have the centres and the sides of its labels."""
    picture = ImageOps.exif_transpose(Image.open(labels.path)).convert("RGB")
    if source.aspect:
        picture = picture.resize((round(picture.height * source.aspect), picture.height))
    picture.thumbnail((source.longest, source.longest))
    half = source.box_scale * labels.extents / 2
    # A box without an area is a slip of the hand.
    boxes = np.c_[labels.points - half, labels.points + half][np.isfinite(half).all(axis=1)]
    return picture, boxes * np.tile(np.divide(picture.size, labels.size), 2)


def gather(clones: Path, source: Source, output: Path) -> None:
    with tempfile.TemporaryDirectory() as name:
        check_out(clones / source.repository.split("/")[1], source, folder := Path(name))
        if any((folder / "labels").iterdir()):
            images = read_dataset(folder, classes=source.classes).images
        else:
            images = without_labels(folder)
        kept = {i.path.stem: i for i in images if len(i.points) <= source.most_objects}
        write_scenes(
            output,
            ((photo, *reduced(labels, source)) for photo, labels in kept.items()),
            is_held_back=lambda photo: bool(re.fullmatch(source.validation, photo)),
        )


def main(name: str, clones: Path, run: Path, sets: list[str]) -> None:
    tables = tomllib.loads((Path(__file__).parent / name / "sources.toml").read_text())
    for each in sets or tables:
        gather(clones, Source(**tables[each]), run / each)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]), sys.argv[4:])
