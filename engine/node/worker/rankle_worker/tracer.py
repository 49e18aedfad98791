"""Follows the user's own lines in the main thread for a short while, in code that has no marks.

Before Python 3.11 a trace function keeps each frame's variables alive until its next event.
"""

from __future__ import annotations

import inspect
import os
import sys
import threading
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any, NamedTuple

from .places import OWN, Frame, Places

IS_HARMLESS = sys.version_info >= (3, 11)
# What one stretch may cost: calls of any function, and lines of the user's.
_CALLS, _LINES = 500_000, 8000


class Line(NamedTuple):
    file: str
    line: int


Listener = Callable[[Line], None]


class Tracer:
    def __init__(self, places: Places) -> None:
        self.places = places
        self.listeners: list[Listener] = []
        self.at: Line | None = None
        self.calls = self.lines = 0
        self.own_files: dict[str, bool] = {}
        os.register_at_fork(after_in_child=self.stop)

    def here(self) -> Line | None:
        """The calling thread's innermost own line."""
        return self.innermost(sys._getframe())

    def follow(self, listener: Listener) -> bool:
        """The listener hears of each line once that has run. A debugger or a coverage tool goes first."""
        if threading.current_thread() is not threading.main_thread():
            return False
        if sys.gettrace() != self.enter:
            if sys.gettrace() is not None:
                return False
            self.listeners, self.at = [], self.here()
            self.compile_with = sys.modules["torch"]._C._dynamo.eval_frame.set_eval_frame
            for frame in outward(sys._getframe()):
                if self.is_own(frame):
                    frame.f_trace = self.inside
            sys.settrace(self.enter)
        self.calls, self.lines = _CALLS, _LINES
        if listener not in self.listeners:
            self.listeners.append(listener)
        return True

    def unfollow(self, listener: Listener) -> bool:
        """Reports whether the listener has heard every line since it began to follow."""
        heard = listener in self.listeners
        if heard:
            self.listeners.remove(listener)
            if not self.listeners:
                self.stop()
        return heard

    def stop(self) -> None:
        self.listeners = []
        if sys.gettrace() != self.enter:
            return
        sys.settrace(None)
        for frame in outward(sys._getframe()):
            if frame.f_trace == self.inside:
                frame.f_trace = None
                if not IS_HARMLESS and frame.f_code.co_flags & inspect.CO_OPTIMIZED:
                    frame.f_locals.clear()

    def is_own(self, frame: FrameType) -> bool:
        path = frame.f_code.co_filename
        if path not in self.own_files:
            self.own_files[path] = self.places.of(path)[0] == OWN
        return self.own_files[path]

    def innermost(self, frame: FrameType | None) -> Line | None:
        frames = (Frame(at.f_code.co_filename, at.f_lineno or 0, "") for at in outward(frame))
        found = self.places.innermost(frames)[0]
        return Line(self.places.of(found.path)[1], found.line) if found else None

    def enter(self, frame: FrameType, event: str, _: Any) -> Any:
        self.calls -= 1
        if self.calls < 0 or not self.listeners:
            self.stop()
            return None
        own = self.own_files.get(frame.f_code.co_filename)
        return self.inside if own or (own is None and self.is_own(frame)) else None

    def inside(self, frame: FrameType, event: str, _: Any) -> Any:
        if event not in ("line", "return"):
            return self.inside
        # torch.compile would take the listeners for a part of the program.
        compiler = self.compile_with(None)
        try:
            ran, self.at = self.at, self.innermost(frame if event == "line" else frame.f_back)
            for listener in self.listeners[:] if ran else ():
                listener(ran)  # type: ignore[arg-type]
            self.lines -= 1
        except Exception:
            self.lines = 0
        finally:
            self.compile_with(compiler)
        if self.lines <= 0:
            self.stop()
        return self.inside if self.listeners else None


def outward(frame: FrameType | None) -> Iterator[FrameType]:
    while frame:
        yield frame
        frame = frame.f_back
