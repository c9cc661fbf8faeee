"""What a microscope's metadata, such as ImageJ's or OME's, says of a TIFF's directories."""

import logging
import math
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from tifffile import TiffFile, TiffPageSeries, xml2dict

# It logs each oddity of a file's metadata, which Python would print.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


class Stack(NamedTuple):
    """The directories that show one stage position."""

    directories: NDArray[np.intp]
    """Numbered from 0, with an axis for each of `axes`; -1 for one that the file lacks."""
    axes: str
    """Such as T for time, Z for depth and C for channels."""
    channel_names: tuple[str, ...] = ()

    @property
    def is_sequence(self) -> bool:
        return any(axis in "TZ" and size > 1 for axis, size in self._sizes.items())

    @property
    def _sizes(self) -> dict[str, int]:
        return dict(zip(self.axes, self.directories.shape, strict=True))

    def channel_groups(self) -> list[tuple[int, ...]]:
        """The directories that differ only in their channel."""
        if "C" not in self.axes:
            return []
        by_channel = np.moveaxis(self.directories, self.axes.index("C"), -1)
        return list(map(tuple, by_channel.reshape(-1, self._sizes["C"]).tolist()))


def _of_series(series: TiffPageSeries) -> Stack:
    count = len(series.axes) - len(series.keyframe.axes)
    directories = np.full(series.shape[:count], -1, np.intp)
    if series.dataoffset is not None and not series.is_truncated:  # They follow one another.
        directories.flat[:] = series.keyframe.index + np.arange(directories.size)
    else:
        directories.flat[: len(series)] = [-1 if page is None else page.index for page in series]
    return Stack(directories, series.axes[:count])


def ome_pixels(file: TiffFile) -> list[dict[str, Any]]:
    """What OME's metadata says of each image."""
    images = xml2dict(file.ome_metadata or "")["OME"]["Image"]
    return [image["Pixels"] for image in (images if isinstance(images, list) else [images])]


def _channel_names(file: TiffFile) -> tuple[str, ...]:
    channels = ome_pixels(file)[0].get("Channel") if file.is_ome else None
    return (
        tuple(str(each.get("Name", "")) for each in channels) if isinstance(channels, list) else ()
    )


def _part_of_ome(file: TiffFile) -> list[Stack]:
    """For one file of an OME set, which holds a run of the planes that its metadata lists."""
    pixels = ome_pixels(file)[0]
    axes = pixels["DimensionOrder"][:1:-1]
    sizes = [pixels[f"Size{axis}"] for axis in axes]
    for split in range(len(axes)):  # A set is split between files along some of its axes.
        for kept in ([0, 1, 2][split:], [at for at in range(3) if at != split]):
            shape = [sizes[at] for at in kept]
            if math.prod(shape) == len(file.pages):
                directories = np.arange(len(file.pages)).reshape(shape)
                return [Stack(directories, "".join(axes[at] for at in kept))]
    return []


def read_stacks(path: Path) -> list[Stack]:
    """Empty where the metadata is missing or does not fit the file. No other file is opened."""
    try:
        with TiffFile(path, _multifile=False) as file:
            if not file.flags - {"uniform", "geotiff", "gdal"}:
                return []
            if file.is_ome and file.series[0].kind in ("generic", "uniform"):
                return _part_of_ome(file)
            names = _channel_names(file)
            return [_of_series(series)._replace(channel_names=names) for series in file.series]
    except Exception:  # tifffile raises many kinds. GDAL reports a file that is damaged.
        return []
