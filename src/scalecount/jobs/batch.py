"""Counting many inputs: one failure does not stop the rest, and an interrupted job resumes."""

import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, product
from pathlib import Path

from scalecount.cluster import Cluster
from scalecount.counting.card import CARD, GRAPH, model_folder
from scalecount.counting.decoders.examples.exemplars import EXAMPLES_FILE
from scalecount.counting.decoders.patches import PATCHES_FILE
from scalecount.counting.loading import ModelSpec, load
from scalecount.counting.predictor import Hardware
from scalecount.counting.request import CountRequest, pages_of
from scalecount.errors import (
    InputError,
    OutputError,
    ScalecountError,
    ScalecountWarning,
    ZonesMissedError,
    one_line,
)
from scalecount.images.finding import find_inputs, is_video
from scalecount.images.opening import files_read
from scalecount.images.video import read_frame
from scalecount.jobs.destinations import ALL_MODELS, Destinations
from scalecount.jobs.examples import GivenExamples
from scalecount.jobs.journal import Journal, fingerprint
from scalecount.jobs.sharding import Sharder
from scalecount.outputs.saving import Writer, save, writer_for
from scalecount.progress import progress_bar
from scalecount.result import Result
from scalecount.series import by_input


def _as_part(show: Callable[[float], None], done: int, parts: int) -> Callable[[float], None]:
    """Shows the progress of one of `parts` equal parts, after `done` others."""
    return lambda share: show((done + share) / parts)


def _cause(error: Exception) -> str:
    return f"{type(error).__name__}: {one_line(error)}"


class BatchJob:
    def __init__(
        self,
        inputs: Sequence[str],
        models: Sequence[str],
        request: CountRequest,
        outputs: Sequence[str],
        counts: Path | None,
        hardware: Hardware,
        on_error: Callable[[ScalecountError], None],
        examples: GivenExamples | None = None,
    ) -> None:
        self._request, self._on_error = request, on_error
        self._hardware = hardware
        self._sharder: Sharder | None = None
        self._outside_zones: dict[Path, ScalecountError] = {}
        self._paths = self._find(inputs)
        folders = [
            model_folder(each) for each in (*models, *([examples.model] if examples else []))
        ]
        kept = CARD, GRAPH, EXAMPLES_FILE, PATCHES_FILE
        files = [folder / name for folder in folders for name in kept]
        files += request.files
        self._specs = [ModelSpec(model) for model in models]
        if examples:
            counter, read = examples.learn(self._paths, request, hardware)
            self._specs.append(ModelSpec(examples.model, counter.decoder.packed_examples()))
            files += read
        self._destinations = Destinations.plan(
            outputs, counts, self._paths, len(self._specs), files
        )
        self._counters = [
            load(model, threads=hardware.threads, device=hardware.device) for model in models
        ]
        if examples:
            self._counters.append(counter)
            if examples.model_folder:
                counter.save(examples.model_folder)
        # Where two models count things of one name, each says which model it is.
        names = [name for each in self._counters for name in each.decoder.names]
        self._shared_names = {name for name in names if names.count(name) > 1}
        job = [os.getcwd(), inputs, self._specs, fingerprint(*files), replace(request, zones=None)]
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
        counter, request = self._counters[model], self._request
        subject = model, fingerprint(*files_read(path))
        ready = self._sharder.rows(path, model, show) if self._sharder else []
        if not is_video(path):
            pages = pages_of(path)
            for done, page in enumerate(pages):
                task, cache = request.open(path, page), self._journal.page((subject, page))
                if ready:
                    yield counter.finish(task, ready[done])
                else:
                    yield counter.run(task, _as_part(show, done, len(pages)), cache)
            return
        for task, rows in counter.scan_frames(
            path, request, lambda number: self._journal.page((subject, number)), ready
        ):
            assert task.frame
            # A long video's frames would not fit in memory; the few needed are read again.
            again = partial(read_frame, path, task.frame.number, request.bands)
            parts = counter.finish(task, rows).by_object.values()
            yield Result.joined([replace(part, open_source=again) for part in parts])
            show(task.frame.share)

    def _save(self, path: Path, writer: Writer, results: Sequence[Result]) -> bool:
        try:
            save(path, writer, results)
        except ScalecountError as error:
            named = str(error).startswith(str(path))
            self._on_error(error if named else OutputError(f"{path}: not written: {error}"))
            return False
        except Exception as error:  # The other outputs are still written.
            self._on_error(OutputError(f"{path}: not written: {_cause(error)}"))
            return False
        return True

    def _named(self, result: Result, model: int) -> Result:
        if result.object not in self._shared_names:
            return result
        return replace(result, object=f"{result.object} ({self._specs[model].model})")

    def _count_file(self, path: Path, show: Callable[[float], None]) -> list[list[Result]]:
        """For each model, a result for each name and frame. After an error, no more is counted."""
        counted: list[list[Result]] = [[] for _ in self._counters]
        try:
            for model, own in enumerate(counted):
                # A video that breaks off keeps the frames before the damage.
                for result in self._count(path, model, _as_part(show, model, len(counted))):
                    own += [self._named(part, model) for part in result.by_object.values()]
        except ZonesMissedError as error:
            self._outside_zones[path] = error
        except ScalecountError as error:
            self._on_error(error)
        except Exception as error:  # Whatever a library makes of an odd file, the batch goes on.
            self._on_error(InputError(f"{path}: could not be counted: {_cause(error)}"))
        return counted

    def _report_outside_zones(self, others_were_counted: bool) -> None:
        for path, error in self._outside_zones.items():
            if others_were_counted:
                message = f"{path}: lies outside every zone, so it is skipped"
                warnings.warn(message, ScalecountWarning, stacklevel=2)
            else:
                self._on_error(error)

    def shard_over(self, cluster: Cluster) -> None:
        tasks = list(product(self._paths, range(len(self._specs))))
        self._sharder = Sharder(
            cluster, tasks, self._specs, self._request, self._hardware, self._journal
        )

    def run(self, on_counted: Callable[[Sequence[Result]], None]) -> list[Result]:
        """Count and write everything. `on_counted` gets the results of each input and name."""
        results: list[Result] = []
        saved, own = [], self._destinations.own
        with progress_bar("Counting") as bar:
            for finished, path in enumerate(self._paths):
                counted = self._count_file(path, _as_part(bar, finished, len(self._paths)))
                together = list(chain.from_iterable(counted))
                for series in by_input(together):
                    on_counted(series)
                for model, some in (*enumerate(counted), (ALL_MODELS, together)):
                    targets = own.get((path, model), []) if some else []
                    saved += [self._save(target, writer_for(target), some) for target in targets]
                results += together
        self._report_outside_zones(others_were_counted=bool(results))
        if results:
            saved += [self._save(*output, results) for output in self._destinations.shared.items()]
        if all(saved):
            self._journal.discard()
        return results
