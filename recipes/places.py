"""For each bundled model, images that it did not learn from: in domain and out of domain."""

import re
import sys
from collections.abc import Callable, Hashable, Sequence
from pathlib import Path
from typing import NamedTuple

import shapely

from scalecount.labels.dataset import read_dataset, without_labels
from scalecount.labels.labelled import LabelledImage
from scalecount.labels.splits import choose_split

Images = list[LabelledImage]
METRO_STAIRS = {*range(12, 32), *range(36, 45)}
"""The frames of `metro` that show one staircase. The others show four other scenes."""


class Halves(NamedTuple):
    choosing: Images
    """Weights, settings and the interval are chosen on these."""
    reporting: Images
    """These are only scored."""

    def where(self, is_kept: Callable[[LabelledImage], bool]) -> "Halves":
        return Halves(*(list(filter(is_kept, half)) for half in self))


class Place(NamedTuple):
    halves: Halves
    zoom: float = 1
    jpeg_quality: int | None = None
    """If set, each image is first saved as a JPEG of this quality."""
    in_domain: bool = False
    """Whether these are unchanged images of a dataset that the model learnt others of."""


def by_scene(images: Images, scene: Callable[[LabelledImage], Hashable]) -> Halves:
    """The scenes go to the two halves in turn, each with all of its images."""
    choosing = set(list(dict.fromkeys(map(scene, images)))[::2])
    return Halves(
        [image for image in images if scene(image) in choosing],
        [image for image in images if scene(image) not in choosing],
    )


def in_turn(photos: Images) -> Halves:
    """For photos that have nothing to do with each other."""
    return Halves(photos[::2], photos[1::2])


def by_time(frames: Images) -> Halves:
    """For frames of one scene, of which neighbours are nearly the same."""
    return Halves(frames[: len(frames) // 2], frames[len(frames) // 2 :])


def _read(
    folder: Path, split: str = "all", prefix: str = "", classes: Sequence[str] = ()
) -> Images:
    images = choose_split(read_dataset(folder, classes=classes).images, split)
    return [image for image in images if image.path.name.startswith(prefix)]


def _everyday(folder: Path) -> Images:
    """Sifting these takes a detector, and the other places are of use without them."""
    if folder.is_dir():
        return without_labels(folder)
    print(f"{folder}: has not been gathered, so its place is left out", file=sys.stderr)
    return []


def people(data: Path, run: Path) -> dict[str, Place]:
    web, street = (in_turn(_read(data / "shanghaitech" / f"part_{x}", "val")) for x in "AB")
    hard_hats = in_turn(_read(data / "hard-hats", "val"))
    things = [without_labels(data / "kinds" / kind)[:8] for kind in ("hardware", "logs", "rebar")]
    metro = by_scene(_read(data / "metro"), lambda image: int(image.path.stem) in METRO_STAIRS)
    heads = _read(data / "scut-head")
    classrooms, close_ups = ([i for i in heads if f"Part{x}" in i.path.name] for x in "AB")
    return {
        "part_A": Place(web, in_domain=True),
        "part_B": Place(street, in_domain=True),
        "hard-hats": Place(hard_hats, in_domain=True),
        "portraits": Place(hard_hats.where(lambda image: len(image.points) <= 2)),
        "riders": Place(in_turn(_read(run / "riders"))),
        "empty, everyday": Place(in_turn(_everyday(run / "held-out"))),
        "empty, things": Place(in_turn([image for some in things for image in some])),
        "dense-crowds": Place(in_turn(_read(data / "dense-crowds"))),
        "part_A at 0.6×": Place(web, 0.6),
        "part_A at 0.35×": Place(web, 0.35),
        "part_B at 0.4×": Place(street, 0.4),
        "metro": Place(metro),
        "scut-head, classrooms": Place(by_time(classrooms[::5])),
        "scut-head, close-ups": Place(in_turn(close_ups[::3])),
    }


def trees(data: Path, run: Path) -> dict[str, Place]:
    def crowns(name: str) -> Halves:
        """Each image comes in two tones, which have the same labels."""
        return by_scene(_read(run / name, "val"), lambda image: image.points.tobytes())

    forest, groves = crowns("forest"), crowns("groves")
    # A tile's name is CITY_YEAR_NUMBER.
    towns = by_scene(_read(data / "urban-trees", "val"), lambda i: i.path.stem.rsplit("_", 2)[0])
    # A photo's name is STAND_NUMBER.
    larch = by_scene(_read(run / "larch", "val")[::3], lambda i: i.path.stem.split("_")[0])
    plot = _read(data / "rasters" / "OSBS_029.csv", prefix="OSBS")
    sharp = Halves([], _read(data / "rasters" / "naip_rgbn.geojson", prefix="naip"))
    return {
        "urban-trees": Place(towns, in_domain=True),
        "urban-trees as JPEG 75": Place(towns, jpeg_quality=75),
        "urban-trees as JPEG 50": Place(towns, jpeg_quality=50),
        "forest": Place(forest, in_domain=True),
        "groves": Place(groves, in_domain=True),
        "larch": Place(larch, in_domain=True),
        "larch at 0.25×": Place(larch, 0.25),
        "denmark": Place(in_turn(_read(run / "denmark"))),
        "canopy": Place(in_turn(_read(run / "canopy"))),
        "OSBS": Place(Halves([], plot)),
        "a tile that was never compressed": Place(sharp),
        "that tile as JPEG 95": Place(sharp, jpeg_quality=95),
    }


def vehicles(data: Path, run: Path) -> dict[str, Place]:
    aerial, street = (
        by_time(_read(data / "aerial-cars", "val")),
        by_time(_read(data / "street-cars")),
    )
    # A frame's name is NUMBER_WEATHER.
    slanted = by_scene(_read(data / "pucpr", "train")[::4], lambda i: i.path.stem.split("_")[1])
    depot = Halves([], _read(data / "dota", prefix="P1888"))
    return {
        "aerial-cars": Place(aerial, in_domain=True),
        "aerial-cars at 0.3×": Place(aerial, 0.3),
        "campus-cars": Place(by_time(_read(data / "campus-cars"))),
        "street-cars": Place(street),
        "street-cars at 0.2×": Place(street, 0.2),
        "pucpr": Place(slanted),
        "dota, bus depot": Place(depot),
        "dota at 0.6×": Place(depot, 0.6),
    }


def ships(data: Path, run: Path) -> dict[str, Place]:
    (marina,) = _read(data / "dota", prefix="P0706", classes=["ship"])
    width, height = marina.size
    top, bottom = (shapely.box(0, y, width, y + height / 2) for y in (0, height / 2))
    berths = Halves([marina.within(top)], [marina.within(bottom)])
    depot = [i for i in without_labels(data / "dota" / "images") if i.path.stem == "P1888"]
    return {
        "seas": Place(in_turn(_read(run / "seas", "val")), in_domain=True),
        "ports": Place(in_turn(_read(run / "ports", "val")), in_domain=True),
        # Its small ships have no label, so no interval is fitted on it.
        "planet": Place(Halves([], by_time(_read(run / "planet")).reporting)),
        "moorings": Place(in_turn(_read(run / "moorings"))),
        "dota, marina": Place(berths),
        "dota at 0.6×": Place(berths, 0.6),
        "empty, bus depot": Place(Halves([], depot)),
        "empty, streets": Place(by_time(without_labels(data / "campus-cars")[::3])),
    }


def buildings(data: Path, run: Path) -> dict[str, Place]:
    def town(image: LabelledImage) -> str:
        return re.split(r"[\d_]", image.path.stem)[0]

    towns = by_scene(_read(run / "towns", "val"), town)
    grey_map = _read(data / "rasters" / "spacenet_uint16.geojson", prefix="spacenet")
    return {
        "towns": Place(towns, in_domain=True),
        "towns at 0.4×": Place(towns, 0.4),
        "regions": Place(by_scene(_read(run / "regions"), town)),
        "spacenet": Place(Halves([], grey_map)),
    }


PLACES = {
    "people": people,
    "people-fast": people,
    "trees": trees,
    "vehicles": vehicles,
    "ships": ships,
    "buildings": buildings,
}
"""Each takes the folder of datasets, and the one in which the model's recipe was run."""
