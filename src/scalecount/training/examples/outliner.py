"""The training loop of the outliner, which is short enough to need no checkpoint."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.nn import functional as F

from scalecount.atomic import replacing
from scalecount.images.source import Pixels
from scalecount.networks.outliner import Outliner
from scalecount.training.optimiser import optimisers_for, rate_share, take_step
from scalecount.training.settings import Settings

OUTLINER_WEIGHTS = "outliner.safetensors"
SAVE_STEPS = 250

Batch = tuple[Pixels, NDArray[np.float32]]
"""Crops, and the share of each of their pixels that the object covers."""


def mask_loss(logits: Tensor, masks: Tensor) -> Tensor:
    """Cross-entropy, and Dice's loss, under which thin objects weigh as much as full ones."""
    chances = logits.sigmoid()
    dice = 2 * (chances * masks).sum(dim=(1, 2)) / ((chances + masks).sum(dim=(1, 2)) + 1)
    return 2 * F.binary_cross_entropy_with_logits(logits, masks) + 1 - dice.mean()


def train_outliner(
    draw: Callable[[np.random.Generator], Batch], output: Path, steps: int
) -> Iterator[tuple[int, float]]:
    """Each time that it has saved the weights in `output`, it yields the step and the mean loss.

    If there are weights there already, it goes on from them, more gently.
    """
    torch.manual_seed(0)
    model, schedule, losses = Outliner(), Settings(learning_rate=8e-3), []
    if (output / OUTLINER_WEIGHTS).exists():
        model.load_state_dict(load_file(output / OUTLINER_WEIGHTS))
        schedule = Settings(learning_rate=3e-3)
    model.to(memory_format=torch.channels_last)
    optimisers, rng = optimisers_for(model, schedule, {}), np.random.default_rng(0)
    for step in range(1, steps + 1):
        crops, masks = map(torch.from_numpy, draw(rng))
        model.zero_grad()
        loss = mask_loss(model(crops[None])[0], masks)
        loss.backward()
        take_step(optimisers, rate_share(schedule, step, (step - 1) / steps))
        losses.append(loss.item())
        if step % SAVE_STEPS == 0 or step == steps:
            with replacing(output / OUTLINER_WEIGHTS) as scratch:
                save_file({k: v.contiguous() for k, v in model.state_dict().items()}, scratch)
            yield step, float(np.mean(losses[-SAVE_STEPS:]))
