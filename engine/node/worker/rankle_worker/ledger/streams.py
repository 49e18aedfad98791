"""Learns what a device has left to do. CUDA and XPU take the same path.

While the rank makes calls, nothing is asked of the device. Once its ledger stands still, the streams
and the handles are asked whether they have finished, and the engine works out the rest from all ranks' calls.
"""

from __future__ import annotations

import _thread
import atexit
import functools
import time
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import torch

from ..devices import GPUS
from .events import Events
from .ring import BUSY, FINISHED, IDLE, LEFT, QUEUED, UNSEEN, UNSURE, Writer
from .wrapping import around

if TYPE_CHECKING:
    from .book import Handle

_POLL_SECONDS, _EVENT_POLL_SECONDS = 0.1, 0.02
_STILL_SECONDS = 0.4


class Streams:
    def __init__(self, writer: Writer, handles: Mapping[int, Handle]) -> None:
        self.writer, self.write = writer, writer.write
        self.events: Events | None = None
        self.ask_current: dict[torch.device, Callable[[], tuple[int, ...]]] = {}
        self.streams: dict[int, Any] = {}
        # Streams that a call has held up since they were last seen idle.
        self.used: set[int] = set()
        # Until its wait, a call runs on the backend's own stream, where only its Work can see it.
        self.handles = handles
        self.finished: set[int] = set()  # calls of those handles whose end is in the ledger
        self.is_completed = torch.distributed.Work.is_completed
        # A query from any thread spoils the capture of a graph.
        self.querying = _thread.allocate_lock()
        self.captures = 0
        self.stopped = False
        for module, name in {(gpu.type, gpu.graph) for gpu in GPUS.values()}:
            graph = getattr(getattr(torch, module, None), name, None)
            around(graph, "capture_begin", self.begin_capture, fail=self.end_capture)
            around(graph, "capture_end", lambda *_: None, self.end_capture, self.end_capture)

    def current_id(self, device: torch.device) -> int:
        number = (self.ask_current.get(device) or self.meet(device))()[0]
        if number not in self.streams:
            self.streams[number] = getattr(torch, device.type).current_stream(device)
        return number

    def meet(self, device: torch.device) -> Callable[[], tuple[int, ...]]:
        """Unlike current_stream() it makes no Stream, which takes as long as the rest of the ledger."""
        if not self.ask_current:
            atexit.register(self.stop)
            # The program cannot see a thread that `threading` did not start.
            _thread.start_new_thread(self.watch, ())
        plain, accel = getattr(torch._C, f"_{device.type}_getCurrentStream"), getattr(torch, device.type)
        ask = (
            functools.partial(plain, device.index)
            if device.index is not None
            else lambda: plain(accel.current_device())
        )
        self.ask_current[device] = ask
        return ask

    def leave(self, call: int, device: torch.device) -> None:
        """The host goes on, and the call holds up the current stream."""
        if self.captures:
            self.write(UNSURE, 0)  # Replays of the graph make calls that nothing sees.
            self.write(UNSEEN, call)
        elif self.events is None:
            stream = self.current_id(device)
            self.write(LEFT, call, stream)
            self.used.add(stream)
        else:
            self.write(QUEUED, call)
            if not self.events.mark_end(call, device):
                self.write(UNSEEN, call)

    def watch(self) -> None:
        """Waking takes the interpreter from the program, so it sleeps until the ledger could be still."""
        stamp, since = 0, 0.0
        told: set[int] = set()
        while not self.stopped:
            until_still = since + _STILL_SECONDS - time.monotonic()
            time.sleep(_EVENT_POLL_SECONDS if self.events else max(_POLL_SECONDS, until_still))
            before, stamp = stamp, self.writer.stamp
            if stamp != before:
                since, told = self.writer.written, set()
            with self.querying:
                try:
                    if not self.captures and not self.stopped:
                        stamp = self.query(stamp, time.monotonic() - since >= _STILL_SECONDS, told)
                except Exception:
                    self.give_up()

    def query(self, stamp: int, still: bool, told: set[int]) -> int:
        """Gives the stamp that the ledger has if the program has not moved meanwhile."""
        if self.events:
            if self.events.broken:
                self.give_up()
            self.events.query()
        if not still:
            return stamp
        records = [(FINISHED, call, 0) for call in self.newly_finished()]
        for number in list(self.used):
            stream = self.streams[number]
            # Otherwise a query could make a context on device 0.
            getattr(torch, stream.device.type).set_device(stream.device)
            self.used.discard(number)
            if stream.query():
                records.append((IDLE, stamp, number))
            else:
                self.used.add(number)
                records += [] if number in told else [(BUSY, stamp, number)]
                told.add(number)
        for record in records:
            self.write(*record)
        return stamp + len(records)

    def newly_finished(self) -> list[int]:
        before, self.finished = self.finished, set()
        for handle in list(self.handles.values()):
            calls = {call for call, device in handle.calls if device is not None}
            if calls <= before or ((work := handle()) is not None and self.is_completed(work)):
                self.finished |= calls
        return sorted(self.finished - before)

    def give_up(self) -> None:
        """A device's error is left for the program's own next call to raise."""
        self.stopped = True
        self.write(UNSURE, 0)

    def stop(self) -> None:
        self.stopped = True
        if self.querying.acquire(timeout=1):
            self.querying.release()

    def begin_capture(self, *args: Any, **kwargs: Any) -> None:
        with self.querying:
            self.count_captures(self.captures + 1)

    def end_capture(self, *_: Any) -> None:
        self.count_captures(max(0, self.captures - 1))

    def count_captures(self, count: int) -> None:
        self.captures = count
        if self.events:
            self.events.paused = count > 0
