"""Saving a plot, signed so that it is never taken for one of a user's images."""

from pathlib import Path

from matplotlib.figure import Figure

from scalecount.atomic import replacing
from scalecount.images.signature import SIGNATURE


def save_plot(figure: Figure, path: Path) -> None:
    with replacing(path) as scratch:
        figure.savefig(scratch, dpi=100, metadata={"Software": SIGNATURE})
