"""What the routes share."""

from typing import Annotated, Any

from fastapi import Depends, Request

from scalecount.review.folder import ReviewFolder

Json = dict[str, Any]


async def _folder(request: Request) -> ReviewFolder:
    folder: ReviewFolder = request.app.state.folder
    return folder


Served = Annotated[ReviewFolder, Depends(_folder)]
