"""A YOLO dataset: `NAME.yaml`, and beside it the folders `NAME/images` and `NAME/labels`."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from itertools import count, product
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from PIL import ExifTags, Image

from scalecount.errors import OutputError
from scalecount.images.source import GREY, Pixels, is_blank
from scalecount.labels.catalogue import folded
from scalecount.labels.outlines import repaired
from scalecount.measurements import Outlines
from scalecount.outputs.folder import OutputFolder
from scalecount.outputs.shapes import outlines_or_boxes
from scalecount.outputs.sink import FileSink
from scalecount.outputs.spool import Spool
from scalecount.tally import Tally
from scalecount.view import View

Window = tuple[int, int, int, int]
"""Left, top, right, bottom."""

MOST_WHOLE_PIXELS = 64_000_000
"""A larger image is cut into tiles."""
TILE_SIDE = 2048
_LEAST_SHARE_IN_TILE = 0.25
_LONGEST_STEM_BYTES = 180
_COPIED = {".jpg": "JPEG", ".jpeg": "JPEG", ".png": "PNG"}
_LOSSY = (".jpg", ".jpeg", ".jfif", ".webp", ".avif", ".heic", ".heif")
_HEADER = (
    "# Model-labelled by scalecount.\n"
    "# train and val are the same images. To measure a model, give val others.\n"
)


def _shapes(tally: Tally) -> Outlines:
    """An object without a size gets a square of the others' median area."""
    import shapely

    shapes = outlines_or_boxes(tally)
    if (bare := shapely.is_missing(shapes)).any():
        if bare.all():
            raise OutputError(
                f"the objects in {tally.input or 'the image'} have no sizes, which YOLO needs; "
                "save their points as .csv or .json"
            )
        half, points = np.median(shapely.area(shapes[~bare])) ** 0.5 / 2, tally.points[bare]
        boxes = np.hstack([points - half, points + half]).clip(0, tally.shape[::-1] * 2)
        shapes[bare] = shapely.box(*boxes.T)
    return shapes


def _tiles(width: int, height: int) -> Iterator[Window]:
    for top, left in product(range(0, height, TILE_SIDE), range(0, width, TILE_SIDE)):
        yield left, top, min(left + TILE_SIDE, width), min(top + TILE_SIDE, height)


def _file_to_copy(view: View) -> Path | None:
    """The image's own file, if all of it was counted and every trainer reads it alike."""
    if not view.input or view.place_in_file or view.area is not None:
        return None
    path = next((file for file in view.files if file.name == Path(view.input).name), None)
    if path and (kind := _COPIED.get(path.suffix.lower())):
        with suppress(Exception), Image.open(path, formats=[kind]) as image:  # Else it is decoded.
            is_plain = image.mode in ("RGB", "L") and not image.has_transparency_data
            is_upright = image.getexif().get(ExifTags.Base.Orientation, 1) == 1
            if is_plain and is_upright and image.size == view.shape[::-1]:
                return path
    return None


def _greyed(pixels: Pixels, window: Window, shown: list[Any]) -> Pixels:
    """Grey outside the shapes that are `shown`."""
    from affine import Affine
    from rasterio.features import geometry_mask

    hidden = geometry_mask(shown, pixels.shape[:2], Affine.translation(*window[:2]))
    return np.where(hidden[..., None], np.uint8(GREY), pixels)


def _corners(shape: Any, window: Window) -> list[float]:
    """As shares of the window's sides, x and y in turn. YOLO has one ring for each object."""
    import shapely

    ring = (shape if shape.geom_type == "Polygon" else shape.convex_hull).exterior
    low, high = np.reshape(window, (2, 2))
    return ((shapely.get_coordinates(ring)[:-1] - low) / (high - low)).clip(0, 1).ravel().tolist()


def _box(corners: list[float]) -> list[float]:
    """The centre, width and height."""
    xy = np.reshape(corners, (-1, 2))
    return [*(xy.min(axis=0) + xy.max(axis=0)) / 2, *np.ptp(xy, axis=0)]


class YoloDataset(FileSink):
    """If any image has outlines, every row is a polygon, since trainers take no mixture."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._folder, self._labels = OutputFolder(path.with_suffix("")), Spool(path)
        self._class_ids: dict[str, int] = {}
        self._stems = {"classes"}  # YOLO's tools take a classes.txt for the list of names.
        self._has_outlines = False

    def write(self, tally: Tally) -> None:
        self._folder.refuse_inputs(tally.view.files)
        known, view, (height, width) = self._class_ids, tally.view, tally.shape
        class_ids = np.array([known.setdefault(each.name, len(known)) for each in tally.classes])
        class_ids, shapes = class_ids[tally.detections.class_ids], _shapes(tally)
        self._has_outlines |= tally.outlines is not None
        whole = (0, 0, width, height)
        if width * height > MOST_WHOLE_PIXELS:
            self._write_tiles(view, class_ids, shapes)
            return
        stem = self._new_stem(view)
        if file := _file_to_copy(view):
            shutil.copyfile(file, self._folder.file("images", stem + file.suffix.lower()))
        else:
            self._save(view, stem, view.open().read(whole, (width, height)), whole, shapes)
        self._add_labels(stem, class_ids, shapes, whole)

    def _write_tiles(self, view: View, class_ids: Any, shapes: Outlines) -> None:
        """An object is in each tile that holds a good part of it. Blank tiles are left out."""
        import shapely

        source, index = view.open(), shapely.STRtree(shapes)
        for window in _tiles(source.width, source.height):
            left, top, right, bottom = window
            frame = shapely.box(*window)
            near = np.sort(index.query(frame))
            parts = shapely.intersection(shapes[near], frame)
            kept = shapely.area(parts) >= _LEAST_SHARE_IN_TILE * shapely.area(shapes[near])
            if not kept.any() and view.area is not None and not view.area.intersects(frame):
                continue
            pixels = source.read(window, (right - left, bottom - top))
            if kept.any() or not is_blank(pixels):
                stem = self._new_stem(view, f"-x{left}-y{top}")
                parts = np.fromiter(map(repaired, parts[kept]), object)
                self._save(view, stem, pixels, window, parts)
                self._add_labels(stem, class_ids[near[kept]], parts, window)

    def _new_stem(self, view: View, ending: str = "") -> str:
        """The input's own, as far as every file system allows, and unlike any before."""
        stem = re.sub(r'[\x00-\x1f<>:"\\|?*]', "_", Path(view.input or "").stem).strip(". ")
        stem = os.fsencode(stem)[:_LONGEST_STEM_BYTES].decode(errors="ignore") or "image"
        stem += f"-page{view.page}" if view.page else ""
        stem += ending if view.frame is None else f"-frame{view.frame:06}{ending}"
        names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
        name = next(name for name in names if folded(name) not in self._stems)
        self._stems.add(folded(name))
        return name

    def _save(
        self, view: View, stem: str, pixels: Pixels, window: Window, shapes: Outlines
    ) -> None:
        if view.area is not None:  # What was not counted would be learnt as background.
            pixels = _greyed(pixels, window, [view.area, *shapes])
        is_lossy = view.frame is not None or (view.input or "").lower().endswith(_LOSSY)
        target = self._folder.file("images", stem + (".jpg" if is_lossy else ".png"))
        Image.fromarray(pixels).save(target, quality=95, compress_level=3)

    def _add_labels(self, stem: str, class_ids: Any, shapes: Outlines, window: Window) -> None:
        corners = [_corners(shape, window) for shape in shapes]
        self._labels.append([stem, list(zip(class_ids.tolist(), corners, strict=True))])

    def _row(self, class_id: int, corners: list[float]) -> str:
        values = corners if self._has_outlines else _box(corners)
        return " ".join([str(class_id), *(f"{value:.6f}" for value in values)]) + "\n"

    def render(self, target: Path) -> None:
        """It also puts the folder in its place, which is beside `path`."""
        for stem, rows in self._labels:
            text = "".join(self._row(*row) for row in rows)
            self._folder.file("labels", f"{stem}.txt").write_text(text, "ascii")
        # Without the key `path`, these are taken from the YAML file's folder, wherever it is moved.
        images = f"{self._folder.path.name}/images"
        content = {"train": images, "val": images, "names": dict(enumerate(self._class_ids))}
        text = yaml.safe_dump(content, allow_unicode=True, sort_keys=False)
        target.write_text(_HEADER + text, "utf-8")
        self._folder.finish(replaceable=not self._is_live)

    def discard(self) -> None:
        self._folder.discard()
