"""A JSON object whose lists need not fit in memory."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from scalecount.outputs.spool import Spool


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    """A value that is a `Spool` becomes a list, with a line for each record."""
    with path.open("w", encoding="utf-8") as file:
        for at, (key, value) in enumerate(content.items()):
            file.write(f"{', ' if at else '{'}{json.dumps(key)}: ")
            if isinstance(value, Spool):
                file.write("[")
                file.writelines(f"{',' * bool(n)}\n{json.dumps(x)}" for n, x in enumerate(value))
                file.write("\n]")
            else:
                json.dump(value, file)
        file.write("}\n")
