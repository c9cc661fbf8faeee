"""Everything that shapes a training run. `planning` fills in what depends on the network."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError

from scalecount.errors import UsageError, first_problem

BUDGETS = ("minutes", "steps", "epochs")

Schema = TypeVar("Schema", bound=BaseModel)
Name = Annotated[str, StringConstraints(to_lower=True)]
Factor = Annotated[float, Field(ge=0.05, le=20)]


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    minutes: float | None = Field(None, gt=0)
    steps: int | None = Field(None, gt=0)
    epochs: float | None = Field(None, gt=0)
    seed: int = Field(0, ge=0, lt=2**32)

    network: Name = "zoomnet"
    network_options: dict[str, Any] = {}
    trunk: str = "resnet18.a1_in1k"
    pretrained: bool = True
    algorithm: Name | None = None
    algorithm_options: dict[str, Any] = {}

    optimiser: Literal["muon", "adam", "sgd"] = "muon"
    learning_rate: float = Field(1.5e-3, gt=0)
    weight_decay: float | None = Field(None, ge=0)
    schedule: Literal["linear", "constant", "polynomial", "cosine", "step"] = "linear"
    stabilise: bool = True
    select: Literal["last", "rmse", "f1"] = "last"
    checks: int = Field(10, ge=1)
    checks_from: float = Field(0, ge=0, le=1)

    batch: int = Field(12, ge=1, le=1024)
    crop: int = Field(192, ge=64, le=2048, multiple_of=64)
    augmentation: Literal["zoom", "plain"] = "plain"
    placement: Literal["random", "tiles"] = "random"
    working_size: float = Field(12, ge=4, le=128)
    rescale: tuple[Factor, Factor] = (1, 1)
    overhead: bool = False
    coarse_share: float = Field(0.2, ge=0, le=1)
    harsh_share: float = Field(0, ge=0, le=1)
    focus: float | None = Field(None, ge=0, le=1)
    negative_share: float = Field(0.07, ge=0, lt=1)
    workers: int = Field(0, ge=0, le=256, exclude=True)
    """It changes no result, so it is not recorded, and a run may resume with another."""

    object: str | None = Field(None, min_length=1)
    object_size_m: float | None = Field(None, gt=0)
    detail: float = Field(1, gt=0, le=2)
    data: str | None = None
    terms: str = "not stated"
    limits: list[str] = []

    def for_optimising(self) -> dict[str, Any]:
        """Without what only goes on the card."""
        for_card = {"object", "object_size_m", "detail", "data", "terms", "limits"}
        return self.model_dump(mode="json", exclude=for_card)


def checked(schema: type[Schema], values: Mapping[str, Any], what: str) -> Schema:
    """`values` as a `schema`, or an error that names the key and lists the choices."""
    if unknown := values.keys() - schema.model_fields.keys():
        choices = ", ".join(schema.model_fields)
        advice = f"choose from {choices}" if choices else "it has none"
        raise UsageError(f"unknown {what} '{min(unknown)}'; {advice}")
    try:
        return schema.model_validate(values)
    except ValidationError as error:
        raise UsageError(first_problem(error)) from error


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except RecursionError:
        raise UsageError(f"{path}: it is nested too deeply") from None
    except (OSError, ValueError) as error:
        raise UsageError(f"{path}: {getattr(error, 'strerror', error)}") from error


def overlaid(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Settings with `changes` made. Tables merge, and one kind of budget replaces another."""
    merged = {k: v for k, v in base.items() if k not in BUDGETS or not changes.keys() & BUDGETS}
    for key, value in changes.items():
        old = merged.get(key)
        merged[key] = old | value if isinstance(old, dict) and isinstance(value, dict) else value
    return merged


def settings_of(values: Mapping[str, Any]) -> Settings:
    settings = checked(Settings, values, "setting")
    if len(budgets := [key for key in BUDGETS if getattr(settings, key)]) > 1:
        raise UsageError(f"bound the run by {budgets[0]} or by {budgets[1]}, not both")
    return settings


def read_settings(config: Path | None, **given: Any) -> Settings:
    """A TOML file's settings, under those `given` that are not None."""
    given = {key: value for key, value in given.items() if value is not None}
    return settings_of(overlaid(read_toml(config) if config else {}, given))
