"""Make the kinds that found.toml lists into small datasets, in DATA/found.

Usage: python gather.py CLONES DATA [KIND...]
CLONES holds a full clone of each repository, under its name. Some sets are only in its history.
"""

import json
import random
import re
import sys
import tomllib
from collections import Counter
from itertools import islice
from pathlib import Path, PurePosixPath

import numpy as np
from clones import file_at, git
from PIL import Image, ImageOps

from scalecount.labels.dataset import read_dataset

IMAGES, FEWEST, OBJECT_PX, IMAGE_PX = 50, 10, 48, 1024
SUFFIXES = {"yolo": ".txt", "dota": ".txt", "labelme": ".json", "coco": ".json"}


def parse(form, stem, text):
    """Yield (image stem, class, flat coordinates): two corners for a box, more for an outline."""
    if form == "coco":
        data = json.loads(text)
        stems = {i["id"]: PurePosixPath(i["file_name"]).stem for i in data["images"]}
        names = {c["id"]: c["name"] for c in data["categories"]}
        for a in data["annotations"]:
            x, y, w, h = a["bbox"]
            points = max(a.get("segmentation") or [[x, y, x + w, y + h]], key=len)
            yield stems[a["image_id"]], names[a["category_id"]], points
    elif form == "labelme":
        yield from ((stem, s["label"], s["points"]) for s in json.loads(text)["shapes"])
    else:
        for row in filter(None, map(str.split, text.splitlines())):
            if form == "dota":
                corners = np.array(row[:8], float).reshape(4, 2)
                yield stem, row[8], [corners.min(0), corners.max(0)]
            elif len(row) == 5:
                x, y, w, h = map(float, row[1:])
                yield stem, row[0], [x - w / 2, y - h / 2, x + w / 2, y + h / 2]
            else:
                yield stem, row[0], row[1:]


def photos(clone, commit, folder, form, classes):
    """Yield (image, shapes in pixels) for well-filled photos, one copy of each, shuffled."""
    listing = git(clone, "ls-tree", "-rz", "--name-only", commit, folder).decode()
    paths = [PurePosixPath(p) for p in listing.split("\0")]
    images = {p.stem: p for p in paths if p.suffix.lower() in (".jpg", ".jpeg", ".png")}
    labels = [p for p in paths if p.suffix == SUFFIXES[form]]
    labels = [p for p in labels if form == "coco" or p.stem in images]
    shuffle, seen = random.Random(0).shuffle, set()
    shuffle(labels)
    # Photos with one copy, or outside "train", come first: they were not augmented.
    copies = Counter(stem.split(".rf.")[0] for stem in images)
    labels.sort(key=lambda p: (copies[p.stem.split(".rf.")[0]], "train" in p.parts))
    for label in labels:
        found, text = {}, file_at(clone, commit, label).read().decode()
        for stem, name, points in parse(form, label.stem, text):
            if re.fullmatch(classes, name):
                found.setdefault(stem, []).append(np.array(points, float).reshape(-1, 2))
        stems = [s for s in found if len(found[s]) >= FEWEST]
        shuffle(stems)
        for stem in stems:
            if (photo := stem.split(".rf.")[0]) not in seen:
                seen.add(photo)
                image = Image.open(file_at(clone, commit, images[stem]))
                image = ImageOps.exif_transpose(image).convert("RGB")
                unit = image.size if form == "yolo" else 1
                shapes = [np.clip(s * unit, 0, image.size) for s in found[stem]]
                yield image, [s for s in shapes if np.ptp(s, axis=0).min() >= 2]


def masked_photos(clone):
    """As `photos`, from a clone with instance masks. Of an object in pieces, the largest."""
    import shapely

    images = [each for each in read_dataset(clone).images if len(each.points) >= FEWEST]
    random.Random(0).shuffle(images)
    for each in images:
        shapes = filter(None, each.outlines)
        pieces = [max(shapely.get_parts(shape), key=shapely.area) for shape in shapes]
        yield Image.open(each.path).convert("RGB"), [np.array(p.exterior.coords) for p in pieces]


def write_boxes(folder, shapes):
    rows = ["image,xmin,ymin,xmax,ymax,class"]
    for name, own in shapes.items():
        rows += [",".join(map(str, [name, *s.min(0), *s.max(0), folder.name])) for s in own]
    # Some sets list each object twice.
    (folder / "labels.csv").write_text("\n".join(dict.fromkeys(rows)) + "\n")


def write_outlines(folder, shapes):
    """As COCO."""
    images = [{"id": at, "file_name": name} for at, name in enumerate(shapes)]
    objects = [
        {
            "image_id": at,
            "category_id": 1,
            "bbox": [*shape.min(axis=0), *np.ptp(shape, axis=0)],
            "segmentation": [shape.ravel().tolist()],
        }
        for at, own in enumerate(shapes.values())
        for shape in own
    ]
    names = [{"id": 1, "name": folder.name}]
    labels = {"images": images, "annotations": objects, "categories": names}
    (folder / "labels.json").write_text(json.dumps(labels))


def gather(clones, output, repository, outlines=False, **source):
    output.mkdir(parents=True, exist_ok=True)
    clone, written = clones / repository.split("/")[1], {}
    found = masked_photos(clone) if source["form"] == "masks" else photos(clone, **source)
    for index, (image, shapes) in enumerate(islice(found, IMAGES)):
        name, side = f"{index:03}.jpg", np.median([np.ptp(s, axis=0).max() for s in shapes])
        scale = min(1, OBJECT_PX / side, IMAGE_PX / max(image.size))
        size = round(image.width * scale), round(image.height * scale)
        image.resize(size, Image.Resampling.LANCZOS).save(output / name, quality=92)
        written[name] = [(shape * size / image.size).round(1) for shape in shapes]
    (write_outlines if outlines else write_boxes)(output, written)


if __name__ == "__main__":
    sources = tomllib.loads(Path(__file__).with_name("found.toml").read_text())
    for kind in sys.argv[3:] or sources:
        gather(Path(sys.argv[1]), Path(sys.argv[2], "found", kind), **sources[kind])
