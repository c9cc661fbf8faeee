"""A change to an image's labels, which leaves out the points that it does not touch."""

from pydantic import BaseModel, ConfigDict, NonNegativeInt, field_validator

from scalecount.labels.saved import ObjectLabels, SavedLabels, SavedZone
from scalecount.review.errors import InvalidChangeError
from scalecount.review.objects import ObjectList
from scalecount.review.rulers import Ruler
from scalecount.review.sizes import SavedOutline, polygons_of


class ObjectPatch(BaseModel):
    """An object's labels, without those points that the saved object has too."""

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
    outlines: list[SavedOutline] = []
    """Of the points that it brings back or moves."""
    ruler: Ruler | None = None
    """If it is left out, the ruler stays as it is."""
    shares_ruler: bool = False
    """Whether that ruler is for the other images too."""

    @field_validator("outlines")
    @classmethod
    def _are_polygons(cls, outlines: list[SavedOutline]) -> list[SavedOutline]:
        polygons_of(outlines)
        return outlines

    def applied(self, saved: SavedLabels) -> SavedLabels:
        """An object without an id stands for the saved one in its place."""
        in_place = saved.objects + [ObjectLabels()] * len(self.objects)
        objects = [
            patch.applied((saved.of(patch.labels.id) if patch.labels.id else old) or ObjectLabels())
            for patch, old in zip(self.objects, in_place, strict=False)
        ]
        changed = saved.model_copy(update={"objects": objects, "zones": self.zones})
        if changed.has_name_twice:
            raise InvalidChangeError("two objects have the same name")
        return changed

    def settle_objects(self, known: ObjectList) -> None:
        """Add those that the folder lacks, as when another person has just removed one."""
        for labels in (patch.labels for patch in self.objects if patch.labels.id):
            if not (owner := known.by_id(labels.id)):
                known.add(labels.id, labels.object)
            elif "object" in labels.model_fields_set and labels.object != owner.name:
                raise InvalidChangeError(
                    f"{owner.name} is the folder's object, so it is renamed for the whole folder"
                )
