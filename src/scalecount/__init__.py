"""Count and locate things in images at any scale."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from scalecount.errors import ScalecountError, ScalecountWarning

if TYPE_CHECKING:
    from scalecount.counter import Counter
    from scalecount.evaluation.scoring import evaluate
    from scalecount.loading import count, from_examples, load
    from scalecount.result import Result
    from scalecount.survey.audit import Audit
    from scalecount.survey.survey import Survey
    from scalecount.training.entry import train

__version__ = "0.5.0"
__all__ = [
    "Audit",
    "Counter",
    "Result",
    "ScalecountError",
    "ScalecountWarning",
    "Survey",
    "count",
    "evaluate",
    "from_examples",
    "load",
    "train",
]

# These libraries read their switch when they are imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

# Imported on first use, so that `--help` starts at once.
_HOMES = {
    "Counter": "counter",
    "count": "loading",
    "from_examples": "loading",
    "load": "loading",
    "Result": "result",
    "Survey": "survey.survey",
    "Audit": "survey.audit",
    "evaluate": "evaluation.scoring",
    "train": "training.entry",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'scalecount' has no attribute {name!r}")
    return getattr(import_module(f"scalecount.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
