"""Real objects over a wider range of sizes than any of the validation kinds has."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import shapely
from PIL import Image

from scalecount.labels.labelled import LabelledImage

MOSAIC_KINDS = "kinds/powder", "found/particles", "found/rocks", "found/pigs", "kinds/sacks"
PER_KIND = 3
PIECES = (
    (1, 0, 0),
    (0.5, 1, 0),
    (0.25, 1, 0.5),
    (0.25, 1.25, 0.5),
    (0.25, 1, 0.75),
    (0.25, 1.25, 0.75),
)
"""Each copy's zoom, and its corner in the image's widths and heights."""


def mosaic(labels: LabelledImage, path: Path) -> LabelledImage:
    """The image beside copies of itself at a half and a quarter of the size."""
    image, size = Image.open(labels.path).convert("RGB"), np.array(labels.size)
    canvas = Image.new("RGB", (round(1.5 * image.width), image.height))
    moves = [(zoom, (size * corner).round()) for zoom, *corner in PIECES]
    for zoom, corner in moves:
        piece = image.resize((zoom * size).round().astype(int).tolist(), Image.Resampling.LANCZOS)
        canvas.paste(piece, corner.astype(int).tolist())
    canvas.save(path)
    outlines = None
    if labels.outlines is not None:
        moved = [
            shapely.transform(labels.outlines, lambda p, z=z, c=c: z * p + c) for z, c in moves
        ]
        outlines = np.concatenate(moved)
    return replace(
        labels,
        path=path,
        size=canvas.size,
        points=np.concatenate([zoom * labels.points + corner for zoom, corner in moves]),
        extents=np.concatenate([zoom * labels.extents for zoom, _ in moves]),
        scores=np.tile(labels.scores, len(moves)),
        boxes=np.concatenate([zoom * labels.boxes + np.tile(corner, 2) for zoom, corner in moves]),
        outlines=outlines,
    )


def mosaics(kinds: dict[str, list[LabelledImage]], folder: Path) -> dict[str, list[LabelledImage]]:
    """Written into `folder`, of the images with the fewest objects."""
    folder.mkdir(parents=True, exist_ok=True)
    return {
        kind: [
            mosaic(labels, folder / f"{Path(kind).name}-{at}.png")
            for at, labels in enumerate(sorted(kinds[kind], key=lambda i: len(i.points))[:PER_KIND])
        ]
        for kind in MOSAIC_KINDS
    }
