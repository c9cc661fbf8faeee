"""Counting a site's pictures in this process: find them, lay them out, count them and merge."""

import os
import warnings
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

from scalecount.counting.request import CountRequest, PathLike, Task, pages_of
from scalecount.errors import (
    InputError,
    ScalecountError,
    ScalecountWarning,
    UsageError,
    ZonesMissedError,
)
from scalecount.images.finding import find_inputs, is_video
from scalecount.images.opening import pages_are_sequence
from scalecount.result import Result
from scalecount.survey.layout import lay_out
from scalecount.survey.merging import Merger
from scalecount.survey.survey import Survey
from scalecount.tally import Tally

Progress = Callable[[float], None]
_MATCHING_SHARE = 0.2


def _paths(inputs: PathLike | Iterable[PathLike]) -> list[Path]:
    """Each file once, however many of the names stand for it."""
    found: dict[str, Path] = {}
    for given in (
        inputs if isinstance(inputs, Iterable) and not isinstance(inputs, str) else [inputs]
    ):
        if not isinstance(given, str | os.PathLike):
            raise UsageError(
                f"a survey takes folders, patterns or paths, not {type(given).__name__}"
            )
        for path in find_inputs(os.fspath(given)):
            found.setdefault(os.path.abspath(path), path)
    if not found:
        raise UsageError("a survey needs at least one picture")
    return list(found.values())


def run_survey(
    count: Callable[[Task, Progress], Result],
    inputs: PathLike | Iterable[PathLike],
    request: CountRequest,
    overlap: bool | None,
    show: Progress,
) -> Survey:
    """A file that cannot be counted is named in a doubt, unless none can be."""
    paths = _paths(inputs)
    layout = lay_out(paths, overlap, request.bands, lambda share: show(_MATCHING_SHARE * share))
    request, merger = replace(request, places=layout.places), Merger(layout, always_ids=True)
    tallies, errors = list[Tally](), dict[Path, ScalecountError]()
    for done, path in enumerate(paths):

        def advance(share: float, done: int = done) -> None:
            show(_MATCHING_SHARE + (1 - _MATCHING_SHARE) * (done + share) / len(paths))

        try:
            if is_video(path) or pages_are_sequence(path):
                raise InputError(f"{path}: its frames show the same things again")
            for page in pages_of(path):
                tallies += merger.add(merger.placed(count(request.open(path, page), advance)))
        except (InputError, ZonesMissedError) as error:
            errors[path] = type(error)(str(error))
    tallies += merger.finish()
    if not tallies:
        raise next(iter(errors.values()))
    left_out = {
        str(path): str(each) for path, each in errors.items() if isinstance(each, InputError)
    }
    for cause in left_out.values():
        warnings.warn(f"{cause}; it is not in the total", ScalecountWarning, stacklevel=3)
    unplaced = [doubt for each in tallies if (doubt := layout.doubts.get((each.input, each.page)))]
    show(1)
    return Survey([Result.joined([each]) for each in tallies], unplaced, left_out)
