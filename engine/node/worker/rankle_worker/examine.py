"""Takes the stacks of ranks that seem stuck, and of the children that they wait for."""

from __future__ import annotations

import itertools
import os
import time

from . import board, proc, stacks
from .places import Frame
from .progress import Progress
from .watched import WatchedRank
from .wire import Message

_MOST_CHILDREN = 8
_CHILD_SECONDS = 5.0


def take_stacks(ranks: dict[int, WatchedRank], native_seconds: float, may_touch: bool) -> dict[int, Message]:
    # A rank that is still starting may not have its handler yet, and the signal would kill it.
    alive = {rank: w for rank, w in ranks.items() if w.slots[board.PHASE] or w.slots[board.JOINING]}
    asked = [w for w in alive.values() if may_touch and not w.slots[board.REPLACED]]
    stacks.dump_python({watched.pid: watched.stack_file for watched in asked})
    found: dict[int, Message] = {}
    for rank, watched in alive.items():
        threads = stacks.read_python(watched.stack_file) if watched in asked else []
        found[rank] = {"python": watched.describe(threads or _seen_from_outside(watched))}
        if watched.progress and not watched.ledger.is_in_call():
            found[rank]["children"] = _children(watched, watched.progress, may_touch)
    if native_seconds and may_touch and alive:
        _add_native(found, alive, time.monotonic() + native_seconds)
    return found


def _seen_from_outside(watched: WatchedRank) -> list[list[Frame]]:
    """The sampler's last look is old where a call keeps the interpreter to itself."""
    if time.monotonic() - watched.slots[board.SAMPLED] / 1e9 > 1 and (
        frames := stacks.spy(watched.pid, _CHILD_SECONDS)
    ):
        return [frames]
    sampled = watched.progress.threads if watched.progress and not watched.slots[board.REPLACED] else []
    return stacks.without_idle([thread.frames for thread in sampled])


def _children(watched: WatchedRank, progress: Progress, may_touch: bool) -> list[Message]:
    described = []
    moves = progress.moves
    for child in [pid for pid in proc.descendants(watched.pid) if _is_awaited(progress, pid)][
        :_MOST_CHILDREN
    ]:
        frames = []
        if may_touch and stacks.answers_signal(child):  # A fork has its rank's handler and file.
            stacks.dump_python({child: watched.stack_file})
            frames = [*stacks.read_python(watched.stack_file), []][0]
        elif "python" in os.path.basename(os.path.realpath(f"/proc/{child}/exe")):
            frames = stacks.spy(child, _CHILD_SECONDS)
        # A fork still has its parent's frames below its own.
        frames = list(itertools.takewhile(lambda frame: frame.function != "_bootstrap", frames))
        progress.follow_child(child, frames)
        own = watched.places.innermost(frames)[0]
        described.append(
            {
                **(watched.places.describe(own, short=True) if own else {}),
                "pid": child,
                "name": proc.read(f"/proc/{child}/comm"),
                "python": watched.describe([frames])[0],
            }
        )
    if progress.moves != moves:
        watched.sample()
    return described


def _is_awaited(progress: Progress, pid: int) -> bool:
    helper = pid == progress.keeper or "resource_tracker" in " ".join(proc.command(pid))
    return not helper and not proc.has_ended(pid)


def _add_native(found: dict[int, Message], alive: dict[int, WatchedRank], deadline: float) -> None:
    from concurrent.futures import ThreadPoolExecutor

    # One rank of each kind goes first, in case time runs out.
    first = {repr(found[rank]["python"]): rank for rank in reversed(found)}.values()
    order = sorted(found, key=lambda rank: rank not in first)
    with ThreadPoolExecutor(min(8, len(os.sched_getaffinity(0)))) as pool:
        for rank, more in zip(order, pool.map(lambda rank: stacks.native(alive[rank].pid, deadline), order)):
            found[rank].update(more)
