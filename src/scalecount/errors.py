"""Errors that a user can mend, and the warning class."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class ScalecountWarning(UserWarning):
    """Something was assumed or skipped, and the work went on."""


class ScalecountError(Exception):
    """Base of every error whose message tells the user what to change."""


class InputError(ScalecountError):
    """An image cannot be read."""


class LabelError(ScalecountError):
    """A dataset, label or zone file cannot be read."""


class ModelError(ScalecountError):
    """A model is missing, damaged or from a later release."""


class OutputError(ScalecountError):
    """A result cannot be written."""


class TrainingError(ScalecountError):
    """Training cannot start or go on."""


class UsageError(ScalecountError):
    """An option has a value that makes no sense."""


def first_problem(error: "ValidationError") -> str:
    """One line on the first thing wrong with a validated file."""
    problem = error.errors()[0]
    return ": ".join(filter(None, [".".join(map(str, problem["loc"])), problem["msg"]]))
