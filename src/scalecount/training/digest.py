"""The digest that tells a run from others, so that only the same run resumes a checkpoint."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel

from scalecount.migrations.runs import ALWAYS_DIGESTED
from scalecount.networks.registry import NETWORKS
from scalecount.training.algorithms.registry import ALGORITHMS
from scalecount.training.data import TrainingData
from scalecount.training.settings import Settings


def _digested(values: Mapping[str, Any], schema: type[BaseModel], owner: str) -> dict[str, Any]:
    always = ALWAYS_DIGESTED.get(owner, "").split()
    defaults = schema.model_construct().model_dump(mode="json")
    return {key: value for key, value in values.items() if key in always or value != defaults[key]}


def digested_options(settings: Settings) -> dict[str, dict[str, Any]]:
    """Planned settings' two tables of options, as they were before any gained a field."""
    network, algorithm = settings.network, settings.algorithm or "erm"
    return {
        key: _digested(getattr(settings, key), schema, owner)
        for key, schema, owner in (
            ("network_options", NETWORKS[network].options, network),
            ("algorithm_options", ALGORITHMS[algorithm].OPTIONS, algorithm),
        )
    }


def run_digest(settings: Settings, data: TrainingData, start_card: str | None) -> str:
    """Of planned settings, the labels, and the text of the card that the run starts from."""
    values = _digested(settings.for_optimising(), type(settings), "settings")
    parts = json.dumps(
        [values | digested_options(settings), data.digest(), start_card], sort_keys=True
    )
    return hashlib.sha256(parts.encode()).hexdigest()
