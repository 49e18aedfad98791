"""A rank that the agent starts itself, in a new Python or from a warm parent."""

from __future__ import annotations

import contextlib
import os
import signal
import socket
import subprocess
import time
from typing import Any

from . import board, launch
from .clock import Clock
from .keeper import Keeper
from .loop import Loop
from .output import Pipe
from .places import Places, roots_here
from .source import Sources
from .warm import WarmParent
from .watched import Send, WatchedRank
from .wire import Message


class StartedRank(WatchedRank):
    def __init__(self, loop: Loop, send: Send, clock: Clock, spec: Message, sources: Sources) -> None:
        self.spec, self.shared = spec, launch.anonymous_file(board.SIZE)
        places = Places(roots_here("", spec["filename"]), frozenset(spec["own_lines"]))
        super().__init__(loop, send, clock, self.shared, places, sources)
        self.process: subprocess.Popen[bytes] | None = None
        self.parent: WarmParent | None = None
        self.keeper: Keeper | None = None
        ours, self.their_channel = socket.socketpair()
        self.listen(ours, launch.anonymous_file())
        self.output = Pipe(loop, lambda text: send("output", text))

    def start(self, spec: Message, parent: WarmParent | None, popen: launch.Popen) -> None:
        descriptors = [self.their_channel.fileno(), self.shared, self.stack_file]
        if spec["rank"] == 0:
            self.keeper = Keeper()
            descriptors.append(self.keeper.their_end)
        self.tell({**spec, "lifeline": descriptors[-1]})
        self.parent = parent
        try:
            if parent:
                # Importing some of PyTorch's submodules asks for the devices, which spoils a fork.
                parent.fork(self, [self.output.their_end, *descriptors], learn=spec["device"] == "cpu")
            else:
                changes = {**spec["env"], **spec["rank_env"]}
                self.process = launch.start("rank", descriptors, changes, self.output.their_end, popen)
                self.started(self.process.pid)
        except (OSError, ValueError) as error:
            self.lost(f"a rank could not be started: {error}")
        finally:
            self.their_channel.close()
            os.close(self.output.their_end)
            os.close(self.shared)

    def started(self, pid: int) -> None:
        if self.killed:  # Its trial may be over by now.
            self.pid = pid
            self.kill()
            return
        self.follow(pid, self.spec)
        self.send("spawn", {"host": socket.gethostname(), "pid": pid})

    def lost(self, reason: str) -> None:
        self.gone = True
        if not self.killed:
            self.send("lost", reason)

    def ended(self, code: int) -> None:
        self.gone = True
        launch.kill_group(self.pid)
        if not self.killed:
            self.send_exit(code)

    def take(self, kind: str, value: Any) -> None:
        if kind == "imports" and self.parent:
            self.parent.learn(value)
        elif kind == "keeper" and self.keeper:
            self.keeper.pid = value
        else:
            super().take(kind, value)

    def sample(self, last: bool = False) -> None:
        self.output.pass_on(time.monotonic(), last)
        if self.progress:
            self.progress.printed = self.output.heard
            self.progress.keeper = self.keeper.pid if self.keeper else 0
        super().sample(last)

    def catch_up(self) -> None:
        super().catch_up()
        if self.keeper and self.keeper.has_ended():
            self.send("store_ended", None)

    def reap(self) -> None:
        if self.process and not self.gone and self.process.poll() is not None:
            self.ended(self.process.returncode)

    def kill(self) -> None:
        self.killed = True
        if self.pid and not self.gone:
            launch.kill_group(self.pid)
            # A fork may not lead its own group yet.
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, signal.SIGKILL)

    def close(self) -> None:
        super().close()
        if self.keeper:
            self.keeper.end()
        self.output.close()
