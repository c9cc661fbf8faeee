"""The checked images that a training run learns from, and an account of those it does not."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from scalecount.counting.card import Card
from scalecount.errors import LabelError, ScalecountError
from scalecount.labels.dataset import Dataset
from scalecount.labels.formats.reviewed import REVIEWED, marks_of
from scalecount.labels.labelled import LabelledImage
from scalecount.review.decoded import size_of
from scalecount.review.label_store import LabelStore
from scalecount.review.objects import FolderObject
from scalecount.review.workspace import Workspace
from scalecount.training.data import TrainingData


def _extent(images: Sequence[LabelledImage]) -> dict[str, int]:
    return {
        "images": len({image.path for image in images}),
        "parts": sum(image.area is not None for image in images),
        "points": sum(len(image.points) for image in images),
    }


@dataclass(frozen=True)
class TrainingSet:
    data: TrainingData
    thing: FolderObject
    """The object whose points it learns from."""
    left_out: dict[str, str]
    """Why, for each image that has checks or cannot be read, and is not used."""

    def account(self) -> dict[str, Any]:
        (held_back,) = self.data.validation.values()
        return {
            "learnt_from": _extent(self.data.images) | {"object": self.thing.name},
            "scored_on": _extent(held_back),
            "left_out": self.left_out,
        }


def _checked(
    workspace: Workspace, labels: LabelStore, problems: dict[str, str]
) -> dict[str, dict[str, LabelledImage]]:
    """What is checked now, by object's id and image. Unreadable images go in `problems`."""
    found: dict[str, dict[str, LabelledImage]] = defaultdict(dict)
    for name in workspace.images():
        try:
            path = workspace.image(name)
            for each in filter(lambda each: each.has_checks, labels.read(name).objects):
                image = LabelledImage.of(path, size_of(path), marks_of(each))
                if (part := each.checked_part()) is not None:
                    image = image.within(part)
                if image.area is None or image.area.area:
                    found[each.id][name] = image
        except (ScalecountError, OSError) as error:
            problems[name] = workspace.explain(error).removeprefix(f"{name}: ")
    return found


def gather_checked(workspace: Workspace, labels: LabelStore, wanted: str, old: Card) -> TrainingSet:
    """The checks of the object with that id or name. A name may also stand for the only one.

    The new model is compared with the `old` one on images that neither was trained on.
    """
    left_out: dict[str, str] = {}
    found = _checked(workspace, labels, left_out)
    if not found:
        raise LabelError("mark an image, or an area of one, as checked first")
    known = workspace.objects.current
    thing = known.by_id(wanted) or known.by_name(wanted)
    if not thing or thing.id not in found:
        names = " and ".join(known.find(id).name for id in found)
        if len(found) > 1 or known.by_id(wanted):
            raise LabelError(f"the checked images mark only {names}; train that, or check more")
        thing = known.find(next(iter(found)))
    used = found.pop(thing.id)
    for other, images in found.items():
        left_out |= dict.fromkeys(
            images, f"its checked points are named “{known.find(other).name}”"
        )
    dataset = Dataset(workspace.root, REVIEWED.name, list(used.values()), {}, [])
    left_out = {name: cause for name, cause in left_out.items() if name not in used}
    data = TrainingData.gather([dataset], [], seed=0, start=old, bands=known.settings.bands)
    return TrainingSet(data, thing, left_out)
