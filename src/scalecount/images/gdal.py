"""Opening files through GDAL, with its failures as our errors."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import rasterio
from rasterio.errors import CRSError, NotGeoreferencedWarning, RasterioError
from rasterio.io import DatasetReader

from scalecount.errors import InputError, one_line


@contextmanager
def reading(name: Path | str) -> Iterator[None]:
    try:
        yield
    except UnicodeEncodeError as error:
        raise InputError(f"{name}: GDAL cannot open a path that is not UTF-8; rename it") from error
    except (RasterioError, CRSError, UnicodeDecodeError) as error:
        cause = one_line(error.__cause__ or error)
        raise InputError(f"{name}: damaged or truncated ({cause})") from error


def open_dataset(path: Path, driver: str, part: str | None = None) -> DatasetReader:
    """Open the file, or the `part` of it that GDAL knows by that name, with one driver only."""
    with reading(path), warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning):
        dataset = rasterio.open(part or path.absolute(), driver=driver)
        if dataset.tags(ns="OVERVIEWS"):
            raise InputError(f"{path}: points at another file for its overviews, which is refused")
    return dataset
