"""The agent's hold on a trial's rendezvous: its port, and the process that serves its store."""

from __future__ import annotations

import contextlib
import os
import signal
import socket

from . import leftovers, proc


class Port:
    """Bound but not listening: the kernel gives it to nobody else, and the store can still bind it."""

    def __init__(self) -> None:
        both = socket.has_dualstack_ipv6()  # The store listens on IPv6 too, where there is one.
        self.socket = socket.socket(socket.AF_INET6 if both else socket.AF_INET)
        if both:
            self.socket.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 0)
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self.socket.bind(("", 0))
        self.number: int = self.socket.getsockname()[1]


class Keeper:
    """The keeper lives while the lifeline is open, so it also ends when the agent is killed."""

    def __init__(self) -> None:
        self.their_end, self.lifeline = os.pipe()
        self.pid = 0

    def has_ended(self) -> bool:
        return bool(self.pid) and proc.has_ended(self.pid)

    def end(self) -> None:
        # Once rank 0 has gone the keeper is our child, and waitpid refuses any pid that is not.
        with contextlib.suppress(ChildProcessError):
            if self.pid and os.waitpid(self.pid, os.WNOHANG)[0] == 0:
                os.kill(self.pid, signal.SIGKILL)
                os.waitpid(self.pid, 0)
        if self.has_ended():
            leftovers.remove(self.pid)
        os.close(self.their_end)
        os.close(self.lifeline)
