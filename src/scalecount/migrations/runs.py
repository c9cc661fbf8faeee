"""What earlier releases left in a model folder, and what their checkpoints' digests were of."""

from pathlib import Path
from typing import Any

from scalecount.migrations.patches import holds_pixels

# The settings, and each network's and algorithm's options, that the first checkpoints digested.
# Never add to these: a newer field counts only where it is not at its default.
ALWAYS_DIGESTED = {
    "settings": (
        "minutes steps epochs seed network network_options trunk pretrained algorithm "
        "algorithm_options optimiser learning_rate weight_decay schedule stabilise select "
        "checks checks_from batch crop augmentation working_size rescale overhead "
        "negative_share "
    ),
    "si-inr": "sigma background count_weight side width backbone backbone_width hpsm inr grid",
    "mcnn": "sigma background count_weight loss mse_sigma",
    "aspdnet": "sigma background count_weight loss mse_sigma width",
    "psgcnet": "sigma background count_weight loss mse_sigma width",
    "efreenet": "side",
    "iim": "largest_half",
    "coral": "weight",
    "dann": "weight reversal discriminator_rate",
    "mmd": "weight",
    "irm": "weight",
    "manifold-mixup": "alpha",
    "mixup-img": "alpha",
    "sam": "radius",
    "vrex": "weight",
    "sd": "weight",
    "sagnet": "weight",
    "irl-gaussian": "weight",
    "irl-mmd": "weight",
    "ib-irm": "weight irm_share",
    "ib-erm": "weight",
    "domaindrop": "weight chance dropped reversal consistency",
    "sagm": "radius alpha",
    "gam": "radius norm_radius gamma",
    "catto": "hook scaled invariance hook_weight perturbation noise feature anneal",
}


def earlier_options(network: str) -> dict[str, Any]:
    """What a network was trained with, if its card or its checkpoint's digest lacks these."""
    return {"released_attention": False} if network == "safecount" else {}


def with_earlier_defaults(settings: Any) -> Any:
    """Until release 0.4.2, no network changed the default of `placement`."""
    options = earlier_options(settings.network) | settings.network_options
    return settings.model_copy(update={"placement": settings.placement, "network_options": options})


def earlier_cards(model: Path) -> list[Path]:
    """The cards that a bundled model had before. An unfinished run's digest may be of one."""
    return sorted(model.glob("earlier/*.json"))


def pictures_inside(model: Path) -> list[Path]:
    """Until release 0.4.2, a model folder held its report, and SAFECount's training crops."""
    patterns = "report/worst-[0-9]-*.jpg", "report/learning-curve.png"
    pictures = [path for pattern in patterns for path in model.glob(pattern)]
    return [*pictures, model / "patches.npz"] if holds_pixels(model) else pictures
