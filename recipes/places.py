"""For each bundled model, images that it did not learn from: in domain and out of domain."""

from pathlib import Path
from typing import NamedTuple

from scalecount.labels.dataset import read_dataset, without_labels
from scalecount.labels.labelled import LabelledImage
from scalecount.labels.splits import choose_split


class Place(NamedTuple):
    images: list[LabelledImage]
    zoom: float = 1
    in_domain: bool = False
    """Whether the model learnt from other images of this dataset."""

    def half(self, second: bool) -> "Place":
        """Out of domain, the first half fits a card, and the second is scored."""
        if self.in_domain or len(self.images) == 1:
            return self
        return self._replace(images=self.images[int(second) :: 2])


def _read(folder: Path, split: str = "all", prefix: str = "") -> list[LabelledImage]:
    images = choose_split(read_dataset(folder).images, split)
    return [image for image in images if image.path.name.startswith(prefix)]


def people(data: Path, run: Path) -> dict[str, Place]:
    dense, street = (_read(data / "shanghaitech" / f"part_{part}", "val") for part in "AB")
    things = [without_labels(data / "kinds" / kind)[:8] for kind in ("hardware", "logs", "rebar")]
    return {
        "part_A": Place(dense, in_domain=True),
        "part_B": Place(street, in_domain=True),
        "hard-hats": Place(_read(data / "hard-hats", "val"), in_domain=True),
        "everyday, without people": Place(without_labels(run / "held-out")),
        "things": Place([image for some in things for image in some]),
        "part_A at 0.35×": Place(dense, 0.35),
        "part_B at 0.4×": Place(street, 0.4),
        "metro": Place(_read(data / "metro")),
        "scut-head, classrooms": Place(_read(data / "scut-head", prefix="PartA")[::5]),
        "scut-head, close-ups": Place(_read(data / "scut-head", prefix="PartB")[::3]),
    }


def trees(data: Path, run: Path) -> dict[str, Place]:
    return {
        "urban-trees": Place(_read(data / "urban-trees", "val"), in_domain=True),
        "forest": Place(_read(run / "forest", "val"), in_domain=True),
        "groves": Place(_read(run / "groves", "val"), in_domain=True),
        "OSBS": Place(_read(data / "rasters" / "OSBS_029.csv", prefix="OSBS")),
    }


def vehicles(data: Path, run: Path) -> dict[str, Place]:
    aerial, street = _read(data / "aerial-cars", "val"), _read(data / "street-cars")
    depot = _read(data / "dota", prefix="P1888")
    return {
        "aerial-cars": Place(aerial, in_domain=True),
        "aerial-cars at 0.3×": Place(aerial, 0.3),
        "campus-cars": Place(_read(data / "campus-cars")),
        "street-cars": Place(street),
        "street-cars at 0.2×": Place(street, 0.2),
        "pucpr": Place(_read(data / "pucpr", "train")[::6]),
        "dota, bus depot": Place(depot),
        "dota at 0.6×": Place(depot, 0.6),
    }


PLACES = {"people": people, "trees": trees, "vehicles": vehicles}
"""Each takes the folder of datasets, and the one in which the model's recipe was run."""
