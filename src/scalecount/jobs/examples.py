"""The examples of a command: boxes typed for its first input, or a label file."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from scalecount.counting.counter import Counter
from scalecount.counting.loading import DEFAULT_NAME, example_taker
from scalecount.counting.marks import Named, checked_boxes
from scalecount.counting.predictor import Hardware
from scalecount.counting.request import CountRequest
from scalecount.errors import UsageError
from scalecount.labels.examples import read_examples


@dataclass(frozen=True)
class GivenExamples:
    boxes: Sequence[Sequence[float]]
    file: Path | None
    name: str | None
    """For boxes without a class."""
    model_folder: Path | None
    """Where to save them."""
    model: str
    """What counts by them."""

    def learn(
        self, inputs: Sequence[Path], request: CountRequest, hardware: Hardware
    ) -> tuple[Counter, list[Path]]:
        """The counter, and the files that were read to make it."""
        if not inputs:
            raise UsageError("there is no input for the examples to be in")
        taker = example_taker(self.model, hardware)
        if self.model_folder:
            taker.check_destination(self.model_folder)
        name = DEFAULT_NAME if self.name is None else self.name
        marked: list[tuple[Path, Named]] = [(inputs[0], self.boxes)] if self.boxes else []
        if self.file:
            for image, classes in read_examples(self.file, inputs).items():
                marked += [(image, {kind or name: boxes}) for kind, boxes in classes.items()]
        paths = dict.fromkeys(path for path, _ in marked)
        tasks = {path: replace(request, zones=None).first_of(path) for path in paths}
        images = [(tasks[path], checked_boxes(boxes, name, tasks[path])) for path, boxes in marked]
        files = [*paths, *filter(None, [self.file])]
        return Counter(taker.with_examples(images)), files
