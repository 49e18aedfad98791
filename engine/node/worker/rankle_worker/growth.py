"""Finds the user's own line under which memory grows, whether or not that line has a mark.

Once the readings rise, it follows two steps line by line. A tensor's memory belongs to the line under which
it was first seen, and what the second step has made and is still there some steps later is what piles up.
"""

from __future__ import annotations

import collections
import gc
import sys
from collections.abc import Callable, Generator
from typing import Any, NamedTuple

from . import heap
from .tracer import Line, Tracer
from .wire import Message

# A search begins after this many readings in a row have risen, each by at least this much.
_RISES = 3
_RISE = {
    "allocated": 1,
    "reserved": 1,
    "device": 1 << 20,
    "in_use": 1 << 16,
    "rss": 1 << 20,
    "fds": 1,
    "threads": 1,
}
# No object of Python's holds what grows in these, so the heap need not be scanned.
_UNHELD = ("reserved", "device")
# How many lines are sent for each metric.
_MOST_LINES = 16


class Made(NamedTuple):
    storage: Any  # a weak reference, which also keeps its address from being used again
    metric: str
    size: int
    line: Line | None


class Keeper:
    """A container that grows. It is let go as soon as the program does so."""

    def __init__(self, container: Any, held: dict[str, int], steps: int) -> None:
        each = {metric: amount / steps for metric, amount in held.items()}
        self.facts: Message = {
            "type": type(container).__name__,
            "name": heap.name_of(container),
            "each": each,
        }
        # Only now, or this attribute could pass for its name.
        self.container, self.length = container, len(container)

    def look(self, line: Line) -> None:
        if self.container is not None and len(self.container) > self.length:
            self.facts.update(line._asdict())
            self.container = None
        elif sys.getrefcount(self.container) <= 2:
            self.container = None


class Search:
    def __init__(self, send: Callable[[str, Any], None], tracer: Tracer, find_keepers: bool) -> None:
        self.send, self.tracer, self.find_keepers = send, tracer, find_keepers
        self.read: Callable[[], dict[str, int]] = dict
        self.stages: Generator[None, int, None] | None = None
        self.last: dict[str, int] = {}
        self.rises: collections.Counter[str] = collections.Counter()
        self.iteration = 0
        # The earliest iteration for the next search that scans the heap, and for the next that does not.
        self.not_before = {True: 0, False: 0}
        self.scans = False
        self.found: Message = {"tensors": [], "keepers": []}
        self.since_reserved = _RISES + 1

    def turned(self, iteration: int, values: dict[str, int]) -> None:
        """Takes a reading from the start of an iteration. While `stages` is set, it wants that of each."""
        if iteration <= self.iteration:
            self.stop()
            self.last, self.not_before = {}, {True: 0, False: 0}
        for metric in _RISE.keys() & values.keys():
            rose = values[metric] - self.last.get(metric, values[metric]) >= _RISE[metric]
            self.rises[metric] = self.rises[metric] + 1 if rose else 0
        self.iteration, self.last = iteration, values
        self.since_reserved = 0 if self.rises["reserved"] else self.since_reserved + 1
        rising = {metric for metric, count in self.rises.items() if count >= _RISES}
        scans = self.needs_heap(rising)
        is_due = (scans or not rising.isdisjoint(_UNHELD)) and iteration >= self.not_before[scans]
        try:
            if is_due and (not self.stages or (scans and not self.scans)):
                self.stop()
                self.not_before[False] = self.not_before[scans] = 3 * iteration
                self.scans, self.stages = scans, self.search(iteration)
                next(self.stages)
            elif self.stages:
                self.stages.send(iteration)
        except Exception:  # The search is over, or has met an object that it cannot read.
            self.stop()

    def needs_heap(self, rising: set[str]) -> bool:
        """A scan holds the host up for tenths of a second, in which the device catches up with it.

        That would end the growth of memory which is reserved only because the host runs ahead.
        """
        return "allocated" in rising or (self.since_reserved > _RISES and bool(rising.difference(_UNHELD)))

    def stop(self) -> None:
        self.tracer.unfollow(self.ran)
        self.stages = None
        self.made: dict[int, Made] = {}
        self.keepers: list[Keeper] = []

    def search(self, began: int) -> Generator[None, int, None]:
        lengths = heap.lengths() if self.find_keepers and self.scans else {}
        self.made, self.keepers, self.charges = {}, [], False
        self.net: dict[str, collections.Counter[Line]] = collections.defaultdict(collections.Counter)
        self.before, self.collections = self.read(), gc.get_count()[1:]
        self.tracer.follow(self.ran)
        second = yield
        heard = self.tracer.unfollow(self.ran)
        if self.find_keepers and self.scans:
            self.keepers = _heaviest(heap.grown(lengths), second - began)
        del lengths
        if self.scans:
            self.note_tensors(None, (None,))  # A view of an older tensor is nothing new.
        self.before, self.charges = self.read(), self.scans
        self.tracer.follow(self.ran)
        ended = yield
        heard = self.tracer.unfollow(self.ran) and heard
        keepers, self.keepers = [keeper.facts for keeper in self.keepers], []
        rises = _shares(self.net, ended - began) if heard else []
        if not self.scans:
            self.send("growth", {**self.found, "rises": rises})
            return
        for wait in (1, 3):
            for _ in range(wait):
                yield
            alive: dict[str, collections.Counter[Line]] = collections.defaultdict(collections.Counter)
            for made in self.made.values():
                if made.line and not made.storage.expired():
                    alive[made.metric][made.line] += made.size
            self.found = {"tensors": _shares(alive, ended - second), "keepers": keepers}
            self.send("growth", {**self.found, "rises": rises})

    def ran(self, line: Line) -> None:
        values = self.read()
        for metric in _RISE.keys() & values.keys() & self.before.keys():
            self.net[metric][line] += values[metric] - self.before[metric]
        for keeper in self.keepers:
            keeper.look(line)
        # A new tensor is among the collector's youngest objects, or the next older ones if it has just run.
        collected, self.collections = self.collections != gc.get_count()[1:], gc.get_count()[1:]
        if self.charges:
            self.note_tensors(line, (0, 1) if collected else (0,))
        self.before = self.read() if self.keepers else values

    def note_tensors(self, line: Line | None, generations: tuple[int | None, ...]) -> None:
        torch = sys.modules["torch"]
        with torch._C.DisableTorchFunction():
            for tensor in heap.instances([torch.Tensor], generations):
                size = heap.storage_bytes(tensor)
                if size and (key := torch._C._storage_id(tensor)) not in self.made:
                    storage = torch.multiprocessing.reductions.StorageWeakRef(tensor.untyped_storage())
                    self.made[key] = Made(storage, heap.metric_of(tensor), size, line)


def _heaviest(grown: list[tuple[Any, dict[str, int]]], steps: int) -> list[Keeper]:
    """Picks the container that holds the most of each metric."""
    metrics = {metric for _, held in grown for metric in held}
    picked = {max(range(len(grown)), key=lambda i: grown[i][1].get(metric, 0)) for metric in metrics}
    return [Keeper(*grown[i], steps) for i in sorted(picked)]


def _shares(amounts: dict[str, collections.Counter[Line]], steps: int) -> list[Message]:
    return [
        {**line._asdict(), "metric": metric, "each": amount / steps}
        for metric, by_line in amounts.items()
        for line, amount in (+by_line).most_common(_MOST_LINES)
    ]
