"""Counts that run in the background, one image after another, and what the page shows of them."""

import logging
import threading
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from starlette.exceptions import HTTPException

from scalecount.errors import ScalecountError, one_line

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


class CountStoppedError(ScalecountError):
    """Stop was pressed."""


class CountingQueue:
    """`count` counts one image and saves the result. It returns how many objects it found."""

    def __init__(
        self, count: Callable[[CountOrder, Progress], int], explain: Callable[[Exception], str]
    ) -> None:
        self._count, self._explain = count, explain
        self._lock = threading.Lock()
        self._waiting: deque[CountOrder] = deque()
        self._running: list[_Running] = []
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

    def run_now(self, order: CountOrder) -> int:
        """Count in the caller's thread, in view of the page like any other count."""
        running = _Running(order)
        with self._lock:
            self._running.append(running)
        return self._run(running)

    def stop(self) -> None:
        """Images that are finished keep their counts."""
        with self._lock:
            self._stopped = bool(self._waiting or self._running)
            self._batch -= {*self._waiting, *(each.order for each in self._running)}
            self._waiting.clear()
            for running in self._running:
                running.stopping = True

    def forget(self, image: str) -> None:
        """Drop the counts that wait for an image, and why its last one failed."""
        with self._lock:
            self._waiting = deque(order for order in self._waiting if order.image != image)
            self.failures.pop(image, None)

    def progress(self, image: str) -> float | None:
        with self._lock:
            return next(
                (each.progress for each in self._running if each.order.image == image), None
            )

    def status(self) -> dict[str, Any]:
        with self._lock:
            running = [
                {"image": each.order.image, "model": each.order.model, "progress": each.progress}
                for each in self._running
            ]
            left = {*self._waiting, *(each.order for each in self._running)}
            images = {order.image for order in self._batch | left}
            return {
                "state": "running" if left else "stopped" if self._stopped else "idle",
                "running": running,
                "waiting": [order.image for order in self._waiting],
                "done": len(images - {order.image for order in left}),
                "total": len(images),
            }

    def _run(self, running: _Running) -> int:
        def report(share: float) -> None:
            running.progress = share
            if running.stopping:
                raise CountStoppedError(f"{running.order.image}: the count was stopped")

        image, failure = running.order.image, None
        try:
            return self._count(running.order, report)
        except CountStoppedError:
            raise
        except Exception as error:
            failure = self._explain(error) or type(error).__name__
            raise
        finally:
            with self._lock:
                self.failures.pop(image, None)
                self.failures |= {image: failure} if failure else {}
                self._running.remove(running)
                self.ended.append(image)

    def _work(self) -> None:
        while True:
            with self._lock:
                if not self._waiting:
                    self._has_worker = False
                    return
                running = _Running(self._waiting.popleft())
                self._running.append(running)
            try:
                self._run(running)
            except (ScalecountError, HTTPException, OSError):
                pass  # The image's row says why.
            except Exception as error:  # No image may end the others' counts.
                logging.getLogger(__name__).error("%s: %s", running.order.image, one_line(error))
