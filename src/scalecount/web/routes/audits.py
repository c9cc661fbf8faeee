"""An object's total, and checking a sample of it."""

from fastapi import APIRouter
from pydantic import BaseModel, ConfigDict, Field

from scalecount.labels.saved import SavedPoint
from scalecount.review.samples import Seed
from scalecount.web.routes.services import Json, Served
from scalecount.web.viewing import TILE

router = APIRouter()


class SampleRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")
    in_zones: bool = False
    seed: Seed | None = None


class CheckedPlot(BaseModel):
    model_config = ConfigDict(extra="forbid")
    sample: str
    points: list[SavedPoint] = Field(max_length=5000)


@router.get("/total")
def total(served: Served, object: str, in_zones: bool = False) -> Json:
    return served.site.total(served.find_object(object).id, in_zones)


@router.get("/audit")
def audit(served: Served, object: str) -> Json:
    return served.audits.status(served.find_object(object))


@router.post("/audit", status_code=201)
def draw_sample(served: Served, object: str, request: SampleRequest) -> Json:
    served.audits.start(served.find_object(object), request.in_zones, request.seed)
    return audit(served, object)


@router.delete("/audit")
def set_audit_aside(served: Served, id: str) -> Json:
    return {"set_aside": served.audits.set_aside(id)}


@router.get("/audit/plot")
def plot(served: Served, object: str, number: int) -> Json:
    return served.audits.plot(served.find_object(object).id, number) | {"tile": TILE}


@router.put("/audit/plot")
def check_plot(served: Served, object: str, number: int, checked: CheckedPlot) -> Json:
    served.audits.check(served.find_object(object).id, checked.sample, number, checked.points)
    return audit(served, object)
