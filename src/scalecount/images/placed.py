"""A photo with the place on the map that a survey has found for it."""

from scalecount.georeference import Georeference
from scalecount.images.source import Source


class PlacedPhoto:
    def __init__(self, source: Source, georeference: Georeference) -> None:
        self.width, self.height, self.pixel_aspect = (
            source.width,
            source.height,
            source.pixel_aspect,
        )
        self.holds, self.read, self.georeference = source.holds, source.read, georeference
