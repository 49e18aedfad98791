"""Samples a rank's memory, and finds the line under which it grows.

Readings are taken as an iteration begins: at each of the first ones, then a few times a second.
Once they rise, a bounded number of statements are read one by one. To get between turns or statements
the watch stands in for the position marks' memory for a while. A trace function would do too,
but it keeps a frame's locals alive before Python 3.11. Code without marks is left to growth.py.
"""

from __future__ import annotations

import _thread
import collections
import time
from typing import Any, Callable

from .gauges import Gauges
from .growth import Search
from .snapshot import Snapshot

_LINE, _TURNS = 0, 2
# The names under which the marks of statements, and those of turns, find their memory.
_OF_STATEMENTS, _OF_TURNS = "slots", "turns"

# Seconds between readings, at first. Long runs are read less and less often.
_TICK = 0.1
_DRIVER_TICK = 0.25
# The share of a watched job's time that its driver may take to answer. Some need milliseconds.
_DRIVER_SHARE = 0.002
_EARLY_ITERATIONS = 64
_APART = 1.02
# Statements read one by one: in one stretch, and in the whole trial.
_STRETCH, _STATEMENTS = 500, 3000
# How many of those readings are sent.
_CHARGES = 800
# A smaller rise is noise.
_RISE = {"allocated": 1, "reserved": 1, "device": 1 << 20, "rss": 1 << 17, "fds": 1, "threads": 1}


class _StandIn:
    """Passes the marks on to their memory, and tells the watch of statements and turns."""

    def __init__(self, position: Any, watch: Watch) -> None:
        self._position, self._watch = position, watch

    def __getitem__(self, slot: int) -> Any:
        return self._position[slot]

    def __setitem__(self, slot: int, value: int) -> None:
        if slot == _LINE:
            self._watch.statement_ended()
        self._position[slot] = value
        if slot == _TURNS and value:
            self._watch.turned(value)


class Watch:
    def __init__(
        self,
        send: Callable[[str, Any], None],
        position: Any,
        device: Any,
        snapshot: bool,
        namespace: dict[str, Any] | None = None,
        search: Search | None = None,
        watched: bool = False,
    ) -> None:
        """namespace holds what the marks write to, which is position. A job has none."""
        self._send, self._position = send, position
        self.gauges = Gauges(device)
        self._snapshot = Snapshot(send) if snapshot else None
        self._namespace = namespace or {}
        self._stand_in = _StandIn(position, self)
        self._lock = _thread.allocate_lock()
        self._main = _thread.get_ident()
        self._ended = False
        self._began = self._asked_driver = self._flushed = time.monotonic()
        self._watched = watched
        self._driver_took = collections.deque([0.0], maxlen=2)  # One slow answer may be chance.
        self._pending: list[dict[str, Any]] = []
        self._last: dict[str, int] = {}
        self._at_iteration: dict[str, int] = {}
        # The metrics of expect_steady, how often each of its lines ran, and how often the last one did.
        self._metrics: frozenset[str] = frozenset()
        self._checks: dict[tuple[str, int], int] = {}
        self._calls, self._early_checks = 0, 2 * _EARLY_ITERATIONS
        self._early, self._due = _EARLY_ITERATIONS, False
        self._stretch = 0
        self._statements, self._charges = _STATEMENTS, _CHARGES
        # An optimizer's steps, or the periods of the calls, count in place of a loop's turns.
        self._steps = self._periods = self._read_at = 0
        self._search, self._reads_all = search, bool(search and search.find_keepers)
        if search:
            search.read = lambda: self._read(self._reads_all)

        self._add(self.gauges.counters())
        self._step_in(_OF_TURNS)
        self._ticked, self._ticked_iteration = self._began, 0

    def steady(self, metric: str) -> None:
        """Comes before each expect_steady, whose calls then count the iterations."""
        if not isinstance(metric, str) or metric not in _RISE or self._ended:
            return
        check = metric, self._position[_LINE]
        before, calls = self._calls, self._checks.get(check, 0) + 1
        self._calls = self._checks[check] = calls
        self._metrics |= {metric}
        if calls != before and (self._early_checks > 0 or self._due or self._stretch > 0):
            self._early_checks -= 1
            self._read_iteration()

    def finish(self, failed: bool) -> None:
        """Sends the last readings. It leaves the driver alone: the device may be lost."""
        self._stop()
        values = self._read()
        if failed:
            values.update(self.gauges.ceilings(values.get("rss", 0)))
        self._add(values)
        self._flush()
        if self._snapshot:
            self._snapshot.save()

    def stepped(self, steps: int) -> None:
        if steps != self._steps:
            self._early = self._early if self._steps else _EARLY_ITERATIONS
            self._steps = steps
            self._begin_iteration(steps)

    def repeated(self, periods: int) -> None:
        self._periods = periods
        self._begin_iteration(periods)

    def turned(self, turns: int) -> None:
        if not self._steps and _thread.get_ident() == self._main:
            self._periods = 0
            self._begin_iteration(turns)
        wants_next = self._early > 0 or self._due or self._stretch > 0 or self._reads_all
        if self._steps or self._metrics or not wants_next:
            self._step_aside(_OF_TURNS)

    def _begin_iteration(self, number: int) -> None:
        if self._metrics:
            return
        if number == 1:
            self._at_iteration = {}
        # A leak is judged by parts of the run, so each needs its readings, however fast the loop.
        is_far = self._reads_all and not self._read_at <= number < self._read_at * _APART
        if self._early > 0 or self._due or self._stretch > 0 or is_far:
            self._early, self._read_at = self._early - 1, number
            self._read_iteration()

    def statement_ended(self) -> None:
        if self._stretch > 0 and _thread.get_ident() == self._main:
            values = self._read(driver="device" in self._metrics)
            if any(values.get(metric) != self._last.get(metric) for metric in _RISE if metric in values):
                self._add(values)
            self._statements -= 1
            self._stretch = self._stretch - 1 if self._charges > 0 else 0
        elif self._stretch <= 0:
            self._step_aside(_OF_STATEMENTS)

    def _iteration(self) -> int:
        return self._calls or self._steps or self._periods or int(self._position[_TURNS])

    def _read(self, driver: bool = False) -> dict[str, int]:
        values = self.gauges.counters()
        for metric in ("fds", "threads", "in_use") if self._reads_all else self._metrics:
            values.update(self.gauges.count(metric))
        if driver and values.get("reserved"):
            asked = time.monotonic()
            values.update(self.gauges.device_wide())
            self._driver_took.append(time.monotonic() - asked)
        return values

    def _driver_tick(self) -> float:
        spares = self._watched and self._early <= 0
        return max(_DRIVER_TICK, min(self._driver_took) / _DRIVER_SHARE if spares else 0)

    def _read_iteration(self) -> None:
        self._due, now = False, time.monotonic()
        driver = (
            "device" in self._metrics
            or self._reads_all
            or (self._iteration() > 1 and now - self._asked_driver >= self._driver_tick())
        )
        if driver:
            self._asked_driver = now
        values = self._read(driver)
        self._add(values)
        before, self._at_iteration = self._at_iteration, values
        watched = self._metrics or (["allocated", "reserved"] if "reserved" in values else ["rss"])
        rose = any(values[m] - before[m] >= _RISE[m] for m in watched if m in values and m in before)
        can_read = self._namespace and min(self._statements, self._charges) > 0
        if rose and self._iteration() > 2 and self._stretch <= 0 and can_read:
            self._stretch = _STRETCH
            self._step_in(_OF_STATEMENTS, _OF_TURNS)
        if self._search:
            self._search.turned(self._iteration(), values)
            self._due = self._search.stages is not None
        # The process may be killed for its memory before the next tick.
        if rose and now - self._flushed >= _TICK / 4:
            self._flush()

    def _add(self, values: dict[str, int]) -> None:
        """While statements are read one by one, each reading is charged to the line that ran."""
        if self._snapshot:
            self._snapshot.record(self.gauges.accel())
        with self._lock:
            line = self._position[_LINE] if self._stretch > 0 else 0
            self._charges -= line > 0
            sample = {"t": time.monotonic(), "iteration": self._iteration(), "values": values, "line": line}
            self._pending.append(sample)
            self._last = values

    def _flush(self) -> None:
        with self._lock:
            samples, self._pending = self._pending, []
            self._flushed = time.monotonic()
            if samples:
                self._send("memory", samples)

    def _step_in(self, *names: str) -> None:
        if self._namespace:
            self._namespace.update(dict.fromkeys(names, self._stand_in))

    def _step_aside(self, *names: str) -> None:
        if self._namespace:
            self._namespace.update(dict.fromkeys(names, self._position))

    def _stop(self) -> None:
        self._ended, self._stretch, self._early, self._due = True, 0, 0, False
        self._step_aside(_OF_STATEMENTS, _OF_TURNS)
        self._namespace = {}
        if self._search:
            self._search.stop()

    def tick(self) -> None:
        """For another thread, several times a second."""
        now, iteration = time.monotonic(), self._iteration()
        if self._ended or now - self._ticked < max(_TICK, (now - self._began) / 150) * 0.9:
            return
        turning, self._ticked, self._ticked_iteration = iteration != self._ticked_iteration, now, iteration
        # Where no iteration has begun in time, this thread takes the reading.
        if (self._due or not turning) and self._stretch <= 0:
            values = self.gauges.counters()
            if values.items() - self._last.items():
                self._add(values)
        if turning:
            self._due = True
            if not self._metrics:
                self._step_in(_OF_TURNS)
        self._flush()
