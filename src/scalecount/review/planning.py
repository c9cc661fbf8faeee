"""Which counts a request comes to: for each object and image, with what, and whether at all."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

from scalecount.errors import ScalecountError, UsageError
from scalecount.labels.catalogue import folded
from scalecount.labels.saved import ObjectLabels, SavedLabels
from scalecount.review.counting_queue import CountOrder
from scalecount.review.label_store import LabelStore
from scalecount.review.object_changes import NewObject, ObjectChange, ObjectEditor
from scalecount.review.objects import FolderObject
from scalecount.review.recounting import Recounter, settings_text
from scalecount.review.workspace import Workspace


class CountPlanner:
    def __init__(
        self, workspace: Workspace, labels: LabelStore, editor: ObjectEditor, recounter: Recounter
    ) -> None:
        self._workspace, self._labels = workspace, labels
        self._editor, self._recounter = editor, recounter

    def objects_of(self, model: str) -> list[FolderObject]:
        """For a caller that names only a model: the object that it counts for each of its names.

        That is the one that has this model already, or this name, or else a new one.
        """
        self._labels.meet_all()
        names, things = self._workspace.counter(model).decoder.names, []
        for name in names:
            known = self._workspace.objects.current
            has_model = (
                each
                for each in known.objects
                if each.model == model
                and (len(names) == 1 or folded(each.model_object or each.name) == folded(name))
            )
            thing = next(has_model, None) or known.by_name(name[:200])
            if not thing:
                thing = self._editor.add(NewObject(name=name[:200], model=model, model_object=name))
            elif thing.model != model:
                thing = self._editor.change(thing.id, ObjectChange(model=model, model_object=name))
            things.append(thing)
        return things

    def save_model(self, image: str, thing: FolderObject) -> str:
        """Save an object's examples, and count it with them from now on. Returns the model.

        It also becomes the model of the objects that were saved with it, unless they have another.
        """
        model, names = self._recounter.save_model(image, thing)
        for id, name in names.items():
            if (each := self._workspace.objects.current.by_id(id)) and each.model in (
                None,
                thing.model,
            ):
                self._editor.change(id, ObjectChange(model=model, model_object=name))
        return model

    def orders(
        self, things: Sequence[FolderObject], image: str | None
    ) -> tuple[list[CountOrder], list[str]]:
        """For one image, or for all that need it; and the objects that nothing can count."""
        images = self._workspace.images() if image is None else [image]
        things = [self._with_model(each, images) for each in things]
        able = [each for each in things if each.model or self._examples_of(each)]
        if not able:
            names = " or ".join(each.name for each in things) or "an object"
            raise UsageError(f"choose a model for {names}, or draw a few examples")
        learning = {each["name"] for each in self._workspace.usable_models() if each["learns"]}
        settings, orders = self._workspace.objects.current.settings, []
        for name in images:
            saved, groups = SavedLabels(), defaultdict[tuple[str | None, str], list[str]](list)
            with suppress(ScalecountError, OSError):  # Its count will fail, and say why.
                saved = self._labels.read(name)
            for thing in able:
                own = saved.of(thing.id) or ObjectLabels()
                # An image's own examples suit it better than those that were saved from another.
                model = None if own.examples and thing.model in learning else thing.model
                how, last = (model, settings_text(settings, thing, model)), own.last_count
                is_done = own.checked or (last and (last.model, last.settings) == how)
                if (model or own.examples) and (image is not None or not is_done):
                    groups[how].append(thing.id)
            orders += [CountOrder(name, model, tuple(ids)) for (model, _), ids in groups.items()]
        return orders, [each.name for each in things if each not in able]

    def _examples_of(self, thing: FolderObject) -> dict[str, int]:
        """How many each image has, if it has any."""
        rows = map(self._labels.row, self._workspace.images())
        return {
            row["name"]: row["examples"][thing.id] for row in rows if thing.id in row["examples"]
        }

    def _with_model(self, thing: FolderObject, images: Sequence[str]) -> FolderObject:
        """Images without examples need a model, which is saved from the image that has most."""
        thing = self._workspace.objects.current.find(thing.id)
        examples = {} if thing.model else self._examples_of(thing)
        if examples and set(images) - set(examples):
            self.save_model(max(examples, key=examples.__getitem__), thing)
        return self._workspace.objects.current.find(thing.id)
