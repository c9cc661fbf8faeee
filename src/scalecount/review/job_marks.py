"""A file that is there while a job runs, so that the next server can say that it was lost."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from scalecount.errors import ScalecountError


class JobMark:
    def __init__(self, locate: Callable[[], Path]) -> None:
        self._locate = locate
        self.was_lost = False
        """Whether the last job ended with its server, and none has started since."""
        with suppress(ScalecountError):
            self.was_lost = os.path.exists(locate())

    def start(self) -> None:
        self.was_lost = False
        with suppress(ScalecountError, OSError):
            self._locate().parent.mkdir(exist_ok=True)
            self._locate().touch()

    def end(self) -> None:
        self.was_lost = False
        with suppress(ScalecountError, OSError):
            self._locate().unlink()
