"""Videos whose things are labelled with identities, in MOTChallenge's format."""

import configparser
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from scalecount.errors import LabelError, one_line
from scalecount.images.finding import is_video, natural_order
from scalecount.labels.parsing import read_text

FORMAT = "mot"
_ROW = re.compile(rb"(\xef\xbb\xbf)?\s*(-?[\d.]+(e[-+]?\d+)? *, *){5}")


@dataclass(frozen=True, eq=False)
class TrackLabels:
    """A row for each thing in each frame."""

    frames: NDArray[np.int64]
    """(N,) from 0."""
    ids: NDArray[np.int64]
    boxes: NDArray[np.float64]
    """(N, 4) left, top, right, bottom."""
    ignored: NDArray[np.bool_]
    """(N,) which are to be neither found nor missed."""


@dataclass(frozen=True)
class LabelledVideo:
    name: str
    video: Path
    """A file, or a folder of frames."""
    labels: Path
    fps: float | None = None
    """Of a folder."""


def read_tracks(path: Path) -> TrackLabels:
    """Rows of frame from 1, id, left, top, width, height and, perhaps, 0 for one to ignore."""
    rows, taken = [], set[tuple[float, float]]()
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if not line.strip():
            continue
        try:
            row = [float(cell) for cell in [*line.replace(",", " ").split(), "1"][:7]]
        except ValueError:
            row = []
        if len(row) < 7 or not all(abs(value) < 1e12 for value in row):
            raise LabelError(f"{path}, line {number}: expected frame, id, left, top, width, height")
        if row[0] < 1 or min(row[4:6]) < 0:
            raise LabelError(f"{path}, line {number}: frames start at 1, and sides at 0")
        if (key := (row[0], row[1])) in taken:
            raise LabelError(f"{path}, line {number}: id {row[1]:g} is twice in frame {row[0]:g}")
        taken.add(key)
        rows.append(row)
    table = np.reshape(rows, (-1, 7))
    frames, ids = table[:, :2].astype(np.int64).T
    boxes = np.hstack([table[:, 2:4], table[:, 2:4] + table[:, 4:6]])
    return TrackLabels(frames - 1, ids, boxes, table[:, 6] == 0)


def _holds_tracks(path: Path) -> bool:
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return bool(_ROW.match(file.read(256)))
    return False


def _sequence(folder: Path) -> LabelledVideo:
    """MOTChallenge's own layout: `gt/gt.txt`, `seqinfo.ini`, and frames in `img1`."""
    name, labels = folder.absolute().name, folder / "gt" / "gt.txt"
    if videos := sorted(filter(is_video, folder.iterdir())):
        return LabelledVideo(name, videos[0], labels)
    path, info = folder / "seqinfo.ini", configparser.ConfigParser(interpolation=None)
    try:
        info.read_string(read_text(path))
        fps = info.getfloat("Sequence", "frameRate")
    except (configparser.Error, ValueError) as error:
        raise LabelError(f"{path}: gives no frame rate: {one_line(error)}") from error
    frames = Path(info.get("Sequence", "imDir", fallback="img1")).name
    return LabelledVideo(name, folder / frames, labels, fps)


def find_labelled_videos(path: Path, label_format: str | None = None) -> list[LabelledVideo]:
    """Each `NAME.txt` of tracks beside a video of that name, and each MOTChallenge sequence.

    `path` is one of those files, or a folder with them at most two levels down.
    """
    if label_format not in (None, FORMAT):
        return []
    if path.parts[-2:] == ("gt", "gt.txt") and path.is_file():
        return [_sequence(path.parent.parent)]
    found, videos = [], list[Path]()
    if path.is_dir():
        for level in ("", "*/", "*/*/"):
            found += [_sequence(each.parent.parent) for each in path.glob(f"{level}gt/gt.txt")]
            videos += filter(is_video, path.glob(f"{level}[!.]*"))
    elif path.suffix == ".txt" and path.is_file():
        videos += (x for x in path.parent.iterdir() if x.stem == path.stem and is_video(x))
    elif is_video(path):
        videos.append(path)
    for video in videos:
        if _holds_tracks(labels := video.with_suffix(".txt")):
            found.append(LabelledVideo(video.stem, video, labels))
    if not found and (label_format or (is_video(path) and path.is_file())):
        raise LabelError(f"{path}: found no MOTChallenge labels, as NAME.txt beside a video")
    return sorted(found, key=lambda each: natural_order(each.video))
