"""Counting many inputs: one failure does not stop the rest, and an interrupted job resumes."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from scalecount.cluster import Cluster
from scalecount.counting.card import CARD, GRAPH, model_folder
from scalecount.counting.counter import Options, load
from scalecount.counting.predictor import Hardware
from scalecount.counting.walk import Walk
from scalecount.errors import OutputError, ScalecountError
from scalecount.images.finding import find_inputs, is_video
from scalecount.images.opening import open_image
from scalecount.images.video import read_frame
from scalecount.jobs.destinations import Destinations
from scalecount.jobs.journal import Journal, fingerprint
from scalecount.jobs.spreading import Spreader
from scalecount.outputs.saving import Writer, save, writer_for
from scalecount.progress import progress_bar
from scalecount.result import Result


class Batch:
    def __init__(
        self,
        inputs: Sequence[str],
        models: Sequence[str],
        options: Options,
        outputs: Sequence[str],
        counts: Path | None,
        hardware: Hardware,
        on_error: Callable[[ScalecountError], None],
    ) -> None:
        self._options, self._on_error = options, on_error
        self._models, self._hardware = models, hardware
        self._spreader: Spreader | None = None
        self._paths = self._find(inputs)
        files = [model_folder(model) / name for model in models for name in (CARD, GRAPH)]
        files += [options.zones.layer.path] if options.zones else []
        self._destinations = Destinations.plan(outputs, counts, self._paths, len(models), files)
        self._counters = [
            load(model, threads=hardware.threads, device=hardware.device) for model in models
        ]
        objects = [counter._model.card.object for counter in self._counters]
        for counter, model, name in zip(self._counters, models, objects, strict=True):
            if objects.count(name) > 1:
                card = counter._model.card
                counter._model.card = card.model_copy(update={"object": f"{name} ({model})"})
        job = [os.getcwd(), inputs, fingerprint(*files), replace(options, zones=None)]
        self._journal = Journal(job)

    @property
    def resumed(self) -> bool:
        return self._journal.resumed

    def _find(self, inputs: Sequence[str]) -> list[Path]:
        """Each input once, however many of the names stand for it."""
        found: dict[str, Path] = {}
        for given in inputs:
            try:
                for path in find_inputs(given):
                    found.setdefault(os.path.abspath(path), path)
            except ScalecountError as error:
                self._on_error(error)
        return list(found.values())

    def _count(self, path: Path, model: int, show: Callable[[float], None]) -> Iterator[Result]:
        counter, options, subject = self._counters[model], self._options, (model, fingerprint(path))
        ready = self._spreader.parts(path, model, show) if self._spreader else []
        if is_video(path):
            frames = counter._frames(
                path, options, lambda number: self._journal.page((subject, number)), ready
            )
            for frame, picture, parts in frames:
                result = counter._count(picture, path, options, parts, frame)
                # A long video's frames would not fit in memory; the few needed are read again.
                yield replace(result, _open=partial(read_frame, path, frame.number))
                show(frame.share)
            return
        done = 0.0

        def advance(share: float) -> None:
            nonlocal done
            show(done := done + share)

        source = open_image(path, options.bands)
        walk = Walk(source, advance=advance, memory=self._journal.page(subject))
        parts = ready[0] if ready else counter._parts(walk, path, options)
        yield counter._count(source, path, options, parts)

    def _save(self, path: Path, writer: Writer, results: Sequence[Result]) -> bool:
        try:
            save(path, writer, results)
        except ScalecountError as error:
            named = str(error).startswith(str(path))
            self._on_error(error if named else OutputError(f"{path}: not written: {error}"))
            return False
        return True

    def spread_over(self, cluster: Cluster) -> None:
        tasks = list(self._destinations.own)
        self._spreader = Spreader(
            cluster, tasks, self._models, self._options, self._hardware, self._journal
        )

    def run(self, on_counted: Callable[[Sequence[Result]], None]) -> list[Result]:
        """Count and write everything. `on_counted` gets the results of each input."""
        results: list[Result] = []
        saved, tasks, failed = [], self._destinations.own, set()
        with progress_bar("Counting") as bar:

            def show(finished: int, share: float) -> None:
                bar((finished + share) / len(tasks))

            for finished, ((path, model), targets) in enumerate(tasks.items()):
                counted: list[Result] = []
                try:
                    # A video that breaks off keeps the frames before the damage.
                    for result in (
                        () if path in failed else self._count(path, model, partial(show, finished))
                    ):
                        counted.append(result)
                except ScalecountError as error:
                    failed.add(path)
                    self._on_error(error)
                if counted:
                    on_counted(counted)
                    saved += [self._save(target, writer_for(target), counted) for target in targets]
                results += counted
        if results:
            saved += [self._save(*output, results) for output in self._destinations.shared.items()]
        if all(saved):
            self._journal.discard()
        return results
