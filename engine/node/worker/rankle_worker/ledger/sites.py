"""Finds where a call comes from: the user's own line, the library between, and whose call it is."""

from __future__ import annotations

import contextlib
import sys
import threading
from _thread import get_ident
from collections.abc import Iterator
from operator import attrgetter
from types import FrameType
from typing import Any

from ..places import LIBRARY, OWN, TORCH, Frame, Places
from .ring import Writer
from .steps import Steps

BUCKET = "DDP's gradient bucket"
_SET_UP = "DDP's set-up"
_GATHER, _SCATTER = "FSDP's all-gather", "FSDP's reduce-scatter"
_SYNC = "Lightning's sync_dist"
# Where the function's `self` has the name of what its call is for.
_NAMES = {
    _GATHER: attrgetter("_module_fqn"),
    _SCATTER: attrgetter("_module_fqn"),
    _SYNC: attrgetter("meta.name"),
}
_OBJECTS = ["all_gather_object", "gather_object"]
_OBJECTS += [f"{verb}_object_list" for verb in ("broadcast", "scatter", "send", "recv")]

# For parts of a library's path, the origin of a call made below a function there. "" is any function.
_ORIGINS = {
    "nn/parallel/distributed.py": {
        "__init__": _SET_UP,
        "_sync_buffers": "DDP's buffer broadcast",
        "_pre_forward": "DDP's bucket rebuild",
    },
    "ddp_comm_hooks/": {"": BUCKET},
    "_fsdp_param_group.py": {"unshard": _GATHER, "post_backward": _SCATTER},
    "fsdp/_flat_param.py": {"_all_gather_flat_param": _GATHER},
    "fsdp/_runtime_utils.py": {"_reduce_grad": _SCATTER},
    "tensor/_redistribute.py": {"": "DTensor's redistribution"},
    "nn/modules/_functions.py": {"": "SyncBatchNorm's statistics"},
    "distributed/checkpoint/": {"": "a distributed checkpoint"},
    "distributed/pipelining/": {"": "a pipeline schedule"},
    "logger_connector/result.py": {"compute": _SYNC, "update": _SYNC},
    "distributed_c10d.py": {name: name for name in _OBJECTS},
}


class Sites:
    """Gives each site a number, by which the ledger's records refer to its description."""

    def __init__(self, writer: Writer, descriptions: Iterator[int], steps: Steps) -> None:
        self.writer, self.descriptions, self.steps = writer, descriptions, steps
        self.numbers: dict[Any, int] = {}

    def attach(self, places: Places) -> None:
        self.places, self.main_thread = places, threading.main_thread().ident or 0
        self.main, self.own_lines = places.roots.main, places.own_lines
        # For each file: OWN, LIBRARY, its origins, or None when it tells nothing.
        self.roles: dict[str, Any] = {}
        self.numbers = {}

    def learn(self, path: str) -> Any:
        whose, name = self.places.of(path)
        origins = [table for part, table in _ORIGINS.items() if whose in (TORCH, LIBRARY) and part in name]
        role = self.roles[path] = origins[0] if origins else whose if whose in (OWN, LIBRARY) else None
        return role

    def find(self, frame: FrameType | None, origin: str = "") -> int:
        """Walks outward from a frame of the calling thread. It keeps none of them."""
        if self.writer.buffer is None:
            return 0
        roles, via, module = self.roles, None, ""
        thread = "" if get_ident() == self.main_thread else self.name_thread()
        behind_main = thread is None
        while frame is not None:
            path = frame.f_code.co_filename
            try:
                role = roles[path]
            except KeyError:
                role = self.learn(path)
            if role is None:
                pass  # Most frames are PyTorch's.
            elif role is OWN:
                if path != self.main or frame.f_lineno in self.own_lines:
                    break
            elif role is LIBRARY:
                via = via or (path, frame.f_lineno, frame.f_code.co_name)
            elif not origin:
                origin = role.get(frame.f_code.co_name) or role.get("", "")
                if origin in _NAMES:
                    # Reading variables holds them until the function returns, which these do at once.
                    with contextlib.suppress(AttributeError):
                        module = str(_NAMES[origin](frame.f_locals.get("self")) or "")
            frame = frame.f_back
            if frame is None and behind_main:
                frame, behind_main = sys._current_frames().get(self.main_thread), False
        key = (
            (path, frame.f_lineno, via, origin, module, thread)
            if frame
            else ("", 0, via, origin, module, thread)
        )
        if self.steps.opening:
            self.steps.saw(key, origin.startswith(("DDP", "FSDP")) and origin is not _SET_UP)
        return self.numbers.get(key) or self.describe(key)

    def is_own(self, frame: FrameType) -> bool:
        code = frame.f_code
        return self.writer.buffer is not None and self.places.is_own(
            Frame(code.co_filename, frame.f_lineno, "")
        )

    def name_thread(self) -> str | None:
        """None stands for a thread of PyTorch's that works for the main one, as in a backward pass."""
        thread = threading._active.get(get_ident())  # type: ignore[attr-defined]
        return None if thread is None or isinstance(thread, threading._DummyThread) else str(thread.name)

    def describe(self, key: tuple[Any, ...]) -> int:
        path, line, via, origin, module, thread = key
        facts: dict[str, Any] = {"origin": origin, "module": module, "thread": thread}
        if path:
            facts.update(file=self.places.of(path)[1], line=line)
            facts["via"] = via and self.places.describe(Frame(*via), short=True)
        elif via:
            facts.update(file=self.places.of(via[0])[1], line=via[1])
        number = self.numbers[key] = next(self.descriptions) & 0xFFFFFF
        self.writer.describe(number, {name: value for name, value in facts.items() if value})
        return number
