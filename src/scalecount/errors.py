"""Errors that a user can mend, and the warning class."""

from collections.abc import Sequence
from typing import Any, Protocol


class ScalecountWarning(UserWarning):
    """Something was assumed or skipped, and the work went on."""


class ScalecountError(Exception):
    """Base of every error whose message tells the user what to change."""


class InputError(ScalecountError):
    """An image cannot be read."""


class LabelError(ScalecountError):
    """A dataset, label or zone file cannot be read."""


class NoLabelsError(LabelError):
    """A folder holds images, but nothing that looks like labels."""


class ZonesMissedError(LabelError):
    """An image lies outside every zone."""


class ModelError(ScalecountError):
    """A model is missing, damaged or from a later release."""


class OutputError(ScalecountError):
    """A result cannot be written."""


class TrainingError(ScalecountError):
    """Training cannot start or go on."""


class UsageError(ScalecountError):
    """An option has a value that makes no sense."""


def one_line(error: BaseException) -> str:
    """Another library's message, to quote in one of ours."""
    return " ".join(str(error).split())


def with_type(error: BaseException) -> str:
    """For an error that nobody expected, whose message alone may say little."""
    return f"{type(error).__name__}: {one_line(error)}"


class _Invalid(Protocol):
    def errors(self) -> Sequence[Any]: ...


def first_problem(error: _Invalid) -> str:
    """One line on the first fault that pydantic found."""
    problem = error.errors()[0]
    return ": ".join(filter(None, [".".join(map(str, problem["loc"])), problem["msg"]]))
