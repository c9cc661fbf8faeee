"""A change to an image's labels, which leaves out the points that it does not touch."""

from pydantic import BaseModel, ConfigDict, NonNegativeInt

from scalecount.labels.saved import ObjectLabels, SavedLabels, SavedZone
from scalecount.review.errors import InvalidChangeError


class ObjectPatch(BaseModel):
    """An object's labels, without those points that the saved object in its place has too."""

    model_config = ConfigDict(extra="forbid")
    labels: ObjectLabels
    keep_first: NonNegativeInt = 0
    keep_last: NonNegativeInt = 0

    def applied(self, saved: ObjectLabels) -> ObjectLabels:
        old = saved.points
        if self.keep_first + self.keep_last > len(old):
            raise InvalidChangeError("the change keeps more points than there are")
        points = [*old[: self.keep_first], *self.labels.points, *old[len(old) - self.keep_last :]]
        return self.labels.model_copy(update={"points": points})


class LabelsPatch(BaseModel):
    model_config = ConfigDict(extra="forbid")
    revision: int
    """Of the labels that it was made from."""
    objects: list[ObjectPatch]
    zones: list[SavedZone]

    def applied(self, saved: SavedLabels) -> SavedLabels:
        old = saved.objects + [ObjectLabels()] * len(self.objects)
        objects = [patch.applied(each) for patch, each in zip(self.objects, old, strict=False)]
        changed = saved.model_copy(update={"objects": objects, "zones": self.zones})
        if changed.has_name_twice:
            raise InvalidChangeError("two objects have the same name")
        return changed
