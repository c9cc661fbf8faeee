"""The `network_options` of SI-INR and its baselines."""

from typing import Literal

from pydantic import Field

from scalecount.fewshot.patches import MOST_PATCHES
from scalecount.networks.options import Options, Width


class BayesianOptions(Options):
    sigma: float = Field(8, gt=0)
    background: float = Field(0.15, gt=0)
    """As a share of the crop's side."""
    count_weight: float = Field(0.1, ge=0)


class DensityOptions(BayesianOptions):
    loss: Literal["bayesian", "mse"] = "bayesian"
    mse_sigma: float = Field(15, gt=0)
    side: int = Field(0, ge=0, le=2048, multiple_of=64)
    """Unless 0, images are resized to the area of a square of this side, as for SI-INR."""


class BaselineOptions(DensityOptions):
    width: Width = 128


class SiInrOptions(BayesianOptions):
    side: int = Field(512, ge=0, le=2048, multiple_of=64)
    """The scaling operator gives images the area of a square of this side; 0 leaves them."""
    width: Width = 128
    backbone: Literal["steerable", "fourier", "none"] = "steerable"
    backbone_width: int = Field(8, ge=3, le=256)
    hpsm: bool = True
    inr: bool = True
    grid: int = Field(64, ge=2, le=512)
    """S_INR: the samples along 512 px."""


class EFreeNetOptions(Options):
    side: int = Field(256, ge=64, le=1024, multiple_of=32)


class SafeCountOptions(Options):
    width: Width = 32
    hidden: Width = 32
    blocks: int = Field(1, ge=1, le=8)
    examples: int = Field(3, ge=1, le=MOST_PATCHES)
    sigma: float = Field(5, gt=0)
    pool: Literal[1, 3] = 3
    """The side of an example's pooled features."""
    released_attention: bool = False
    """Scores are scaled by the whole width, not a head's, and the values are projected too.

    The registry turns it on. Weights whose card lacks it were trained without.
    """
    frozen: bool = False
    """Whether the backbone keeps its first weights."""
