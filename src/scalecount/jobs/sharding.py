"""A batch's heavy part on a cluster: workers find the rows of files, or of windows of rasters.

The process that started the batch turns them into results, exactly as if it had found them.
"""

import io
import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np

from scalecount.cluster import Cluster
from scalecount.counter import Counter
from scalecount.counting.findings import Rows
from scalecount.counting.predictor import Hardware
from scalecount.counting.request import CountRequest, pages_of
from scalecount.counting.scheduling import Schedule
from scalecount.errors import InputError, ScalecountError
from scalecount.images.footage import open_footage
from scalecount.images.opening import files_read, is_raster
from scalecount.images.source import Box
from scalecount.jobs.journal import Journal, digest_of, fingerprint
from scalecount.loading import ModelSpec

SMALLEST_WINDOW, LARGEST_WINDOW = 2048, 8192


class Piece(NamedTuple):
    path: Path
    model: int
    shard: Box | None
    """The window of a raster; None for the whole file."""


@lru_cache(maxsize=8)
def _loaded(spec: ModelSpec, version: str, hardware: Hardware) -> Counter:
    return spec.open(replace(hardware, threads=hardware.threads or 1))


def _work(
    models: Sequence[ModelSpec],
    folder: Path,
    request: CountRequest,
    hardware: Hardware,
    piece: Piece,
) -> bytes:
    """The rows of each page or frame, as an archive of arrays."""
    spec = models[piece.model]
    counter = _loaded(spec, repr(fingerprint(*sorted(spec.folder.iterdir()))), hardware)
    path, found, request = folder / piece.path, [], counter.suited(request)
    request = replace(request, places={folder / at: each for at, each in request.places.items()})
    if not request.is_video(path):
        schedule = Schedule(shard=piece.shard) if piece.shard else None
        found += [counter.scan(request.open(path, page), schedule) for page in pages_of(path)]
    else:
        try:
            for _, rows in counter.scan_frames(open_footage(path, request.fps), request):
                found.append(rows)
        except InputError:  # The batch reads the video too, and reports where it breaks off.
            if not found:
                raise
    archive = io.BytesIO()
    np.savez(archive, *found)
    return archive.getvalue()


def _version(path: Path, request: CountRequest) -> str:
    files = open_footage(path, request.fps).files if request.is_video(path) else files_read(path)
    return digest_of(fingerprint(*files))


def _shards(path: Path, workers: int) -> Sequence[Box | None]:
    try:
        if not is_raster(path) or len(pages_of(path)) > 1:
            return [None]
        source = CountRequest().open(path).source
        width, height = source.width, source.height
    except ScalecountError:
        return [None]
    side = np.clip(math.sqrt(width * height / (8 * workers)), SMALLEST_WINDOW, LARGEST_WINDOW)
    corners = product(range(0, height, int(side)), range(0, width, int(side)))
    return (
        [(x, y, x + int(side), y + int(side)) for y, x in corners]
        if max(width, height) > side
        else [None]
    )


class Sharder:
    """Keeps a cluster busy ahead of a batch, which asks for its tasks in their order."""

    def __init__(
        self,
        cluster: Cluster,
        tasks: Sequence[tuple[Path, int]],
        models: Sequence[ModelSpec],
        request: CountRequest,
        hardware: Hardware,
        journal: Journal,
    ) -> None:
        self._journal, self._sent = journal, deque[Piece]()
        self._versions = {
            path: (
                _version(path, request),
                request.zones and path in request.places and request.places[path].transform,
            )
            for path, _ in tasks
        }
        self._pieces = {
            (path, model): [Piece(path, model, shard) for shard in _shards(path, cluster.workers)]
            for path, model in tasks
        }
        named = [spec.from_anywhere() for spec in models]
        work = partial(_work, named, Path.cwd(), request, hardware)
        self._done = cluster.map(work, self._unfinished())

    def _key(self, piece: Piece) -> str:
        return ascii((piece, self._versions[piece.path]))

    def _unfinished(self) -> Iterator[Piece]:
        for piece in (piece for pieces in self._pieces.values() for piece in pieces):
            if self._journal.get(self._key(piece)) is None:
                self._sent.append(piece)
                yield piece

    def _archive(self, piece: Piece) -> bytes:
        if piece not in self._sent and (saved := self._journal.get(self._key(piece))):
            return saved
        # What a failed task left behind is skipped.
        outcome = next(outcome for outcome in self._done if self._sent.popleft() == piece)
        if isinstance(outcome, ScalecountError):
            raise outcome
        self._journal.put(self._key(piece), outcome)
        return outcome

    def rows(self, path: Path, model: int, show: Callable[[float], None]) -> list[Rows]:
        """The rows of each page or frame of a file; an image has one."""
        pieces, found = self._pieces[path, model], []
        for piece in pieces:
            found.append(list(np.load(io.BytesIO(self._archive(piece))).values()))
            show(len(found) / len(pieces))
        return [np.concatenate(windows) for windows in zip(*found, strict=True)]
