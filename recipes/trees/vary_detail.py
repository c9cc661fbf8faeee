"""Write `recoded`: each NAIP training tile with sharper colour, and as a poorer JPEG.

Usage: python vary_detail.py DATA OUTPUT
The tiles are stored as JPEG, which halves the resolution of colour. A model that never met fine
colour takes it for small trees, and so counts too many in a map that was never compressed.
"""

import io
import shutil
import sys
from pathlib import Path

import numpy as np
import rasterio
from PIL import Image
from scipy.ndimage import gaussian_filter

QUALITIES = 35, 75
MOST_SPECKS = 4
"""The largest deviation of the noise that is added to colour, in levels of 255."""

rng = np.random.default_rng(0)


def blurred(values: np.ndarray, width: float) -> np.ndarray:
    return gaussian_filter(values, (width, width, 0))


def with_sharp_colour(picture: Image.Image) -> Image.Image:
    """Colour gets steeper edges, the fine detail of the brightness, and specks of its own."""
    luma, chroma = np.split(np.asarray(picture.convert("YCbCr"), float), [1], axis=2)
    edges = chroma - blurred(chroma, rng.uniform(1, 2))
    smooth = blurred(luma, 1)
    covariance = blurred(smooth * chroma, 2) - blurred(smooth, 2) * blurred(chroma, 2)
    variance = blurred(smooth**2, 2) - blurred(smooth, 2) ** 2
    detail = (luma - smooth) * covariance / (variance + 20)
    specks = blurred(rng.normal(size=chroma.shape), rng.uniform(0.4, 1))
    # A sensor's bands disagree most where the ground is busy.
    busy = blurred(np.abs(luma - smooth), 1.5) + 1
    specks *= busy ** rng.uniform(0, 1)
    specks *= rng.uniform(0, MOST_SPECKS) / specks.std()
    chroma = chroma + rng.uniform(0, 1.5) * edges + rng.uniform(0, 2) * detail + specks
    values = np.dstack([luma + rng.normal(0, rng.uniform(0, 3), luma.shape), chroma])
    values = values.round().clip(0, 255).astype(np.uint8)
    return Image.frombytes("YCbCr", picture.size, values.tobytes()).convert("RGB")


def as_poor_jpeg(picture: Image.Image) -> Image.Image:
    picture.save(stored := io.BytesIO(), "JPEG", quality=int(rng.integers(*QUALITIES)))
    return Image.open(stored)


def main(data: Path, output: Path) -> None:
    source, folder = data / "urban-trees", output / "recoded"
    for part in ("images", "csv"):
        (folder / part).mkdir(parents=True)
    for split, step in (("train", 1), ("val", 10)):
        names = []
        for name in (source / f"{split}.txt").read_text().split()[::step]:
            with rasterio.open(source / "images" / f"{name}.tif") as tile:
                picture, layout = Image.fromarray(np.dstack(tile.read())), tile.meta
            for change in (with_sharp_colour, as_poor_jpeg):
                names.append(copy := f"{name}_{change.__name__}")
                with rasterio.open(folder / "images" / f"{copy}.tif", "w", **layout) as tile:
                    tile.write(np.asarray(change(picture)).transpose(2, 0, 1))
                if (labels := source / "csv" / f"{name}.csv").exists():
                    shutil.copyfile(labels, folder / "csv" / f"{copy}.csv")
        (folder / f"{split}.txt").write_text("\n".join(names))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
