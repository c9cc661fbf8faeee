"""Rounding filters to seven bits so that the layers' outputs change least.

Rounding each weight to its nearest level shifts counts by several percent. Here, as in GPTQ,
each weight's rounding error is passed on to the weights not yet rounded, by how their inputs
correlate.
"""

import copy
import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from scalecount.images.source import Pixels

LEVELS = 64
"""On either side of zero: ONNX Runtime's reduced range."""
_PLACES = 5000
"""Over all the crops, at which each layer's input is sampled."""
_DAMPING = 0.01
_BLOCK = 128
"""Weights are rounded in blocks, so that most errors are passed on in one matrix product."""


def quantised(weights: Tensor, moments: Tensor) -> Tensor:
    """(outputs, inputs) weights on each row's grid, given the inputs' second moments."""
    peak, peak_at = weights.abs().max(dim=1, keepdim=True)
    step = peak.clamp(min=1e-20) / LEVELS
    damping = (_DAMPING * moments.diagonal().mean() + 1e-12) * torch.eye(len(moments))
    # The moments as U U^T, with U upper triangular. Its column says how much of each earlier
    # weight's error a weight takes on.
    upper = torch.linalg.cholesky((moments + damping).double().flip(0, 1)).flip(0, 1)
    shares = (upper / upper.diagonal()).T.float().contiguous()
    exact = (weights / step).T.contiguous()
    # Each row's largest weight stays put, so that the quantiser finds this same grid.
    is_peak = torch.arange(len(exact))[:, None] == peak_at.T
    peak_levels = exact.sign() * LEVELS
    errors = torch.zeros_like(exact)
    for start in range(0, len(exact), _BLOCK):
        block = slice(start, start + _BLOCK)
        targets = exact[block] + shares[block, :start] @ errors[:start]
        for at, target in enumerate(targets, start):
            nearest = (target + shares[at, start:at] @ errors[start:at]).round()
            level = torch.where(is_peak[at], peak_levels[at], nearest.clamp(-LEVELS, LEVELS))
            errors[at] = exact[at] - level
    return (exact - errors).round().T * step


def _sampled_patches(
    layer: nn.Conv2d, inputs: Tensor, most: int, random: torch.Generator
) -> Tensor:
    """(places, weights of a filter): what the layer's filters see at `most` places of each crop."""
    down, across = map(int, layer.padding)
    windows = F.pad(inputs, (across, across, down, down))
    for axis, (size, gap, stride) in enumerate(
        zip(layer.kernel_size, layer.dilation, layer.stride, strict=True), 2
    ):
        windows = windows.unfold(axis, gap * (size - 1) + 1, stride)[..., ::gap]
    rows, columns = windows.shape[2:4]
    places = torch.randperm(rows * columns, generator=random)[:most]
    patches = windows.permute(0, 2, 3, 1, 4, 5)[:, places // columns, places % columns]
    return patches.flatten(2).flatten(0, 1)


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
        rows = _sampled_patches(layer, inputs[0], math.ceil(_PLACES / len(crops)), random)
        if layer not in moments:
            moments[layer] = rows.new_zeros(rows.shape[1], rows.shape[1])
        moments[layer].addmm_(rows.T, rows)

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
        layer.weight.copy_(quantised(layer.weight.flatten(1), moment).reshape(layer.weight.shape))
    return network
