"""A live source: a thread receives every frame, and whoever counts gets the newest."""

import math
import threading
import time
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from datetime import datetime, timedelta

from scalecount.errors import InputError, ScalecountWarning
from scalecount.images.address import Address
from scalecount.images.connections import Arrivals, connected
from scalecount.images.frames import Frame, next_due, sampled

RETRY_SECONDS = 1.0
_POLL_SECONDS = 0.1
_MOST_DELAY = 0.5
"""Frames are timed by their sender, within so many seconds before they arrived."""


class _Receiver(threading.Thread):
    """It connects again whenever the source is lost, until it is closed."""

    def __init__(self, address: Address, first: Arrivals, connection: ExitStack) -> None:
        super().__init__(name="scalecount receiver", daemon=True)
        self._address, self._first, self._connection = address, first, connection
        self.closed, self.arrived = threading.Event(), threading.Event()
        self.newest: tuple[Frame, int] | None = None
        """With the number of losses before it."""
        self.losses = 0
        self.failure: Exception | None = None
        self._origin, self._offset = math.nan, math.inf

    def run(self) -> None:
        try:
            with self._connection:
                self._receive(self._first)
            while not self.closed.wait(RETRY_SECONDS):
                with suppress(InputError), connected(self._address) as connection:
                    self._receive(connection.arrivals)
        except Exception as error:  # It is raised again where the frames are counted.
            self.failure = error

    def _receive(self, arrivals: Arrivals) -> None:
        self._offset = math.inf
        for sent, load in arrivals:
            if self.closed.is_set():
                return
            last = self.newest[0] if self.newest else None
            if last is None:
                self._origin = time.monotonic()
            now = time.monotonic() - self._origin
            seconds = max(self._timed(sent, now), last.time + 1e-3) if last else 0.0
            clock = datetime.now().astimezone() - timedelta(seconds=now - seconds)
            number = last.number + 1 if last else 0
            frame = Frame(number, round(seconds, 3), 0, load, clock=clock, live=True)
            self.newest = frame, self.losses
            self.arrived.set()
        self.losses = (self.newest[1] if self.newest else 0) + 1

    def _timed(self, sent: float | None, now: float) -> float:
        """The sender's clock is free of the network's jitter, but may drift, jump or be made up."""
        if sent is None:
            return now
        seconds = min(max(sent + self._offset, now - _MOST_DELAY), now)
        self._offset = seconds - sent
        return seconds


def _warn(message: str) -> None:
    warnings.warn(message, ScalecountWarning, stacklevel=2)


def _newest(
    receiver: _Receiver, name: str, every: float | None, stop: threading.Event
) -> Iterator[Frame]:
    last: Frame | None = None
    due, reported, passed = -math.inf, 0, 0
    while not stop.is_set():
        receiver.arrived.wait(_POLL_SECONDS)
        receiver.arrived.clear()
        if receiver.failure:
            raise receiver.failure
        if receiver.losses > reported:
            reported = receiver.losses
            if not receiver.newest:
                raise InputError(f"{name}: sends no frames")
            _warn(f"{name}: lost at {datetime.now():%Y-%m-%d %H:%M:%S}; reconnecting")
        if not (newest := receiver.newest):
            continue
        frame, losses = newest
        if frame.time < due or (last and frame.number == last.number):
            continue
        if last and losses > passed:
            gap = frame.time - last.time
            _warn(f"{name}: reconnected at {frame.clock:%H:%M:%S}, after a gap of {gap:.1f} s")
            frame = frame._replace(after_gap=True)
        last, due, passed = frame, next_due(frame.time, every), losses
        yield frame


def live_frames(
    address: Address, every: float | None = None, stop: threading.Event | None = None
) -> Iterator[Frame]:
    """The newest frame whenever one is asked for, until `stop` is set.

    The address of a file gives all its frames, and ends.
    """
    stop = stop or threading.Event()
    with ExitStack() as stack:
        connection = stack.enter_context(connected(address))
        if connection.recording:
            for frame in sampled(connection.recording, every):
                if stop.is_set():
                    break
                yield frame
            return
        receiver = _Receiver(address, connection.arrivals, stack.pop_all())
    receiver.start()
    try:
        yield from _newest(receiver, address.name, every, stop)
    finally:
        receiver.closed.set()
        receiver.join(RETRY_SECONDS)
