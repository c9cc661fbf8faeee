"""A network's first weights, and its weights in a model folder."""

from pathlib import Path

import timm
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file

from scalecount.counting.card import WEIGHTS
from scalecount.errors import ModelError, TrainingError, UsageError
from scalecount.networks.zoomnet import ZoomNet
from scalecount.training.settings import Settings


def first_network(settings: Settings, start: Path | None) -> ZoomNet:
    """A network with the weights of the model folder `start`, else ImageNet's or random ones."""
    torch.manual_seed(settings.seed)
    if ":" in settings.trunk or not timm.is_model(settings.trunk):
        choices = ", ".join(timm.list_models("resnet[1-5][0-9]"))
        raise UsageError(f"unknown trunk '{settings.trunk}'; choose a timm model such as {choices}")
    try:
        network = ZoomNet(settings.trunk, pretrained=False)
    except (ValueError, RuntimeError, AssertionError, IndexError) as error:
        raise UsageError(f"the trunk '{settings.trunk}' does not suit zoomnet: {error}") from error
    if start:
        try:
            network.load_state_dict(load_file(start / WEIGHTS))
        except (OSError, SafetensorError, RuntimeError) as error:
            raise ModelError(
                f"{start / WEIGHTS}: missing, damaged or of another network"
            ) from error
    elif settings.pretrained:
        torch.manual_seed(settings.seed)
        try:
            network = ZoomNet(settings.trunk, pretrained=True)
        except Exception as error:  # The hub's errors come from whichever HTTP client it uses.
            raise TrainingError(
                f"the ImageNet weights of '{settings.trunk}' could not be downloaded; go online, "
                "or start from a bundled model with --from people"
            ) from error
    if start or settings.pretrained:
        network.freeze_stem()
    return network


def save_weights(network: ZoomNet, path: Path) -> None:
    """Filters in half precision, which halves the file; statistics and biases in full."""
    state = network.state_dict()
    save_file({k: (v.half() if v.ndim == 4 else v).contiguous() for k, v in state.items()}, path)
    path.chmod(0o644)
