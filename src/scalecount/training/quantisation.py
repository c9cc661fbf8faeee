"""Rounding filters to seven bits so that the layers' outputs change least.

Rounding each weight to its nearest level shifts counts by several percent. Here, as in GPTQ,
each weight's rounding error is passed on to the weights not yet rounded, by how their inputs
correlate.
"""

import copy

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from scalecount.images.source import Pixels

LEVELS = 64
"""On either side of zero: ONNX Runtime's reduced range."""
_PLACES = 150
"""Of each crop, at which each layer's input is sampled."""
_DAMPING = 0.01


def rounded(weights: Tensor, moments: Tensor) -> Tensor:
    """(outputs, inputs) weights on each row's grid, given the inputs' second moments."""
    peak, peak_at = weights.abs().max(dim=1, keepdim=True)
    step = peak.clamp(min=1e-20) / LEVELS
    damping = (_DAMPING * moments.diagonal().mean() + 1e-12) * torch.eye(len(moments))
    inverse = torch.cholesky_inverse(torch.linalg.cholesky((moments + damping).double()))
    spread = torch.linalg.cholesky(inverse).T.float()
    levels = (weights / step).T.contiguous()
    for at, exact in enumerate(levels):
        # Each row's largest weight stays put, so that the quantiser finds this same grid.
        nearest = exact.round().clamp(-LEVELS, LEVELS)
        nearest = torch.where(peak_at[:, 0] == at, weights[:, at].sign() * LEVELS, nearest)
        levels[at + 1 :].addr_(spread[at, at + 1 :] / spread[at, at], nearest - exact)
        levels[at] = nearest
    return levels.T * step


@torch.no_grad()
def with_quantised_filters(
    network: nn.Module, crops: Pixels, float_heads: tuple[str, ...]
) -> nn.Module:
    """A copy whose filters, but for the heads', the quantiser can store exactly.

    `crops` is (N, H, W, 3).
    """
    network = copy.deepcopy(network).eval()
    moments: dict[nn.Conv2d, Tensor] = {}
    random = torch.Generator().manual_seed(0)

    def observe(layer: nn.Conv2d, inputs: tuple[Tensor]) -> None:
        padding = tuple(map(int, layer.padding))
        patches = F.unfold(inputs[0], layer.kernel_size, layer.dilation, padding, layer.stride)
        places = torch.randperm(patches.shape[2], generator=random)[:_PLACES]
        rows = patches[..., places].mT.flatten(0, 1)
        moments[layer] = moments.get(layer, 0) + rows.T @ rows

    hooks = [
        layer.register_forward_pre_hook(observe)
        for name, layer in network.named_modules()
        if isinstance(layer, nn.Conv2d) and layer.groups == 1 and name not in float_heads
    ]
    for batch in torch.from_numpy(crops).split(8):
        network(batch)
    for hook in hooks:
        hook.remove()
    for layer, moment in moments.items():
        layer.weight.copy_(rounded(layer.weight.flatten(1), moment).reshape(layer.weight.shape))
    return network
