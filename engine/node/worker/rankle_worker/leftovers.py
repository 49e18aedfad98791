"""Removes the file that LLVM's and Intel's OpenMP keep for each process, and for each fork.

The library removes it only when it is unloaded, which a killed process and a fork never do.
A rank must keep its own while it lives: that is how a second copy of the library is detected.
"""

from __future__ import annotations

import contextlib
import glob
import os
import time
from collections.abc import Iterator

# The library falls back on /tmp where there is no shared memory.
_FOLDERS = ("/dev/shm", "/tmp")
_PREFIX = "__KMP_REGISTERED_LIB_"
# A process that lives fills its file at once.
_ABANDONED_AFTER = 10.0


def remove(pid: int) -> None:
    """Removes the file of a process that we started."""
    for folder in _FOLDERS:
        with contextlib.suppress(OSError):
            os.unlink(f"{folder}/{_PREFIX}{pid}_{os.getuid()}")


def remove_abandoned() -> None:
    """Removes this user's empty files, each left by a process that was killed as it made it.

    The library replaces any other stale file, but an empty one ends the next process of that pid with SIGBUS.
    """
    for path in glob.glob(f"{_FOLDERS[0]}/{_PREFIX}*_{os.getuid()}"):
        with contextlib.suppress(OSError):
            status = os.stat(path)
            if status.st_size == 0 and time.time() - status.st_mtime > _ABANDONED_AFTER:
                os.unlink(path)


@contextlib.contextmanager
def removed_after_killing(group: int) -> Iterator[None]:
    """Surrounds the end of a process group that we started. Its leader may have ended already."""
    members = {group, *_members(group)}
    yield
    for pid in members:
        remove(pid)


def _members(group: int) -> Iterator[int]:
    try:
        os.killpg(group, 0)
    except OSError:
        return
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        with contextlib.suppress(OSError):
            if os.getpgid(pid) == group:
                yield pid
