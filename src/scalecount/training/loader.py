"""Drawing the crops of coming steps in other processes, so that a GPU need not wait for them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count

from torch.utils.data import DataLoader, Dataset

from scalecount.errors import ScalecountError
from scalecount.training.sampler import Crops, Sampler

Drawn = list[Crops] | ScalecountError


@dataclass
class _Steps(Dataset[Drawn]):
    samplers: Sequence[Sampler]
    stream: int

    def __getitem__(self, step: int) -> Drawn:
        """An error is returned, since the loader would put a traceback in its message."""
        try:
            return [each.batch(step, at) for at, each in enumerate(self.samplers, self.stream)]
        except ScalecountError as error:
            return error


def _as_it_is(drawn: Drawn) -> Drawn:
    return drawn


def crops_from(
    first: int, samplers: Sequence[Sampler], stream: int, workers: int
) -> Iterator[list[Crops]]:
    """Each sampler's crops for every step from `first` on. `workers` does not change them."""
    steps = _Steps(samplers, stream)
    for drawn in DataLoader(
        steps, None, sampler=count(first), num_workers=workers, collate_fn=_as_it_is
    ):
        if isinstance(drawn, ScalecountError):
            raise drawn
        yield drawn
