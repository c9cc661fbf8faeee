"""Doing many pieces of work in order: in this process, or on a Ray cluster."""

import logging
import os
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from scalecount.errors import ScalecountError, ScalecountWarning, one_line
from scalecount.extras import require_extra

RETRIES = 5
"""How often a piece is started again after its worker died."""
WAITING_PER_WORKER = 4

Item = TypeVar("Item")
Done = TypeVar("Done")


def _attempt(work: Callable[[Item], Done], item: Item) -> Done | ScalecountError:
    try:
        return work(item)
    except ScalecountError as error:
        return error


class Cluster:
    """This process alone."""

    workers = 1

    def map(
        self, work: Callable[[Item], Done], items: Iterable[Item]
    ) -> Iterator[Done | ScalecountError]:
        """What `work` returns for each item, or the error that a user can mend."""
        return (_attempt(work, item) for item in items)


def _attempt_afar(
    work: Callable[[Item], Done], item: Item
) -> tuple[Done | ScalecountError, list[str]]:
    with warnings.catch_warnings(record=True, action="always") as caught:
        outcome = _attempt(work, item)
    return outcome, [str(each.message) for each in caught if each.category is ScalecountWarning]


class RayCluster(Cluster):
    def __init__(self, cores: int, gpu: bool) -> None:
        import ray

        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        self.workers = sum(int(node.get("CPU", 0)) // cores for node in nodes)
        if not self.workers:
            raise ScalecountError(f"no node of the Ray cluster has {cores} cores to give")
        gpus = int(gpu and any(node.get("GPU") for node in nodes))
        self._task: Any = ray.remote(num_cpus=cores, num_gpus=gpus, max_retries=RETRIES)(
            _attempt_afar
        )

    def map(
        self, work: Callable[[Item], Done], items: Iterable[Item]
    ) -> Iterator[Done | ScalecountError]:
        import ray

        shared, waiting = ray.put(work), deque[Any]()

        def oldest() -> Done | ScalecountError:
            try:
                outcome, warned = ray.get(waiting.popleft())
            except ray.exceptions.RayError as error:
                return ScalecountError(f"on the Ray cluster: {str(error).strip().splitlines()[-1]}")
            for message in warned:
                warnings.warn(message, ScalecountWarning, stacklevel=2)
            return outcome

        for item in items:
            waiting.append(self._task.remote(shared, item))
            if len(waiting) >= WAITING_PER_WORKER * self.workers:
                yield oldest()
        while waiting:
            yield oldest()


@contextmanager
def open_cluster(address: str | None, cores: int | None, gpu: bool) -> Iterator[Cluster]:
    """The Ray cluster at `address`, a new one for "local", or none.

    Each piece of work gets `cores` and, if `gpu` and the cluster has any, a GPU.
    """
    if address is None:
        yield Cluster()
        return
    require_extra("ray")
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    if address == "local":
        # Keeps a cluster of one machine on its loopback address, on Linux too.
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
        # Even with statistics off, a new cluster asks cloud metadata services over plain HTTP
        # where it is running. A proxy that cannot be used stops that, and leaves HTTPS alone.
        os.environ["http_proxy"] = "off://off"
    import ray

    options = {"include_dashboard": False} if address == "local" else {}
    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False, **options)  # type: ignore[arg-type]
    except (OSError, ValueError, RuntimeError) as error:
        cause = one_line(error)
        raise ScalecountError(f"cannot use a Ray cluster at {address}: {cause}") from error
    try:
        yield RayCluster(cores or 1, gpu)
    finally:
        ray.shutdown()
