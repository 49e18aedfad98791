"""What runs inside every rank, whoever started it: the ledger, the sampler, and word of how it ended."""

from __future__ import annotations

import contextlib
import faulthandler
import os
import socket
import threading
from typing import Any

from . import board, fingerprint, growth, launch, ledger, memory, raised, tracer, wire
from .growth import Search
from .handling import Handling, hear_failed_tests
from .places import Places
from .sampler import Sampler
from .stacks import DUMP_SIGNAL
from .wire import Channel, Message

# Seconds between two samples. A job that is only watched is sampled less often.
_EVERY, _WATCHED_EVERY = 0.1, 0.25
# How long a watched job lets its agent hold it up.
_PATIENCE = 2.0


class Observer:
    def __init__(self, spec: Message, shared: board.Board, connected: socket.socket, stack_file: int) -> None:
        self.spec, self.board, self.slots = spec, shared, shared.slots
        self.channel = Channel(connected, self.reconnect)
        self.pid = os.getpid()
        self.device: Any = None
        self.memory: memory.Watch | None = None
        self.handling: Handling | None = None
        self.tape: Any = None
        self.checks: Any = None
        self.search: Search | None = None
        self.environment: dict[str, str] = {}
        self.sampler = Sampler(_WATCHED_EVERY if spec["watched"] else _EVERY, self.tick)
        self.was_closed = False
        self.owns_faults = "entry" in spec or not faulthandler.is_enabled()
        self.dump_stacks_to(stack_file)

    @staticmethod
    def connect(spec: Message, hello: Message, descriptors: list[int]) -> socket.socket:
        return wire.connect(spec["address"], hello, descriptors, _PATIENCE if spec["watched"] else None)

    def dump_stacks_to(self, stack_file: int) -> None:
        self.stack_file = stack_file
        if self.owns_faults:
            faulthandler.enable(stack_file)
        if not self.spec["watched"]:
            faulthandler.register(DUMP_SIGNAL, stack_file)

    def reconnect(self) -> socket.socket:
        self.was_closed = True
        self.dump_stacks_to(launch.anonymous_file())
        if self.memory:
            self.memory.gauges.open()
        return self.connect(self.spec, {"again": True}, [self.stack_file])

    def watch_calls(self, places: Places, rank: int, world: int) -> None:
        self.places = places
        self.channel.send("roots", places.roots)
        if self.spec["bare"]:
            return
        self.book = ledger.install(self.board.ledger, self.slots, places, self.spec["device_events"])
        self.book.place = rank, world
        self.book.on_handling, self.book.handling = self.note_handling, False
        self.handling = Handling(self.channel.send, self.describe)
        hear_failed_tests(self.note_failed_test)
        if self.spec["record"]:
            from . import recorder

            self.tape = recorder.start(self.channel.send, places, world)
        self.watch_steps(places, world)

    def watch_steps(self, places: Places, world: int) -> None:
        """A scenario's memory is followed by its marks alone, unless the run has expectations."""
        expected, lines = self.spec["expect"] or [], tracer.Tracer(places)
        if self.spec.get("entry") and not expected:
            return
        from .ledger.wrapping import keep_from_compiler

        for module in (tracer, growth, memory):
            keep_from_compiler(module)
        self.book.steps.listeners = [self.count_step]
        if tracer.IS_HARMLESS or "steady" in expected:
            self.search = Search(self.channel.send, lines, find_keepers="steady" in expected)
        if expected:
            from . import expect

            self.checks = expect.install(*expected)
            self.checks.start(self.channel.send, lines, self.slots, world)
            self.checks.on_period = self.count_period

    def count_step(self, optimizer: Any) -> None:
        if self.memory and self.is_ours():
            self.memory.stepped(self.book.steps.ended)

    def count_period(self, steps: int) -> None:
        if self.memory and not self.slots[board.LOOPS]:
            self.memory.repeated(steps)

    def begin_main(self, marks: dict[str, Any] | None = None) -> None:
        if not self.spec["bare"]:
            snapshot, watched = self.spec["snapshot"], self.spec["watched"]
            self.memory = memory.Watch(
                self.channel.send, self.slots, self.device, snapshot, marks, self.search, watched
            )
            self.sampler.show_on(self.board)
        self.slots[board.PHASE] = board.MAIN

    def tick(self) -> None:
        self.channel.mend()
        if self.tape:
            self.tape.tick()
        if self.checks:
            self.checks.tick()
        if watch := self.memory:
            watch.tick()
            if self.handling:
                self.book.handling = self.handling.sample()

    def note_handling(self, error: BaseException | None) -> None:
        if self.handling and self.is_ours() and threading.current_thread() is threading.main_thread():
            with contextlib.suppress(Exception):
                self.book.handling = self.handling.note(error)

    def note_failed_test(self, error: BaseException) -> None:
        if self.handling and self.is_ours():
            with contextlib.suppress(Exception):
                self.handling.caught(error)

    def is_ours(self) -> bool:
        """A fork of the program's own must not speak for the rank."""
        return os.getpid() == self.pid

    def describe(self, error: BaseException) -> Message:
        return raised.describe(error, board.PHASES[self.slots[board.PHASE]], self.places)

    def end_main(self, failed: bool) -> None:
        if self.tape:
            self.tape.finish()
        if self.checks:
            self.checks.finish(failed)
        watch, self.memory = self.memory, None
        if watch:
            watch.finish(failed)
        if self.slots[board.PHASE] == board.MAIN:
            self.send_fingerprint()

    def send_fingerprint(self) -> None:
        """Goes before main, since the rank may never return, and after it, since libraries load late."""
        if self.spec["fingerprint"]:
            # Variables stay as they first were, or a rank that died would seem to differ from the rest.
            self.environment = self.environment or dict(os.environ)
            self.channel.send("fingerprint", fingerprint.take(self.device, self.environment))

    def report(self, error: BaseException) -> None:
        described = self.describe(error)
        # Memory readings go first: the engine may judge as soon as every rank has raised.
        with contextlib.suppress(Exception):
            self.end_main(failed=True)
        self.channel.send("raised", described)
