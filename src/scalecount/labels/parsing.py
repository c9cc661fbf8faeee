"""Text, JSON, XML and YAML from a file, or an error that says in one line what is wrong."""

import json
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import yaml

from scalecount.errors import LabelError, one_line

_MOST_ALIASED_VALUES = 100_000


def too_deep(path: Path) -> LabelError:
    return LabelError(f"{path}: is nested too deeply to be read")


def read_text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except UnicodeError as error:
        raise LabelError(f"{path}: not UTF-8 text; save it as UTF-8") from error
    except OSError as error:
        raise LabelError(f"{path}: cannot be read: {error.strerror}") from error


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise LabelError(f"{path}, line {error.lineno}: not JSON: {error.msg}") from error
    except ValueError as error:
        raise LabelError(f"{path}: holds a number that is too long") from error
    except RecursionError as error:
        raise too_deep(path) from error


def read_xml(path: Path) -> ElementTree.Element:
    try:
        return ElementTree.fromstring(path.read_bytes().lstrip())
    except ElementTree.ParseError as error:
        raise LabelError(f"{path}: not XML: {error}") from error
    except (ValueError, LookupError) as error:
        raise LabelError(
            f"{path}: its encoding cannot be read ({error}); save it as UTF-8, and say so in its "
            "first line"
        ) from error


def _has_more_values(root: yaml.Node | None, limit: int) -> bool:
    """Whether a document has more than `limit` values once its aliases are written out."""
    pending, seen = [root], 0
    while pending and seen + len(pending) <= limit:
        node, seen = pending.pop(), seen + 1
        if isinstance(node, yaml.SequenceNode):
            pending += node.value
        elif isinstance(node, yaml.MappingNode):
            pending += [part for pair in node.value for part in pair]
    return bool(pending)


def read_yaml(path: Path) -> Any:
    text = read_text(path)
    try:
        if _has_more_values(yaml.compose(text, yaml.SafeLoader), len(text) + _MOST_ALIASED_VALUES):
            raise LabelError(f"{path}: its aliases expand to too many values")
        return yaml.safe_load(text)
    except RecursionError as error:
        raise too_deep(path) from error
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise LabelError(f"{path}{line}: not YAML: {error.problem}") from error
    except (yaml.YAMLError, ValueError, LookupError, AttributeError) as error:
        # PyYAML lets Python's own errors through for a value that does not fit its tag.
        raise LabelError(f"{path}: not YAML: {one_line(error)}") from error
