"""Knowing an image by its pixels. Stored files hold these digests, so the rule cannot change."""

import hashlib

import numpy as np

from scalecount.images.source import Source, read_zoomed

_MOST_DIGESTED = 25_000_000
"""Of a larger image, only the place on the map and a grid of small windows are digested."""


def image_digest(source: Source) -> str:
    """Tells an image from others, whether it comes as a file or as an array."""
    width, height = source.width, source.height
    digest, windows = hashlib.sha256(f"{width} {height}".encode()), [(0, 0, width, height)]
    if width * height > _MOST_DIGESTED:
        xs, ys = (np.linspace(0, side, 10, dtype=int)[1:-1].tolist() for side in (width, height))
        windows = [(x, y, x + 64, y + 64) for y in ys for x in xs]
        digest.update(repr(source.georeference and source.georeference.transform[:6]).encode())
    for window in windows:
        digest.update(read_zoomed(source, 1, window).data)
    return digest.hexdigest()[:32]
