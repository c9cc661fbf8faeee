"""What the options of networks and algorithms are made of."""

from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field


def _power_of_two(width: int) -> int:
    if width & (width - 1):
        raise ValueError("it must be a power of two")
    return width


Width = Annotated[int, Field(ge=32, le=2048), AfterValidator(_power_of_two)]


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
