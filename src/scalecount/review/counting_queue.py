"""Counts that run in the background, one image after another, and what the page shows of them."""

import logging
import threading
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from scalecount.errors import ScalecountError, one_line
from scalecount.review.errors import (
    CountStoppedError,
)
from scalecount.review.workspace import Workspace

Progress = Callable[[float], None]


class CountOrder(NamedTuple):
    image: str
    model: str | None
    """None for the examples that the image itself has."""
    objects: tuple[str, ...] = ()
    """The ids of those to count into. With none, it only learns from the latest corrections."""


@dataclass(eq=False)
class _Running:
    order: CountOrder
    progress: float = 0
    stopping: bool = False


@dataclass
class _CountAll:
    left: set[CountOrder]
    facts: dict[str, Any]
    counted: set[str] = field(default_factory=set)
    failed: dict[str, str] = field(default_factory=dict)

    def summary(self) -> dict[str, Any]:
        left = {order.image for order in self.left}
        counted = len(self.counted - left - self.failed.keys())
        return self.facts | {"counted": counted, "failed": dict(self.failed), "left": len(left)}


class CountingQueue:
    """`count` counts one image and saves the result."""

    def __init__(self, count: Callable[[CountOrder, Progress], None], workspace: Workspace) -> None:
        self._count, self._workspace = count, workspace
        self._mark = workspace.job_mark("counting")
        self._lock = threading.Condition()
        self._waiting: deque[CountOrder] = deque()
        self._running: _Running | None = None
        self._has_worker = self._stopped = False
        self._batch: set[CountOrder] = set()
        self._all: _CountAll | None = None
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
                self._mark.start()
                threading.Thread(target=self._work, daemon=True).start()

    def add_all(self, orders: Sequence[CountOrder], facts: dict[str, Any]) -> None:
        """As `add`. Once they have ended, the status has their summary, with these facts."""
        with self._lock:
            self._all = _CountAll(set(orders), facts)
            running = self._running and not self._running.stopping and self._running.order
            self.add([order for order in orders if order != running])
            if not self._has_worker:
                self._mark.end()

    def stop(self) -> None:
        """Images that are finished keep their counts."""
        with self._lock:
            self._stopped = bool(self._waiting or self._running)
            self._batch -= self._left()
            self._waiting.clear()
            if self._running:
                self._running.stopping = True
            else:
                self._mark.end()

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
            ended = self._all if self._all and not self._all.left & left else None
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
                "summary": ended and ended.summary(),
                "lost": self._mark.was_lost,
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
            return self._workspace.explain(error) or type(error).__name__
        return None

    def _work(self) -> None:
        while True:
            with self._lock:
                if not self._waiting:
                    self._has_worker = False
                    self._mark.end()
                    return
                running = self._running = _Running(self._waiting.popleft())
            image, failure = running.order.image, self._run(running)
            with self._lock:
                self.failures.pop(image, None)
                self.failures |= {image: failure} if failure else {}
                self._running = None
                if self._all and running.order in self._all.left and not running.stopping:
                    self._all.left.remove(running.order)
                    self._all.counted.add(image)
                    self._all.failed |= {image: failure} if failure else {}
                self._workspace.watch.touch(image)
                self._lock.notify_all()
