"""The ledger of a rank's collectives, messages and groups.

It holds no tensor or handle, puts no callback on a future and waits for nothing.
Importing this package does not import torch: the agent uses it too.
"""

from __future__ import annotations

import functools
import os
import sys
from typing import TYPE_CHECKING

from ..places import Places
from .ring import SIZE, Reader, Writer

if TYPE_CHECKING:
    from .book import Book
    from .groups import Groups

__all__ = ["SIZE", "Reader", "install", "prepare"]


@functools.cache
def prepare() -> Groups:
    """Puts the hooks in place. It follows `import torch`, touches no device, and may precede a fork."""
    import torch.distributed
    from torch.optim.optimizer import register_optimizer_step_post_hook

    from . import book, dispatcher, groups, methods, sharded, shortcut, wrapping

    writer = Writer()
    os.register_at_fork(after_in_child=writer.detach)
    calls = book.Book(writer)
    hooks = calls.hooks = dispatcher.Hooks(calls)
    plain_call, plain_wait = torch.distributed.ProcessGroup.allreduce, torch.distributed.Work.wait
    methods.watch(calls, hooks)
    shortcut.watch(calls, hooks, plain_call, plain_wait)
    sharded.watch(calls, hooks)
    register_optimizer_step_post_hook(calls.steps.after_optimizer)
    for name, module in list(sys.modules.items()):
        if name.startswith(__name__ + "."):
            wrapping.keep_from_compiler(module)
    return groups.watch(calls)


def install(buffer: memoryview, position: memoryview, places: Places, device_events: bool) -> Book:
    """Starts writing this rank's calls to the SIZE shared bytes of buffer."""
    from .events import Events

    book = prepare().book
    book.streams.events = Events(book.writer) if device_events else None
    book.sites.attach(places)
    book.writer.attach(buffer, position)
    return book
