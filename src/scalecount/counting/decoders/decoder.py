"""The seam between networks and counting: a decoder turns one kind of output into objects."""

import math
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from scalecount.counting.card import CARD, Card
from scalecount.counting.findings import Finding, Rows
from scalecount.counting.object_size import ObjectSize
from scalecount.counting.predictor import Hardware, OnnxPredictor, Predictor
from scalecount.counting.request import Task
from scalecount.counting.scheduling import Schedule
from scalecount.counting.tiling import Tiler
from scalecount.counting.windows import BLOCK
from scalecount.errors import ModelError, ScalecountWarning, first_problem
from scalecount.figures import DensitySampler


class Constants(BaseModel):
    """A decoder's tuned numbers. A new model's card stores them, and counting reads them there."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    tile: int = Field(1024, ge=64, le=8192, multiple_of=BLOCK)
    """The longest side of a tile."""
    halo: int = Field(64, ge=0, le=512, multiple_of=BLOCK)
    """Pixels around a tile that the network also sees."""
    most_zoom: float = Field(4, gt=0, le=16)
    """However small the objects are said to be, an image is enlarged no more than this."""


Tuning = TypeVar("Tuning", bound=Constants)
Plan = TypeVar("Plan")


def _nominal(metres: float | None) -> float | None:
    """A resolution within half a percent of a round one, such as 0.6 m, is that one.

    Counts vary a little with the zoom, so a map's true 0.6001 m must zoom like a typed 0.6 m.
    """
    rounded = float(f"{metres or 0:.2g}")
    return rounded if metres and math.isclose(metres, rounded, rel_tol=0.005) else metres


class Decoder(Generic[Tuning, Plan]):
    """A count is `prepare`, `scan` and `finish`. A decoder keeps no state between them."""

    CONSTANTS: type[Tuning]
    GRAPHS: ClassVar[Mapping[str, tuple[str, ...]]]
    """The files in a model folder that it runs, each with the outputs that it reads."""
    FILES: ClassVar[tuple[str, ...]] = ()
    """The other files that it reads there."""
    ROW: ClassVar[np.dtype[Any]]
    LOCATES: ClassVar[bool] = True
    """Whether it gives points, and not only a number."""
    SEARCHES_ZOOM: ClassVar[bool] = False
    """Whether it finds objects of any size, rather than of the sizes that it learnt."""

    def __init__(
        self,
        card: Card,
        graphs: Mapping[str, Predictor],
        threaded: bool = False,
        files: Mapping[str, bytes] | None = None,
    ) -> None:
        """`threaded` lets it use more than one core, and so work on two tiles at once."""
        self.card, self.graphs, self.threaded, self.files = card, graphs, threaded, files or {}
        self.folder = Path()
        """Where its graphs are."""
        self.constants = self.CONSTANTS.model_validate(card.constants)

    @classmethod
    def open(cls, folder: Path, card: Card, hardware: Hardware | None = None) -> Self:
        graphs = {
            name: OnnxPredictor(folder / name, outputs, hardware)
            for name, outputs in cls.GRAPHS.items()
        }
        try:
            files = {name: (folder / name).read_bytes() for name in cls.FILES}
            decoder = cls(card, graphs, not hardware or hardware.threads != 1, files)
        except OSError as error:
            raise ModelError(f"{error.filename}: cannot be read: {error.strerror}") from error
        except ValidationError as error:
            raise ModelError(f"{folder / CARD}: constants.{first_problem(error)}") from error
        decoder.folder = folder.absolute()
        return decoder

    @property
    def names(self) -> list[str]:
        """Of the objects that it counts."""
        return [self.card.object]

    def tiler(self, task: Task, schedule: Schedule) -> Tiler:
        tile, halo = self.constants.tile, self.constants.halo
        return Tiler(task.source, self.ROW, tile, halo, task.area, schedule)

    def known_zoom(self, task: Task) -> float | None:
        """The zoom that suits the requested size, or else the card's size on the ground."""
        card, size = self.card, task.request.size
        if size is None and card.object_size_m and task.metres_per_pixel:
            size = ObjectSize(card.object_size_m, in_metres=True)
        if size is None:
            return None
        pixels = size.pixels(_nominal(task.metres_per_pixel), task.name, card.object)
        if task.request.resolution and pixels > max(task.source.width, task.source.height):
            message = f"{task.name}: at this resolution, one of the {card.object} is wider than it"
            warnings.warn(message, ScalecountWarning, stacklevel=2)
        zoom = card.aimed_size / pixels
        # Two digits are plenty, and spare a near match from being resampled. A tie goes up.
        return min(float(f"{zoom * (1 + 1e-9):.2g}"), self.constants.most_zoom)

    def prepare(self, task: Task) -> Plan:
        """Decide how to scan. Processes that share an image each decide alike."""
        raise NotImplementedError

    def scan(self, tiler: Tiler, plan: Plan) -> Rows:
        raise NotImplementedError

    def finish(self, task: Task, rows: Rows) -> list[Finding]:
        """The objects of each name. The order of the rows must not matter."""
        raise NotImplementedError

    def hint(self, rows: Rows) -> Any:
        """What the next frames of a video may take over from the one that gave `rows`."""
        return None

    def density(self, task: Task) -> DensitySampler | None:
        """Only a network with a continuous density has one. Others' is drawn from their points."""
        return None
