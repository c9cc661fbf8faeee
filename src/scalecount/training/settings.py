"""Everything that shapes a training run."""

import tomllib
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from scalecount.errors import UsageError, first_problem

DEFAULT_MINUTES = 10


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    minutes: float | None = Field(None, gt=0)
    steps: int | None = Field(None, gt=0)
    seed: int = Field(0, ge=0, lt=2**32)
    network: Literal["zoomnet"] = "zoomnet"
    trunk: str = "resnet18.a1_in1k"
    pretrained: bool = True
    learning_rate: float = Field(1.5e-3, gt=0)
    pairs: int = Field(6, ge=1, le=512)
    crop: int = Field(192, ge=64, le=1024, multiple_of=64)
    working_size: float = Field(12, ge=4, le=128)
    negative_share: float = Field(0.07, ge=0, lt=1)
    object: str | None = Field(None, min_length=1)
    data: str | None = None
    terms: str = "not stated"
    limits: list[str] = []

    def for_optimising(self) -> dict[str, Any]:
        """Without the text that only goes on the card."""
        return self.model_dump(exclude={"object", "data", "terms", "limits"})


def read_settings(config: Path | None, **given: Any) -> Settings:
    """A TOML file's settings, under those `given` that are not None."""
    try:
        values = tomllib.loads(config.read_text("utf-8-sig")) if config else {}
    except (OSError, ValueError) as error:
        raise UsageError(f"{config}: {getattr(error, 'strerror', error)}") from error
    if unknown := values.keys() - Settings.model_fields.keys():
        choices = ", ".join(Settings.model_fields)
        raise UsageError(f"{config}: unknown setting '{min(unknown)}'; choose from {choices}")
    given = {key: value for key, value in given.items() if value is not None}
    if given.keys() & {"minutes", "steps"}:
        values |= {"minutes": None, "steps": None}
    values |= given
    if values.get("minutes") is None and values.get("steps") is None:
        values["minutes"] = DEFAULT_MINUTES
    try:
        settings = Settings(**values)
    except ValidationError as error:
        raise UsageError(first_problem(error)) from error
    if settings.minutes and settings.steps:
        raise UsageError("bound the run by minutes or by steps, not both")
    return settings
