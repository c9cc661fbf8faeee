"""What P2PNet, CLTR and PET share: they propose points, each with a score."""

import torch
from torch import Tensor, nn

from scalecount.networks.network import Network
from scalecount.papers.scalebench.options import BackboneRateOptions

FIRST_LOGIT = -4.0
"""Nearly every proposal is background, and starts as that."""


def cell_centres(rows: int, columns: int, stride: int, device: torch.device) -> Tensor:
    """(rows, columns, 2) as (x, y) in pixels."""
    ys, xs = ((torch.arange(count, device=device) + 0.5) * stride for count in (rows, columns))
    return torch.stack(torch.meshgrid(xs, ys, indexing="xy"), dim=-1)


class ProposalNetwork(Network):
    """`forward` gives (N, Q) scores from 0 to 1, and (N, Q, 2) points as (x, y) in pixels."""

    OUTPUTS, DECODER = ("scores", "points"), "proposals"
    trunk: nn.Module

    def __init__(self, options: BackboneRateOptions) -> None:
        super().__init__()
        self._backbone_rate = options.trunk_rate

    def own_rates(self) -> dict[nn.Parameter, float]:
        return (
            dict.fromkeys(self.trunk.parameters(), self._backbone_rate)
            if self._backbone_rate
            else {}
        )
