"""The `network_options` of ScaleBench's locators."""

from typing import Literal

from pydantic import Field

from scalecount.networks.options import Options, Width


class IimOptions(Options):
    largest_half: int = Field(25, ge=3)


class BackboneRateOptions(Options):
    trunk_rate: float | None = Field(None, gt=0)
    """The backbone's learning rate, if it differs from the rest's."""


class P2PNetOptions(BackboneRateOptions):
    width: Width = 64


class CltrOptions(BackboneRateOptions):
    width: Width = 64
    hidden: Width = 128
    layers: int = Field(2, ge=1, le=12)
    """Of the encoder, and of the decoder."""
    queries: int = Field(64, ge=1, le=2000)
    window: int = Field(128, ge=64, le=1024, multiple_of=64)
    """The side of the squares that it learns from and counts in."""
    stride: Literal[8, 16, 32] = 16


class PetOptions(BackboneRateOptions):
    width: Width = 64
    window: int = Field(128, ge=64, le=512, multiple_of=64)
    """The width of the largest windows of attention, in pixels."""
    dense_window: Literal[16, 32, 64] | None = None
    """That of the dense queries' windows. By default, a quarter of `window`."""


class SteererOptions(Options):
    width: Width = 32
    patch: int = Field(64, ge=32, le=2048)
    """The side of the squares that each choose a level."""
