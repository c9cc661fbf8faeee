"""Counting many inputs: one failure does not stop the rest, and an interrupted job resumes."""

import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import count, cycle, product
from pathlib import Path

from scalecount.atomic import unwinding_on_sigterm
from scalecount.cluster import Cluster
from scalecount.counting.card import CARD, GRAPH, model_folder
from scalecount.counting.predictor import Hardware
from scalecount.counting.request import CountRequest, pages_of
from scalecount.counting.scheduling import TileCache
from scalecount.errors import (
    InputError,
    ScalecountError,
    ScalecountWarning,
    ZonesMissedError,
    with_type,
)
from scalecount.fewshot.exemplars import EXAMPLES_FILE
from scalecount.fewshot.patches import PATCHES_FILE
from scalecount.images.footage import Footage
from scalecount.images.opening import files_read
from scalecount.jobs.destinations import ALL_MODELS, Destinations, SinkMaker
from scalecount.jobs.examples import GivenExamples
from scalecount.jobs.inputs import Inputs
from scalecount.jobs.journal import Journal, digest_of, fingerprint
from scalecount.jobs.sharding import Sharder
from scalecount.jobs.stopping import stopping_on_signals
from scalecount.jobs.writing import Outputs
from scalecount.loading import ModelSpec, load
from scalecount.outputs.sink import Sink
from scalecount.outputs.spool import Spool
from scalecount.progress import progress_bar
from scalecount.series import Totals
from scalecount.survey.layout import lay_out
from scalecount.survey.merging import Merger
from scalecount.tally import Tally


def _as_part(show: Callable[[float], None], done: int, parts: int) -> Callable[[float], None]:
    """Shows the progress of one of `parts` equal parts, after `done` others."""
    return lambda share: show((done + share) / parts)


class BatchJob:
    def __init__(
        self,
        inputs: Sequence[str],
        models: Sequence[str],
        request: CountRequest,
        outputs: Sequence[str],
        tables: Sequence[tuple[Path, SinkMaker]],
        hardware: Hardware,
        on_error: Callable[[ScalecountError], None],
        examples: GivenExamples | None = None,
        overlap: bool | None = None,
    ) -> None:
        self._request, self._on_error = request, on_error
        self._hardware = hardware
        self._sharder: Sharder | None = None
        self._outside_zones: dict[Path, ScalecountError] = {}
        self._failures = Spool()
        self._inputs = Inputs(inputs, request, self._fail)
        self._paths = self._inputs.paths
        folders = [
            model_folder(each) for each in (*models, *([examples.model] if examples else []))
        ]
        kept = CARD, GRAPH, EXAMPLES_FILE, PATCHES_FILE
        files = [folder / name for folder in folders for name in kept]
        files += request.files
        self._specs = [ModelSpec(model) for model in models]
        if examples:
            counter, read = examples.learn(self._inputs, request, hardware)
            self._specs.append(ModelSpec(examples.model, counter.few_shot.packed_examples()))
            files += read
        self._destinations = Destinations.plan(
            outputs, tables, self._inputs, len(self._specs), files
        )
        self._counters = [
            load(model, threads=hardware.threads, device=hardware.device) for model in models
        ]
        for each in self._counters:
            each.suited(request)  # What a model cannot do is said once, and not for each input.
        if examples:
            self._counters.append(counter)
            if examples.model_folder:
                counter.save(examples.model_folder)
        # Where two models count things of one name, each says which model it is.
        names = [name for each in self._counters for name in each.decoder.names]
        self._shared_names = {name for name in names if names.count(name) > 1}
        job = [os.getcwd(), inputs, self._specs, fingerprint(*files), replace(request, zones=None)]
        zones = request.zones.layer.geometries if request.zones else ()
        self._journal = Journal([*job, *(shape.wkb for shape in zones)])
        with progress_bar("Matching") as bar:
            self._layout = lay_out(self._inputs.pictures, overlap, request.bands, bar)
        self._request = replace(request, places=self._layout.places)

    @property
    def inputs(self) -> Inputs:
        return self._inputs

    @property
    def resumed(self) -> bool:
        return self._journal.resumed

    def _count_video(
        self, path: Path, shows: Sequence[Callable[[float], None]]
    ) -> list[Iterator[Tally]]:
        """Each model's count of each frame."""
        footage, ids, models = self._inputs.videos[path], count(1), len(self._counters)
        version = digest_of(fingerprint(*footage.files))

        def cache(model: int, number: int) -> TileCache | None:
            return None if footage.is_remote else self._journal.page((version, model, number))

        def run(model: int, own: Footage) -> Iterator[Tally]:
            counter, show = self._counters[model], shows[model]
            ready = self._sharder.rows(path, model, show) if self._sharder else []
            request = counter.suited(self._request)
            yield from counter.run_video(own, request, show, partial(cache, model), ready, ids)

        return list(map(run, range(models), footage.shared(models, self._request.every)))

    def _count(self, path: Path, model: int, show: Callable[[float], None]) -> Iterator[Tally]:
        """One model's count of each page of a picture."""
        counter = self._counters[model]
        request, place = counter.suited(self._request), self._layout.places.get(path)
        # A photo's place decides which of its tiles the zones touch.
        subject = model, fingerprint(*files_read(path)), request.zones and place and place.transform
        ready = self._sharder.rows(path, model, show) if self._sharder else []
        pages = pages_of(path)
        for done, page in enumerate(pages):
            task, cache = request.open(path, page), self._journal.page((subject, page))
            if ready:
                yield counter.finish(task, ready[done])
            else:
                yield counter.run(task, _as_part(show, done, len(pages)), cache)

    def _named(self, tally: Tally, model: int) -> Tally:
        classes = [
            replace(each, name=f"{each.name} ({self._specs[model].model})")
            if each.name in self._shared_names
            else each
            for each in tally.classes
        ]
        return replace(tally, classes=tuple(classes))

    def _count_file(self, path: Path, show: Callable[[float], None]) -> Iterator[dict[int, Tally]]:
        """For each page or frame, each model's count. After an error, no more is counted."""
        models = range(len(self._counters))
        shares = [0.0 for _ in models]

        def advance(model: int, share: float) -> None:
            shares[model] = share
            show(sum(shares) / len(shares))

        shows: list[Callable[[float], None]] = [partial(advance, model) for model in models]
        if path in self._inputs.videos:
            counts = self._count_video(path, shows)
        else:
            counts = [self._count(path, model, shows[model]) for model in models]
        counted: dict[int, Tally] = {}
        try:
            for model in cycle(models):
                if (tally := next(counts[model], None)) is None:
                    break
                counted[model] = self._named(tally, model)
                if len(counted) == len(models):
                    yield counted
                    counted = {}
        except ZonesMissedError as error:
            self._outside_zones[path] = ZonesMissedError(str(error))
        except ScalecountError as error:
            self._fail(path, error)
        except Exception as error:  # Whatever a library makes of an odd file, the batch goes on.
            self._fail(path, InputError(f"{path}: could not be counted: {with_type(error)}"))
        if counted:
            yield counted

    def _fail(self, path: Path, error: ScalecountError) -> None:
        self._on_error(error)
        self._failures.append([str(path), str(error)])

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

    def run(self, printer: Sink) -> Totals:
        """Count everything, and hand each result to `printer` and to the files as it is made."""
        merger, totals, is_counted = Merger(self._layout), Totals(), False
        is_remote = self._inputs.is_remote
        signals = stopping_on_signals(self._inputs.stop) if is_remote else unwinding_on_sigterm()
        with signals, Outputs(self._destinations, self._on_error) as outputs:

            def add_up(merged: Iterable[Tally]) -> None:
                for tally in merged:
                    totals.add(tally)
                    outputs.write_shared(tally)

            with progress_bar("Counting", quiet=is_remote) as bar:
                for finished, path in enumerate(self._paths):
                    show = _as_part(bar, finished, len(self._paths))
                    for counted in self._count_file(path, show):
                        tally = merger.placed(Tally.joined(list(counted.values())))
                        printer.write(tally)
                        outputs.write_own(path, {**counted, ALL_MODELS: tally})
                        add_up(merger.add(tally))
                        is_counted = True
                    outputs.close_own()
            add_up(merger.finish())
            self._report_outside_zones(others_were_counted=is_counted)
            outputs.close_shared(self._failures, has_total=bool(self._layout.overlaps))
        if outputs.all_written:
            self._journal.discard()
        return totals
