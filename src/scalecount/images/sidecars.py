"""The small files that GIS programs keep beside an image."""

import os
from pathlib import Path


def sidecars(path: Path) -> list[Path]:
    """Those that exist: a world file, a CRS, metadata, overviews or a mask."""
    stem, extension = os.path.splitext(path)
    short = extension[:2] + extension[-1:]
    # The world file of `a.jpg` is `a.jgw`, `a.jpgw` or `a.wld`.
    replacing = (f"{short}w", f"{extension}w", ".wld", ".prj")
    names = [stem + case(ending) for ending in replacing for case in (str.lower, str.upper)]
    names += [f"{path}{ending}" for ending in (".aux.xml", ".ovr", ".msk")]
    return [Path(name) for name in dict.fromkeys(names) if os.path.isfile(name)]
