"""Counting one image into the objects that were chosen, or saving its examples as a model."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

from scalecount.counter import Counter
from scalecount.counting.request import CountRequest, Task
from scalecount.errors import UsageError
from scalecount.fewshot.decoder import ExamplesDecoder
from scalecount.labels.catalogue import folded
from scalecount.labels.saved import LastCount, ObjectLabels, SavedLabels
from scalecount.result import Result
from scalecount.review import corrections
from scalecount.review.counting_queue import CountOrder, Progress
from scalecount.review.decoded import require_one_page
from scalecount.review.label_store import LabelStore
from scalecount.review.merging import merged, model_points
from scalecount.review.objects import FolderObject, FolderSettings
from scalecount.review.outlining import after_count, model_outlines
from scalecount.review.scales import scale_of, scale_without_rulers
from scalecount.review.sizes import SavedOutline
from scalecount.review.workspace import Workspace


class _Prepared(NamedTuple):
    """All that is needed to count one image."""

    task: Task
    counter: Counter
    names: dict[str, str]
    """The counter's name for each object, by id."""
    taught: corrections.Taught
    """Empty unless the counter learns from corrections."""
    settings: str
    doubts: list[str]


def settings_text(settings: FolderSettings, thing: FolderObject, model: str | None) -> str:
    """Changes with any setting that a count depends on. Examples give their own size."""
    bands = ",".join(map(str, settings.bands or ()))
    given = {"bands": bands, "resolution": settings.resolution, "size": model and thing.object_size}
    return "; ".join(f"{key} {value}" for key, value in given.items() if value)


def _name_in(names: Sequence[str], thing: FolderObject, last: LastCount | None) -> str:
    """Which of a model's names an object is."""
    by_folded = {folded(name): name for name in names}
    for wanted in (thing.model_object, last and last.object, thing.name):
        if wanted and folded(wanted) in by_folded:
            return by_folded[folded(wanted)]
    if len(names) > 1:
        raise UsageError(f"the model counts {' and '.join(names)}; choose one for {thing.name}")
    return names[0]


def _as_labels(result: Result, model: str | None, used: _Prepared) -> list[ObjectLabels]:
    """Each object's count, as labels that nobody has corrected."""
    counts, parts = [], result.by_object
    for id, name in used.names.items():
        part = parts[name]
        last_count = LastCount(
            model=model,
            object=name,
            count=part.count,
            calibrated=used.counter.card.calibration.images > 0,
            learns=bool(used.taught),
            corrections=corrections.digest(used.taught[name]) if used.taught else "",
            settings=used.settings,
            doubts=[*part.doubts, *used.doubts],
        )
        margin = part.margin.independent, part.margin.shared
        counts.append(
            ObjectLabels(id=id, points=model_points(part), margin=margin, last_count=last_count)
        )
    return counts


class Recounter:
    def __init__(self, workspace: Workspace, labels: LabelStore) -> None:
        self._workspace, self._labels = workspace, labels
        self._from_examples = corrections.ExampleCounters(workspace.hardware)

    def count(self, order: CountOrder, progress: Progress) -> None:
        """Edits that are saved while the model runs are kept, like those before."""
        saved = self._labels.read(order.image)
        if not (things := self._wanted(order, saved)):
            return
        with self._prepared(order.image, saved, order.model, things, progress) as prepared:
            result = prepared.counter.run(prepared.task, progress)
            counts, parts = _as_labels(result, order.model, prepared), result.by_object
            outlines = {id: model_outlines(parts[name]) for id, name in prepared.names.items()}
        progress(1)

        def merge(latest: SavedLabels) -> SavedLabels:
            # Meanwhile, the edit may have been undone, or an object removed.
            wanted, kept = {each.id for each in self._wanted(order, latest)}, []
            for count in counts:
                if count.id in wanted and count.last_count:
                    count.last_count.revision = latest.revision + 1
                    kept.append(count)
            changed = merged(latest, kept)
            self._keep_outlines(order.image, latest, changed, outlines)
            return changed

        self._labels.change(order.image, merge, by_count=True)

    def _keep_outlines(
        self,
        image: str,
        before: SavedLabels,
        after: SavedLabels,
        found: Mapping[str, list[SavedOutline]],
    ) -> None:
        files, new = self._workspace.sizes, []
        for each in after.objects:
            if outlines := found.get(each.id):
                old = before.of(each.id) or ObjectLabels()
                new += after_count(outlines, old, each, files.read(image, before))
        files.add_outlines(image, before, after, new)

    def _wanted(self, order: CountOrder, saved: SavedLabels) -> list[FolderObject]:
        """The objects that the count goes into. An image's examples are counted together."""
        learning = {each.id for each in corrections.learners(saved).get(order.model, [])}
        if not order.objects:
            ids = learning if order.model in corrections.outdated_models(saved) else set()
        elif order.model is None:
            ids = learning | {id for id in order.objects if (own := saved.of(id)) and own.examples}
        else:
            ids = learning | set(order.objects)
        return [each for each in self._workspace.objects.current.objects if each.id in ids]

    def save_model(self, image: str, thing: FolderObject) -> tuple[str, dict[str, str]]:
        """Save what counts an object in an image, with its corrections, unless that was done.

        Returns the model's name, and its name for each of the objects that it counts, by id.
        """
        workspace, saved = self._workspace, self._labels.read(image)
        own = saved.of(thing.id) or ObjectLabels()
        last = own.last_count
        model = last.model if last and last.learns else None
        if not model and not own.examples:
            raise UsageError(f"{image}: its {thing.name} are not counted from examples")
        things = self._wanted(CountOrder(image, model, (thing.id,)), saved)
        with self._prepared(image, saved, model, things, lambda share: None) as prepared:
            made_from = [saved.image_digest and saved.image_digest.file, model, prepared.settings]
            made_from += [f"{name} {corrections.digest(x)}" for name, x in prepared.taught.items()]
            digest = hashlib.sha256(repr(made_from).encode()).hexdigest()[:16]
            with workspace.objects.changing() as known:
                if known.saved_models.get(digest) not in workspace.models():
                    folder = workspace.new_model_folder(prepared.counter.card.object)
                    prepared.counter.save(folder)
                    known.saved_models[digest] = workspace.choose_new_model(folder)
                return known.saved_models[digest], prepared.names

    @contextmanager
    def _prepared(
        self,
        image: str,
        saved: SavedLabels,
        model: str | None,
        things: Sequence[FolderObject],
        progress: Progress,
    ) -> Iterator[_Prepared]:
        workspace = self._workspace
        require_one_page(path := workspace.image(image))
        settings, size = workspace.objects.current.settings, things[0].object_size
        request = CountRequest.of(size if model else None, bands=settings.bands)
        own = {each.id: saved.of(each.id) or ObjectLabels() for each in things}
        names, counter = {each.id: each.name for each in things}, None
        if model:
            counter = workspace.counter(model)
            request, known = counter.suited(request), counter.decoder.names
            names = {each.id: _name_in(known, each, own[each.id].last_count) for each in things}
        learns = not counter or isinstance(counter.decoder, ExamplesDecoder)
        # Saved examples would keep a size in metres, which mending a ruler would then make wrong.
        ignores_rulers = learns and not request.size
        scale = (
            scale_without_rulers(workspace, image)
            if ignores_rulers
            else scale_of(workspace, image, saved)
        )
        request = replace(request, resolution=scale.resolution)
        taught = {name: own[id] for id, name in names.items()} if learns else {}
        with workspace.decoded.open(path, bands=request.bands) as source:
            progress(0)
            task, doubts = request.on(source, path), list[str]()
            if not counter:
                boxes, causes = corrections.usable_boxes(task, taught)
                doubts = [f"An example is left out: {cause}." for cause in causes]
                names = {id: name for id, name in names.items() if name in boxes}
                taught = {name: taught[name] for name in boxes}
                counter = self._from_examples.get(path, task, boxes)
            counter = corrections.corrected(counter, task, taught, progress)
            text = settings_text(settings, things[0], model)
            yield _Prepared(task, counter, names, taught, text, doubts)
