"""SI-INR: scale-invariant implicit neural representations for object counting.

The paper's Ψ = H ∘ G ∘ S ∘ B is, in order of use: `backbone` (B, Eq. 2), `scaled` (S, Eq. 5),
`trunk` and `hpsm` (G), and `decoder` (H, Eq. 7).
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.export import Dim
from torch.nn import functional as F

from scalecount.counting.card import GRAPH
from scalecount.networks.layers.blocks import density_head
from scalecount.networks.network import (
    Batch,
    Edit,
    Floats,
    Graph,
    Network,
    Output,
    example_pixels,
    free_sides,
    unedited,
)
from scalecount.papers.si_inr.decoders.implicit import QUERY_GRAPH, REFERENCE_CELL, REFERENCE_SIDE
from scalecount.papers.si_inr.layers.fourier import FourierBackbone
from scalecount.papers.si_inr.layers.pyramidal import PyramidalScale, expect_crops
from scalecount.papers.si_inr.layers.steerable import (
    SteerableBackbone,
    SteerableConv2d,
    max_projection,
)
from scalecount.papers.si_inr.losses.bayesian import neighbour_squares
from scalecount.papers.si_inr.networks.density import mean_bayesian_loss
from scalecount.papers.si_inr.networks.front import Front
from scalecount.papers.si_inr.options import SiInrOptions

GROUPS_BY_KERNEL = {3: 1, 5: 4, 7: 8, 9: 16, 11: 16}


class HybridPyramidalScale(nn.Module):
    """Kernels from 3×3 to 11×11, then SESC with maximum scale projection."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.pyramid = PyramidalScale(width, GROUPS_BY_KERNEL)
        self.invariant = SteerableConv2d(width, width, depthwise=True)

    def forward(self, x: Tensor) -> Tensor:
        x = self.pyramid(x)
        return x + F.relu(max_projection(self.invariant(x)))


class ImplicitHead(nn.Module):
    """u(x): the density at any place, from the latent sampled there. It sees no coordinates."""

    def __init__(self, width: int, layers: int) -> None:
        super().__init__()
        self.hidden = nn.ModuleList(nn.Linear(width, width) for _ in range(layers))
        self.last = nn.Linear(width, 1) if layers else nn.Identity()
        for name, weight in self.named_parameters():
            nn.init.normal_(weight, std=0.01 if name.endswith("weight") else 0)

    def forward(self, latent: Tensor, places: Tensor) -> Output:
        """`places` is (N, rows, columns, 2), as (x, y) in 0..1. Gives objects per 8×8 px."""
        z = F.grid_sample(latent, 2 * places - 1, padding_mode="border", align_corners=False)
        z = z.permute(0, 2, 3, 1)
        for layer in self.hidden:
            z = z + F.relu(layer(z))
        return (self.last(z).permute(0, 3, 1, 2).abs(),)


def _cell_centres(cells: int, latent: Tensor) -> Tensor:
    line = (torch.arange(cells, device=latent.device) + 0.5) / cells
    grid = torch.stack(torch.meshgrid(line, line, indexing="xy"), dim=-1)
    return grid.expand(len(latent), -1, -1, -1)


class SiInr(Network):
    OUTPUTS, DECODER = ("latent",), "implicit"

    def __init__(self, trunk: str, pretrained: bool, options: SiInrOptions) -> None:
        super().__init__()
        self._options, width = options, options.width
        self.backbone: nn.Module = nn.Identity()
        if options.backbone == "steerable":
            self.backbone = SteerableBackbone(options.backbone_width)
        elif options.backbone == "fourier":
            self.backbone = FourierBackbone(options.backbone_width, options.side or REFERENCE_SIDE)
        self.trunk = Front(trunk, pretrained, width)
        self.hpsm = HybridPyramidalScale(width) if options.hpsm else nn.Identity()
        # Without the INR, convolutions give a discrete density, which is merely interpolated.
        self.head = nn.Identity() if options.inr else density_head(width, width // 2, width // 4)
        self.latent_width = width if options.inr else 1
        self.decoder = ImplicitHead(self.latent_width, 4 if options.inr else 0)

    @classmethod
    def fixed_crop(cls, options: SiInrOptions) -> int | None:
        """The Fourier backbone sees a whole image's spectrum."""
        return options.side if options.backbone == "fourier" else None

    def graphs(self) -> dict[str, Graph]:
        free = Dim.DYNAMIC
        image = {"pixels": example_pixels(99, 123), "frame": example_pixels(128, 160)[..., 0]}
        query = {
            "latent": torch.zeros(1, self.latent_width, 6, 7),
            "places": torch.zeros(1, 8, 9, 2),
        }
        image_axes = [{1: free, 2: free}, free_sides(self.MULTIPLE)]
        query_axes = [{2: free, 3: free}, {1: free, 2: free}]
        return {
            GRAPH: Graph(self, image, self.OUTPUTS, image_axes),
            QUERY_GRAPH: Graph(self.decoder, query, ["density"], query_axes),
        }

    def footprints(self, points: Floats, boxes: Floats) -> Floats:
        return neighbour_squares(points)

    def expect_crops(self, side: int) -> None:
        expect_crops(self, side)

    def encode(self, images: Tensor, edit: Edit = unedited) -> list[Tensor]:
        """Training crops come at the fixed scale already, so S leaves them alone."""
        return [self.trunk(self.backbone(images), edit)]

    def decode(self, features: Sequence[Tensor]) -> Output:
        """Objects in each cell of the S_INR grid. Training queries grids of other sizes too."""
        latent = self.head(self.hpsm(features[-1])).float()
        pixels = latent.shape[-1] * REFERENCE_CELL
        cells = asked = max(1, round(pixels * self._options.grid / REFERENCE_SIDE))
        if self.training and self._options.inr:
            asked = max(1, round(cells * (0.75 + 0.5 * torch.rand(()).item())))
        (density,) = self.decoder(latent, _cell_centres(asked, latent))
        density = F.interpolate(density.float(), cells, mode="bilinear")
        return (density * (latent.shape[-1] / cells) ** 2,)

    def loss(self, output: Output, batch: Batch) -> Tensor:
        return mean_bayesian_loss(output[0], batch, self._options)

    def forward(self, pixels: Tensor, frame: Tensor) -> Output:
        """The latent. Only the shape of `frame` matters: (N, height, width) after scaling."""
        features = self.backbone(self.normalise(pixels))
        # As Pillow resamples, and so as every other network's images are resized.
        scaled = F.interpolate(features, frame.shape[1:], mode="bicubic", antialias=True)
        return (self.head(self.hpsm(self.trunk(scaled, unedited))),)
