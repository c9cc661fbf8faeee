"""What a decoder adds to the usual interface if it counts whatever a user's boxes show."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from scalecount.counting.decoders.decoder import Decoder, Plan, Tuning
from scalecount.counting.request import Task
from scalecount.fewshot.saving import check_destination, save_examples

Marks = Sequence[tuple[Task, Mapping[str, NDArray[np.float64]]]]
"""Images, each with its checked example boxes by name."""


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

    def check_destination(self, folder: Path) -> None:
        """Raise if `save` would."""
        check_destination(folder, self.EXAMPLES_FILE)

    def save(self, folder: Path) -> None:
        graphs = [self.folder / name for name in self.GRAPHS]
        save_examples(self.EXAMPLES_FILE, self.packed_examples(), self.card, graphs, folder)
