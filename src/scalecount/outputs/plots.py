"""Saving a plot, signed so that it is never taken for one of a user's images."""

from pathlib import Path

from matplotlib.figure import Figure

from scalecount.images.signature import SIGNATURE
from scalecount.outputs.keeping import writing_output


def save_plot(figure: Figure, path: Path) -> None:
    with writing_output(path) as scratch:
        figure.savefig(scratch, dpi=100, metadata={"Software": SIGNATURE})
