"""A run's state in one safetensors file, so that resuming never unpickles anything."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import nn

from scalecount.atomic import replacing
from scalecount.errors import TrainingError

FORMAT_VERSION = 2
CHECKPOINT = "checkpoint.safetensors"


class Progress(BaseModel):
    """How far a run has come."""

    format_version: int = FORMAT_VERSION
    run: str
    """A digest of the settings and data; only the same run may resume."""
    step: int = 0
    seconds: float = 0
    losses: list[tuple[int, float]] = []
    """Steps, each with the mean loss since the one before."""
    errors: list[tuple[int, float]] = []
    """The steps at which it was validated, each with the error."""
    best: tuple[int, float] | None = None
    """The step with the least validation error so far, and that error."""


def save_checkpoint(
    path: Path,
    progress: Progress,
    networks: Mapping[str, nn.Module],
    optimisers: Sequence[torch.optim.Optimizer],
) -> None:
    tensors = {
        f"{name}/{key}": value
        for name, network in networks.items()
        for key, value in network.state_dict().items()
    }
    for number, optimiser in enumerate(optimisers):
        for index, state in optimiser.state_dict()["state"].items():
            tensors |= {f"optimiser{number}/{index}/{key}": value for key, value in state.items()}
    with replacing(path) as scratch:
        plain = {key: value.detach().cpu().contiguous() for key, value in tensors.items()}
        scratch.write_bytes(save(plain, {"progress": progress.model_dump_json()}))


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        with safe_open(path, "pt") as file:
            yield file
    except (OSError, SafetensorError, ValidationError) as error:
        raise TrainingError(f"{path}: damaged checkpoint; delete it to start again") from error


def read_progress(path: Path) -> Progress:
    with _opened(path) as file:
        progress = Progress.model_validate_json((file.metadata() or {}).get("progress", ""))
    if progress.format_version > FORMAT_VERSION:
        raise TrainingError(f"{path}: written by a later release; upgrade scalecount")
    return progress.model_copy(update={"format_version": FORMAT_VERSION})


def load_checkpoint(
    path: Path,
    run: str,
    networks: Mapping[str, nn.Module],
    optimisers: Sequence[torch.optim.Optimizer],
) -> Progress:
    """Restore the networks and optimisers in place."""
    progress = read_progress(path)
    if progress.run != run:
        raise TrainingError(
            f"{path}: belongs to a run with other settings or data; repeat that run's command "
            "to resume it, or delete this file to start again"
        )
    with _opened(path) as file:
        tensors = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118

    def under(prefix: str) -> dict[str, torch.Tensor]:
        return {k.removeprefix(prefix): v for k, v in tensors.items() if k.startswith(prefix)}

    for name, network in networks.items():
        network.load_state_dict(under(f"{name}/"))
    for number, optimiser in enumerate(optimisers):
        saved = optimiser.state_dict()
        indices = [index for group in saved["param_groups"] for index in group["params"]]
        states = {index: under(f"optimiser{number}/{index}/") for index in indices}
        saved["state"] = {index: state for index, state in states.items() if state}
        optimiser.load_state_dict(saved)
    return progress
