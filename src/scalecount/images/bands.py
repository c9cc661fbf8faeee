"""Checking a user's choice of bands against an image."""

from collections.abc import Sequence

from scalecount.errors import InputError


def check_bands(bands: Sequence[int] | None, count: int, name: str) -> None:
    """`bands` are numbered from 1, and the image called `name` has `count` of them."""
    if bands and max(bands) > count:
        raise InputError(f"{name}: has no band {max(bands)}, only {count}")
