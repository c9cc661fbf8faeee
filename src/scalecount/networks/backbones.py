"""timm's models as feature extractors."""

from collections.abc import Sequence
from typing import Any

import timm
import torch
from timm.models import FeatureListNet
from torch import Tensor, nn
from torch.nn import functional as F

from scalecount.networks.network import Edit


def make_backbone(name: str, pretrained: bool, strides: Sequence[int]) -> nn.Module:
    """The model up to its deepest stage at each of `strides`; ValueError if it lacks one."""
    with torch.device("meta"):
        reductions = strides_of(timm.create_model(name, features_only=True))
    deepest = {stride: index for index, stride in enumerate(reductions)}
    if missing := set(strides) - deepest.keys():
        raise ValueError(f"it has no stage at stride {min(missing)}")
    indices = tuple(deepest[stride] for stride in strides)
    return timm.create_model(name, pretrained=pretrained, features_only=True, out_indices=indices)


def four_stage_backbone(name: str, pretrained: bool) -> nn.Module:
    """With stages at strides 4, 8, 16 and 32. An HRNet's are its parallel branches."""
    if name.startswith("hrnet"):
        stages = {"feature_location": "", "out_indices": (1, 2, 3, 4)}
        return timm.create_model(name, pretrained, features_only=True, **stages)  # type: ignore[arg-type]
    return make_backbone(name, pretrained, (4, 8, 16, 32))


def strides_of(backbone: Any) -> list[int]:
    return list(backbone.feature_info.reduction())


def channels_of(backbone: Any) -> list[int]:
    return list(backbone.feature_info.channels())


def run_stages(backbone: nn.Module, images: Tensor, edit: Edit) -> list[Tensor]:
    """The backbone's stages. Where they follow one another, later ones see the edits."""
    if not isinstance(backbone, FeatureListNet):
        return [edit(stage, features) for stage, features in enumerate(backbone(images))]
    stages: list[Tensor] = []
    for name, layer in backbone.items():
        images = layer(images)
        if name in backbone.return_layers:
            stages.append(images := edit(len(stages), images))
    return stages


def enlarged(features: Tensor, times: int = 2) -> Tensor:
    return F.interpolate(features, scale_factor=float(times), mode="bilinear")
