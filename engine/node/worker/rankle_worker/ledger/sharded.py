"""A shortcut for FSDP2, which gathers and scatters the same modules from the same line in every step.

Its calls lie far apart and meet cold caches, so each frame or attribute that is read costs microseconds.
"""

from __future__ import annotations

import functools
import sys
from _thread import get_ident
from sys import _getframe, exc_info
from types import CodeType
from typing import Any, NamedTuple

import torch.distributed as dist

from ..tracer import outward
from .book import DESCRIBE_EVERY, Book, Entry
from .dispatcher import Hooks
from .kinds import KINDS, Kind
from .methods import read_call
from .ring import FAILED, LEFT
from .wrapping import Function, hide_frame, replace

# The method of FSDP's parameter group under which each kind of call is made.
_METHODS = {"all_gather_into_tensor": "unshard", "reduce_scatter_tensor": "post_backward"}
# Seen from Routes: our wrapper, the function of torch.distributed, its logger, and that one's caller.
_FUNCTION, _CALLER = 2, 4


class Route(NamedTuple):
    """How one module's call came about. A call with the same facts, from the same frame, is like it."""

    entry: Entry
    site: int
    facts: tuple[Any, ...]
    ask_stream: Function
    # The user's innermost frame, or the thread's outermost where it has none.
    depth: int
    code: CodeType
    instruction: int
    # The site of the main thread, for a thread of PyTorch's that runs its backward pass. Otherwise 0.
    behind: int


def _no_stream() -> tuple[int]:
    return (0,)


class Routes:
    """Remembers the calls of one kind. What it learns is forgotten with the book's entries."""

    def __init__(self, book: Book, hooks: Hooks, kind: Kind) -> None:
        self.book, self.hooks, self.kind = book, hooks, kind
        # Where FSDP's method stands in the stack, once it has been seen.
        self.depth = 1
        self.code: CodeType | None = None
        self.backward = self.backward_site = -1

    def find(self, group: Any, args: Any) -> Route | None:
        book, method = self.book, _getframe(self.depth)
        if book.handling or book.batches or book.streams.captures or exc_info()[1] is not None:
            return None
        if method.f_code is not self.code:
            self.find_method()
            return None
        module, tensor = method.f_locals["self"]._module_fqn, args[1]
        key = self, module, id(group), get_ident(), self.hooks.in_backward is None
        op = _getframe(_FUNCTION).f_locals["op"] if self.kind.reduces else None
        facts = type(tensor), tensor.shape, tensor.dtype, op
        route: Any = book.entries.get(key)
        if route is not None and route.facts == (*facts, route.ask_stream()[0]):
            try:
                frame = _getframe(route.depth)
            except ValueError:
                frame = method
            is_same = frame.f_code is route.code and frame.f_lasti == route.instruction
            if is_same and (not route.behind or route.behind == self.site_of_backward()):
                return route  # type: ignore[no-any-return]
        return self.learn(key, facts, group, args)

    def find_method(self) -> None:
        book = self.book
        is_fsdp = _getframe(_CALLER + 1).f_code.co_filename.endswith("_fsdp_collectives.py")
        if is_fsdp and book.writer.buffer is not None and not (book.is_heard or book.streams.events):
            for depth, frame in enumerate(outward(_getframe(1))):
                if frame.f_code.co_name == _METHODS[self.kind.name]:
                    self.depth, self.code = depth, frame.f_code
                    return

    def learn(self, key: Any, facts: tuple[Any, ...], group: Any, args: Any) -> Route | None:
        book, sites = self.book, self.book.sites
        if (entry := read_call(book, self.kind, group, args, {})) is None:
            return None
        frames = list(outward(_getframe(1)))
        try:
            depth = next((i for i, frame in enumerate(frames) if sites.is_own(frame)), len(frames) - 1)
            last, site = frames[depth], sites.find(frames[0])
            is_behind = not sites.is_own(last) and get_ident() != sites.main_thread
            behind = self.site_of_backward() if is_behind else 0
            ask = book.streams.ask_current[entry.device] if entry.device else _no_stream
            route = Route(entry, site, (*facts, ask()[0]), ask, depth, last.f_code, last.f_lasti, behind)
        finally:
            frames.clear()
        book.entries[key] = route  # type: ignore[assignment]
        return route

    def site_of_backward(self) -> int:
        """The main thread stays on its line for the whole of a backward pass."""
        sites, backward = self.book.sites, self.book.steps.backwards
        if backward != self.backward:
            self.backward = backward
            self.backward_site = sites.find(sys._current_frames().get(sites.main_thread))
        return self.backward_site


def watch(book: Book, hooks: Hooks) -> None:
    """Goes over the general wrappers."""
    for kind in KINDS:
        if kind.name in _METHODS:
            for method in kind.methods.split():
                replace(dist.ProcessGroup, method, functools.partial(_wrap, Routes(book, hooks, kind)))


def _wrap(routes: Routes, general: Function) -> Function:
    plain = general.__wrapped__  # type: ignore[attr-defined]

    def wrapper(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        try:
            route = None if kwargs else routes.find(self, args)
        except Exception:
            route = None
        book, hooks, call, scope = routes.book, routes.hooks, 0, None
        try:
            if route is None:
                return general(self, *args, **kwargs)
            (record, numbers, device), call = route.entry, next(book.ids)
            if book.steps.opening:
                book.steps.begin()
            book.write(record, call, next(numbers), route.site)
            if not call % DESCRIBE_EVERY:
                book.describe_anew()
            scope = hooks.enter([], written=True) if hooks.on else None
            work = plain(self, *args)
        except BaseException as error:
            if call:
                book.write(FAILED, call)
            hide_frame(error)
            raise
        finally:
            if scope:
                hooks.leave(scope)
        if work is None and device is not None:
            book.write(LEFT, call, route.facts[-1])
            book.streams.used.add(route.facts[-1])
        else:
            book.hand_over([(call, device)], work)
        return work

    return wrapper
