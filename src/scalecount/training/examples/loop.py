"""The training loop of the examples network."""

import copy
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.optim.swa_utils import get_ema_multi_avg_fn

from scalecount.atomic import replacing
from scalecount.counting.card import WEIGHTS
from scalecount.fewshot.pooling import pooling_weights, shape_summary
from scalecount.networks.examples import WORKING_SIZE, ExamplesNetwork, statistics
from scalecount.networks.layers.winograd import use_winograd
from scalecount.networks.losses.matching import matching_loss
from scalecount.training.checkpoint import CHECKPOINT, Progress, load_checkpoint, save_checkpoint
from scalecount.training.examples.episodes import Episode
from scalecount.training.optimiser import optimisers_for, rate_share, take_step
from scalecount.training.settings import Settings

FIXED_STATISTICS_FROM = 0.5
"""The share of the run after which batch statistics no longer change."""
SAVE_SECONDS = 60


@dataclass(frozen=True)
class ExamplesSettings:
    minutes: float
    episodes: int = 6
    """In one step."""
    learning_rate: float = 2.5e-3
    backbone_rate: float = 5e-4
    """0 freezes the backbone."""
    pretrained: bool = True
    start: Path | None = None
    """Weights to go on from, in place of ImageNet's."""


def half_precision(device: torch.device) -> torch.autocast:
    """For the convolutions, where the hardware has bfloat16."""
    fast = device.type == "cuda" or torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, enabled=fast)


def batch_loss(model: ExamplesNetwork, episodes: list[Episode], device: torch.device) -> Tensor:
    pixels = torch.from_numpy(np.concatenate([episode.pixels for episode in episodes]))
    with half_precision(device):
        features, fine = (maps.float() for maps in model.encoder(pixels.to(device)))
    parts, objects = [], []
    for episode, pair, fine_pair in zip(episodes, features.split(2), fine.split(2), strict=True):
        for query in episode.queries:
            weights = [pooling_weights(boxes, *pair.shape[2:]) for boxes in query.examples]
            pooled = [
                torch.from_numpy(each).to(device) @ crop.flatten(1).T
                for each, crop in zip(weights, pair, strict=True)
            ]
            boxes = np.concatenate(query.examples)
            shape = torch.from_numpy(shape_summary(boxes[:, 2:] - boxes[:, :2], WORKING_SIZE))
            examples = torch.cat(pooled), *statistics(pair[query.context]), shape.to(device)
            parts.append((*model.matcher.compare(pair, *examples), fine_pair))
            objects += query.objects
    inputs, facts, fine = (torch.cat(each) for each in zip(*parts, strict=True))
    inputs = inputs.contiguous(memory_format=torch.channels_last)
    with half_precision(device):
        output = model.matcher.locate(inputs, facts, fine)
    return matching_loss(output.float(), objects)


def floats(model: nn.Module) -> list[Tensor]:
    return [value for value in model.state_dict().values() if value.is_floating_point()]


def train_examples(
    draw: Callable[[np.random.Generator], Episode], output: Path, settings: ExamplesSettings
) -> Iterator[tuple[int, float]]:
    """Train on a GPU if there is one, or resume from the checkpoint in `output`.

    Each time that it has saved the averaged weights there, it yields the step and the mean loss.
    """
    minutes, backbone_rate = settings.minutes, settings.backbone_rate
    schedule = Settings(learning_rate=settings.learning_rate)
    torch.manual_seed(0)
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    model = ExamplesNetwork(settings.pretrained and not settings.start)
    if settings.start:
        model.load_state_dict(load_file(settings.start))
    model.to(device=device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    backbone: Any = model.encoder.trunk
    average = copy.deepcopy(model).eval()
    # The first stage suits any image as it is, and training it would take a third of each step.
    for layer in (backbone.conv1, backbone.bn1, backbone.layer1) if backbone_rate else (backbone,):
        layer.requires_grad_(False)
    use_winograd(model)
    optimisers = optimisers_for(
        model, schedule, dict.fromkeys(backbone.parameters(), backbone_rate)
    )
    models, progress = {"network": model, "average": average}, Progress(run="examples")
    if (output / CHECKPOINT).exists():
        progress = load_checkpoint(output / CHECKPOINT, progress.run, models, optimisers)
    losses, saved = [], time.monotonic()
    while (done := progress.seconds / 60 / minutes) < 1:
        started, rng = time.monotonic(), np.random.default_rng(progress.step)
        model.train()
        backbone.eval()
        for layer in model.modules():
            if isinstance(layer, nn.BatchNorm2d):
                layer.momentum = max(0.02, min(0.3, 4 / (progress.step + 1)))
                layer.train(layer.training and done < FIXED_STATISTICS_FROM)
        model.zero_grad()
        loss = batch_loss(model, [draw(rng) for _ in range(settings.episodes)], device)
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 5, error_if_nonfinite=True)
        take_step(optimisers, rate_share(schedule, progress.step, done))
        progress.step += 1
        kept = max(0, 1 - 15 / progress.step)
        get_ema_multi_avg_fn(kept)(floats(average), floats(model), progress.step)
        losses.append(loss.item())
        progress.seconds += time.monotonic() - started
        if time.monotonic() - saved > SAVE_SECONDS or progress.seconds >= 60 * minutes:
            save_checkpoint(output / CHECKPOINT, progress, models, optimisers)
            state = {key: value.cpu().contiguous() for key, value in average.state_dict().items()}
            spent = {"steps": str(progress.step), "minutes": f"{progress.seconds / 60:.1f}"}
            with replacing(output / WEIGHTS) as scratch:
                save_file(state, scratch, spent)
            yield progress.step, float(np.mean(losses))
            losses, saved = [], time.monotonic()
