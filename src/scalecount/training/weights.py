"""A network's first weights, and its weights in a model folder."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import timm
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from scalecount.counting.card import WEIGHTS
from scalecount.errors import ModelError, TrainingError, UsageError, one_line
from scalecount.networks.network import Network
from scalecount.networks.registry import NETWORKS
from scalecount.training.settings import Settings

_BACKBONES = "resnet18, resnet50, vgg16, vgg16_bn, vgg19, hrnet_w48 or vit_base_patch16_224"


@contextmanager
def _trying_backbone(settings: Settings) -> Iterator[None]:
    try:
        yield
    except (ValueError, RuntimeError, AssertionError, IndexError) as error:
        raise UsageError(
            f"the trunk '{settings.trunk}' does not suit {settings.network}: {one_line(error)}"
        ) from error


def build_network(settings: Settings, pretrained: bool = False) -> Network:
    """The network of planned settings, with random weights or with a pretrained backbone."""
    kind, trunk = NETWORKS[settings.network], settings.trunk
    if kind.network.HAS_BACKBONE and (":" in trunk or not timm.is_model(trunk)):
        raise UsageError(f"unknown trunk '{trunk}'; choose a timm model such as {_BACKBONES}")
    torch.manual_seed(settings.seed)
    with _trying_backbone(settings):
        build: Callable[..., Network] = kind.network
        return build(trunk, pretrained, kind.options(**settings.network_options))


def tried_network(settings: Settings) -> Network:
    """With random weights. Some backbones can be built, but take one size, or put channels last."""
    network = build_network(settings)
    with _trying_backbone(settings), torch.no_grad():
        network.eval().decode(network.encode(torch.zeros(1, 3, settings.crop, settings.crop)))
    return network


def first_network(settings: Settings, start: Path | None) -> Network:
    """A network with the weights of the model folder `start`, else ImageNet's or random ones."""
    network = tried_network(settings)
    if start:
        try:
            network.load_state_dict(load_file(start / WEIGHTS))
        except (OSError, SafetensorError, RuntimeError) as error:
            raise ModelError(
                f"{start / WEIGHTS}: missing, damaged or of another network"
            ) from error
    elif settings.pretrained:
        try:
            network = build_network(settings, pretrained=True)
        except Exception as error:  # The hub's errors come from whichever HTTP client it uses.
            raise TrainingError(
                f"the ImageNet weights of '{settings.trunk}' could not be downloaded; go online, "
                "start from a model with --from, or set pretrained = false in a --config file"
            ) from error
    if start or settings.pretrained:
        network.freeze_stem()
    return network


def save_weights(network: Network, path: Path) -> None:
    """Filters in half precision, which halves the file; statistics and biases in full."""
    state = network.state_dict()
    halved = {k: (v.half() if v.ndim == 4 else v).contiguous() for k, v in state.items()}
    path.write_bytes(save(halved))
