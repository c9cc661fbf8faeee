"""An image as if it had been saved at another resolution."""

from PIL import Image

from scalecount.errors import InputError
from scalecount.images.picture import MOST_PIXELS, Picture
from scalecount.images.source import Source, read_whole


def resized(source: Source, zoom: float, name: str) -> Source:
    """A real copy, so that detail which shrinking loses stays lost."""
    if zoom == 1:
        return source
    if source.width * source.height * zoom**2 > MOST_PIXELS:
        raise InputError(f"{name}: at zoom {zoom:g} it passes {MOST_PIXELS // 10**6} megapixels")
    place = source.georeference and source.georeference.zoomed(zoom)
    image = Image.fromarray(read_whole(source, zoom))
    return Picture(image, georeference=place, pixel_aspect=source.pixel_aspect)
