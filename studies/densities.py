"""Draw models' densities side by side as an image shrinks, like SI-INR's Figures 3 and 5.

Usage: python studies/densities.py IMAGE OUTPUT.png MODEL...
"""

import sys
from pathlib import Path

from matplotlib.figure import Figure
from PIL import Image

import scalecount

SIDES = (512, 307, 256, 205, 153, 102)


def main(image: str, output: str, *models: str) -> None:
    photo = Image.open(image).convert("RGB")
    views = [photo.resize((side, side), Image.Resampling.BICUBIC) for side in SIDES]
    figure = Figure(figsize=(2.4 * len(SIDES), 2.6 * (1 + len(models))), layout="constrained")
    top, *rows = figure.subplots(
        1 + len(models), len(SIDES), subplot_kw={"xticks": [], "yticks": []}
    )
    for axes, view in zip(top, views, strict=True):
        axes.imshow(view)
        axes.set_title(f"{view.width} px")
    for row, model in zip(rows, models, strict=True):
        counter = scalecount.load(model)
        folder = Path(model)
        row[0].set_ylabel((folder.parent if folder.name == "model" else folder).name[:28])
        for axes, view in zip(row, views, strict=True):
            result = counter.count(view)
            axes.imshow(result.density((256, 256)), cmap="inferno")
            axes.set_title(str(result.count))
    with open(output, "xb") as file:
        figure.savefig(file, dpi=90)


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
