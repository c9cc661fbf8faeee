"""Training on what has been checked."""

from fastapi import APIRouter

from scalecount.review.trainer import TrainingRequest
from scalecount.web.routes.services import Json, Served

router = APIRouter()


@router.post("/training", status_code=202)
def start_training(served: Served, request: TrainingRequest) -> Json:
    served.trainer.start(request)
    return served.trainer.status


@router.delete("/training")
def stop_training(served: Served) -> Json:
    served.trainer.stop()
    return served.trainer.status
