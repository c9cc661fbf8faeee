"""Train the examples model. The same command resumes an interrupted run.

Usage: python train.py DATA OUTPUT MINUTES [TRUNK_RATE]
It writes OUTPUT/weights.safetensors as it goes, on a GPU if there is one.
"""

import copy
import sys
import time
from pathlib import Path

import numpy as np
import torch
from episodes import WORKING_SIZE, Episode, Episodes
from loss import matching_loss
from network import Model, statistics
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.optim.swa_utils import get_ema_multi_avg_fn

from scalecount.fewshot.pooling import pooling_weights, shape_summary
from scalecount.networks.layers.winograd import use_winograd
from scalecount.training.checkpoint import CHECKPOINT, Progress, load_checkpoint, save_checkpoint
from scalecount.training.optimiser import optimisers_for, rate_share
from scalecount.training.settings import Settings

EPISODES = 6
SETTINGS = Settings(learning_rate=2.5e-3)
FIXED_STATISTICS_FROM = 0.5
SAVE_SECONDS = 60


def half_precision(device: torch.device) -> torch.autocast:
    """For the convolutions, where the hardware has bfloat16."""
    fast = device.type == "cuda" or torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, enabled=fast)


def batch_loss(model: Model, episodes: list[Episode], device: torch.device) -> Tensor:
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
            told = torch.cat(pooled), *statistics(pair[query.context]), shape.to(device)
            parts.append((*model.matcher.compare(pair, *told), fine_pair))
            objects += query.objects
    inputs, facts, fine = (torch.cat(each) for each in zip(*parts, strict=True))
    inputs = inputs.contiguous(memory_format=torch.channels_last)
    with half_precision(device):
        output = model.matcher.locate(inputs, facts, fine)
    return matching_loss(output.float(), objects)


def floats(model: nn.Module) -> list[Tensor]:
    return [value for value in model.state_dict().values() if value.is_floating_point()]


def main(data: Path, output: Path, minutes: float, trunk_rate: float = 5e-4) -> None:
    torch.manual_seed(0)
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    model = Model(pretrained=True).to(device, memory_format=torch.channels_last)
    trunk, average = model.encoder.trunk, copy.deepcopy(model).eval()
    # The first stage suits any image as it is, and training it would take a third of each step.
    for layer in (trunk.conv1, trunk.bn1, trunk.layer1) if trunk_rate else (trunk,):
        layer.requires_grad_(False)
    use_winograd(model)
    optimisers = optimisers_for(model, SETTINGS, dict.fromkeys(trunk.parameters(), trunk_rate))
    models, progress = {"network": model, "average": average}, Progress(run="examples")
    if (output / CHECKPOINT).exists():
        progress = load_checkpoint(output / CHECKPOINT, progress.run, models, optimisers)
    episodes, losses, saved = Episodes(data), [], time.monotonic()
    while (done := progress.seconds / 60 / minutes) < 1:
        started, rng = time.monotonic(), np.random.default_rng(progress.step)
        model.train()
        trunk.eval()
        for layer in model.modules():
            if isinstance(layer, nn.BatchNorm2d):
                layer.momentum = max(0.02, min(0.3, 4 / (progress.step + 1)))
                layer.train(layer.training and done < FIXED_STATISTICS_FROM)
        model.zero_grad()
        loss = batch_loss(model, [episodes.draw(rng) for _ in range(EPISODES)], device)
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 5, error_if_nonfinite=True)
        for optimiser in optimisers:
            for group in optimiser.param_groups:
                group["lr"] = group["peak"] * rate_share(SETTINGS, progress.step, done)
            optimiser.step()
        progress.step += 1
        kept = max(0, 1 - 15 / progress.step)
        get_ema_multi_avg_fn(kept)(floats(average), floats(model), progress.step)
        losses.append(loss.item())
        progress.seconds += time.monotonic() - started
        if time.monotonic() - saved > SAVE_SECONDS or progress.seconds >= 60 * minutes:
            print(f"step {progress.step}, {done:.0%}: loss {np.mean(losses):.3f}", flush=True)
            save_checkpoint(output / CHECKPOINT, progress, models, optimisers)
            state = {key: value.cpu().contiguous() for key, value in average.state_dict().items()}
            spent = {"steps": str(progress.step), "minutes": f"{progress.seconds / 60:.1f}"}
            save_file(state, output / "weights.safetensors", spent)
            losses, saved = [], time.monotonic()


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), *map(float, sys.argv[3:]))
