"""Videos: their first frames, what is drawn on those, and their counts."""

from fastapi import APIRouter
from fastapi.responses import Response

from scalecount.images.source import read_whole
from scalecount.review.video_marks import VideoMarks
from scalecount.web.routes.services import Json, Served
from scalecount.web.viewing import as_jpeg

router = APIRouter()
_NOT_KEPT = {"Cache-Control": "no-store"}


@router.get("/videos")
def videos(served: Served) -> list[str]:
    return served.workspace.videos()


@router.get("/video")
def open_video(served: Served, video: str) -> Json:
    frame = served.videos.frame(video)
    return {
        "width": frame.width,
        "height": frame.height,
        "marks": served.videos.marks(video),
        "count": served.videos.last_count(video),
    }


@router.put("/video")
def save_marks(served: Served, video: str, marks: VideoMarks) -> Json:
    saved = served.videos.save(video, marks)
    return {"revision": saved.revision, "count": served.videos.last_count(video)}


@router.get("/video/frame")
def first_frame(served: Served, video: str) -> Response:
    jpeg = as_jpeg(read_whole(served.videos.frame(video), 1))
    return Response(jpeg, headers=_NOT_KEPT, media_type="image/jpeg")


@router.post("/video/counting", status_code=202)
def count_video(served: Served, video: str) -> Json:
    served.videos.start(video)
    return served.videos.job


@router.delete("/video/counting")
def stop_video(served: Served) -> Json:
    served.videos.stop()
    return served.videos.job


@router.get("/video/report")
def report(served: Served, video: str) -> Response:
    return Response(served.videos.report(video), 200, _NOT_KEPT, "application/octet-stream")
