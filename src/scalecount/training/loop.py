"""The optimisation loop, on Lightning Fabric."""

import copy
import logging
import math
import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from lightning_fabric import Fabric
from lightning_fabric.plugins.environments.lightning import LightningEnvironment
from lightning_fabric.plugins.environments.torchelastic import TorchElasticEnvironment
from lightning_fabric.strategies.ddp import DDPStrategy
from torch import nn
from torch.optim.swa_utils import get_ema_multi_avg_fn

from scalecount.counting.predictor import allowed_cores
from scalecount.errors import TrainingError
from scalecount.networks.devices import to_device
from scalecount.networks.layers.winograd import use_winograd
from scalecount.networks.network import Batch, Network
from scalecount.training.algorithms.erm import Erm
from scalecount.training.checkpoint import Progress, load_checkpoint, save_checkpoint
from scalecount.training.loader import crops_from
from scalecount.training.optimiser import WARM_UP_STEPS, optimisers_for, rate_share, take_step
from scalecount.training.sampler import Sampler
from scalecount.training.settings import Settings

CHECKPOINT_SECONDS = 30
CURVE_POINTS = 50
LONGEST_GRADIENT = 5
FIXED_STATISTICS_FROM = 0.25
"""From this share of the run on, batch normalisation uses its running statistics.

A batch of a few samples, packed or empty, has statistics that shift every count in it.
"""


@contextmanager
def torch_threads(threads: int | None) -> Iterator[None]:
    """By default, torch's own choice, within the cores that the process may use."""
    before = torch.get_num_threads()
    torch.set_num_threads(threads or min(before, allowed_cores() or before))
    try:
        yield
    finally:
        torch.set_num_threads(before)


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
    # Left to guess, Fabric takes a scheduler's variables, such as SLURM's, for a launch of its own.
    launcher = TorchElasticEnvironment if TorchElasticEnvironment.detect() else LightningEnvironment
    fabric = Fabric(
        accelerator=accelerator,
        devices=devices,
        plugins=[launcher()],
        num_nodes=max(1, processes // devices),
        strategy=DDPStrategy(find_unused_parameters=True) if processes > 1 else "auto",
        precision="bf16-mixed" if half else "32-true",
    )
    if processes > 1:
        fabric.launch()
    return fabric


@dataclass(frozen=True)
class Run:
    """What one training run works with."""

    fabric: Fabric
    settings: Settings
    samplers: Sequence[Sampler]
    """One for each domain."""
    steps: int | None
    """The budget, unless that is in minutes."""
    validation_error: Callable[[Network], float]
    checkpoint: Path
    digest: str

    def share_done(self, progress: Progress) -> float:
        if self.steps:
            return progress.step / self.steps
        return progress.seconds / 60 / (self.settings.minutes or math.inf)

    def batches(self, network: Network, first: int) -> Iterator[list[Batch]]:
        """For each step from `first` on, a batch of each domain."""
        stream, workers = self.fabric.global_rank * len(self.samplers), self.settings.workers
        device = self.fabric.device
        for drawn in crops_from(first, self.samplers, stream, workers):
            if drawn[0].examples:
                network.use_examples(drawn[0].examples)
            yield [
                Batch(network.normalise(to_device(pixels, device, torch.uint8)), objects, paired)
                for pixels, objects, paired, _ in drawn
            ]


def _floats(network: nn.Module) -> list[torch.Tensor]:
    return [value for value in network.state_dict().values() if value.is_floating_point()]


def _steady_statistics(algorithm: Erm, step: int, done: float) -> None:
    """Average batch statistics over ever more steps, and fix them once they have settled."""
    settled = done >= FIXED_STATISTICS_FROM and step >= WARM_UP_STEPS
    for layer in algorithm.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.momentum = max(0.02, min(0.3, 4 / (step + 1)))
            if settled and not algorithm.NEEDS_BATCH_STATISTICS:
                layer.eval()


def _step(
    run: Run,
    algorithm: Erm,
    model: nn.Module,
    optimisers: Sequence[torch.optim.Optimizer],
    batches: Sequence[Batch],
    progress: Progress,
) -> float:
    """Change the weights once, and return the loss. `model` is Fabric's wrapper of `algorithm`."""
    settings, done = run.settings, run.share_done(progress)
    seeds = np.random.SeedSequence([settings.seed, run.fabric.global_rank, progress.step])
    torch.manual_seed(int(seeds.generate_state(1)[0]))
    if settings.stabilise:
        _steady_statistics(algorithm, progress.step, done)

    def backward() -> torch.Tensor:
        algorithm.zero_grad()
        run.fabric.backward(loss := model(batches, done))
        return loss

    try:
        loss = algorithm.find_gradient(backward).item()
    except torch.OutOfMemoryError as error:
        raise TrainingError("the GPU ran out of memory; try a smaller batch or crop") from error
    longest = LONGEST_GRADIENT if settings.stabilise else math.inf
    if not nn.utils.clip_grad_norm_(algorithm.parameters(), longest).isfinite():
        raise TrainingError(
            f"the loss stopped being a number at step {progress.step + 1}; "
            f"try a learning_rate below {settings.learning_rate:g}"
        )
    take_step(optimisers, rate_share(settings, progress.step, done))
    return loss


def fit(run: Run, algorithm: Erm, report: Callable[[float], None]) -> tuple[Network, Progress]:
    """Train until the budget is spent, resuming from the checkpoint if it exists.

    Calls `report` with the share done after each step. Returns the chosen network, on the CPU.
    """
    fabric, settings, network = run.fabric, run.settings, algorithm.network
    algorithm.to(fabric.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    chosen = average = copy.deepcopy(network).eval()
    networks = {"network": network, "average": average, "extras": algorithm.extras}
    if settings.select != "last":
        chosen = networks["best"] = copy.deepcopy(average)
    use_winograd(algorithm)
    optimisers = optimisers_for(algorithm, settings, algorithm.own_rates())
    progress = Progress(run=run.digest)
    if run.checkpoint.exists():
        progress = load_checkpoint(run.checkpoint, run.digest, networks, optimisers)
    model = fabric.setup_module(algorithm.train())

    losses: list[float] = []
    saved, loader = time.monotonic(), run.batches(network, progress.step)
    followed = _floats(average), _floats(network)
    while (before := run.share_done(progress)) < 1:
        started = time.monotonic()
        losses.append(_step(run, algorithm, model, optimisers, next(loader), progress))
        progress.step += 1
        # The average spans about the last 3% of the run so far.
        kept = max(0, 1 - 30 / progress.step) if settings.stabilise else 0
        get_ema_multi_avg_fn(kept)(*followed, progress.step)
        # All processes go by the first one's clock, so that they stop at the same step.
        progress.seconds += fabric.broadcast(time.monotonic() - started)
        done = min(run.share_done(progress), 1)
        if int(done * CURVE_POINTS) > int(before * CURVE_POINTS):
            progress.losses.append((progress.step, sum(losses) / len(losses)))
            losses.clear()
        if not fabric.is_global_zero:
            continue
        due = int(done * settings.checks) > int(before * settings.checks)
        if chosen is not average and due and done >= settings.checks_from:
            error = run.validation_error(average)
            progress.errors.append((progress.step, error))
            if progress.best is None or error < progress.best[1]:
                progress.best = progress.step, error
                chosen.load_state_dict(average.state_dict())
        if done == 1 or time.monotonic() - saved > CHECKPOINT_SECONDS:
            save_checkpoint(run.checkpoint, progress, networks, optimisers)
            saved = time.monotonic()
        report(done)
    return chosen.cpu(), progress
