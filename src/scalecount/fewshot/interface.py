"""What a decoder adds to the usual interface if it counts whatever a user's boxes show."""

import filecmp
import io
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Self
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from scalecount.atomic import building, replacing
from scalecount.counting.card import CARD, WEIGHTS, read_card
from scalecount.counting.decoders.decoder import Decoder, Plan, Tuning
from scalecount.counting.request import Task
from scalecount.errors import ModelError, OutputError

Marks = Sequence[tuple[Task, Mapping[str, NDArray[np.float64]]]]
"""Images, each with its checked example boxes by name."""
_ELSEWHERE = "save the examples in a new or empty folder"


def _agree(old: NDArray[Any], new: NDArray[Any]) -> bool:
    if old.shape == new.shape and old.dtype.kind == new.dtype.kind == "f":
        return np.allclose(old, new, rtol=0, atol=1e-3 * np.abs(new).max(initial=0))
    return np.array_equal(old, new)


class FewShotDecoder(Decoder[Tuning, Plan]):
    EXAMPLES_FILE: ClassVar[str]
    """Where a model folder keeps its examples."""

    def with_examples(self, images: Marks) -> Self:
        """A decoder that counts what these boxes show."""
        raise NotImplementedError

    def packed_examples(self) -> bytes:
        """Those that it was given, for `with_packed_examples` in another process."""
        raise NotImplementedError

    def with_packed_examples(self, packed: bytes) -> Self:
        raise NotImplementedError

    def supersedes(self, packed: bytes) -> bool:
        """Whether nothing would be lost if its examples took the place of these.

        By default both are NumPy archives, which must agree but for the last digits.
        """
        old, new = (np.load(io.BytesIO(each)) for each in (packed, self.packed_examples()))
        return old.files == new.files and all(_agree(old[key], new[key]) for key in new)

    def check_destination(self, folder: Path) -> None:
        """Raise if `save` would, whatever the examples."""
        saved = (folder / self.EXAMPLES_FILE).is_file() and not (folder / WEIGHTS).exists()
        if folder.exists() and not (folder.is_dir() and (saved or not any(folder.iterdir()))):
            raise OutputError(f"{folder}: is in use; {_ELSEWHERE}")

    def save(self, folder: Path) -> None:
        """Write a model folder, with the graphs that the examples were made with.

        In a folder that has examples, only their file may change, so that the change is atomic.
        """
        self.check_destination(folder)
        if not (path := folder / self.EXAMPLES_FILE).exists():
            with building(folder) as scratch:
                for name in self.graphs:
                    shutil.copyfile(self.folder / name, scratch / name)
                (scratch / path.name).write_bytes(self.packed_examples())
                (scratch / CARD).write_text(self.card.model_dump_json(indent=2) + "\n", "utf-8")
        elif self._may_update(folder):
            with replacing(path) as scratch:
                scratch.write_bytes(self.packed_examples())
        else:
            raise OutputError(
                f"{folder}: holds other examples, corrections or settings, which would be lost; "
                f"{_ELSEWHERE}"
            )

    def _may_update(self, folder: Path) -> bool:
        try:
            return (
                read_card(folder) == self.card
                and all(filecmp.cmp(self.folder / n, folder / n, False) for n in self.graphs)
                and self.supersedes((folder / self.EXAMPLES_FILE).read_bytes())
            )
        except (BadZipFile, EOFError, ModelError, OSError, ValueError):
            return False
