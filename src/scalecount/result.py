"""What counting returns."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from scalecount.outputs import for_supervision, notebook
from scalecount.outputs.saving import save_tally
from scalecount.tally import Tally

if TYPE_CHECKING:
    import supervision
    from geopandas import GeoDataFrame
    from matplotlib.axes import Axes
    from pandas import DataFrame


class Result(Tally):
    """The objects in one image or frame. Results come from counting; do not build them."""

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the result in the format that the extension names."""
        save_tally(self, Path(path))

    def to_pandas(self) -> "DataFrame":
        """A row for each point, with the columns of the CSV output and those of its box."""
        return notebook.to_pandas(self)

    def to_geopandas(self) -> "GeoDataFrame":
        """As `to_pandas`, with a geometry in `crs`, or in pixels without georeferencing."""
        return notebook.to_geopandas(self)

    def to_supervision(self) -> "supervision.Detections":
        """Boxes, scores, classes and any ids; with outlines, also masks and measurements."""
        return for_supervision.to_supervision(self)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the image, objects and zones in pixel coordinates; return the Matplotlib axes."""
        return notebook.plot(self, ax)

    def _repr_png_(self) -> bytes | None:
        return notebook.picture(self)
