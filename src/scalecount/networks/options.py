"""Each network's own settings."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from scalecount.fewshot.patches import MOST_PATCHES


def _power_of_two(width: int) -> int:
    if width & (width - 1):
        raise ValueError("it must be a power of two")
    return width


Width = Annotated[int, Field(ge=32, le=2048), AfterValidator(_power_of_two)]


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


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


class IimOptions(Options):
    largest_half: int = Field(25, ge=3)


class TrunkRateOptions(Options):
    trunk_rate: float | None = Field(None, gt=0)
    """The trunk's learning rate, if it differs from the rest's."""


class P2PNetOptions(TrunkRateOptions):
    width: Width = 64


class CltrOptions(TrunkRateOptions):
    width: Width = 64
    hidden: Width = 128
    layers: int = Field(2, ge=1, le=12)
    """Of the encoder, and of the decoder."""
    queries: int = Field(64, ge=1, le=2000)
    window: int = Field(128, ge=64, le=1024, multiple_of=64)
    """The side of the squares that it learns from and counts in."""
    stride: Literal[8, 16, 32] = 16


class PetOptions(TrunkRateOptions):
    width: Width = 64
    window: int = Field(128, ge=64, le=512, multiple_of=64)
    """The width of the largest windows of attention, in pixels."""


class SteererOptions(Options):
    width: Width = 32
    patch: int = Field(64, ge=32, le=2048)
    """The side of the squares that each choose a level."""


class SafeCountOptions(Options):
    width: Width = 32
    hidden: Width = 32
    blocks: int = Field(1, ge=1, le=8)
    examples: int = Field(3, ge=1, le=MOST_PATCHES)
    sigma: float = Field(5, gt=0)
    frozen: bool = False
    """Whether the trunk keeps its first weights."""
