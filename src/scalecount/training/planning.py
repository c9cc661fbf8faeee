"""Completing and checking a run's settings, now that its network and algorithm are known."""

from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np

from scalecount.counting.card import Card
from scalecount.decoders import decoder_for
from scalecount.errors import UsageError
from scalecount.fewshot.decoder import ExamplesDecoder
from scalecount.labels.sizes import object_sizes
from scalecount.migrations.runs import earlier_options
from scalecount.networks.registry import NETWORKS
from scalecount.training.algorithms.registry import ALGORITHMS
from scalecount.training.data import TrainingData
from scalecount.training.settings import BUDGETS, Settings, checked

DEFAULT_MINUTES = 10
WORKING_SIZES = 12, 18
"""Small objects are learnt at the first, so a crop holds many. Large ones have detail to show."""

Choice = TypeVar("Choice")


def _chosen(choices: Mapping[str, Choice], name: str, what: str) -> Choice:
    if name not in choices:
        raise UsageError(f"unknown {what} '{name}'; choose from {', '.join(choices)}")
    return choices[name]


def _inherited(settings: Settings, start: Card) -> Settings:
    """A model that is trained on keeps its network, backbone and options."""
    if decoder_for(start) is ExamplesDecoder:
        raise UsageError(
            "a model from examples cannot be trained on. Correct its counts with `scalecount "
            "serve`, or save them as labels with `count -o labels.json`; then train on those, "
            "without --from"
        )
    for key in {"network", "trunk"} & settings.model_fields_set:
        if (own := getattr(start, key)) != (asked := getattr(settings, key)):
            raise UsageError(f"the model to start from has the {key} {own}, not {asked}")
    stored = start.training.settings.get("network_options", {})
    options = earlier_options(start.network) | stored | settings.network_options
    update = {"network": start.network, "trunk": start.trunk, "network_options": options}
    return settings.model_copy(update=update)


def planned(settings: Settings, domains: int, start: Card | None = None) -> Settings:
    """`settings` with every default filled in, for a run on so many datasets."""
    settings = _inherited(settings, start) if start else settings
    kind = _chosen(NETWORKS, settings.network, "network")
    algorithm = _chosen(ALGORITHMS, settings.algorithm or "erm", "algorithm")
    if domains < algorithm.FEWEST_DOMAINS:
        raise UsageError(f"{settings.algorithm} compares domains, so give it two datasets or more")
    given = kind.defaults.get("network_options", {}) | settings.network_options
    options = checked(kind.options, given, f"option of {settings.network}")
    own = checked(algorithm.OPTIONS, settings.algorithm_options, "option of the algorithm")

    defaults: dict[str, Any] = kind.defaults | algorithm.DEFAULTS
    if not any(getattr(settings, key) for key in BUDGETS):
        defaults["minutes"] = DEFAULT_MINUTES
    if settings.algorithm:
        defaults["batch"] = 2 * max(1, defaults.get("batch", settings.batch) // (2 * domains))
    update = {key: value for key, value in defaults.items() if key not in settings.model_fields_set}
    update |= {"network_options": options.model_dump(), "algorithm_options": own.model_dump()}
    if not kind.network.HAS_BACKBONE:
        update |= {"trunk": "none", "pretrained": False}
    if crop := kind.network.fixed_crop(options):
        update["crop"] = crop
    settings = settings.model_copy(update=update)

    if settings.augmentation == "zoom" and settings.batch % 2:
        raise UsageError("the zoom augmentation draws pairs of crops, so batch must be even")
    if settings.batch == 1 and (settings.algorithm or not kind.locates):
        raise UsageError(f"{settings.algorithm or settings.network} needs a batch of two or more")
    needs_places = settings.augmentation == "zoom" or settings.overhead or settings.select == "f1"
    if not kind.locates and needs_places:
        raise UsageError(
            f"{settings.network} gives only a number: it cannot use the zoom augmentation, "
            "overhead, or select by f1"
        )
    return settings


def suited(settings: Settings, data: TrainingData, start: Card | None) -> Settings:
    """Planned `settings`, with those that follow from the labels, unless they were given."""
    if settings.augmentation != "zoom":
        return settings
    typical = np.median(np.concatenate([object_sizes(image) for image in data.images]))
    found = {
        "working_size": round(np.clip(typical / 2, *WORKING_SIZES)),
        "overhead": data.size_in_metres is not None or bool(start and start.overhead),
    }
    if start and decoder_for(start).SEARCHES_ZOOM:
        found["working_size"] = start.training.settings.get("working_size", found["working_size"])
    update = {key: value for key, value in found.items() if key not in settings.model_fields_set}
    return settings.model_copy(update=update)
