"""A shortcut for the commonest loop: an all_reduce like one before it, from the same line.

Such a call is so short that each function call, each frame and each question to pybind11 shows.
"""

from __future__ import annotations

import functools
import inspect
import os
from _thread import get_ident
from sys import _getframe, exc_info
from types import FrameType
from typing import Any

import torch
import torch.distributed as dist

from .book import DESCRIBE_EVERY, Book, Handle
from .dispatcher import Hooks
from .kinds import KINDS, read_payload
from .ring import BLOCKING, CALL, FAILED, FINISHED, LEFT, RETURNED
from .wrapping import Function, hide_frame, replace

_ALL_REDUCE = next(kind for kind in KINDS if kind.name == "all_reduce")


class _Quick(Handle):
    """Of a call on a device, whose wait only holds up a stream."""

    __slots__ = ("ask",)
    ask: Function


@functools.cache
def _waits_block() -> bool:
    """A wait that holds up the host must be in the ledger before it begins."""
    return any(name.endswith("_BLOCKING_WAIT") for name in os.environ)


def watch(book: Book, hooks: Hooks, plain_call: Function, plain_wait: Function) -> None:
    """Goes over the general wrappers. Before 2.8 the options do not say that a wait will follow."""
    if not hasattr(dist.AllreduceOptions, "asyncOp"):
        return
    all_reduce = inspect.unwrap(dist.all_reduce).__code__
    # What is learnt is forgotten with the book's entries. It holds what its key's ids mean.
    known: dict[Any, Any] = book.entries
    ids, write, handles = book.ids, book.write, book.handles
    sites, steps, streams = book.sites, book.steps, book.streams
    use_stream, forget = streams.used.add, book.forget
    plain_tensor, strided = torch.Tensor, torch.strided
    ask_stream: dict[int, Function] = {}  # by the index of the device
    awaited: dict[int, int] = {}  # blocking calls on the host, by the id of their Work
    known_streams = streams.streams

    def own_site(frame: FrameType) -> int:
        """Gives 0 unless the frame alone tells the site."""
        return sites.find(frame) if sites.is_own(frame) else 0

    def learn(key: Any, group: Any, tensors: Any, options: Any, frame: FrameType, op: Any) -> Any:
        if book.is_heard or streams.events or _waits_block():
            return None
        try:
            payload = read_payload(_ALL_REDUCE, [tensors], False)
            entry = book.entry(_ALL_REDUCE, group, payload, int(options.reduceOp.op))
        except Exception:
            return None
        if entry is None:
            return None
        record, numbers, device = entry
        if device is None and not options.asyncOp:
            record += BLOCKING - CALL
        if device is not None and device.index not in ask_stream:
            ask_stream[device.index] = streams.ask_current[device]
            return None  # This call's key has no stream.
        known[key] = record, numbers, device, own_site(frame), options.asyncOp, frame.f_code, op
        return known[key]

    def wrap_call(general: Function) -> Function:
        def wrapper(self: Any, /, *args: Any, **kwargs: Any) -> Any:
            entry, call = None, 0
            try:
                frame: Any = _getframe(1)
                unusual = hooks.on or book.handling or book.batches or streams.captures
                if frame.f_code is all_reduce and not unusual and exc_info()[1] is None:
                    # That function returns as soon as this one has, so its variables are held no longer.
                    given, tensor = frame.f_locals, args[0][0]
                    frame = frame.f_back.f_back or frame  # PyTorch's logger is between.
                    if type(tensor) is plain_tensor and tensor.layout is strided and tensor.is_contiguous():
                        index, op = tensor.get_device(), given["op"]
                        ask: Any = ask_stream.get(index)
                        stream = ask()[0] if ask else tensor.is_meta
                        key = (
                            id(frame.f_code),
                            frame.f_lasti,
                            get_ident(),
                            id(self),
                            id(op),
                            given["async_op"],
                            tensor.shape,
                            tensor.dtype,
                            index,
                            stream,
                        )
                        entry = known.get(key) or learn(key, self, args[0], args[1], frame, op)
                if entry is None:
                    return general(self, *args, **kwargs)
                record, numbers, device, site, is_async, _, _ = entry
                call = next(ids)
                if not site or (steps.opening and steps.ended):
                    site = sites.find(frame)
                write(record, call, next(numbers), site)
                if not call % DESCRIBE_EVERY:
                    book.describe_anew()
                work = plain_call(self, *args)
            except BaseException as error:
                if call:
                    write(FAILED, call)
                hide_frame(error)
                raise
            finally:
                del frame
            if work is None and device is not None:
                write(LEFT, call, stream, 0)
                use_stream(stream)
            elif work is None:
                write(FINISHED, call)
            elif device is not None:
                handle = _Quick(work, forget)
                handle.calls, handle.ask, handle.key = ((call, device),), ask, id(work)
                handles[handle.key] = handle
                write(RETURNED, call, 0, 0)
            elif is_async:
                book.hand_over([(call, None)], work)
            else:
                awaited[id(work)] = call
            return work

        return wrapper

    def wrap_wait(general: Function) -> Function:
        def wrapper(self: Any, /, *args: Any, **kwargs: Any) -> Any:
            handle: Any = handles.get(key := id(self))
            if type(handle) is _Quick and not (args or kwargs or streams.captures):
                ((call, device),), ask = handle.calls, handle.ask
                handles.pop(key, None)
            else:
                call, device = awaited.pop(key, 0), None
            del handle  # Or it would outlive the Work, and be called back.
            try:
                if not call:
                    return general(self, *args, **kwargs)
                result = plain_wait(self)
            except BaseException as error:
                if call:
                    write(FAILED, call)
                hide_frame(error)
                raise
            if device is None:
                write(FINISHED, call)
                return result
            frame, stream = _getframe(1), ask()[0]
            line = id(frame.f_code), frame.f_lasti, get_ident()
            site = (known.get(line) or known.setdefault(line, (own_site(frame), frame.f_code)))[0]
            if stream not in known_streams:
                streams.current_id(device)
            write(LEFT, call, stream, site or sites.find(frame))
            use_stream(stream)
            return result

        return wrapper

    replace(dist.ProcessGroup, "allreduce", wrap_call)
    replace(dist.Work, "wait", wrap_wait)
