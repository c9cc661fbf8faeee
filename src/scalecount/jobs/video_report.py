"""One video file into one report, for a front end that shows progress and may cancel."""

import threading
from collections.abc import Callable
from pathlib import Path

from scalecount.atomic import cannot_write, check_writable
from scalecount.counter import Counter
from scalecount.counting.request import CountRequest
from scalecount.images.footage import open_footage
from scalecount.outputs.report import Report
from scalecount.outputs.saving import refuse_inputs
from scalecount.result import Result


class _Cancelled(Exception):
    pass


def report_video(
    counter: Counter,
    video: Path,
    report: Path,
    request: CountRequest,
    progress: Callable[[float], None] = lambda share: None,
    cancel: threading.Event | None = None,
) -> Result | None:
    """The last frame's result, which has the totals. If cancelled, None, and nothing is written.

    `video` is a path, so it is never taken for an address. For lines and zones, pass
    `CountRequest.of(zones=...).tracking(True, lines.items())`; for examples, a counter of them.
    """
    footage = open_footage(Path(video), request.fps, request.start)
    refuse_inputs([report], [*footage.files, *request.files])
    check_writable(report.absolute().parent)

    def advance(share: float) -> None:
        if cancel and cancel.is_set():
            raise _Cancelled
        progress(share)

    sink, result = Report(report), None
    try:
        for result in counter.run_video(footage, counter.suited(request), advance):
            sink.write(result)
        sink.close()
    except _Cancelled:
        return None
    except OSError as error:
        raise cannot_write(report, error) from error
    progress(1)
    return result
