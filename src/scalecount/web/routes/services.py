"""What the routes share."""

import threading
from typing import Annotated, Any

from fastapi import Depends, Request

from scalecount.web.counting_queue import CountingQueue
from scalecount.web.label_store import LabelStore
from scalecount.web.recounting import Recounter
from scalecount.web.trainer import Trainer
from scalecount.web.workspace import Workspace

Json = dict[str, Any]


class Services:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.labels = LabelStore(workspace)
        self.recounter = Recounter(workspace, self.labels)
        self.counting = CountingQueue(self.recounter.count, workspace.explain)
        self.trainer = Trainer(workspace, self.labels)
        self.turns = threading.Semaphore(2)
        """Only two requests at a time work on a whole image; the rest wait."""

    def row(self, image: str) -> Json:
        """An image's line in the list."""
        row = self.labels.row(image)
        return row | {
            "error": row["error"] or self.counting.failures.get(image),
            "uploaded": image in self.workspace.preferences.current.uploads,
        }


async def _services(request: Request) -> Services:
    services: Services = request.app.state.services
    return services


Served = Annotated[Services, Depends(_services)]
