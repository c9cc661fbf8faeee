"""The optimisation loop, on Lightning Fabric."""

import copy
import logging
import os
import time
from collections.abc import Callable
from pathlib import Path

import torch
from lightning_fabric import Fabric
from torch import nn

from scalecount.errors import TrainingError
from scalecount.networks.layers.winograd import use_winograd
from scalecount.networks.losses.zoom import zoom_loss
from scalecount.networks.zoomnet import ZoomNet
from scalecount.training.checkpoint import Progress, load_checkpoint, save_checkpoint
from scalecount.training.optimiser import optimisers_for
from scalecount.training.samples import Sampler
from scalecount.training.settings import Settings

CHECKPOINT_SECONDS = 30
CURVE_POINTS = 50
WARM_UP_STEPS = 40
FIXED_STATISTICS_FROM = 0.25
"""From this share of the run on, batch normalisation uses its running statistics.

A batch of a few scenes, packed or empty, has statistics that shift every count in it.
"""


def start_fabric() -> Fabric:
    """One device, a GPU if there is one, or the processes that `torchrun` started.

    bfloat16 is used only where the hardware has it.
    """
    if torch.cuda.is_available():
        accelerator, half = "cuda", torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        accelerator, half = "cpu", torch.cpu._is_avx512_bf16_supported()
    devices = int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    processes = int(os.environ.get("WORLD_SIZE", 1))
    logging.getLogger("lightning_fabric").setLevel(logging.WARNING)
    fabric = Fabric(
        accelerator=accelerator,
        devices=devices,
        num_nodes=max(1, processes // devices),
        strategy="ddp" if processes > 1 else "auto",
        precision="bf16-mixed" if half else "32-true",
    )
    if processes > 1:
        fabric.launch()
    return fabric


def _share_done(progress: Progress, settings: Settings) -> float:
    by_steps = progress.step / settings.steps if settings.steps else 0
    by_time = progress.seconds / 60 / settings.minutes if settings.minutes else 0
    return max(by_steps, by_time)


@torch.no_grad()
def _follow(average: nn.Module, network: nn.Module, step: int) -> None:
    """Move the averaged weights on; they span about the last 3% of the run so far."""
    rate = min(1, 30 / step)
    for mean, value in zip(
        average.state_dict().values(), network.state_dict().values(), strict=True
    ):
        if mean.is_floating_point():
            mean.lerp_(value, rate)


def fit(
    fabric: Fabric,
    network: ZoomNet,
    sampler: Sampler,
    settings: Settings,
    checkpoint: Path,
    run: str,
    report: Callable[[float], None],
) -> tuple[ZoomNet, Progress]:
    """Train until the budget is spent, resuming from `checkpoint` if it exists.

    Calls `report` with the share done after each step. Returns the averaged network, on the CPU.
    """
    network.to(fabric.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    average = copy.deepcopy(network)
    use_winograd(network)
    norms = [layer for layer in network.modules() if isinstance(layer, nn.BatchNorm2d)]
    for layer in norms:
        layer.momentum = 0.02
    optimisers = optimisers_for(network, settings.learning_rate)
    networks = {"network": network, "average": average}
    progress = Progress(run=run)
    if checkpoint.exists():
        progress = load_checkpoint(checkpoint, run, networks, optimisers)
    model = fabric.setup_module(network.train())

    losses: list[float] = []
    saved = time.monotonic()
    while (done := _share_done(progress, settings)) < 1:
        started = time.monotonic()
        if done >= FIXED_STATISTICS_FROM:
            for layer in norms:
                layer.eval()
        rate = min((progress.step + 1) / WARM_UP_STEPS, 1) * (1 - done) * settings.learning_rate
        pixels, density, log_size = (
            fabric.to_device(torch.from_numpy(part))
            for part in sampler.batch(progress.step, fabric.global_rank)
        )
        terms = zoom_loss(model(pixels), density, log_size)
        loss = torch.stack(list(terms.values())).sum()
        network.zero_grad()
        fabric.backward(loss)
        if not nn.utils.clip_grad_norm_(network.parameters(), 5).isfinite():
            raise TrainingError(
                f"the loss stopped being a number at step {progress.step + 1}; "
                f"try a learning_rate below {settings.learning_rate:g}"
            )
        for optimiser in optimisers:
            for group in optimiser.param_groups:
                group["lr"] = rate
            optimiser.step()
        progress.step += 1
        _follow(average, network, progress.step)
        losses.append(terms["density"].item())
        # All processes go by the first one's clock, so that they stop at the same step.
        progress.seconds += fabric.broadcast(time.monotonic() - started)
        finished = _share_done(progress, settings)
        if int(finished * CURVE_POINTS) > int(done * CURVE_POINTS):
            progress.losses.append((progress.step, sum(losses) / len(losses)))
            losses.clear()
        if fabric.is_global_zero:
            if finished >= 1 or time.monotonic() - saved > CHECKPOINT_SECONDS:
                save_checkpoint(checkpoint, progress, networks, optimisers)
                saved = time.monotonic()
            report(min(finished, 1))
    return average.cpu().eval(), progress
