"""The networks by name, each with what it puts out and the settings that suit it on a laptop."""

from collections.abc import Callable
from typing import Any, NamedTuple

from scalecount.counting.card import Output
from scalecount.networks import options
from scalecount.networks.aspdnet import AspdNet
from scalecount.networks.efreenet import EFreeNet
from scalecount.networks.iim import Iim
from scalecount.networks.mcnn import Mcnn
from scalecount.networks.network import Network
from scalecount.networks.psgcnet import PsgcNet
from scalecount.networks.si_inr import SiInr
from scalecount.networks.zoomnet import ZoomNet


class Kind(NamedTuple):
    build: Callable[[str, bool, Any], Network]
    """From a trunk's name, whether that is pretrained, and the options."""
    options: type[options.Options]
    output: Output
    defaults: dict[str, Any]


_DENSITY = {"crop": 256, "batch": 4, "learning_rate": 5e-4}

NETWORKS = {
    "zoomnet": Kind(ZoomNet, options.Options, "density", {"augmentation": "zoom"}),
    "si-inr": Kind(SiInr, options.SiInrOptions, "field", _DENSITY | {"crop": 192}),
    "mcnn": Kind(Mcnn, options.DensityOptions, "density", _DENSITY),
    "aspdnet": Kind(AspdNet, options.BaselineOptions, "density", _DENSITY),
    "psgcnet": Kind(PsgcNet, options.BaselineOptions, "density", _DENSITY),
    "efreenet": Kind(
        EFreeNet, options.EFreeNetOptions, "number", {"batch": 8, "learning_rate": 3e-4}
    ),
    "iim": Kind(
        Iim,
        options.IimOptions,
        "mask",
        {"crop": 128, "rescale": (0.8, 1.2), "schedule": "polynomial"},
    ),
}
