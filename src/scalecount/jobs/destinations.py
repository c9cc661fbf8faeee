"""Which files a batch writes, settled before anything is counted."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from scalecount.atomic import check_writable
from scalecount.errors import UsageError
from scalecount.images.signature import is_ours
from scalecount.jobs.inputs import Inputs
from scalecount.outputs.saving import distinct_stems, refuse_inputs, sink_for
from scalecount.outputs.sink import FileSink

SinkMaker = Callable[[Path], FileSink]
ALL_MODELS = -1
"""Stands for a model's place where one file shows what several models counted."""


def _is_folder(output: str) -> bool:
    return output.endswith(("/", os.sep)) or os.path.isdir(output) or not Path(output).suffix


def _picture_folder(output: str) -> Path | None:
    """Where an output's files go when there is one for each of many inputs."""
    if _is_folder(output):
        return Path(output)
    return None if sink_for(Path(output)).HOLDS_MANY else Path(output).with_suffix("")


@dataclass(frozen=True)
class Destinations:
    shared: dict[Path, SinkMaker]
    """Files that hold every result."""
    own: dict[tuple[Path, int], list[Path]]
    """Files of one input and one model, by the input's path and the model's place."""

    @classmethod
    def plan(
        cls,
        outputs: Sequence[str],
        tables: Sequence[tuple[Path, SinkMaker]],
        given: Inputs,
        models: int,
        other_inputs: Sequence[Path],
    ) -> "Destinations":
        inputs = given.paths
        places = [*range(models), ALL_MODELS] if models > 1 else [ALL_MODELS]
        plan = cls({}, {(path, model): [] for path in inputs for model in places})
        stems = dict(zip(inputs, distinct_stems(inputs), strict=True))
        for output in dict.fromkeys(outputs):
            path, folder = Path(output), _picture_folder(output)
            if folder is None:
                plan.shared[path] = sink_for(path)
                continue
            suffix = ".jpg" if _is_folder(output) else path.suffix
            videos_only = suffix.lower() == ".mp4"
            suited = [key for key in plan.own if not videos_only or key[0] in given.videos]
            if inputs and not suited:
                raise UsageError(f"{output}: an overlay video needs a video as input")
            for source, model in suited:
                together = model == ALL_MODELS
                name = f"{stems[source]}{'' if together else f'-model{model + 1}'}{suffix}"
                alone = together and len(suited) == len(places) and not _is_folder(output)
                target = path if alone else folder / name
                if not alone and os.path.lexists(target) and not is_ours(target):
                    raise UsageError(f"{target}: would be overwritten; choose another folder")
                plan.own[source, model].append(target)
        for path, maker in tables:
            if path.suffix.lower() != ".csv" or path.resolve() in map(Path.resolve, plan.shared):
                raise UsageError(f"{path}: each table needs a .csv file of its own")
            plan.shared[path] = maker
        targets = [*plan.shared, *(path for paths in plan.own.values() for path in paths)]
        frames = (file for video in given.videos.values() for file in video.files)
        refuse_inputs(targets, [*given.pictures, *frames, *other_inputs])
        for folder in {target.absolute().parent for target in targets}:
            check_writable(folder)
        return plan
