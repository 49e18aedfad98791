"""Numbers a rank's calls and follows each from its start to its end."""

from __future__ import annotations

import itertools
import weakref
from collections.abc import Callable, Container, Iterator, Sequence
from sys import _getframe, exc_info
from typing import Any, NamedTuple

import torch

from .kinds import MESSAGES, REDUCE_OPS, Kind, Payload
from .ring import CALL, DROPPED, FAILED, FINISHED, LEFT, QUEUED, RETURNED, UNSEEN, UNSURE, WAIT, Writer
from .sites import Sites
from .steps import Steps
from .streams import Streams

# Descriptions are written anew after this many calls, so a reader that was overrun can go on.
DESCRIBE_EVERY = 2048
_MAX_SEQUENCES = 16384
_HOST_BACKENDS = ("gloo", "mpi", "fake")


class Group(NamedTuple):
    label: str
    members: Sequence[int]  # empty for the default group
    timeout: float  # 0 when unknown


class Entry(NamedTuple):
    """What calls that are alike have in common. It holds no tensor and no group."""

    record: int
    numbers: Iterator[int]
    device: torch.device | None  # that runs the call, or None for the host


# A call's id, and the device that runs it.
Call = tuple[int, "torch.device | None"]


class Handle(weakref.ref):  # type: ignore[type-arg]
    """Tells which calls a Work stands for, without keeping it alive."""

    __slots__ = ("calls", "key")
    calls: Sequence[Call]
    key: int


class Book:
    hooks: Any  # the dispatcher's

    def __init__(self, writer: Writer) -> None:
        self.writer, self.write = writer, writer.write
        self.handles: dict[int, Handle] = {}  # by the id of the Work, until its wait
        self.streams = Streams(writer, self.handles)
        self.ids = itertools.count(1)
        self.descriptions = itertools.count(1)
        self.steps = Steps(writer)
        self.sites = Sites(writer, self.descriptions, self.steps)
        # The rank and the size of the world, as the engine takes them to be.
        self.place = 0, 0
        # Hears of the exception that a thread handles as it makes a call, or of None after one.
        self.on_handling: Callable[[BaseException | None], None] = lambda error: None
        self.handling = self.is_heard = False
        self.entries: dict[Any, Entry] = {}
        self.sequences: dict[Any, Iterator[int]] = {}
        self.groups: dict[str, Group] = {}  # by PyTorch's name
        self.batches: dict[str, list[Call]] = {}  # of groups that are coalescing

    def listen(self, hear: Callable[..., None], hear_description: Callable[[int, Any], None]) -> None:
        """hear takes each record that the program's threads write: kind, description, call, number and site.

        No call takes the shortcut after this.
        """

        def copying(plain: Callable[..., None], kinds: Container[int] = range(256)) -> Callable[..., None]:
            def write(kind: int, call: int, number: int = 0, site: int = 0) -> None:
                plain(kind, call, number, site)
                if kind & 0xFF in kinds:
                    hear(kind & 0xFF, kind >> 8, call, number, site)

            return write

        def describe(number: int, facts: dict[str, Any]) -> None:
            plain_describe(number, facts)
            hear_description(number, facts)

        self.write, self.steps.write = copying(self.write), copying(self.steps.write)
        # What else it writes is what another thread has learnt of the device.
        self.streams.write = copying(self.streams.write, (QUEUED, LEFT, UNSURE))
        plain_describe, self.writer.describe = self.writer.describe, describe  # type: ignore[method-assign]
        self.is_heard = True

    def begin_world(self) -> None:
        """Forgets an earlier world of this process, whose other members may have had no part in it."""
        for known in (self.entries, self.sequences, self.groups, self.handles, self.batches):
            known.clear()
        self.steps.reset()

    def entry(
        self,
        kind: Kind,
        group: Any,
        payload: Payload,
        reduce_op: int | None = None,
        rank: int | None = None,
        tag: int = 0,
        timeout: float = 0,
    ) -> Entry | None:
        """The rank is the root or the peer, within the group. None means that nothing is sent."""
        device = payload.device
        if device.type == "meta":
            return None
        stream = 0 if device.type == "cpu" else self.streams.current_id(device)
        name = group.group_name
        batched = name in self.batches
        key = (kind.name, name, payload, reduce_op, rank, tag, timeout, stream, batched)
        if entry := self.entries.get(key):
            return entry
        label, members, group_timeout = self.group(group)
        backend = group._get_backend(device).name().lower()
        queued = device.type != "cpu" and backend not in _HOST_BACKENDS
        if queued:
            tag = 0  # The devices' backends match messages by their order alone.
        if rank is not None and 0 <= rank < len(members):
            rank = members[rank]
        facts = {
            "name": kind.name,
            "group": label,
            "backend": backend,
            "shape": list(payload.shape),
            "dtype": str(payload.dtype or "").replace("torch.", ""),
            "elements": payload.elements,
            "strided": payload.strided,
            "reduce_op": "" if reduce_op is None else REDUCE_OPS.get(reduce_op, ""),
            "peer" if kind.name in MESSAGES else "root": rank,
            "tag": tag,
            "stream": stream,
            "queued": queued,
            "inferred": queued and not self.streams.events,
            "batched": batched,
            "timeout": min(timeout, group_timeout) if timeout > 0 else group_timeout,
        }
        sequence = (label, backend, kind.name, rank, tag) if kind.name in MESSAGES else (label, backend)
        entry = Entry(self.describe(facts, members), self.numbers(sequence), device if queued else None)
        self.entries[key] = entry
        return entry

    def describe(self, facts: dict[str, Any], members: Sequence[int]) -> int:
        facts = {name: value for name, value in facts.items() if value or (value == 0 and value is not False)}
        step = members[1] - members[0] if len(members) > 2 else 0
        if step > 0 and list(members) == list(range(members[0], members[-1] + 1, step)):
            facts["span"] = [members[0], step, len(members)]
        elif members:
            facts["members"] = list(members)
        number = next(self.descriptions) & 0xFFFFFF
        self.writer.describe(number, facts)
        return number << 8 | CALL

    def numbers(self, sequence: Any) -> Iterator[int]:
        if sequence not in self.sequences and len(self.sequences) >= _MAX_SEQUENCES:
            return itertools.repeat(0)
        return self.sequences.setdefault(sequence, itertools.count(1))

    def group(self, group: Any) -> Group:
        """A group that was made out of sight, as by split_group, is looked up when it is first used."""
        name = group.group_name
        if name not in self.groups:
            ranks = torch.distributed.distributed_c10d._world.pg_group_ranks[group]
            self.groups[name] = Group(name, sorted(ranks, key=ranks.get), 0)
        return self.groups[name]

    def doubt(self) -> None:
        self.write(UNSURE, 0)

    def check_place(self, rank: int, size: int) -> None:
        """A program that numbers its ranks in its own way cannot be followed from rank to rank."""
        if (rank, size) != self.place:
            self.doubt()

    def describe_anew(self) -> None:
        self.entries.clear()
        self.sites.numbers.clear()

    def begin(self, entry: Entry, origin: str = "") -> Call:
        number, (record, numbers, device) = next(self.ids), entry
        if not number % DESCRIBE_EVERY:
            self.describe_anew()
        if self.handling or exc_info()[1] is not None:
            self.on_handling(exc_info()[1])
        self.write(record, number, next(numbers), self.sites.find(_getframe(1), origin))
        if device is not None and self.streams.events:
            self.streams.events.mark_start(number, device)
        return number, device

    def note(self, kind: int, calls: Sequence[Call], number: int = 0) -> None:
        for call, _ in calls:
            self.write(kind, call, number)

    def hand_over(self, calls: Sequence[Call], work: Any) -> None:
        """The calls have returned. Without a Work they are done, as far as the current stream goes."""
        if work is None:
            self.end(calls)
            return
        try:
            handle = Handle(work, self.forget)
        except TypeError:
            self.note(UNSEEN, calls)
            return
        handle.calls, handle.key = calls, id(work)
        self.handles[handle.key] = handle
        self.note(RETURNED, calls)

    def forget(self, handle: Handle) -> None:
        if self.handles.pop(handle.key, None) is handle:
            self.note(DROPPED, handle.calls)

    def begin_wait(self, calls: Sequence[Call], milliseconds: int = 0) -> None:
        site = self.sites.find(_getframe(1)) if calls else 0
        for call, device in calls:
            self.write(WAIT, call, milliseconds, site)
            if device is not None and self.streams.events:
                self.streams.events.mark_wait(call, device)

    def end(self, calls: Sequence[Call]) -> None:
        """The calls have been waited for. On a device that only holds up the current stream."""
        for call, device in calls:
            if device is None:
                self.write(FINISHED, call)
            else:
                self.streams.leave(call, device)

    def fail(self, calls: Sequence[Call]) -> None:
        self.note(FAILED, calls)
