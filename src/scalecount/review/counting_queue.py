"""Counts that run in the background, one image after another, and what the page shows of them."""

import logging
import threading
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from scalecount.errors import ScalecountError, one_line
from scalecount.review.errors import (
    CountStoppedError,
)

Progress = Callable[[float], None]


class CountOrder(NamedTuple):
    image: str
    model: str | None
    """None for the examples that the image itself has."""
    follows_edit: bool = False
    """Whether it is only to learn from a correction, and so is not needed if that is undone."""


@dataclass(eq=False)
class _Running:
    order: CountOrder
    progress: float = 0
    stopping: bool = False


class CountingQueue:
    """`count` counts one image and saves the result."""

    def __init__(
        self, count: Callable[[CountOrder, Progress], None], explain: Callable[[Exception], str]
    ) -> None:
        self._count, self._explain = count, explain
        self._lock = threading.Condition()
        self._waiting: deque[CountOrder] = deque()
        self._running: _Running | None = None
        self._has_worker = self._stopped = False
        self._batch: set[CountOrder] = set()
        self.ended: list[str] = []
        """The image of each count that has ended. A page asks for those it has not heard of."""
        self.failures: dict[str, str] = {}
        """Why an image's last count failed."""

    def add(self, orders: Sequence[CountOrder], first: bool = False) -> None:
        """With `first` they go before those that wait, since a person is looking at them."""
        with self._lock:
            if not self._has_worker:
                self._batch, self._stopped = set(), False
            new = dict.fromkeys(orders)
            self._batch.update(new)
            others = [order for order in self._waiting if order not in new]
            self._waiting = deque([*new, *others] if first else [*others, *new])
            if self._waiting and not self._has_worker:
                self._has_worker = True
                threading.Thread(target=self._work, daemon=True).start()

    def stop(self) -> None:
        """Images that are finished keep their counts."""
        with self._lock:
            self._stopped = bool(self._waiting or self._running)
            self._batch -= self._left()
            self._waiting.clear()
            if self._running:
                self._running.stopping = True

    def forget(self, image: str) -> None:
        """Drop an image's counts, and why its last one failed. Waits for one that is running."""
        with self._lock:
            self._waiting = deque(order for order in self._waiting if order.image != image)
            self._batch = {order for order in self._batch if order.image != image}
            if (running := self._running) and running.order.image == image:
                running.stopping = True
                self._lock.wait_for(lambda: self._running is not running)
            self.failures.pop(image, None)

    def status(self) -> dict[str, Any]:
        with self._lock:
            left = self._left()
            images = {order.image for order in self._batch | left}
            return {
                "state": "running" if left else "stopped" if self._stopped else "idle",
                "running": [
                    {
                        "image": each.order.image,
                        "model": each.order.model,
                        "progress": each.progress,
                    }
                    for each in filter(None, [self._running])
                ],
                "waiting": [order.image for order in self._waiting],
                "done": len(images - {order.image for order in left}),
                "total": len(images),
            }

    def _left(self) -> set[CountOrder]:
        return {*self._waiting, *([self._running.order] if self._running else [])}

    def _run(self, running: _Running) -> str | None:
        """Returns why it failed."""

        def report(share: float) -> None:
            running.progress = share
            if running.stopping:
                raise CountStoppedError

        try:
            self._count(running.order, report)
        except CountStoppedError:
            pass
        except Exception as error:  # No image may end the others' counts.
            if not isinstance(error, ScalecountError | OSError):
                logging.getLogger(__name__).error("%s: %s", running.order.image, one_line(error))
            return self._explain(error) or type(error).__name__
        return None

    def _work(self) -> None:
        while True:
            with self._lock:
                if not self._waiting:
                    self._has_worker = False
                    return
                running = self._running = _Running(self._waiting.popleft())
            image, failure = running.order.image, self._run(running)
            with self._lock:
                self.failures.pop(image, None)
                self.failures |= {image: failure} if failure else {}
                self._running = None
                self.ended.append(image)
                self._lock.notify_all()
