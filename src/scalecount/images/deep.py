"""Decoding the pictures whose values Pillow would cut to bytes, or scale."""

import io
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFile, TiffImagePlugin


def _is_deep(image: ImageFile.ImageFile) -> bool:
    arguments = image.tile[0].args
    if image.format == "PNG":
        return not image.tell() and str(arguments) in ("RGB;16B", "RGBA;16B", "LA;16B")
    if image.format == "PPM":
        most = arguments[-1] if isinstance(arguments, tuple) else 0
        return image.mode != "F" and isinstance(most, int) and most > 255
    if isinstance(image, TiffImagePlugin.TiffImageFile):
        bits = image.tag_v2.get(TiffImagePlugin.BITSPERSAMPLE, ())
        return image.mode in ("RGB", "RGBA") and 16 in bits
    return False


def deep_values(image: Image.Image) -> tuple[NDArray[Any], Image.Image] | None:
    """The stored (H, W, bands) values, and a copy of the image to read its orientation from.

    None if Pillow gives those values itself, or has decoded the image already.
    """
    if not (isinstance(image, ImageFile.ImageFile) and image.tile and image.fp and _is_deep(image)):
        return None
    import cv2

    image.fp.seek(0)
    content = image.fp.read()
    copy = Image.open(io.BytesIO(content))
    if image.format == "PNG":  # Pillow names the damage, where libpng would print it.
        copy.load()
    page = image.tell()
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    try:
        stored = np.frombuffer(content, np.uint8)
        pages = cv2.imdecodemulti(stored, cv2.IMREAD_UNCHANGED, None, (page, page + 1))[1]
    except cv2.error as error:
        raise ValueError(error.err) from error
    if not pages:
        raise ValueError("its pixels cannot be decoded")
    values = np.atleast_3d(pages[0])
    count = values.shape[2]
    return values[..., [2, 1, 0, 3][:count]] if count > 2 else values, copy
