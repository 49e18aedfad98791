"""The shared ring of records, which a rank writes and its agent forwards undecoded.

The layout and the kinds are those of engine/judge/ledger/records.go.
"""

from __future__ import annotations

import base64
import itertools
import json
import struct
import time
import zlib
from typing import Any

# Kinds of record.
TEXT = 1  # a piece of a description, which later calls refer to by number
CALL = 2  # the host has entered a call
RETURNED = 3  # it has left the call or a wait, and the call goes on
QUEUED = 4  # likewise, and the call holds up the stream that it was made on
WAIT = 5  # it has entered a wait; the number is the wait's timeout in milliseconds
FINISHED = 6
FAILED = 7
DROPPED = 8  # the handle was freed without a wait
UNSEEN = 9  # the end of the call cannot be seen
REACHED = 10  # the device has done all that was queued before the call
REACHED_WAIT = 11  # or before the wait for it
LAUNCH = 12  # the host has entered the launch of a batch
FUTURE = 13  # the program took the call's future, whose callbacks run on other threads
UNSURE = 14  # calls may be missing from here on
IMPLICIT = 15  # the call has returned to C++, which waits for it out of sight
BLOCKING = 16  # a CALL together with its wait
STEP = 17  # the number is the training step plus one, and the call counts backward passes
# QUEUED, where no event will tell of the call's end. The number is the stream that it holds up.
# With a site it stands for the WAIT before it too.
LEFT = 18
IDLE = 19  # the stream with this number has done all that was queued up to the stamp in place of the call
BUSY = 20  # or has not

# kind and description, site, number, turn of the loop, call, time, stamp
_RECORD = struct.Struct("<IIIIQdQ")
_TEXT_BYTES = 28
_TEXT = struct.Struct(f"<I{_TEXT_BYTES}sQ")
_WIDTH = _RECORD.size
_SLOTS = 1 << 16
SIZE = _SLOTS * _WIDTH

_TURNS = 2
# The reader says so when the ring has stood still for this many seconds.
_STILL = (0.4, 1.5)
_COMPRESS_FROM = 600
_pack, _now = _RECORD.pack_into, time.monotonic


class Writer:
    """Any thread may write. A slot counts once its stamp, which is written last, is its number plus one."""

    def __init__(self) -> None:
        self.stamps = itertools.count(1)
        self.written, self.stamp = 0.0, 0  # the time and the stamp of the last record
        self.buffer: memoryview | None = None
        self.position = memoryview(bytes(24)).cast("q")

    def attach(self, buffer: memoryview, position: memoryview) -> None:
        # Pages that were first touched during the run would look like a leak of host memory.
        buffer[:SIZE:4096] = bytes(SIZE // 4096)
        self.stamps, self.buffer, self.position = itertools.count(1), buffer, position

    def detach(self) -> None:
        self.buffer = None

    def write(self, kind: int, call: int, number: int = 0, site: int = 0) -> None:
        buffer = self.buffer
        if buffer is not None:
            self.written = now = _now()
            self.stamp = stamp = next(self.stamps)
            turn = self.position[_TURNS] & 0xFFFFFFFF
            _pack(
                buffer, (stamp - 1) % _SLOTS * _WIDTH, kind, site, number & 0xFFFFFFFF, turn, call, now, stamp
            )

    def describe(self, number: int, facts: dict[str, Any]) -> None:
        """Gives the facts of a call or a site, to which later records refer by the number."""
        buffer = self.buffer
        if buffer is None:
            return
        text = json.dumps(facts, separators=(",", ":")).encode()
        for start in range(0, len(text), _TEXT_BYTES):
            stamp, piece = next(self.stamps), text[start : start + _TEXT_BYTES]
            _TEXT.pack_into(buffer, (stamp - 1) % _SLOTS * _WIDTH, number << 8 | TEXT, piece, stamp)


class Reader:
    def __init__(self, buffer: memoryview) -> None:
        self.buffer = buffer
        self.stamps = buffer[:SIZE].cast("Q")[_WIDTH // 8 - 1 :: _WIDTH // 8]
        self.next = 0
        self.changed = 0.0
        self.still: list[float] = []
        self.gap = -1, 0.0  # the record that was last seen missing, and since when

    def poll(self) -> dict[str, Any] | None:
        """Gives the new records, or word that there have been none for a while, or None."""
        stamps, first = self.stamps, self.next
        if self.is_overrun():
            first = max(max(stamps) - _SLOTS * 3 // 4, first + 1)
        end = first
        while stamps[end % _SLOTS] == end + 1 and end - first < _SLOTS:
            end += 1
        if end == first:
            return self.report_stillness()
        start, stop = first % _SLOTS * _WIDTH, end % _SLOTS * _WIDTH
        if start < stop:
            data = bytes(self.buffer[start:stop])
        else:
            data = bytes(self.buffer[start:SIZE]) + bytes(self.buffer[:stop])
        if stamps[first % _SLOTS] != first + 1:
            return None  # The writer came round during the copy. The next poll finds the overrun.
        self.next, self.changed, self.still = end, time.monotonic(), list(_STILL)
        packed = len(data) >= _COMPRESS_FROM
        text = base64.b64encode(zlib.compress(data, 1) if packed else data).decode()
        return {"zlib" if packed else "records": text}

    def is_in_call(self) -> bool:
        """Whether the last thing that the host did was to enter a call or a wait."""
        for slot in range(self.next - 1, max(-1, self.next - 64), -1):
            if (kind := self.buffer[slot % _SLOTS * _WIDTH]) not in (
                TEXT,
                STEP,
                IDLE,
                BUSY,
                REACHED,
                REACHED_WAIT,
            ):
                return kind in (CALL, WAIT, LAUNCH, BLOCKING, IMPLICIT)
        return False

    def is_overrun(self) -> bool:
        """A slot that stays empty behind later ones is lost too: its writer was interrupted."""
        stamp = self.stamps[self.next % _SLOTS]
        if stamp > self.next + 1:
            return True
        if stamp > self.next or not self.has_gap():
            return False
        # The writer may have filled both slots since the first was read, so only a gap that lasts counts.
        if self.gap[0] != self.next:
            self.gap = self.next, time.monotonic()
        return time.monotonic() - self.gap[1] > _STILL[-1]

    def has_gap(self) -> bool:
        return self.stamps[(self.next + 1) % _SLOTS] == self.next + 2

    def report_stillness(self) -> dict[str, Any] | None:
        seconds = time.monotonic() - self.changed
        if not self.still or seconds < self.still[0] or self.has_gap():
            return None
        del self.still[0]
        return {"still": seconds}
