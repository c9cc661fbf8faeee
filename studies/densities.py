"""Draw models' densities side by side as an image shrinks, like SI-INR's Figures 3 and 5.

Usage: python studies/densities.py IMAGE OUTPUT.png MODEL...
"""

from pathlib import Path

import numpy as np
import typer
from matplotlib.figure import Figure

import scalecount
from scalecount.cli.terminal import friendly
from scalecount.counting.card import GRAPH
from scalecount.counting.windows import BLOCK, CELL
from scalecount.errors import OutputError
from scalecount.images.opening import open_image
from scalecount.images.source import GREY, Pixels
from scalecount.outputs.plots import save_plot
from scalecount.papers.si_inr.decoders.density import DensityDecoder

SIDES = (512, 307, 256, 205, 153, 102)


def own_density(counter: scalecount.Counter, view: Pixels, result: scalecount.Result) -> np.ndarray:
    """A baseline's map as its network gives it; `Result.density` would draw one from its points."""
    decoder, side = counter.decoder, len(view)
    if not isinstance(decoder, DensityDecoder):
        return result.density((256, 256))
    padded = np.pad(view, [(0, -side % BLOCK)] * 2 + [(0, 0)], constant_values=GREY)
    return decoder.graphs[GRAPH](pixels=padded)["density"][0, : side // CELL, : side // CELL]


@friendly
def main(image: Path, output: Path, models: list[str]) -> None:
    if output.exists() or output.suffix.lower() != ".png":
        raise OutputError(f"{output}: name a PNG file that does not exist yet")
    photo, counters = open_image(image), [scalecount.load(model) for model in models]
    views = [photo.read((0, 0, photo.width, photo.height), (side, side)) for side in SIDES]
    figure = Figure(figsize=(2.4 * len(SIDES), 2.6 * (1 + len(models))), layout="constrained")
    top, *rows = figure.subplots(
        1 + len(models), len(SIDES), subplot_kw={"xticks": [], "yticks": []}
    )
    for axes, view in zip(top, views, strict=True):
        axes.imshow(view)
        axes.set_title(f"{len(view)} px")
    for row, model, counter in zip(rows, models, counters, strict=True):
        folder = Path(model).resolve()
        row[0].set_ylabel(
            (folder.parent if folder.name == "model" else folder).name[:28], parse_math=False
        )
        for axes, view in zip(row, views, strict=True):
            result = counter.count(view)
            axes.imshow(own_density(counter, view, result), cmap="inferno")
            axes.set_title(str(result.count))
    save_plot(figure, output)


if __name__ == "__main__":
    typer.run(main)
