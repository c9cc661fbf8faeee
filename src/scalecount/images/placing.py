"""Reading where an image lies on the map."""

import warnings
from pathlib import Path

import numpy as np
from affine import Affine
from rasterio.crs import CRS
from rasterio.errors import CRSError
from rasterio.io import DatasetReader

from scalecount.errors import ScalecountWarning
from scalecount.georeference import Georeference
from scalecount.images.sidecars import sidecars


def _crs_beside(path: Path) -> CRS | None:
    """From the `.prj` file that often comes with a world file, and that GDAL does not read."""
    for file in sidecars(path):
        if file.suffix.lower() == ".prj":
            try:
                return CRS.from_wkt(file.read_text("utf-8-sig"))
            except (CRSError, OSError, UnicodeError):
                return None
    return None


def _upright_to_stored(orientation: int, width: int, height: int) -> Affine:
    """For an EXIF orientation and the stored size. A world file describes the stored pixels."""
    return {
        2: Affine(-1, 0, width, 0, 1, 0),
        3: Affine(-1, 0, width, 0, -1, height),
        4: Affine(1, 0, 0, 0, -1, height),
        5: Affine(0, 1, 0, 1, 0, 0),
        6: Affine(0, 1, 0, -1, 0, height),
        7: Affine(0, -1, width, -1, 0, height),
        8: Affine(0, -1, width, 1, 0, 0),
    }.get(orientation, Affine.identity())


def read_georeference(
    dataset: DatasetReader, name: str, orientation: int = 1
) -> Georeference | None:
    """None, with a warning, if the dataset's position is there but cannot be used."""
    has_transform = not (dataset.transform.is_identity or dataset.transform.is_degenerate)
    controls, crs = ([], None) if has_transform else dataset.gcps
    if not has_transform and not controls:
        return None
    crs = crs or dataset.crs or _crs_beside(Path(name))
    to_stored = _upright_to_stored(orientation, dataset.width, dataset.height)
    x, y = ~to_stored @ (dataset.width / 2, dataset.height / 2)
    northings = [point.y for point in controls] or dataset.bounds[1::2]
    if not crs:
        problem = "it has a position but no CRS, so it is not placed on the map; add a .prj file"
    elif crs.is_geographic and max(map(abs, northings)) > 100:
        problem = "its CRS is in degrees but its position is not, so both are ignored"
    elif has_transform:
        return Georeference(crs, dataset.transform @ to_stored, (x, y))
    else:
        pixels = np.array([~to_stored @ (point.col, point.row) for point in controls])
        places = np.array([(point.x, point.y) for point in controls])
        are_numbers = np.isfinite([pixels, places]).all()
        if are_numbers and (place := Georeference.fitted(crs, pixels, places, (2 * x, 2 * y))):
            return place
        problem = "it is not placed on the map, which takes three control points not in one line"
    warnings.warn(f"{name}: {problem}", ScalecountWarning, stacklevel=2)
    return None
