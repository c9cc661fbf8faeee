"""Counting one served image and saving the count into its labels, or saving its examples."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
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
from scalecount.review.merging import merged, model_points, own_object
from scalecount.review.workspace import Workspace


class _Prepared(NamedTuple):
    """All that is needed to count one image."""

    task: Task
    counter: Counter
    taught: corrections.Taught
    """Empty unless the counter learns from corrections."""


def needs_count(saved: SavedLabels, model: str, names: Sequence[str]) -> bool:
    """Whether Count all has work in an image, with a model that counts objects of these names."""
    for each in saved.objects:
        if each.last_count and each.last_count.model == model:
            return False
        if folded(each.object) in map(folded, names) and (each.checked or each.examples):
            return False
    return True


def _taught_to(saved: SavedLabels, counter: Counter, model: str) -> corrections.Taught:
    """The image's objects that a saved model's count would be of."""
    taught, objects = {}, saved.objects
    for name in counter.decoder.names if isinstance(counter.decoder, ExamplesDecoder) else ():
        count = ObjectLabels(object=name[:200], last_count=LastCount(model=model, object=name))
        at = own_object(objects, count)
        taught[name] = ObjectLabels() if at is None else objects[at]
    return taught


def _as_labels(result: Result, model: str | None, used: _Prepared) -> list[ObjectLabels]:
    """Each object's count, as labels that nobody has corrected."""
    counts = []
    for name, part in result.by_object.items():
        last_count = LastCount(
            model=model,
            object=name,
            count=part.count,
            calibrated=used.counter.card.calibration.images > 0,
            learns=bool(used.taught),
            corrections=corrections.corrections_digest(used.taught) if used.taught else "",
            doubts=list(part.doubts),
        )
        counts.append(
            ObjectLabels(
                object=name[:200],
                points=model_points(part),
                margin=(part.margin.independent, part.margin.shared),
                examples=[] if model else used.taught[name].examples,
                last_count=last_count,
            )
        )
    return counts


def _still_wanted(
    counts: Sequence[ObjectLabels], saved: SavedLabels, model: str | None
) -> list[ObjectLabels]:
    """While a count learnt from an edit, the edit may have been undone or its object removed."""
    if model not in corrections.outdated_models(saved):
        return []
    objects = list(corrections.learners(saved)[model].values())
    return [count for count in counts if own_object(objects, count) is not None]


class Recounter:
    def __init__(self, workspace: Workspace, labels: LabelStore) -> None:
        self._workspace, self._labels = workspace, labels
        self._from_examples = corrections.ExampleCounters(workspace.hardware)

    def count(self, order: CountOrder, progress: Progress) -> None:
        """Edits that are saved while the model runs are kept, like those before."""
        saved = self._labels.read(order.image)
        if order.follows_edit and order.model not in corrections.outdated_models(saved):
            return
        with self._prepared(order.image, saved, order.model, progress) as prepared:
            result = prepared.counter.run(prepared.task, progress)
            counts = _as_labels(result, order.model, prepared)
        progress(1)

        def merge(latest: SavedLabels) -> SavedLabels:
            wanted = _still_wanted(counts, latest, order.model) if order.follows_edit else counts
            for count in wanted:
                if count.last_count:
                    count.last_count.revision = latest.revision + 1
            return merged(latest, wanted)

        self._labels.change(order.image, merge, by_count=True)

    def save_model(self, image: str, thing: str) -> str:
        """Save what counts `thing` in an image, with its corrections. Returns the model's name."""
        saved = self._labels.read(image)
        for model, taught in corrections.learners(saved).items():
            if any(folded(each.object) == folded(thing) for each in taught.values()):
                with self._prepared(image, saved, model, lambda share: None) as prepared:
                    folder = self._workspace.new_model_folder(prepared.counter.card.object)
                    prepared.counter.save(folder)
                return self._workspace.choose_new_model(folder)
        raise UsageError(f"{image}: its {thing} are not counted from examples")

    @contextmanager
    def _prepared(
        self, image: str, saved: SavedLabels, model: str | None, progress: Progress
    ) -> Iterator[_Prepared]:
        path = self._workspace.image(image)
        require_one_page(path)
        counter = self._workspace.counter(model) if model else None
        request = counter.suited(CountRequest()) if counter else CountRequest()
        with self._workspace.decoded.open(path, bands=request.bands) as source:
            progress(0)
            task = request.on(source, path)
            if model and counter:
                taught = _taught_to(saved, counter, model)
            else:
                taught = corrections.learners(saved)[None]
                counter = self._from_examples.get(path, task, taught)
            yield _Prepared(task, corrections.corrected(counter, task, taught, progress), taught)
