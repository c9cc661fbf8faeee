"""The networks by name, each with the settings that suit it on a laptop."""

from typing import Any, NamedTuple

from scalecount.decoders import DECODERS
from scalecount.networks import options
from scalecount.networks.network import Network
from scalecount.networks.zoomnet import ZoomNet
from scalecount.papers.scalebench.networks.cltr import Cltr
from scalecount.papers.scalebench.networks.iim import Iim
from scalecount.papers.scalebench.networks.p2pnet import P2PNet
from scalecount.papers.scalebench.networks.pet import Pet
from scalecount.papers.scalebench.networks.steerer import Steerer
from scalecount.papers.si_inr.networks.aspdnet import AspdNet
from scalecount.papers.si_inr.networks.efreenet import EFreeNet
from scalecount.papers.si_inr.networks.mcnn import Mcnn
from scalecount.papers.si_inr.networks.psgcnet import PsgcNet
from scalecount.papers.si_inr.networks.safecount import SafeCount
from scalecount.papers.si_inr.networks.si_inr import SiInr


class Kind(NamedTuple):
    network: type[Network]
    """Built from a trunk's name, whether that is pretrained, and the options."""
    options: type[options.Options]
    defaults: dict[str, Any]

    @property
    def locates(self) -> bool:
        return DECODERS[self.network.DECODER].LOCATES


_DENSITY = {"crop": 256, "batch": 4, "learning_rate": 5e-4}
_LOCATOR: dict[str, Any] = {"crop": 128, "rescale": (0.8, 1.2)}

NETWORKS = {
    "zoomnet": Kind(ZoomNet, options.Options, {"augmentation": "zoom"}),
    "si-inr": Kind(SiInr, options.SiInrOptions, _DENSITY | {"crop": 192}),
    "mcnn": Kind(Mcnn, options.DensityOptions, _DENSITY),
    "aspdnet": Kind(AspdNet, options.BaselineOptions, _DENSITY),
    "psgcnet": Kind(PsgcNet, options.BaselineOptions, _DENSITY),
    "efreenet": Kind(EFreeNet, options.EFreeNetOptions, {"batch": 8, "learning_rate": 3e-4}),
    "safecount": Kind(SafeCount, options.SafeCountOptions, {"crop": 128, "batch": 6}),
    "iim": Kind(Iim, options.IimOptions, _LOCATOR | {"schedule": "polynomial"}),
    "p2pnet": Kind(P2PNet, options.P2PNetOptions, _LOCATOR | {"batch": 8}),
    "cltr": Kind(Cltr, options.CltrOptions, _LOCATOR | {"batch": 8}),
    "pet": Kind(Pet, options.PetOptions, _LOCATOR | {"batch": 6}),
    "steerer": Kind(Steerer, options.SteererOptions, _LOCATOR | {"batch": 8}),
}
