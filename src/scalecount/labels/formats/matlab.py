"""The `.mat` files of ShanghaiTech, SHRGBD, UCF-QNRF, NWPU-Crowd and RSOC's buildings."""

import re
from collections.abc import Iterator

import numpy as np

from scalecount.labels.format import Entry, Format, LabelFile
from scalecount.labels.labelled import Mark

_KEYS = ("image_info", "annPoints", "center", "point", "bbox")


def _read(file: LabelFile) -> Iterator[Entry]:
    from scipy.io import loadmat

    try:
        content = loadmat(file.path, variable_names=_KEYS)
    except Exception as error:  # A damaged file can raise nearly anything in SciPy's parser.
        raise ValueError("it is damaged, or from MATLAB 7.3 or later") from error
    key = next((key for key in _KEYS if key in content), None)
    if key is None:
        raise ValueError(f"it has none of the variables {', '.join(_KEYS)}")
    table = content[key]
    # Cells and structs wrap the table; it is always their first item.
    while table.dtype.kind in "OV" and table.size:
        table = table.flat[0][0] if table.dtype.names else table.flat[0]
    rows = table.astype(np.float64).tolist() if table.size else []
    marks = [Mark.box(*row[:4]) if key == "bbox" else Mark(row[0], row[1]) for row in rows]
    stem = re.sub(r"^(GT|BBOX)_|_ann$", "", file.path.stem)
    yield Entry(file.own_image(stems=[stem, f"IMG_{stem}"]), marks)


MATLAB = Format("mat", (".mat",), lambda file: True, _read)
