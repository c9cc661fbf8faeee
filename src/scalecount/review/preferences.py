"""What the page remembers about a folder as a whole."""

import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel

from scalecount.atomic import replacing
from scalecount.errors import LabelError, ScalecountError
from scalecount.stored import read_stored


class Preferences(BaseModel):
    format_version: int = 1
    model: str | None = None
    """The model that was last chosen, trained or saved."""
    object: str | None = None
    """The object that was last worked on."""
    uploads: dict[str, str] = {}
    """The file digest of each image that the page copied in. Only these may be removed."""


class PreferenceFile:
    """No work is lost with it, so if it cannot be read or written the page goes on without."""

    def __init__(self, locate: Callable[[], Path]) -> None:
        self._locate, self._lock = locate, threading.Lock()
        self.current = Preferences()
        with suppress(ScalecountError):
            self.current = read_stored(locate(), Preferences, LabelError)

    def choose(self, **choices: str) -> None:
        with self._lock:
            self._save(self.current.model_copy(update=choices))

    def note_upload(self, name: str, digest: str | None) -> None:
        """A digest of None forgets the upload."""
        with self._lock:
            uploads = {key: x for key, x in (self.current.uploads | {name: digest}).items() if x}
            self._save(self.current.model_copy(update={"uploads": uploads}))

    def _save(self, changed: Preferences) -> None:
        if changed != self.current:
            self.current = changed
            with suppress(ScalecountError), replacing(self._locate()) as scratch:
                scratch.write_text(changed.model_dump_json(), "utf-8")
