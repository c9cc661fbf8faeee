"""The examples of a command: boxes typed for one of its inputs, or a label file."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from scalecount.counter import Counter
from scalecount.counting.predictor import Hardware
from scalecount.counting.request import CountRequest
from scalecount.errors import UsageError
from scalecount.fewshot.marks import Named, checked_boxes
from scalecount.jobs.inputs import Inputs
from scalecount.labels.examples import read_examples
from scalecount.loading import DEFAULT_NAME, few_shot_model


def _image_named(name: str, inputs: Sequence[Path]) -> Path:
    """An input whose path ends like this, or else any file of that path."""
    if not name:
        return inputs[0]
    matching = [path for path in inputs if path.parts[-len(Path(name).parts) :] == Path(name).parts]
    if len(matching) > 1 and Path(name) not in matching:
        raise UsageError(f"--example: {name} may be {matching[0]} or {matching[1]}; give its path")
    return matching[0] if len(matching) == 1 else Path(name)


@dataclass(frozen=True)
class GivenExamples:
    boxes: Sequence[tuple[str, Sequence[float]]]
    """Each with the name of its image, or with none if it is on the first input."""
    file: Path | None
    name: str | None
    """For boxes without a class."""
    model_folder: Path | None
    """Where to save them."""
    model: str
    """What counts by them."""

    def learn(
        self, given: Inputs, request: CountRequest, hardware: Hardware
    ) -> tuple[Counter, list[Path]]:
        """The counter, and the files that were read to make it."""
        if not (inputs := given.paths):
            raise UsageError("there is no input for the examples to be in")
        few_shot = few_shot_model(self.model, hardware)
        if self.model_folder:
            few_shot.check_destination(self.model_folder)
        request = Counter(few_shot).suited(request)
        name = DEFAULT_NAME if self.name is None else self.name
        typed = defaultdict(list)
        for named, box in self.boxes:
            typed[_image_named(named, inputs)].append(box)
        marked: list[tuple[Path, Named]] = list(typed.items())
        if self.file:
            for image, classes in read_examples(self.file, inputs).items():
                marked += [(image, {kind or name: boxes}) for kind, boxes in classes.items()]
        paths = dict.fromkeys(path for path, _ in marked)
        request = replace(request, zones=None)
        tasks = {
            path: request.on(given.videos[path].first(request.bands), path)
            if path in given.videos
            else request.first_of(path)
            for path in paths
        }
        images = [(tasks[path], checked_boxes(boxes, name, tasks[path])) for path, boxes in marked]
        files = [*paths, *filter(None, [self.file])]
        return Counter(few_shot.with_examples(images)), files
