"""Reading a versioned JSON file that a user has kept."""

from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from scalecount.errors import ScalecountError, first_problem

Content = TypeVar("Content", bound=BaseModel)


class _Version(BaseModel):
    format_version: int = 1


def read_stored(path: Path, schema: type[Content], fault: type[ScalecountError]) -> Content:
    """The default of the schema's `format_version` is the latest that this release knows."""
    try:
        text = path.read_text("utf-8-sig")
        latest = schema.model_fields["format_version"].default
        if _Version.model_validate_json(text).format_version > latest:
            raise fault(f"{path}: written by a later release; upgrade scalecount")
        return schema.model_validate_json(text)
    except ValidationError as error:
        problem = first_problem(error)
        if "recursion limit" in problem:
            problem = "its JSON is nested too deeply"
        raise fault(f"{path}: {problem}") from error
    except (OSError, UnicodeError) as error:
        raise fault(f"{path}: cannot be read: {error}") from error
