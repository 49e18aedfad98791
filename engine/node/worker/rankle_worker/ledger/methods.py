"""The common path: thin wrappers on the methods of ProcessGroup and Work.

The functions of torch.distributed stay as they are, because torch.compile knows them by identity.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

import torch
from torch.distributed import ProcessGroup, Work

from .book import Book, Call, Entry
from .dispatcher import Hooks
from .kinds import KINDS, MESSAGES, Kind, Payload, read_payload
from .ring import FINISHED, FUTURE, LAUNCH, RETURNED
from .wrapping import Function, around, hide_frame, replace

_CPU = torch.device("cpu")


def watch(book: Book, hooks: Hooks) -> None:
    for kind in KINDS:
        for method in kind.methods.split():
            replace(ProcessGroup, method, functools.partial(_wrap_call, book, hooks, kind))

    def open_batch(group: Any, _: Any) -> None:
        book.batches[group.group_name] = []

    def launch_batch(group: Any, *args: Any, **kwargs: Any) -> list[Call]:
        calls = book.batches.pop(group.group_name, [])
        book.note(LAUNCH, calls)
        return calls

    def took_future(work: Any, _: Any) -> None:
        if (handle := book.handles.get(id(work))) is not None:
            book.note(FUTURE, handle.calls)

    def asked(work: Any, completed: bool) -> None:
        if completed and (handle := book.handles.pop(id(work), None)) is not None:
            book.note(FINISHED, handle.calls)

    around(ProcessGroup, "_start_coalescing", _itself, open_batch)
    around(ProcessGroup, "_end_coalescing", launch_batch, book.hand_over, book.fail)
    replace(Work, "wait", functools.partial(_wrap_wait, book))
    around(Work, "is_completed", _itself, asked)
    around(Work, "get_future", _itself, took_future)


def _itself(owner: Any, *args: Any, **kwargs: Any) -> Any:
    return owner


def read_call(
    book: Book, kind: Kind, group: Any, args: Sequence[Any], kwargs: dict[str, Any]
) -> Entry | None:
    """Raises for any way to call the method but the one that torch.distributed uses."""
    rest = args[kind.tensors :]
    if kind.name in MESSAGES:
        peer, tag = (None, *rest) if kind.operator == "recv_any_source_" else rest
        payload = read_payload(kind, args, False)
        return book.entry(kind, group, payload, rank=peer if peer is None else int(peer), tag=int(tag))
    if kind.name == "monitored_barrier":
        return book.entry(kind, group, Payload((), None, _CPU, None, False), timeout=rest[0].total_seconds())
    uneven = False
    if kind.name == "all_to_all_single":
        uneven, rest = bool(rest[0] or rest[1]), rest[2:]
    options = rest[0] if rest else kwargs.get("opts")
    if kind.name == "barrier":
        payload = Payload((), None, options.device, None, False)  # type: ignore[union-attr]
    else:
        payload = read_payload(kind, args, uneven)
    if options is None and (kind.reduces or kind.rooted or kwargs):
        raise TypeError
    reduce_op = int(options.reduceOp.op) if kind.reduces else None  # type: ignore[union-attr]
    root = options.rootRank if kind.rooted else None  # type: ignore[union-attr]
    return book.entry(
        kind, group, payload, reduce_op, root, 0, options.timeout.total_seconds() if options else 0
    )


def _wrap_call(book: Book, hooks: Hooks, kind: Kind, plain: Function) -> Function:
    def wrapper(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        calls: list[Call] = []
        try:
            entry = read_call(book, kind, self, args, kwargs)
        except Exception:
            # The dispatcher sees the call in one plain form, and puts it in `calls`.
            hooks.turn_on()
            entry = None
        if entry:
            calls.append(book.begin(entry))
        scope = hooks.enter(calls, written=bool(entry)) if hooks.on else None
        try:
            work = plain(self, *args, **kwargs)
        except BaseException as error:
            book.fail(calls)
            hide_frame(error)
            raise
        finally:
            if scope:
                hooks.leave(scope)
        if book.batches and self.group_name in book.batches:
            book.note(RETURNED, calls)
            book.batches[self.group_name] += calls
        else:
            book.hand_over(calls, work)
        return work

    return wrapper


def _wrap_wait(book: Book, plain: Function) -> Function:
    handles = book.handles

    def wrapper(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        handle = handles.pop(id(self), None)
        calls = handle.calls if handle is not None else ()
        milliseconds = 0
        if args or kwargs:
            timeout = args[0] if args else kwargs.get("timeout")
            seconds = timeout.total_seconds() if isinstance(timeout, timedelta) else timeout
            milliseconds = int(min(seconds, 1e6) * 1000) if isinstance(seconds, float) and seconds > 0 else 0
        book.begin_wait(calls, milliseconds)
        try:
            result = plain(self, *args, **kwargs)
        except BaseException as error:
            book.fail(calls)
            hide_frame(error)
            raise
        book.end(calls)
        return result

    return wrapper
